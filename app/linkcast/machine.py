"""How much of the machine this process may use, inside a container or out."""

import math
import os
import resource
from contextlib import suppress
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


def torchrun_place() -> tuple[int, int]:
    """This process's rank, and how many processes torchrun started."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return 0, 1
    return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def allow_all_open_files() -> None:
    """The usual soft limit, 1,024, would drop connections that deserve a 503."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):  # macOS reports a limit that it will not grant.
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _cgroup_limit(name: str) -> list[int]:
    words = (_CGROUP / name).read_text().split() if (_CGROUP / name).exists() else ["max"]
    return [] if words[0] == "max" else [int(word) for word in words]
