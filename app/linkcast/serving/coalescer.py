"""Computing identical queries once, for as long as any caller waits for them."""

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
        callers: dict[bytes, int] = {}
        kept: dict[bytes, Result] = {}

        # Not a method: that would make a cycle, which would keep a replaced model in memory.
        async def new_work(items: list[tuple[bytes, Item]]) -> list[Result]:
            results = {key: kept[key] for key, _ in items if key in kept}
            if new := {key: item for key, item in items if key not in results}:
                results.update(zip(new, await work(list(new.values())), strict=True))
                kept.update((key, results[key]) for key in new if key in callers)
            return [results[key] for key, _ in items]

        self._callers, self._kept = callers, kept
        self._batcher = Batcher(new_work, batch_size=batch_size, max_waiting=max_waiting)

    @property
    def waiting(self) -> int:
        return self._batcher.waiting

    async def submit(self, items: Mapping[bytes, Item]) -> list[Result]:
        for key in items:
            self._callers[key] = self._callers.get(key, 0) + 1
        try:
            return await self._batcher.submit(list(items.items()))
        finally:
            for key in items:
                if others := self._callers.pop(key) - 1:
                    self._callers[key] = others
                else:
                    self._kept.pop(key, None)
