"""The options of `linkcast serve`."""

from dataclasses import dataclass, field
from pathlib import Path

from linkcast.engine import DeviceName, SearchName


@dataclass(frozen=True)
class ServeSettings:
    bundles: list[Path]
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    redis_url: str | None = field(default=None, repr=False)
    redis_ttl: int = 86_400
    no_cache: bool = False
    cache_mb: int = 64
    search: SearchName = "auto"
    device: DeviceName = "auto"
