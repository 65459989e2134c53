"""Batching with no timer: whenever the worker is free, it takes all that waits."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from linkcast.errors import OverloadedError

Item = TypeVar("Item")
Result = TypeVar("Result")

# However few the items, a queue that moves this slowly is full.
_LONGEST_WAIT = 5.0


class Batcher(Generic[Item, Result]):
    """Passes the items of concurrent callers to `work`, one batch at a time."""

    def __init__(
        self,
        work: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        *,
        batch_size: int,
        max_waiting: int,
    ) -> None:
        self.waiting = 0
        self._work = work
        self._batch_size = batch_size
        self._max_waiting = max_waiting
        self._queue: deque[tuple[Sequence[Item], asyncio.Future[Sequence[Result]], float]] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, items: Sequence[Item]) -> list[Result]:
        """One result for each item. A long list queues a part at a time, so others get turns."""
        is_slow = self._queue and time.monotonic() - self._queue[0][2] > _LONGEST_WAIT
        if self.waiting >= self._max_waiting or is_slow:
            raise OverloadedError("Too many queries are waiting. Try again shortly.")
        results: list[Result] = []
        self.waiting += len(items)
        try:
            for start in range(0, len(items), self._batch_size):
                future = asyncio.get_running_loop().create_future()
                self._queue.append(
                    (items[start : start + self._batch_size], future, time.monotonic())
                )
                if self._worker is None or self._worker.done():
                    self._worker = asyncio.create_task(self._drain())
                results += await future
        finally:
            self.waiting -= len(items)
        return results

    async def _drain(self) -> None:
        while self._queue:
            if len(self._queue) > 1:
                await asyncio.sleep(0)  # Under load, more requests have been read by now.
            items: list[Item] = []
            callers = []
            while self._queue and len(items) + len(self._queue[0][0]) <= self._batch_size:
                part, future, _ = self._queue.popleft()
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
            if self._queue:
                await asyncio.sleep(0)  # Work that never waits must not hold the loop.
