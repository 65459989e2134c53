"""Routes that FastAPI documents but does not stand in the way of.

FastAPI's own request handling costs more than a prediction on a small graph. Here pydantic reads
the body's bytes, and the endpoint's bytes are the response.
"""

import asyncio
from functools import cached_property
from typing import get_type_hints

import orjson
from fastapi import Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.types import Receive, Scope, Send

from linkcast.errors import LinkcastError, OverloadedError, TooLargeError
from linkcast.queries import checking
from linkcast.serving.messages import Problem, problem_of

MAX_BODY_BYTES = 32 * 2**20
PROBLEM_TYPE = "application/problem+json"


def problem_response(problem: Problem, headers: dict[str, str] | None = None) -> Response:
    if problem["status"] == 503:
        headers = {"Retry-After": "1"}
    return Response(orjson.dumps(problem), problem["status"], headers, PROBLEM_TYPE)


class DirectRoute(APIRoute):
    """For an endpoint that takes one pydantic model, named `body`, and returns JSON as bytes."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in (self.methods or ()):
            await super().handle(scope, receive, send)
            return
        try:
            content = await _read_body(scope, receive)
            if content is None:
                return
            with checking():
                body = self._body_type.model_validate_json(content)
            response = Response(await self.endpoint(body), media_type="application/json")
        except LinkcastError as error:
            response = problem_response(problem_of(error))
        except asyncio.CancelledError:  # Uvicorn's time to shut down has run out.
            response = problem_response(problem_of(OverloadedError("The service is stopping.")))
        await response(scope, receive, send)

    @cached_property
    def _body_type(self) -> type[BaseModel]:
        body_type: type[BaseModel] = get_type_hints(self.endpoint)["body"]
        return body_type


async def _read_body(scope: Scope, receive: Receive) -> bytearray | None:
    """None if the caller left."""
    declared = next(
        (int(value) for name, value in scope["headers"] if name == b"content-length"), 0
    )
    content = bytearray()
    while max(declared, len(content)) <= MAX_BODY_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        content += message.get("body", b"")
        if not message.get("more_body") and len(content) <= MAX_BODY_BYTES:
            return content
    raise TooLargeError(f"The body is over {MAX_BODY_BYTES:,} bytes.")
