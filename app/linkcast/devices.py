"""Settling which device a bundle runs on."""

from typing import get_args

import faiss

from linkcast.engine import Cluster, DeviceName, Engine, SearchName
from linkcast.errors import DeviceError, InputError
from linkcast.extras import require
from linkcast.machine import usable_cores
from linkcast.runtime import has_cuda

_MOST_SHARDS = 4_096


def choose_engine(
    threads: int | None,
    search: SearchName,
    device: DeviceName,
    ray: str | None = None,
    shards: int | None = None,
) -> Engine:
    """`auto` takes a GPU that FAISS can see. From then on, nothing falls back to the CPU."""
    for field, value, kind in (("search", search, SearchName), ("device", device, DeviceName)):
        if value not in get_args(kind):
            raise InputError(f"{field}: must be one of {', '.join(get_args(kind))}.", field=field)
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise InputError("threads: must be a whole number, 1 or more.", field="threads")
    if search == "approximate" and device == "cuda":
        raise InputError("--search approximate runs on the CPU; a GPU's search is exact.")
    threads = threads or usable_cores()
    if ray is not None or shards is not None:
        if not ray or not isinstance(shards, int) or not 1 <= shards <= _MOST_SHARDS:
            raise InputError(f"Give --ray an address, and --shards 1 to {_MOST_SHARDS:,}.")
        require("cpu", "ray")
        on_shards: DeviceName = "cuda" if device == "cuda" else "cpu"
        return Engine(threads, cluster=Cluster(ray, shards, search, on_shards))
    if device == "cpu" or search == "approximate":
        return Engine(threads, search)
    obstacle = gpu_obstacle()
    if obstacle and device == "cuda":
        raise DeviceError(f"--device cuda: {obstacle}.", field="device")
    return Engine(threads, search, "cpu" if obstacle else "cuda")


def gpu_obstacle() -> str | None:
    """Why no GPU can be tried, if that is so."""
    if not has_cuda() or not hasattr(faiss, "StandardGpuResources"):
        return (
            "the CPU builds of FAISS or ONNX Runtime are installed. In a new environment, in "
            'linkcast\'s source folder, run: pip install ".[gpu]"'
        )
    return None if faiss.get_num_gpus() else "FAISS finds no CUDA device"
