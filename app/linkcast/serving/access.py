"""Who may ask: keys, and the names that the service answers to."""

import hashlib
import hmac
import os
import re
from collections.abc import Collection
from pathlib import Path

from linkcast.errors import (
    AdminOffError,
    ForbiddenError,
    HostError,
    InputError,
    UnauthorizedError,
)

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_KEY = re.compile(r"[!-~]+")


def read_keys(variable: str) -> tuple[bytes, ...]:
    """From the variable or the file that its `_FILE` form names. No error shows a key."""
    text, path = os.environ.get(variable), os.environ.get(f"{variable}_FILE")
    if text and path:
        raise InputError(f"Set {variable} or {variable}_FILE, not both.")
    if path:
        variable += "_FILE"
        try:
            text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"{variable}: cannot read the file: {error.strerror}.") from None
    elif not text:
        return ()
    keys = re.findall(r"[^\s,]+", text)
    if not keys:
        raise InputError(f"{variable} is set, but holds no key.")
    if "#" in [key[0] for key in keys] or not all(map(_KEY.fullmatch, keys)):
        # Each word of a comment would otherwise become a key.
        raise InputError(f"{variable}: give keys of visible ASCII characters, and no comments.")
    return tuple(key.encode() for key in keys)


class Access:
    """With no `hosts`, any Host header will do. An admin key is also an API key."""

    def __init__(
        self, api_keys: Collection[bytes], admin_keys: Collection[bytes], hosts: Collection[str]
    ) -> None:
        self._admin = list(map(_digest, admin_keys))
        self._callers = list(map(_digest, api_keys)) + self._admin if api_keys else []
        self._hosts = {host.lower().encode() for host in hosts}

    def check(self, host: bytes, authorization: bytes, *, admin: bool = False) -> None:
        if self._hosts and _name_of(host) not in self._hosts:
            # Another site's page can reach loopback under its own name, and then read answers.
            raise HostError("The Host header is not one of --allowed-hosts.")
        if admin and not self._admin:
            raise AdminOffError("Admin routes are off until LINKCAST_ADMIN_KEYS is set.")
        if not (accepted := self._admin if admin else self._callers):
            return
        scheme, _, key = authorization.partition(b" ")
        given = _digest(key.strip() if scheme.lower() == b"bearer" else b"")
        if _is_among(given, accepted):
            return
        if _is_among(given, self._callers):
            raise ForbiddenError("This route needs an admin key.")
        raise UnauthorizedError("Send a valid key, as 'Authorization: Bearer KEY'.")


def _name_of(host: bytes) -> bytes:
    name, _, port = host.lower().rpartition(b":")
    return name if name and port.isdigit() else host.lower()


def _digest(key: bytes) -> bytes:
    """Of one length, so that comparing shows nothing of a key's."""
    return hashlib.blake2s(key).digest()


def _is_among(given: bytes, keys: list[bytes]) -> bool:
    return sum(hmac.compare_digest(given, key) for key in keys) > 0
