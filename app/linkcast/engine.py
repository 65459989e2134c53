"""How a bundle is run: on how many cores, with which search, on which device."""

from dataclasses import dataclass
from typing import Literal

SearchName = Literal["auto", "flat", "approximate"]
DeviceName = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Cluster:
    """A Ray cluster, and how its shards search."""

    address: str
    shards: int
    search: SearchName = "auto"
    device: DeviceName = "auto"


@dataclass(frozen=True)
class Engine:
    threads: int
    search: SearchName = "flat"
    device: Literal["cpu", "cuda"] = "cpu"
    cluster: Cluster | None = None
