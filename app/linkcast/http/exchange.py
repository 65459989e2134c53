"""One request and its response, over ASGI."""

import asyncio
import itertools
import re
import secrets
import time

import orjson
from starlette.types import Message, Receive, Scope, Send

from linkcast.serving.messages import Problem

PROBLEM_TYPE = "application/problem+json"

_HEADERS_OF_STATUS = {401: [(b"www-authenticate", b"Bearer")], 503: [(b"retry-after", b"1")]}
_PART = 2**18
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
_PROCESS, _NUMBERS = secrets.token_hex(6).encode(), itertools.count()


class Exchange:
    """`status` is 0 until the response starts."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope, self.receive, self._send = scope, receive, send
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        given = self.headers.get(b"x-request-id", b"")
        is_usable = given and _REQUEST_ID.fullmatch(given)
        self.id = given if is_usable else b"%s-%x" % (_PROCESS, next(_NUMBERS))
        self.started = time.monotonic()
        self.status = 0
        self.held_bytes = 0
        self.has_body = False
        self.has_left = False
        self.is_late = False
        self.watcher: asyncio.Task[None] | None = None

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.id)]
        await self._send(message)

    async def respond(self, body: bytes, status: int = 200, kind: str = "application/json") -> None:
        self.status = status
        headers = [
            (b"content-type", kind.encode()),
            (b"content-length", b"%d" % len(body)),
            (b"x-request-id", self.id),
            *_HEADERS_OF_STATUS.get(status, ()),
        ]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
        # Sending waits for the reader only between parts.
        for start in range(0, len(body), _PART):
            part, is_more = body[start : start + _PART], start + _PART < len(body)
            await self._send({"type": "http.response.body", "body": part, "more_body": is_more})

    async def refuse(self, problem: Problem) -> None:
        if not self.status:
            await self.respond(orjson.dumps(problem), problem["status"], PROBLEM_TYPE)
