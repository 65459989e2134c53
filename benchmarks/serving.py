"""Load the service with wrk, and meanwhile check its answers against torch's scores.

Usage: python benchmarks/serving.py BUNDLE [--seconds 5]

Needs Linux, two cores, wrk and redis-server. The service has one core; wrk, Redis and the checks
share the other. Queries are the bundle's own (head, relation) pairs, shuffled, at k = 10.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
import safetensors.torch
import torch

from linkcast.bundle.reading import read_bundle
from linkcast_train.models import MODELS
from linkcast_train.settings import Settings
from linkcast_train.validation import score_all

WRK_SCRIPT = """
local requests, at = {}, 0
function init(args)
  for body in io.lines(args[1]) do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
end
function request() at = at % #requests + 1; return requests[at] end
"""
CHECKED_QUERIES = 100


@contextmanager
def running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def service(bundle, core, *options):
    started = time.monotonic()
    command = [
        "taskset",
        "-c",
        core,
        sys.executable,
        "-m",
        "linkcast",
        "serve",
        bundle,
        "--port",
        0,
    ]
    with running([*command, *options], stderr=subprocess.PIPE, text=True) as process:
        url = re.search(r"http://\S+", process.stderr.readline())[0]
        with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
            client.get("/readyz").raise_for_status()
            ready = time.monotonic() - started
            yield client
        memory = psutil.Process(process.pid).memory_info().rss
        print(f"  ready in {ready:.1f} s; {memory / 1e6:.0f} MB at the end")


def torch_answers(bundle, pairs):
    """Each query's best unknown tails, from the trainer's own code and parameters."""
    graph, (member,) = bundle.graph, bundle.members
    settings = Settings(**member.settings)
    model = MODELS[settings.model](settings, len(graph.entities), 2 * len(graph.relations)).eval()
    weights = safetensors.torch.load(bytes(member.parameters))
    model.load_state_dict({**weights, "table": torch.tensor(member.table)})
    scores = score_all(model, pairs[:, 0], 2 * pairs[:, 1])
    for row, pair in zip(scores, pairs, strict=True):
        row[graph.facts[(graph.facts[:, :2] == pair).all(axis=1), 2]] = -np.inf
    return [dict(zip(graph.entities.ids, row.tolist(), strict=True)) for row in scores]


def largest_error(client, query, expected):
    predictions = client.post("/predict/tail", json=query).raise_for_status().json()["predictions"]
    triples = [query | {"tail": x["entity"]} for x in predictions]
    results = client.post("/score", json={"triples": triples}).raise_for_status().json()["results"]
    assert [x["score"] for x in results] == [x["score"] for x in predictions]
    best = sorted(expected.values(), reverse=True)[:10]
    pairs = zip(predictions, best, strict=True)
    return max(max(abs(x["score"] - y), abs(x["score"] - expected[x["entity"]])) for x, y in pairs)


class Load:
    def __init__(self, folder, seconds):
        self.script, self.bodies, self.seconds = folder / "wrk.lua", folder / "bodies", seconds
        self.script.write_text(WRK_SCRIPT)

    def run(self, name, client, route, bodies, connections=64, checks=()):
        self.bodies.write_text("".join(json.dumps(body) + "\n" for body in bodies))
        options = ["-t1", f"-c{connections}", f"-d{self.seconds}s", "--latency", "-s", self.script]
        command = ["wrk", *options, client.base_url.join(route), "--", self.bodies]
        with running(command, stdout=subprocess.PIPE, text=True) as wrk:
            errors = [largest_error(client, *check) for check in checks if wrk.poll() is None]
            report = wrk.communicate()[0]
        assert not re.search("Non-2xx|Socket errors", report), report
        rate, p50, p99 = (
            re.search(rf"{x}\s+(\S+)", report)[1] for x in ("Requests/sec:", " 50%", " 99%")
        )
        line = f"{name}: {float(rate):,.0f} requests/s, p50 {p50}, p99 {p99}"
        print(
            line + (f"; {len(errors)} answers within {max(errors):.0e} of torch" if errors else "")
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--seconds", type=int, default=5)
    arguments = parser.parse_args()
    server_core, load_core = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, {load_core})
    torch.set_num_threads(1)

    bundle, random = read_bundle(arguments.bundle), np.random.default_rng(0)
    entities, relations = bundle.graph.entities.ids, bundle.graph.relations.ids
    pairs = random.permutation(np.unique(bundle.graph.facts[:, :2], axis=0))
    queries = [{"head": entities[h], "relation": relations[r]} for h, r in pairs]
    expected = torch_answers(bundle, pairs[-CHECKED_QUERIES:])
    checks = list(zip(queries[-CHECKED_QUERIES:], expected, strict=True))
    facts = random.choice(bundle.graph.facts, (20, 1_000))
    screens = [
        {
            "triples": [
                {"head": entities[h], "relation": relations[r], "tail": entities[t]}
                for h, r, t in x
            ]
        }
        for x in facts
    ]

    with tempfile.TemporaryDirectory() as scratch:
        load, tail = Load(Path(scratch), arguments.seconds), "/predict/tail"
        with service(arguments.bundle, server_core, "--no-cache") as client:
            load.run("no cache, one client", client, tail, queries, connections=1)
            load.run("no cache", client, tail, queries, checks=checks)
            load.run("/score, 1,000 triples each", client, "/score", screens, connections=8)
        with service(arguments.bundle, server_core) as client:
            load.run("in-process hits", client, tail, queries[:500])
        socket = Path(scratch) / "redis.sock"
        redis = ["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""]
        options = ["--redis-url", f"unix://{socket}", "--cache-mb", 0]
        with (
            running(redis, stdout=subprocess.DEVNULL),
            service(arguments.bundle, server_core, *options) as client,
        ):
            load.run("Redis misses", client, tail, queries, checks=checks)
            load.run("Redis hits", client, tail, queries[:500], checks=checks)


if __name__ == "__main__":
    main()
