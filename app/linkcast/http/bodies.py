"""Refusing JSON that fits in the size limit but would take gigabytes to parse."""

import re

from linkcast.errors import TooLargeError

_MOST_CONTAINERS = 250_000
_MOST_VALUES = 4_000_000
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)


def check_shape(body: bytes) -> None:
    if len(body) <= 2 * _MOST_CONTAINERS or not _has_too_many(body):
        return
    # Names may hold brackets and commas too.
    if body.count(b'"') > 2 * _MOST_VALUES or _has_too_many(_STRING.sub(b"", body)):
        raise TooLargeError(
            f"The body holds over {_MOST_CONTAINERS:,} arrays and objects, or {_MOST_VALUES:,} values."
        )


def _has_too_many(text: bytes) -> bool:
    return text.count(b"[") + text.count(b"{") > _MOST_CONTAINERS or text.count(b",") > _MOST_VALUES
