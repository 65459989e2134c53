import asyncio
import dataclasses
import itertools
import socket

import pytest

import linkcast
from linkcast.serving.cache import AnswerCache, key_prefix
from support import drills
from support.handmade import as_rows, whole_numbers
from support.processes import free_port, metric, serving, wait_for

QUERY = {"head": "e1", "relation": "r0"}
CHANGES = [
    {},
    {"head": "e7"},
    {"relation": "r1"},
    {"k": 3},
    {"filter_known": False},
    {"types": ["odd"]},
    {"types": []},
    {"candidates": ["e20", "e21"]},
    {"exclude": [f"e{i}" for i in range(30)]},
]
QUERIES = [{"k": 60} | QUERY | change for change in CHANGES] + [
    {"tail": "e1", "relation": "r0", "k": 60}
]


def check_answers(client, model):
    for query in QUERIES:
        response = client.post("/predict/tail" if "head" in query else "/predict/head", json=query)
        assert as_rows(response.json()["predictions"]) == model.brute_force(query)


def ask_until(client, model, condition):
    """Again if need be: one slow read from Redis makes the service do without it for a second."""
    wait_for(lambda: check_answers(client, model) or condition())


def fill(client, model, redis_server, versions=1):
    ask_until(client, model, lambda: redis_server.client.dbsize() == versions * len(QUERIES))


def test_the_local_cache_is_bounded_and_keeps_what_was_used_last():
    cache, computed = AnswerCache(max_bytes=5_000, shared=None), []

    async def compute(queries):
        computed.extend(queries.values())
        return [key * 1_000 for key in queries]

    def ask(names):
        queries = {name.encode(): name for name in names}
        assert asyncio.run(cache.answers(queries, compute)) == {x: x * 1_000 for x in queries}

    for heads in ("aab", "c", "a", "d", "ac", "b"):
        ask(heads)
    ask(["too large"])
    assert computed == [*"abcdb", "too large"]


def test_every_option_has_its_own_entry(bundle, model):
    assert len({str(model.brute_force(query)) for query in QUERIES}) == len(QUERIES)
    with serving(bundle) as client:
        check_answers(client, model)
        check_answers(client, model)
        assert metric(client, "linkcast_cache_lookups_total", result="local_hit") == len(QUERIES)


def test_replicas_share_answers_and_versions_do_not(bundle, model, redis_server, tmp_path):
    options = ["--redis-url", redis_server.url, "--cache-mb", 0]
    with serving(bundle, *options) as first:
        fill(first, model, redis_server)
    assert redis_server.client.info("keyspace")["db0"]["expires"] == len(QUERIES)
    before = redis_server.hits()
    with serving(bundle, "--cache-mb", 0, env={"LINKCAST_REDIS_URL": redis_server.url}) as second:
        ask_until(second, model, lambda: redis_server.hits() >= before + len(QUERIES))
    assert redis_server.client.dbsize() == len(QUERIES)
    retrained = whole_numbers(seed=1)
    with serving(retrained.write(tmp_path / "drugs"), *options) as third:
        fill(third, retrained, redis_server, versions=2)


@pytest.fixture
def client(bundle, redis_server):
    """A service whose only cache is Redis."""
    with serving(bundle, "--redis-url", redis_server.url, "--cache-mb", 0) as client:
        yield client


def test_redis_killed_frozen_full_or_scrambled_under_load(tmp_path):
    assert drills.redis_faults(tmp_path, requests=500).statuses[200] > 1_500


def test_garbage_in_redis_is_never_served(client, model, redis_server):
    fill(client, model, redis_server)
    store = redis_server.client
    keys = store.keys()
    values = store.mget(keys)
    store.mset(dict(zip(keys, values[1:] + values[:1], strict=True)))
    store.mset({keys[0]: b"[]", keys[1]: values[1][:-1], keys[2]: b""})
    store.delete(keys[3])
    store.lpush(keys[3], "a list")
    check_answers(client, model)


def test_a_full_redis_fails_nothing(client, model, redis_server):
    redis_server.client.config_set("maxmemory", 1)
    ask_until(client, model, lambda: "errorstat_OOM" in redis_server.client.info("errorstats"))
    check_answers(client, model)


def test_requests_do_not_keep_trying_a_silent_redis(bundle, model):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redis://127.0.0.1:{silent.getsockname()[1]}"
        with serving(bundle, "--redis-url", url, "--cache-mb", 0) as client:
            for _ in range(10):
                check_answers(client, model)
        silent.setblocking(False)
        attempts = itertools.count()
        try:
            while True:
                silent.accept()[0].close()
                next(attempts)
        except BlockingIOError:
            assert 1 <= next(attempts) < len(QUERIES)


def test_it_starts_without_redis_and_never_logs_the_password(bundle, model):
    with serving(bundle, "--redis-url", f"redis://:hunter2@127.0.0.1:{free_port()}") as client:
        check_answers(client, model)
        wait_for(lambda: "Answering without Redis" in client.log())
        assert "hunter2" not in client.log()


def test_exact_and_approximate_replicas_share_no_answers(bundle):
    exact = linkcast.load(bundle).details
    assert key_prefix(exact) == key_prefix(dataclasses.replace(exact, search="int8"))
    assert key_prefix(exact) != key_prefix(dataclasses.replace(exact, search="approximate"))
