"""Believing a proxy's X-Forwarded-For, -Proto and -Prefix, if it is one that the operator named."""

import re
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import Any, cast

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

# It goes into the docs page, so it holds nothing that means something there.
_PREFIX = re.compile(rb"(/[\w.~-]+)*")


def behind_proxies(app: ASGIApp, proxies: Sequence[str]) -> ASGIApp:
    networks = [ip_network(proxy) for proxy in proxies]
    forwarded = cast(ASGIApp, ProxyHeadersMiddleware(cast(Any, app), list(proxies)))

    @lru_cache(1_024)
    def is_trusted(address: str) -> bool:
        return any(ip_address(address) in network for network in networks)

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("client") and is_trusted(scope["client"][0]):
            prefix = dict(scope["headers"]).get(b"x-forwarded-prefix", b"").rstrip(b"/")
            if _PREFIX.fullmatch(prefix):
                scope["root_path"] = prefix.decode()
        await forwarded(scope, receive, send)

    return wrapped
