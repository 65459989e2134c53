"""Remembering encoded answers: in this process and, where there is one, in Redis."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from importlib.metadata import version
from typing import TypeVar

from cachetools import LRUCache

from linkcast.errors import NameLookupError
from linkcast.queries import RankedQuery
from linkcast.serving.redis_cache import RedisCache

Query = TypeVar("Query", bound=RankedQuery)
Answer = bytes | NameLookupError

_BYTES_PER_ENTRY = 400


class AnswerCache:
    """Used from the event loop alone. Errors are not kept."""

    def __init__(self, max_bytes: int, shared: RedisCache | None) -> None:
        self._local: LRUCache[bytes, bytes] = LRUCache(max_bytes, getsizeof=_size)
        self._shared = shared
        # Replicas of two releases may share one Redis, and may word their answers differently.
        self._prefix = f"linkcast:{version('linkcast')}:"

    async def answers(
        self,
        bundle_version: str,
        queries: Sequence[Query],
        compute: Callable[[Sequence[Query]], Awaitable[list[Answer]]],
    ) -> list[Answer]:
        """Each query's answer, from the nearest place that has it."""
        prefix = f"{self._prefix}{bundle_version}:".encode()
        keys = [prefix + _digest(query) for query in queries]
        found: dict[bytes, Answer] = {key: self._local[key] for key in keys if key in self._local}
        missing = {key: query for key, query in zip(keys, queries, strict=True) if key not in found}
        if missing and self._shared:
            for key, value in zip(
                list(missing), await self._shared.get(list(missing)), strict=True
            ):
                if value is not None:
                    found[key] = value
                    self._keep(key, value)
                    del missing[key]
        if missing:
            for key, answer in zip(missing, await compute(list(missing.values())), strict=True):
                found[key] = answer
                if isinstance(answer, bytes):
                    self._keep(key, answer)
                    if self._shared:
                        self._shared.put(key, answer)
        return [found[key] for key in keys]

    async def close(self) -> None:
        if self._shared:
            await self._shared.close()

    def _keep(self, key: bytes, value: bytes) -> None:
        if _size(value) <= self._local.maxsize:
            self._local[key] = value


def _size(value: bytes) -> int:
    return len(value) + _BYTES_PER_ENTRY


def _digest(query: RankedQuery) -> bytes:
    # Every field, so that an option added later is covered without a change here.
    return hashlib.blake2b(query.model_dump_json().encode(), digest_size=16).hexdigest().encode()
