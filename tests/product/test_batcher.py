import asyncio

import pytest

from linkcast.errors import OverloadedError
from linkcast.serving import batcher
from linkcast.serving.batcher import Batcher
from linkcast.serving.coalescer import Coalescer


class Worker:
    """Doubles numbers, once its gate is open."""

    def __init__(self, **limits):
        self.batches, self.gate = [], asyncio.Event()
        self.batcher = Batcher(self.work, **{"batch_size": 4, "max_waiting": 100} | limits)

    async def work(self, items):
        self.batches.append(items)
        await self.gate.wait()
        return [2 * item for item in items]

    async def submit(self, *items):
        """Queue the items, and let the loop run until it has nothing to do."""
        task = asyncio.create_task(self.batcher.submit(items))
        for _ in range(5):
            await asyncio.sleep(0)
        return task

    async def results(self, *tasks):
        self.gate.set()
        return await asyncio.gather(*tasks)


pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_a_free_worker_starts_at_once_and_then_takes_all_that_waits():
    worker = Worker()
    tasks = [await worker.submit(number) for number in range(7)]
    assert worker.batches == [[0]]
    assert await worker.results(*tasks) == [[2 * number] for number in range(7)]
    assert worker.batches == [[0], [1, 2, 3, 4], [5, 6]]


async def test_a_long_list_lets_others_through():
    worker = Worker()
    long, short = await worker.submit(*range(12)), await worker.submit(99)
    assert await worker.results(long, short) == [list(range(0, 24, 2)), [198]]
    assert 99 in worker.batches[1]


async def test_a_full_queue_refuses_and_then_recovers():
    worker = Worker(max_waiting=10)
    tasks = [await worker.submit(*items) for items in ([1] * 9, [2], [3])]
    with pytest.raises(OverloadedError):
        await tasks.pop()
    assert await worker.results(*tasks) == [[2] * 9, [4]]
    assert await worker.batcher.submit([5]) == [10]


async def test_work_whose_caller_left_is_dropped():
    worker = Worker()
    running, waiting, staying = [await worker.submit(number) for number in range(3)]
    running.cancel()
    waiting.cancel()
    assert await worker.results(staying) == [[4]]
    assert worker.batches == [[0], [2]]


async def test_a_failed_batch_does_not_stop_the_next():
    worker = Worker()
    failing, later = await worker.submit(None), await worker.submit(1)
    assert await worker.results(later) == [[2]]
    with pytest.raises(TypeError):
        await failing


async def test_a_queue_that_has_stopped_moving_refuses(monkeypatch):
    worker = Worker()
    tasks = [await worker.submit(number) for number in range(2)]
    monkeypatch.setattr(batcher, "_LONGEST_WAIT", 0)
    with pytest.raises(OverloadedError):
        await worker.batcher.submit([2])
    assert await worker.results(*tasks) == [[0], [2]]


async def test_identical_items_in_flight_are_computed_once_though_the_first_caller_leaves():
    worker = Worker()
    worker.batcher = Coalescer(worker.work, batch_size=2, max_waiting=100)

    async def ask(*numbers):
        task = asyncio.create_task(worker.batcher.submit({bytes([x]): x for x in numbers}))
        for _ in range(5):
            await asyncio.sleep(0)
        return task

    first, *others = [await ask(*numbers) for numbers in ([1], [2, 3], [4], [4], [1, 3, 5])]
    first.cancel()
    assert await worker.results(*others) == [[4, 6], [8], [8], [2, 6, 10]]
    assert worker.batches == [[1], [2, 3], [4], [5]]
    assert await (await ask(1)) == [2]
    assert worker.batches[-1] == [1]
