"""Joining a Ray cluster, or starting one on loopback."""

import logging
import os
import signal
from typing import Any

from linkcast.engine import Cluster
from linkcast.errors import InputError

# Ray reads this when it is imported, and its processes inherit it.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

import ray
from ray._private import ray_constants

__all__ = ["connect", "ray"]

_SMALL_OBJECT_STORE = 2**29


def connect(cluster: Cluster) -> None:
    """Once for a process; Ray ends its actors, and a local cluster, when the process does."""
    if ray.is_initialized():
        return
    local: dict[str, Any] = {
        "include_dashboard": False,
        "object_store_memory": _SMALL_OBJECT_STORE,
        "_node_ip_address": "127.0.0.1",
    }
    if cluster.address == "local":
        # Given 127.0.0.1, Ray otherwise takes the host's outward address. This is its one switch.
        os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
        ray_constants.ENABLE_RAY_CLUSTER = False
    on_term = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(
            cluster.address,
            logging_level=logging.ERROR,
            log_to_driver=False,
            **local if cluster.address == "local" else {},
        )
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"--ray: cannot use {cluster.address}: {error}", field="ray") from error
    if signal.getsignal(signal.SIGTERM) is not on_term:  # Ray's own would skip the drain.
        signal.signal(signal.SIGTERM, on_term)
