"""Uvicorn's HTTP/1.1 connection, with two faults mended.

A response's head leaves together with its body. A gateway retries a request only until it has a
head, so a replica that died between two writes would fail the request.

A request that offers to upgrade to HTTP/2, as Java's client does by default, keeps its body.
"""

import asyncio
import sys
from typing import cast

from httptools import HttpParserUpgrade, HttpRequestParser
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

    def data_received(self, data: bytes) -> None:
        while data:
            self._data, self._again = data, b""
            super().data_received(data)
            data, self._data = self._again, b""

    def _should_upgrade(self) -> bool:
        return any(name == b"upgrade" for name, _ in self.headers)

    def handle_websocket_upgrade(self) -> None:
        """The parser has stopped at the end of such a head. Parse it again, without the offer."""
        stop = sys.exception()
        assert isinstance(stop, HttpParserUpgrade)
        # After `Connection: close`, the old parser reads no more.
        self.parser = HttpRequestParser(self)
        version = self.scope["http_version"].encode()
        lines = [b"%s %s HTTP/%s" % (self.scope["method"].encode(), self.url, version)]
        lines += [b"%s: %s" % pair for pair in self.headers if pair[0] != b"upgrade"]
        self._again = b"\r\n".join([*lines, b"", self._data[stop.args[0] :]])
