"""A large random table in shards on a local Ray cluster: memory, start-up and speed.

Usage: scripts/on-loopback python benchmarks/shards.py FOLDER ENTITIES DIM SHARDS

The bundle is made in FOLDER, and kept for the next run. Answers are checked by brute force.
"""

import multiprocessing
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from linkcast.bundle.reading import read_bundle
from linkcast.dense_scores import DenseScorer
from support.clusters import has_only_loopback, shards_of
from support.processes import serving


def make(path, entities, dim):
    from rigs.bundles import untrained

    untrained(path, entities, dim)


def seconds(client, route, body):
    started = time.perf_counter()
    client.post(route, json=body).raise_for_status()
    return time.perf_counter() - started


def main():
    assert has_only_loopback(), __doc__
    entities, dim, shards = map(int, sys.argv[2:])
    path = Path(sys.argv[1]) / f"{entities}x{dim}"
    maker = multiprocessing.Process(target=make, args=(path, entities, dim))
    maker.start()
    maker.join()
    heads = np.random.default_rng(1).integers(entities, size=512)
    queries = [{"head": f"{x:07}", "relation": "0000000", "filter_known": False} for x in heads]

    started = time.monotonic()
    with serving(path, "--ray", "local", "--shards", shards, "--no-cache", patience=900) as client:
        print(f"ready in {time.monotonic() - started:.0f} s", flush=True)
        alone = statistics.median(seconds(client, "/predict/tail", x) for x in queries[:20])
        batched = seconds(client, "/predict/batch", {"queries": queries}) / len(queries)
        print(f"one query {1000 * alone:.0f} ms; in a batch {1000 * batched:.1f} ms each")
        results = client.post("/predict/batch", json={"queries": queries[:8]}).json()["results"]
        front = psutil.Process(client.process.pid)
        sizes = [f"{x.memory_info().rss / 1e9:.2f}" for x in (front, *shards_of(front))]
        print(f"GB: front end {sizes[0]}; shards {', '.join(sizes[1:])}", flush=True)

    bundle = read_bundle(path)
    every = np.arange(entities), np.arange(len(bundle.graph.relations))
    scores = DenseScorer(bundle.members, len(every[1]), *every).score_all(heads[:8], 0 * heads[:8])
    for row, result in zip(scores, results, strict=True):
        best = np.argpartition(-row, 10)[:10]
        assert [int(x["entity"]) for x in result["predictions"]] == list(
            best[np.argsort(-row[best])]
        )
    print(f"{len(results)} answers equal brute force")


if __name__ == "__main__":
    main()
