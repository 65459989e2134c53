"""How much of the machine this process may use, inside a container or out."""

import math
import os
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    if quota := _cgroup_limit("cpu.max"):
        return min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def usable_memory() -> int:
    """Bytes, counting those that this process already holds."""
    free: int = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    return min([free, *_cgroup_limit("memory.max")])


def _cgroup_limit(name: str) -> list[int]:
    words = (_CGROUP / name).read_text().split() if (_CGROUP / name).exists() else ["max"]
    return [] if words[0] == "max" else [int(word) for word in words]
