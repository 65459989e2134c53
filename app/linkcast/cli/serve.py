import re
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any

import typer

from linkcast.engine import DeviceName, SearchName
from linkcast.errors import InputError
from linkcast.extras import require
from linkcast.serving.access import read_keys
from linkcast.serving.settings import LogFormat
from linkcast.serving.settings import ServeSettings as Settings


def _option(name: str, text: str, **limits: Any) -> Any:
    variable = "LINKCAST_" + name.partition("/")[0].upper().replace("-", "_")
    return typer.Option(f"--{name}", help=text, envvar=variable, **limits)


Port = Annotated[int, _option("port", "0 takes any free port.", min=0, max=65_535)]
Search = Annotated[
    SearchName, _option("search", "auto and flat give the same answers; approximate may miss 1%.")
]
Device = Annotated[DeviceName, _option("device", "auto takes a GPU if the gpu extra finds one.")]
Ray = Annotated[
    str | None,
    _option("ray", "A Ray cluster to hold the table; local starts one.", metavar="ADDRESS"),
]
Shards = Annotated[int | None, _option("shards", "With --ray: how many parts the table has.")]


def serve(
    bundles: Annotated[
        list[Path],
        typer.Argument(
            metavar="BUNDLE...",
            envvar="LINKCAST_BUNDLES",
            help="Each is served under its folder's name.",
        ),
    ],
    host: Annotated[str, _option("host", "The address to listen on.")] = Settings.host,
    port: Port = Settings.port,
    workers: Annotated[int, _option("workers", "Processes.", min=1, max=256)] = Settings.workers,
    search: Search = Settings.search,
    device: Device = Settings.device,
    ray: Ray = None,
    shards: Shards = None,
    redis_url: Annotated[str | None, _option("redis-url", "A cache for replicas to share.")] = None,
    redis_ttl: Annotated[
        int, _option("redis-ttl", "Seconds that Redis keeps an answer.", min=1, max=10**9)
    ] = Settings.redis_ttl,
    no_cache: Annotated[bool, _option("no-cache", "Compute every answer.")] = False,
    cache_mb: Annotated[
        int, _option("cache-mb", "The size of each worker's own cache.", min=0)
    ] = Settings.cache_mb,
    gateway_auth: Annotated[
        bool, _option("gateway-auth/--no-gateway-auth", "A gateway checks every caller.")
    ] = False,
    allowed_hosts: Annotated[
        str, _option("allowed-hosts", "Host names to answer to besides loopback's, with commas.")
    ] = "",
    cors_origins: Annotated[
        str, _option("cors-origins", "Sites whose pages may read answers, with commas.")
    ] = "",
    trusted_proxies: Annotated[
        str, _option("trusted-proxies", "Addresses or networks whose X-Forwarded headers count.")
    ] = "",
    max_requests: Annotated[
        int, _option("max-requests", "Under way in each worker; more get 503.", min=1)
    ] = Settings.max_requests,
    request_timeout: Annotated[
        float, _option("request-timeout", "Seconds, after which a request gets 504.", min=0.001)
    ] = Settings.request_timeout,
    drain_seconds: Annotated[
        int, _option("drain-seconds", "To go on answering after SIGTERM.", min=0, max=3_600)
    ] = Settings.drain_seconds,
    log_format: Annotated[
        LogFormat, _option("log-format", "auto is text on a terminal, and JSON elsewhere.")
    ] = Settings.log_format,
    access_log: Annotated[
        bool, _option("access-log/--no-access-log", "Log each request.")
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
