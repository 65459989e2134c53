"""Uvicorn's connection, changed so that a response's head leaves together with its body.

A gateway retries a request only until it has a head. Written apart, a replica that dies between
the two would fail the request. One write is also cheaper than two.
"""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_STATUS_LINE = b"HTTP/1.1 "
_CONTINUE = b"HTTP/1.1 100 "


class _HeadHolder:
    """As much of a transport as a response uses."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if data.startswith(_STATUS_LINE) and not data.startswith(_CONTINUE):
            self._head += data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._holder = _HeadHolder(transport)
        self.transport = cast("asyncio.Transport", self._holder)

    def on_response_complete(self) -> None:
        self._holder.flush()  # The answer to HEAD has no body to leave with.
        super().on_response_complete()
