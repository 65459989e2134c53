"""The options of `linkcast serve`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from linkcast.engine import DeviceName, SearchName

LogFormat = Literal["auto", "json", "text"]
# What open requests get once the port has closed.
SECONDS_TO_FINISH = 10


@dataclass(frozen=True)
class ServeSettings:
    bundles: list[Path]
    host: str = "127.0.0.1"
    port: int = 8000
    workers: int = 1
    search: SearchName = "auto"
    device: DeviceName = "auto"
    ray: str | None = None
    shards: int | None = None

    redis_url: str | None = field(default=None, repr=False)
    redis_ttl: int = 86_400
    no_cache: bool = False
    cache_mb: int = 64

    api_keys: tuple[bytes, ...] = field(default=(), repr=False)
    admin_keys: tuple[bytes, ...] = field(default=(), repr=False)
    gateway_auth: bool = False
    allowed_hosts: tuple[str, ...] = ()
    cors_origins: tuple[str, ...] = ()
    trusted_proxies: tuple[str, ...] = ()

    max_requests: int = 1_024
    request_timeout: float = 60
    drain_seconds: int = 2
    log_format: LogFormat = "auto"
    access_log: bool = True

    @property
    def seconds_to_stop(self) -> int:
        return self.drain_seconds + SECONDS_TO_FINISH + 5
