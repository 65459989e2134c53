from pathlib import Path
from typing import Annotated, Any

import typer

from linkcast.engine import DeviceName, SearchName
from linkcast.extras import require
from linkcast.serving.settings import ServeSettings as Settings


def _option(name: str, text: str, **limits: Any) -> Any:
    variable = "LINKCAST_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", help=text, envvar=variable, **limits)


Port = Annotated[int, _option("port", "0 takes any free port.", min=0, max=65_535)]
Search = Annotated[
    SearchName, _option("search", "auto and flat give the same answers; approximate may miss 1%.")
]
Device = Annotated[DeviceName, _option("device", "auto takes a GPU if the gpu extra finds one.")]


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
    redis_url: Annotated[str | None, _option("redis-url", "A cache for replicas to share.")] = None,
    redis_ttl: Annotated[
        int, _option("redis-ttl", "Seconds that Redis keeps an answer.", min=1, max=10**9)
    ] = Settings.redis_ttl,
    no_cache: Annotated[bool, _option("no-cache", "Compute every answer.")] = False,
    cache_mb: Annotated[
        int, _option("cache-mb", "The size of each worker's own cache.", min=0)
    ] = Settings.cache_mb,
    search: Search = Settings.search,
    device: Device = Settings.device,
) -> None:
    """Answer queries over HTTP."""
    if not host.strip():
        # To a socket, an empty address means every interface.
        raise typer.BadParameter("must name an address, such as 127.0.0.1", param_hint="--host")
    require("cpu")
    from linkcast.http.server import run

    run(
        Settings(
            bundles, host, port, workers, redis_url, redis_ttl, no_cache, cache_mb, search, device
        )
    )
