"""Remembering encoded answers: in this process and, where there is one, in Redis."""

import hashlib
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import TypeVar

from cachetools import LRUCache

from linkcast.answers import ModelDetails
from linkcast.errors import NameLookupError
from linkcast.queries import RankedQuery
from linkcast.serving import metrics
from linkcast.serving.redis_cache import RedisCache

Query = TypeVar("Query", bound=RankedQuery)
Answer = bytes | NameLookupError

_BYTES_PER_ENTRY = 400


class AnswerCache:
    """Used from the event loop alone. Errors are not kept."""

    def __init__(self, max_bytes: int, shared: RedisCache | None) -> None:
        self._local: LRUCache[bytes, bytes] = LRUCache(max_bytes, getsizeof=_size)
        self._shared = shared

    async def answers(
        self,
        queries: dict[bytes, Query],
        compute: Callable[[dict[bytes, Query]], Awaitable[list[Answer]]],
    ) -> dict[bytes, Answer]:
        """Each key's answer, from the nearest place that has it."""
        found: dict[bytes, Answer] = {x: self._local[x] for x in queries if x in self._local}
        missing = {key: query for key, query in queries.items() if key not in found}
        if found:
            metrics.LOCAL_HITS.inc(len(found))
        if missing and self._shared:
            for key, value in zip(
                list(missing), await self._shared.get(list(missing)), strict=True
            ):
                if value is not None:
                    found[key] = value
                    self._keep(key, value)
                    del missing[key]
                    metrics.REDIS_HITS.inc()
        if missing:
            metrics.MISSES.inc(len(missing))
            for key, answer in zip(missing, await compute(missing), strict=True):
                found[key] = answer
                if isinstance(answer, bytes):
                    self._keep(key, answer)
                    if self._shared:
                        self._shared.put(key, answer)
        return found

    async def close(self) -> None:
        if self._shared:
            await self._shared.close()

    def _keep(self, key: bytes, value: bytes) -> None:
        if _size(value) <= self._local.maxsize:
            self._local[key] = value


def _size(value: bytes) -> int:
    return len(value) + _BYTES_PER_ENTRY


def key_prefix(model: ModelDetails) -> bytes:
    """Replicas that share a Redis may differ in release, and only some may be exact."""
    kind = "approximate" if model.search == "approximate" else "exact"
    return f"linkcast:{version('linkcast')}:{model.version}:{kind}:".encode()


def digest(query: RankedQuery) -> bytes:
    # Every field, so that an option added later is covered without a change here.
    content = type(query).__name__.encode() + query.__pydantic_serializer__.to_json(query)
    return hashlib.blake2b(content, digest_size=16).hexdigest().encode()
