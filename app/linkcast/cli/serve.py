import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated

import typer

from linkcast.cli.engine_options import Device, Port, Ray, Search, Shards, option
from linkcast.errors import InputError
from linkcast.extras import require
from linkcast.serving.access import read_keys
from linkcast.serving.settings import LogFormat
from linkcast.serving.settings import ServeSettings as Settings


def serve(
    bundles: Annotated[
        list[Path],
        typer.Argument(
            metavar="BUNDLE...",
            envvar="LINKCAST_BUNDLES",
            help="Each is served under its folder's name.",
        ),
    ],
    host: Annotated[str, option("host", "The address to listen on.")] = Settings.host,
    port: Port = Settings.port,
    workers: Annotated[int, option("workers", "Processes.", min=1, max=256)] = Settings.workers,
    search: Search = Settings.search,
    device: Device = Settings.device,
    ray: Ray = None,
    shards: Shards = None,
    redis_url: Annotated[str | None, option("redis-url", "A cache for replicas to share.")] = None,
    redis_ttl: Annotated[
        int, option("redis-ttl", "Seconds that Redis keeps an answer.", min=1, max=10**9)
    ] = Settings.redis_ttl,
    no_cache: Annotated[bool, option("no-cache", "Compute every answer.")] = False,
    cache_mb: Annotated[
        int, option("cache-mb", "The size of each worker's own cache.", min=0)
    ] = Settings.cache_mb,
    gateway_auth: Annotated[
        bool, option("gateway-auth/--no-gateway-auth", "A gateway checks every caller.")
    ] = False,
    allowed_hosts: Annotated[
        str, option("allowed-hosts", "Host names to answer to besides loopback's, with commas.")
    ] = "",
    cors_origins: Annotated[
        str, option("cors-origins", "Sites whose pages may read answers, with commas.")
    ] = "",
    trusted_proxies: Annotated[
        str, option("trusted-proxies", "Addresses or networks whose X-Forwarded headers count.")
    ] = "",
    max_requests: Annotated[
        int, option("max-requests", "Under way in each worker; more get 503.", min=1)
    ] = Settings.max_requests,
    request_timeout: Annotated[
        float, option("request-timeout", "Seconds, after which a request gets 504.", min=0.001)
    ] = Settings.request_timeout,
    drain_seconds: Annotated[
        int, option("drain-seconds", "To go on answering after SIGTERM.", min=0, max=3_600)
    ] = Settings.drain_seconds,
    log_format: Annotated[
        LogFormat, option("log-format", "auto is text on a terminal, and JSON elsewhere.")
    ] = Settings.log_format,
    access_log: Annotated[
        bool, option("access-log/--no-access-log", "Log each request.")
    ] = Settings.access_log,
) -> None:
    """Answer queries over HTTP. Keys come from LINKCAST_API_KEYS and LINKCAST_ADMIN_KEYS."""
    options = dict(locals())
    if not host.strip():
        # To a socket, an empty address means every interface.
        raise typer.BadParameter("must name an address, such as 127.0.0.1", param_hint="--host")
    options |= {
        "api_keys": read_keys("LINKCAST_API_KEYS"),
        "admin_keys": read_keys("LINKCAST_ADMIN_KEYS"),
        "allowed_hosts": _listed(
            allowed_hosts, "allowed-hosts", r"[\w.-]+|\[[\w:]+\]", "a.example"
        ),
        "cors_origins": _listed(
            cors_origins, "cors-origins", r"\*|\w+://[^/]+", "https://a.example"
        ),
        "trusted_proxies": _networks(trusted_proxies),
    }
    require("cpu")
    from linkcast.http.server import run

    run(Settings(**options))


def _listed(text: str, option: str, form: str = ".*", example: str = "") -> tuple[str, ...]:
    items = tuple(text.replace(",", " ").split())
    for item in items:
        if not re.fullmatch(form, item):
            raise InputError(f"--{option}: {item!r} is not of the form {example}.")
    return items


def _networks(text: str) -> tuple[str, ...]:
    try:
        return tuple(str(ip_network(item)) for item in _listed(text, "trusted-proxies"))
    except ValueError as error:
        raise InputError(f"--trusted-proxies: {error}.") from error
