"""Batching with no timer: whenever the worker is free, it takes all that waits."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from linkcast.errors import OverloadedError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Passes the items of concurrent callers to `work`, one batch at a time."""

    def __init__(
        self,
        work: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        *,
        batch_size: int,
        max_waiting: int,
    ) -> None:
        self._work = work
        self._batch_size = batch_size
        self._max_waiting = max_waiting
        self._queue: deque[tuple[Sequence[Item], asyncio.Future[Sequence[Result]]]] = deque()
        self._waiting = 0
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, items: Sequence[Item]) -> list[Result]:
        """One result for each item. A long list queues a part at a time, so others get turns."""
        if self._waiting >= self._max_waiting:
            raise OverloadedError("Too many queries are waiting. Try again shortly.")
        results: list[Result] = []
        self._waiting += len(items)
        try:
            for start in range(0, len(items), self._batch_size):
                future = asyncio.get_running_loop().create_future()
                self._queue.append((items[start : start + self._batch_size], future))
                if self._worker is None or self._worker.done():
                    self._worker = asyncio.create_task(self._drain())
                results += await future
        finally:
            self._waiting -= len(items)
        return results

    async def _drain(self) -> None:
        while self._queue:
            items: list[Item] = []
            callers = []
            while self._queue and len(items) + len(self._queue[0][0]) <= self._batch_size:
                part, future = self._queue.popleft()
                if not future.done():
                    callers.append((future, slice(len(items), len(items) + len(part))))
                    items += part
            try:
                results = await self._work(items) if items else []
            except Exception as error:
                for future, _ in callers:
                    if not future.done():
                        future.set_exception(error)
            else:
                for future, span in callers:
                    if not future.done():
                        future.set_result(results[span])
