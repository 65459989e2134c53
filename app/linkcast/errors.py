"""Every error that linkcast raises on purpose, each with a stable code."""

from collections.abc import Callable
from functools import cached_property


class LinkcastError(Exception):
    """The base of all of linkcast's errors."""

    code = "internal_error"

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InputError(LinkcastError):
    """The caller's data or options are at fault."""

    code = "invalid_request"


class DataError(InputError):
    """A file of facts or labels cannot be read as it stands."""

    code = "invalid_data"


class BundleError(InputError):
    """A bundle is missing, damaged or from a newer release."""

    code = "invalid_bundle"


class MissingExtraError(InputError):
    """An optional dependency is not installed."""

    code = "missing_extra"


class DeviceError(InputError):
    """The GPU that was asked for cannot be used."""

    code = "device_unusable"


class NameLookupError(InputError):
    """A name does not pick out one thing; `suggestions` holds names that would."""

    def __init__(
        self, message: str, *, field: str | None = None, suggest: Callable[[], list[str]] = list
    ) -> None:
        super().__init__(message, field=field)
        self._suggest = suggest

    @cached_property
    def suggestions(self) -> list[str]:
        """Found when first read, since that may search the whole vocabulary."""
        return self._suggest()

    def __reduce__(self) -> tuple[object, ...]:
        """Pickled without the vocabulary that `suggestions` come from."""
        return type(self), self.args, {"field": self.field, "suggestions": self.suggestions}


class UnknownNameError(NameLookupError):
    """No entity, relation, type or model has this name."""

    code = "unknown_name"


def unknown_model(name: str | None, loaded: list[str]) -> UnknownNameError:
    return UnknownNameError(f"model: {name!r} is not loaded.", field="model", suggest=loaded.copy)


class AmbiguousNameError(NameLookupError):
    """Several ids share this label."""

    code = "ambiguous_name"


class TooLargeError(InputError):
    """A request is past a stated limit."""

    code = "too_large"


class MalformedJsonError(InputError):
    """A request's body is not JSON."""

    code = "malformed_json"


class HostError(InputError):
    """A request names a host that the service does not answer to."""

    code = "host_not_allowed"


class UnauthorizedError(InputError):
    """A request has no key, or a wrong one."""

    code = "unauthorized"


class ForbiddenError(InputError):
    """A request for an admin route has only an API key."""

    code = "forbidden"


class AdminOffError(InputError):
    """No admin key is set."""

    code = "admin_off"


class ReloadError(LinkcastError):
    """The served paths could not be loaded, so the old models stay."""

    code = "reload_failed"


class OverloadedError(LinkcastError):
    """The service has more work waiting than it accepts."""

    code = "overloaded"


class ShardLostError(LinkcastError):
    """A part of a sharded table cannot be reached."""

    code = "shard_lost"

    def __init__(self, message: str = "A shard is lost, until Ray restores it.") -> None:
        super().__init__(message)


class NumericalError(LinkcastError):
    """Weights or scores are not finite, or an export differs from its model."""

    code = "numerical_error"
