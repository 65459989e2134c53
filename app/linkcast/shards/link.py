"""The front end's hold on one shard: filling it, and filling it again after Ray restarts it."""

import hashlib
import logging
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from linkcast.arrays import Floats, Ints, drop_pages
from linkcast.engine import Cluster
from linkcast.errors import LinkcastError, ShardLostError
from linkcast.shards.actor import Shard
from linkcast.shards.cluster import ray

logger = logging.getLogger(__name__)

_BLOCK_BYTES = 2**25
_SECONDS_BETWEEN_CHECKS = 1.0
SECONDS_TO_ANSWER = 30.0
_SECONDS_TO_START = 120.0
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
        self._cluster, self._rows, self._sample = cluster, rows, sample
        self._digest: bytes | None = None
        self.is_up = False
        self.details: dict[str, Any] = {}
        # No cores are reserved, and half a GPU, so that a reload's shards fit beside the old ones.
        self.actor: Any = (
            ray.remote(Shard)
            .options(
                num_cpus=0,
                num_gpus=0.5 if cluster.device == "cuda" else 0,
                memory=int(_MEMORY_PER_BYTE * rows.nbytes),
                scheduling_strategy="SPREAD",
                max_restarts=-1,
            )
            .remote(*rows.shape, dim)
        )

    def start(self) -> None:
        try:
            self._restore(_SECONDS_TO_START)
        except ray.exceptions.GetTimeoutError as error:
            raise ShardLostError(
                f"Ray found no node for a shard of {self._rows.nbytes / 1e9:.2f} GB in "
                f"{_SECONDS_TO_START:.0f} s. Add nodes, or raise --shards."
            ) from error
        except ray.exceptions.RayError as error:
            raise translated(error) from error
        threading.Thread(target=_keep_up, args=[weakref.ref(self)], daemon=True).start()

    def check(self) -> None:
        try:
            self._restore(SECONDS_TO_ANSWER)
        except (ray.exceptions.RayError, LinkcastError) as error:
            if self.is_up or isinstance(error, _FileChangedError):
                logger.error("%s", translated(error))
            self.is_up = False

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
            raise _FileChangedError("A shard cannot be restored: its file has changed. Reload.")


class _FileChangedError(ShardLostError):
    pass


def translated(error: Exception) -> LinkcastError:
    cause = getattr(error, "cause", error)
    if isinstance(cause, LinkcastError):
        return cause
    if isinstance(error, ray.exceptions.RayTaskError):
        return LinkcastError(f"A shard failed: {cause!r}")
    return ShardLostError()


def _keep_up(link: "weakref.ref[Link]") -> None:
    """Ends when a reload has dropped the model, which also ends its actor."""
    while ray.is_initialized() and (alive := link()):
        alive.check()
        del alive
        threading.Event().wait(_SECONDS_BETWEEN_CHECKS)
