"""The long forms of the tests' drills, with every answer checked. Takes about ten minutes.

Usage: python benchmarks/resilience.py [PART...]

Needs Linux, two cores, nginx and redis-server.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from linkcast.machine import allow_all_open_files
from support import drills
from support.processes import serving
from support.traffic import Traffic, batch_requests, mixed_requests


def summary(traffic):
    slowest = max(map(max, traffic.seconds.values()))
    return f"{dict(traffic.statuses)}, all right; the slowest took {1000 * slowest:.0f} ms"


def answered_each_second(traffic, seconds):
    time.sleep(seconds / 2)
    before = traffic.statuses[200]
    time.sleep(seconds)
    return (traffic.statuses[200] - before) / seconds


def overload(folder):
    """Batches of 50 queries, at a fixed rate that ignores Retry-After. A core for each side."""
    models, requests = drills.written(folder / "b", entities=400), batch_requests(1_500, 400)
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    with serving(folder / "b", "--no-cache") as client:
        os.sched_setaffinity(0, cores[1:])
        with Traffic(client.base_url, requests, connections=16) as steady:
            peak = answered_each_second(steady, 8)
        with Traffic(client.base_url, requests, rate=10 * peak) as flood:
            kept = answered_each_second(flood, 20)
            assert client.get("/healthz").is_success
    os.sched_setaffinity(0, cores)
    flood.check(models, refusals=True)
    p50, p99 = 1000 * np.percentile(flood.seconds[503], [50, 99])
    return (
        f"peak {peak:.0f}/s; at ten times that, {kept:.0f}/s ({kept / peak:.0%}); "
        f"503s took {p50:.0f} ms (p99 {p99:.0f} ms); {summary(flood)}"
    )


def soak(folder):
    """More distinct queries than the cache holds, so that it keeps evicting."""
    models, sizes = drills.written(folder / "b", entities=200), []
    with (
        serving(folder / "b", "--cache-mb", 16) as client,
        Traffic(client.base_url, mixed_requests(100_000, 200), connections=64) as traffic,
    ):
        for _ in range(10):
            traffic.wait(100_000)
            sizes.append(round(psutil.Process(client.process.pid).memory_info().rss / 1e6))
    traffic.check(models)
    return f"MB after each 100,000: {sizes}; {summary(traffic)}"


PARTS = {
    "redis": lambda folder: summary(drills.redis_faults(folder, requests=20_000)),
    "reloads": lambda folder: summary(drills.reloads(folder, 50, workers=2, requests=2_000)),
    "restarts": lambda folder: summary(drills.restarts(folder, rounds=3, requests=2_000)),
    "overload": overload,
    "soak": soak,
}

if __name__ == "__main__":
    allow_all_open_files()
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{name}: {PARTS[name](Path(scratch))}", flush=True)
