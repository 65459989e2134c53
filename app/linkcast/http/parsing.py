"""Reading a request's body or query string."""

import re
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from starlette.types import Scope

from linkcast.errors import InputError, TooLargeError
from linkcast.validating import translated

_MOST_CONTAINERS = 250_000
_MOST_VALUES = 4_000_000
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)


def parse_request(kind: type[BaseModel], scope: Scope, body: bytes) -> BaseModel:
    try:
        if scope["method"] == "GET":
            return kind.model_validate(_parameters(scope["query_string"]))
        _check_shape(body)
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise translated(error) from None


def _parameters(query: bytes) -> dict[str, str]:
    pairs = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    parameters = dict(pairs)
    if len(parameters) < len(pairs):
        raise InputError("A parameter is given twice.")
    return parameters


def _check_shape(body: bytes) -> None:
    """JSON that fits in the size limit may still take gigabytes to parse."""
    if len(body) <= 2 * _MOST_CONTAINERS or not _has_too_many(body):
        return
    # Names may hold brackets and commas too.
    if body.count(b'"') > 2 * _MOST_VALUES or _has_too_many(_STRING.sub(b"", body)):
        raise TooLargeError(
            f"The body holds over {_MOST_CONTAINERS:,} arrays and objects, "
            f"or {_MOST_VALUES:,} values."
        )


def _has_too_many(text: bytes) -> bool:
    return text.count(b"[") + text.count(b"{") > _MOST_CONTAINERS or text.count(b",") > _MOST_VALUES
