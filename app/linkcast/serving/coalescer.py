"""Computing identical queries once, for as long as any caller waits for them."""

from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Generic

from linkcast.serving.batcher import Batcher, Item, Result


class Coalescer(Generic[Item, Result]):
    """A `Batcher` for items with keys. Each caller keeps its own place, so any may leave."""

    def __init__(
        self,
        work: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        *,
        batch_size: int,
        max_waiting: int,
    ) -> None:
        self._work = work
        self._batcher = Batcher(self._new_work, batch_size=batch_size, max_waiting=max_waiting)
        self._callers: Counter[bytes] = Counter()
        self._results: dict[bytes, Result] = {}

    async def submit(self, items: Mapping[bytes, Item]) -> list[Result]:
        for key in items:
            self._callers[key] += 1
        try:
            return await self._batcher.submit(list(items.items()))
        finally:
            for key in items:
                if others := self._callers.pop(key) - 1:
                    self._callers[key] = others
                else:
                    self._results.pop(key, None)

    async def _new_work(self, items: list[tuple[bytes, Item]]) -> list[Result]:
        results = {key: self._results[key] for key, _ in items if key in self._results}
        if new := {key: item for key, item in items if key not in results}:
            results.update(zip(new, await self._work(list(new.values())), strict=True))
            self._results.update((key, results[key]) for key in new if key in self._callers)
        return [results[key] for key, _ in items]
