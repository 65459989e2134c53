"""Faults under load. The tests run each briefly, and benchmarks/resilience.py at length."""

import shutil
import signal
from contextlib import ExitStack

import httpx

from linkcast.bundle.manifest import read_manifest
from support.handmade import whole_numbers
from support.processes import RedisServer, free_port, gateway, metric, problem, serving, wait_for
from support.traffic import Traffic, mixed_requests

ADMIN_KEY = "admin-key-for-tests"
ADMIN = {"Authorization": f"Bearer {ADMIN_KEY}"}


def written(path, seed=0, entities=60):
    """Write a model, over any that is there. Returns it by its version."""
    model = whole_numbers(entities, seed)
    model.write(path, overwrite=True)
    return {read_manifest(path).version: model}


def redis_faults(folder, requests):
    models, redis = written(folder / "drugs"), RedisServer()

    def scramble():
        at_once = redis.client.pipeline(transaction=True)
        for number, key in enumerate(redis.client.keys("linkcast:*")):
            at_once.delete(key)
            at_once.lpush(key, "x") if number % 2 else at_once.set(key, "01234567[]")
        at_once.execute()

    def limit_memory(size):
        redis.client.config_set("maxmemory", size)
        redis.client.flushall()

    faults = [
        (redis.kill, redis.start),
        (
            lambda: redis.process.send_signal(signal.SIGSTOP),
            lambda: redis.process.send_signal(signal.SIGCONT),
        ),
        (lambda: limit_memory(1), lambda: limit_memory(0)),
        (scramble, lambda: None),
    ]
    with ExitStack() as stack:
        stack.callback(redis.kill)
        client = stack.enter_context(
            serving(folder / "drugs", "--redis-url", redis.url, "--cache-mb", 0)
        )
        traffic = stack.enter_context(Traffic(client.base_url, mixed_requests(300)))

        def hits():
            return metric(client, "linkcast_cache_lookups_total", result="redis_hit")

        wait_for(hits)
        for cause, mend in faults:
            cause()
            traffic.wait(requests)
            mend()
            wait_for(lambda before=hits(): hits() > before + 300)  # noqa: B008
        wait_for(lambda: metric(client, "linkcast_redis_down") == 0)
    traffic.check(models)
    return traffic


def reloads(folder, count, workers, requests):
    """Every third is of a bundle that was damaged where it stands, under the running service."""
    path = folder / "drugs"
    models = written(path)
    damages = [
        lambda: (path / "members/0/table.npy").write_bytes(b"short"),
        lambda: shutil.rmtree(path),
        lambda: (path / "facts.npy").write_bytes(bytes((path / "facts.npy").stat().st_size)),
    ]
    with (
        serving(path, "--workers", workers, env={"LINKCAST_ADMIN_KEYS": ADMIN_KEY}) as client,
        Traffic(client.base_url, mixed_requests(300)) as traffic,
    ):
        (version,) = models
        traffic.wait(requests)
        for turn in range(1, count + 1):
            if turn % 3 == 0:
                damages[(turn // 3 - 1) % 3]()
                document = problem(client.post("/admin/reload", headers=ADMIN), 409)
                assert str(path) in document["detail"]
            else:
                models |= written(path, seed=turn)
                version = read_manifest(path).version
                if turn % 3 == 1:
                    answer = client.post("/admin/reload", headers=ADMIN).json()
                    assert answer["models"] == [{"name": "drugs", "version": version}]
                else:
                    client.process.send_signal(signal.SIGHUP)
                    wait_for(lambda x=version: f"Reloaded: drugs {x}" in client.log())
            assert versions_served(client) == {version}
            traffic.wait(requests)
        assert metric(client, "linkcast_reloads_total", result="failed") == count // 3
    assert traffic.check(models) == models.keys()
    return traffic


def versions_served(client, asks=12):
    """Each on a connection of its own, which any worker may take."""
    answers = [client.get("/readyz", headers={"Connection": "close"}).json() for _ in range(asks)]
    return {answer["models"][0]["version"] for answer in answers}


def restarts(folder, rounds, requests):
    """Two replicas and Redis behind nginx, under a prefix: each restarted, then one killed."""
    models, ports, redis = written(folder / "drugs"), [free_port(), free_port()], RedisServer()
    with ExitStack() as stack:
        stack.callback(redis.kill)

        def replica(port):
            options = ["--redis-url", redis.url, "--drain-seconds", 1]
            return stack.enter_context(serving(folder / "drugs", *options, port=port))

        replicas = list(map(replica, ports))
        url = stack.enter_context(gateway(ports))
        with Traffic(f"{url}/linkcast", mixed_requests(300)) as traffic:
            for index, stop in [
                (0, signal.SIGTERM),
                (1, signal.SIGTERM),
                (0, signal.SIGKILL),
            ] * rounds:
                traffic.wait(requests)
                replicas[index].process.send_signal(stop)
                assert replicas[index].process.wait(30) == (0 if stop == signal.SIGTERM else -stop)
                replicas[index] = fresh = replica(ports[index])
                wait_for(lambda x=fresh: metric(x, "linkcast_cache_lookups_total") > 10)
        assert httpx.get(f"{url}/readyz", trust_env=False).is_success
    traffic.check(models)
    return traffic
