"""The requests under way: how many may be, and ending those that are late or abandoned.

One timer looks at them all: a timeout and a watcher for each would cost more than a search.
"""

import asyncio
import time
from collections.abc import Callable

from linkcast.errors import OverloadedError, TooLargeError
from linkcast.http.exchange import Exchange
from linkcast.serving import metrics

MAX_BODY_BYTES = 32 * 2**20
_MOST_BYTES_IN_FLIGHT = 8 * MAX_BODY_BYTES
_SMALL_BODY = 2**16
_SWEEP_INTERVAL = 0.05


class InFlight:
    def __init__(self, most: int, timeout: float, queue_length: Callable[[], int]) -> None:
        self._most, self._timeout, self._queue_length = most, timeout, queue_length
        self._tasks: dict[Exchange, asyncio.Task[None]] = {}
        self._bytes = 0
        self._is_sweeping = False

    @property
    def is_full(self) -> bool:
        return len(self._tasks) >= self._most

    def enter(self, exchange: Exchange) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._tasks[exchange] = task
        if not self._is_sweeping:
            self._sweep_later()

    def leave(self, exchange: Exchange) -> None:
        del self._tasks[exchange]
        self._bytes -= exchange.held_bytes
        if exchange.watcher:
            exchange.watcher.cancel()

    def hold(self, exchange: Exchange, size: int) -> None:
        """Count part of a body, or an answer that a slow reader would leave in memory."""
        is_full = self._bytes + size > _MOST_BYTES_IN_FLIGHT
        if (
            is_full
            and self._bytes > exchange.held_bytes
            and exchange.held_bytes + size > _SMALL_BODY
        ):
            raise OverloadedError("Too many large requests are under way. Try again shortly.")
        exchange.held_bytes += size
        self._bytes += size

    async def read_body(self, exchange: Exchange) -> bytes:
        declared = int(exchange.headers.get(b"content-length", 0))
        parts: list[bytes] = []
        while max(declared, exchange.held_bytes) <= MAX_BODY_BYTES:
            if exchange.has_body:
                return b"".join(parts)
            message = await exchange.receive()
            if message["type"] == "http.disconnect":
                exchange.has_left = True
                raise asyncio.CancelledError
            parts.append(message["body"])
            self.hold(exchange, len(parts[-1]))
            exchange.has_body = not message["more_body"]
        raise TooLargeError(f"The body is over {MAX_BODY_BYTES:,} bytes.")

    def _sweep_later(self) -> None:
        self._is_sweeping = True
        asyncio.get_running_loop().call_later(_SWEEP_INTERVAL, self._sweep)

    def _sweep(self) -> None:
        now = time.monotonic()
        for exchange, task in self._tasks.items():
            age = now - exchange.started
            if age > self._timeout and not exchange.is_late:
                exchange.is_late = True
                task.cancel()
            elif age > _SWEEP_INTERVAL and exchange.has_body and not exchange.watcher:
                exchange.watcher = asyncio.create_task(_cancel_on_leaving(exchange, task))
        metrics.IN_FLIGHT.set(len(self._tasks))
        metrics.QUEUE.set(self._queue_length())
        self._is_sweeping = False
        if self._tasks:
            self._sweep_later()


async def _cancel_on_leaving(exchange: Exchange, task: "asyncio.Task[None]") -> None:
    while (await exchange.receive())["type"] != "http.disconnect":
        pass
    if not exchange.status:
        exchange.has_left = True
        task.cancel()
