"""What the OpenAPI page says of errors and keys."""

from typing import Any

from fastapi import Security
from fastapi.security import HTTPBearer

from linkcast.http.exchange import PROBLEM_TYPE

_MEANINGS = {
    400: "The body is not JSON, or the Host header is not allowed.",
    401: "The key is missing or wrong.",
    403: "The key is not an admin key.",
    404: "A name is unknown; see `suggestions`.",
    408: "The body came too slowly.",
    409: "The reload failed, and the old models stay.",
    413: "The request is past a size limit.",
    422: "A field is missing, unknown or invalid, or a label is ambiguous.",
    503: "The service is overloaded or stopping, or has lost a shard; see `Retry-After`.",
    504: "The request's deadline passed.",
}
# It only describes the header: the gate does the checking.
_BEARER = Security(HTTPBearer(auto_error=False))


def documented(
    *statuses: int, needs_key: bool, meanings: dict[int, str] | None = None
) -> dict[str, Any]:
    """A route's options. `meanings` replace the usual ones."""
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    meanings = _MEANINGS | (meanings or {})
    statuses += (401,) * needs_key
    return {
        "responses": {
            x: {"description": meanings[x], "content": content} for x in sorted(statuses)
        },
        "dependencies": [_BEARER] * needs_key,
    }
