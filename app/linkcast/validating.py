"""Pydantic's errors as ours."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from linkcast.errors import InputError, MalformedJsonError, TooLargeError

# They name the kinds of a query in a batch, and are no part of a field's path.
TAIL_TAG, HEAD_TAG = "<tail query>", "<head query>"
_MOST_ERRORS = 10_000


@contextmanager
def checking() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise translated(error) from None


def translated(error: ValidationError) -> InputError:
    """Pydantic's error as ours, naming the first field at fault."""
    if error.error_count() > _MOST_ERRORS:  # Listing them would take longer than reading did.
        return TooLargeError(f"{error.error_count():,} fields are unknown or invalid.")
    first = error.errors(include_url=False, include_input=False)[0]
    path = [str(part)[:100] for part in first["loc"] if part not in (TAIL_TAG, HEAD_TAG)]
    field = ".".join(path) or None
    cause = "unknown field" if first["type"] == "extra_forbidden" else first["msg"]
    message = f"{field + ': ' if field else ''}{cause.removeprefix('Value error, ')}."
    if first["type"] == "json_invalid":
        return MalformedJsonError(message)
    kind = TooLargeError if first["type"].endswith("too_long") else InputError
    return kind(message, field=field)
