"""Steady requests from a background thread, with every answer checked against brute force."""

import asyncio
import itertools
import json
import random
import threading
import time
from collections import Counter, defaultdict
from urllib.parse import urlsplit

import uvloop

from support.handmade import as_rows
from support.processes import wait_for


def random_query(entities, draw, end=None):
    names = [f"e{draw.randrange(entities)}" for _ in range(3)]
    query = {end or draw.choice(["head", "tail"]): names[0], "relation": f"r{draw.randrange(3)}"}
    options = {"k": draw.randint(1, 30), "filter_known": False, "types": ["odd"], "exclude": names}
    return query | {name: value for name, value in options.items() if draw.random() < 0.5}


def mixed_requests(count, entities=60):
    """Routes and bodies: both directions, batches, scores and unknown names."""
    draw = random.Random(0)

    def triple():
        head, tail = (f"e{draw.randrange(entities)}" for _ in range(2))
        return {"head": head, "relation": "r1", "tail": tail}

    kinds = [
        lambda: ("/predict/tail", random_query(entities, draw, "head")),
        lambda: ("/predict/head", random_query(entities, draw, "tail")),
        lambda: ("/predict/batch", {"queries": [random_query(entities, draw) for _ in range(4)]}),
        lambda: ("/score", {"triples": [triple() for _ in range(5)]}),
        lambda: ("/predict/tail", {"head": f"nobody {draw.random()}", "relation": "r0"}),
    ]
    return [kind() for kind in draw.choices(kinds, [8, 8, 2, 2, 1], k=count)]


def batch_requests(count, entities=60, size=50):
    draw = random.Random(0)
    batches = ([random_query(entities, draw) for _ in range(size)] for _ in range(count))
    return [("/predict/batch", {"queries": queries}) for queries in batches]


class Traffic:
    """A context. With a `rate`, requests start on time whether or not earlier ones have ended.

    Nothing is retried, so a dropped connection fails the test.
    """

    def __init__(self, url, requests, connections=8, rate=None, key="none"):
        self._address, self._requests = urlsplit(str(url)), requests
        self._connections, self._rate = connections, rate
        self._encoded = [self._encode(route, body, key) for route, body in requests]
        self._turns = itertools.cycle(range(len(requests)))
        self._answers, self._errors, self._running = set(), [], True
        self.statuses, self.seconds = Counter(), defaultdict(list)

    def __enter__(self):
        self._thread = threading.Thread(target=lambda: uvloop.run(self._run()))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        assert not self._errors, self._errors[:3]

    def wait(self, count):
        """Until this many more requests have been answered."""
        goal = self.statuses.total() + count
        wait_for(lambda: self._errors or self.statuses.total() >= goal, 60 + count / 100)

    def check(self, models, refusals=False):
        """`models` are by version. Returns the versions that answered."""
        assert refusals or not self.statuses[503]
        versions = set()
        for turn, status, content in self._answers:
            (route, body), answer = self._requests[turn], json.loads(content)
            if status == 503:
                assert answer["code"] in ("overloaded", "shard_lost")
            elif body.get("head", "").startswith("nobody"):
                assert (status, answer["code"]) == (404, "unknown_name")
            else:
                assert status == 200, answer
                versions.add(version := answer["model"]["version"])
                _check_answer(models[version], route, body, answer)
        assert versions
        return versions

    def _encode(self, route, body, key):
        content = json.dumps(body)
        return (
            f"POST {self._address.path.rstrip('/')}{route} HTTP/1.1\r\n"
            f"Host: {self._address.netloc}\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Length: {len(content)}\r\n\r\n{content}"
        ).encode()

    async def _run(self):
        self._idle, started = [], time.monotonic()
        async with asyncio.TaskGroup() as group:
            for sent in itertools.count() if self._rate else ():
                if not self._running:
                    break
                if (early := started + sent / self._rate - time.monotonic()) > 0 or not sent % 16:
                    await asyncio.sleep(early)
                group.create_task(self._ask())
            for _ in range(0 if self._rate else self._connections):
                group.create_task(self._keep_asking())
        for _, writer in self._idle:
            writer.close()

    async def _keep_asking(self):
        while self._running:
            await self._ask()

    async def _ask(self):
        turn, started, address = next(self._turns), time.monotonic(), self._address
        try:
            reader, writer = (
                self._idle.pop()
                if self._idle
                else await asyncio.open_connection(address.hostname, address.port)
            )
            writer.write(self._encoded[turn])
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = head.partition(b"content-length:")[2].partition(b"\r")[0]
            status, content = int(head[9:12]), await reader.readexactly(int(length))
            assert status != 503 or b"retry-after" in head
        except Exception as error:
            self._errors.append(repr(error))
            self._running = False
            return
        writer.close() if b"connection: close" in head else self._idle.append((reader, writer))
        self._answers.add((turn, status, content))
        self.statuses[status] += 1
        self.seconds[status].append(time.monotonic() - started)


def _check_answer(model, route, body, answer):
    if route == "/score":
        for triple, result in zip(body["triples"], answer["results"], strict=True):
            query = {"head": triple["head"], "relation": triple["relation"], "filter_known": False}
            (expected,) = model.brute_force(query | {"candidates": [triple["tail"]]})
            assert (result["score"], result["known"]) == expected[1:]
        return
    pairs = zip(body.get("queries", [body]), answer.get("results", [answer]), strict=True)
    for query, result in pairs:
        assert as_rows(result["predictions"]) == model.brute_force(query)
