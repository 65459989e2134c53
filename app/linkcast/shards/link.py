"""The front end's hold on one shard: filling it, and filling it again after Ray restarts it."""

import hashlib
import logging
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any

from linkcast.arrays import Floats, Ints, drop_pages
from linkcast.engine import Cluster
from linkcast.errors import LinkcastError, ShardLostError
from linkcast.shards.actor import Shard
from linkcast.shards.cluster import ray

logger = logging.getLogger(__name__)

SECONDS_TO_ANSWER = 60.0
_SECONDS_TO_START = 120.0
_SECONDS_BETWEEN_CHECKS = 1.0
_BLOCK_BYTES = 2**25
# With the int8 copy.
_MEMORY_PER_BYTE = 1.3


class Link:
    """`rows` is this shard's part of the mapped file, which is read a block at a time."""

    def __init__(
        self,
        cluster: Cluster,
        rows: Floats,
        dim: int | None,
        sample: tuple[Floats, Sequence[Ints]],
    ) -> None:
        self._cluster, self._rows, self._dim, self._sample = cluster, rows, dim, sample
        self._digest: bytes | None = None
        self._fault: str | None = None
        self.is_up = False
        self.details: dict[str, Any] = {}
        self.actor = self._new_actor()

    def start(self) -> None:
        try:
            self._restore(_SECONDS_TO_START)
        except ray.exceptions.GetTimeoutError as error:
            raise ShardLostError(
                f"Ray found no node for a shard of {self._rows.nbytes / 1e9:.2f} GB in "
                f"{_SECONDS_TO_START:.0f} s. Add nodes, or raise --shards."
            ) from error
        except ray.exceptions.RayError as error:
            raise ShardLostError(f"A shard could not start: {_cause(error)}") from error
        threading.Thread(target=_keep_up, args=[weakref.ref(self)], daemon=True).start()

    def check(self) -> float:
        """Returns the seconds until the next check: longer after a try that took long."""
        started, was_up = time.monotonic(), self.is_up
        try:
            self._restore(SECONDS_TO_ANSWER)
        except Exception as error:
            self.is_up = False
            if isinstance(error, ray.exceptions.ActorDiedError):  # Ray has given up on this one.
                self.actor = self._new_actor()
            if self._fault != (fault := type(error).__name__):
                logger.error("A shard is lost: %s", _cause(error))
            self._fault = fault
            is_waiting = isinstance(error, ray.exceptions.GetTimeoutError)
            return _SECONDS_BETWEEN_CHECKS + (0 if is_waiting else time.monotonic() - started)
        if not was_up:
            logger.info("A shard is back.")
        self._fault = None
        return _SECONDS_BETWEEN_CHECKS

    def _new_actor(self) -> Any:
        """No cores are reserved, so that a reload's shards fit beside the old ones."""
        options = ray.remote(Shard).options(
            num_cpus=0,
            num_gpus=int(self._cluster.device == "cuda"),
            memory=int(_MEMORY_PER_BYTE * self._rows.nbytes),
            scheduling_strategy="SPREAD",
            max_restarts=-1,
        )
        return options.remote(*self._rows.shape, self._dim)

    def _restore(self, patience: float) -> None:
        if not ray.get(self.actor.is_open.remote(), timeout=patience):
            self.is_up = False
            self._fill()
            threads = max(1, int(ray.cluster_resources().get("CPU", 1)) // self._cluster.shards)
            self.details = ray.get(self.actor.open.remote(self._cluster, threads, *self._sample))
        self.is_up = True

    def _fill(self) -> None:
        digest, step = hashlib.sha256(), _BLOCK_BYTES // self._rows[0].nbytes + 1
        for start in range(0, len(self._rows), step):
            block = self._rows[start : start + step].copy()
            drop_pages(self._rows)
            digest.update(block.data)
            ray.get(self.actor.fill.remote(start, block), timeout=_SECONDS_TO_START)
        self._digest = self._digest or digest.digest()
        if digest.digest() != self._digest:
            raise ShardLostError("the bundle's table was written over. Reload the service.")


def translated(error: Exception) -> LinkcastError:
    """For a caller, who is told nothing of the cluster."""
    cause = getattr(error, "cause", error)
    if isinstance(cause, LinkcastError):
        return cause
    if isinstance(error, ray.exceptions.RayTaskError):
        return LinkcastError(f"A shard failed: {cause!r}")
    return ShardLostError()


def _cause(error: Exception) -> str:
    return " ".join(str(getattr(error, "cause", None) or error).split())[-500:]


def _keep_up(link: "weakref.ref[Link]") -> None:
    """Ends when a reload has dropped the model, which also ends its actor."""
    while ray.is_initialized() and (alive := link()):
        pause = alive.check()
        del alive
        time.sleep(pause)
