"""Every inference figure, beside what a user could run instead. Takes about fifteen minutes.

Usage: python benchmarks/serving.py FOLDER [--data FOLDER] [--only PART...] [--plot FILE.svg]

Needs Linux, two cores, wrk and redis-server. Bundles are made in FOLDER, and kept for the next run.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from linkcast.bundle.reading import read_bundle
from rigs import bundles, load
from rigs.load import baseline, linkcast, wrk
from rigs.queries import distinct_queries, screens, skewed

TAIL = "/predict/tail"
SECONDS = 4


def in_turns(clients, queries, connections=64):
    """Each service's median of three rounds, since a machine's speed drifts. No query recurs."""
    rounds = [
        [wrk(x, TAIL, queries[turn::3], SECONDS, connections) for x in clients] for turn in range(3)
    ]
    return [sorted(rates, key=lambda x: x.per_second)[1] for rates in zip(*rounds, strict=True)]


def compare(name, ours, theirs, other):
    ratio = ours.per_second / theirs.per_second
    print(f"{name}: {ours}; {other} {theirs}; ratio {ratio:.2f}", flush=True)
    return ratio


def footprint(client, bundle):
    table = bundle.members[0].table.nbytes / 1e6
    print(f"  ready in {client.ready:.1f} s; {client.memory() / 1e6:.0f} MB; table {table:.0f} MB")


def checking(client, queries, expected):
    """Compares /predict/tail and /score with torch's scores, while wrk runs."""

    def check():
        largest = 0
        for query, scores in zip(queries, expected, strict=True):
            found = client.post(TAIL, json=query).json()["predictions"]
            triples = [query | {"tail": x["entity"]} for x in found]
            results = client.post("/score", json={"triples": triples}).json()["results"]
            assert [x["score"] for x in results] == [x["score"] for x in found]
            for x, best in zip(found, sorted(scores.values(), reverse=True)[:10], strict=True):
                errors = abs(x["score"] - best), abs(x["score"] - scores[x["entity"]])
                largest = max(largest, *errors)
        print(f"  {len(queries)} answers under load are within {largest:.0e} of torch's")

    return check


def small(path):
    bundle, ratios = read_bundle(path), {}
    graph, queries = bundle.graph, distinct_queries(bundle.graph)
    with (
        linkcast(path, "--no-cache") as client,
        baseline("plain", path) as plain_client,
        baseline("pykeen", path) as pykeen_client,
    ):
        ours, plain, pykeen = in_turns([client, plain_client, pykeen_client], queries)
        alone, plain_alone = in_turns([client, plain_client], queries, connections=1)
        ratios["HTTP, FB15k-237"] = compare("64 connections", ours, plain, "plain")
        compare("64 connections", ours, pykeen, "PyKEEN")
        compare("one client", alone, plain_alone, "plain")
        for name, route, bodies, connections in (
            ("head queries", "/predict/head", distinct_queries(graph, "tail"), 64),
            ("hubs", "/predict/head", distinct_queries(graph, "tail", True)[:200], 64),
            ("k = 1,000", TAIL, [x | {"k": 1_000} for x in queries], 64),
            ("/score of 1,000", "/score", screens(graph), 8),
        ):
            print(f"{name}: {wrk(client, route, bodies, SECONDS, connections)}")
        expected = bundles.torch_scores(bundle, queries[-100:])
        wrk(client, TAIL, queries, 3, meanwhile=checking(client, queries[-100:], expected))
        footprint(client, bundle)
    return ratios


def caches(path):
    queries = distinct_queries(read_bundle(path).graph)
    with linkcast(path) as client, baseline("empty", path) as empty:
        print(f"skewed mix, from a cold cache: {wrk(client, TAIL, skewed(queries), SECONDS)}")
        compare("cache hits", *in_turns([client, empty], queries[:1_500]), "empty route")
    with tempfile.TemporaryDirectory() as scratch:
        socket = Path(scratch) / "redis.sock"
        redis = ["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""]
        with load.running(load.LOAD_CORE, *redis, stdout=subprocess.DEVNULL):
            with (
                linkcast(path, "--redis-url", f"unix://{socket}") as client,
                linkcast(path, "--no-cache") as without,
            ):
                compare("Redis misses", *in_turns([client, without], queries), "no cache")
            with linkcast(path, "--redis-url", f"unix://{socket}", "--cache-mb", 0) as client:
                print(f"Redis hits: {wrk(client, TAIL, queries[:500], SECONDS)}")
    return {}


def filters(path):
    graph = read_bundle(path).graph
    queries = distinct_queries(graph)
    with linkcast(path, "--no-cache") as client:
        print(f"no type filter: {wrk(client, TAIL, queries, SECONDS)}")
        for kind in ("Gene", "Compound", "Disease"):
            rate = wrk(client, TAIL, [x | {"types": [kind]} for x in queries], SECONDS)
            print(f"{kind}, {graph.entities.types.count(kind):,} entities: {rate}")
    return {}


def large(path):
    bundle = read_bundle(path)
    queries = distinct_queries(bundle.graph)
    with linkcast(path, "--no-cache") as client, baseline("plain", path) as plain:
        ratio = compare("64 connections", *in_turns([client, plain], queries), "plain")
        batch = {"queries": queries[-2_000:]}

        def one_client():
            print(f"one client beside batches of 2,000: {wrk(client, TAIL, queries, SECONDS, 1)}")

        wrk(client, "/predict/batch", [batch], 2 * SECONDS, 1, one_client)
        footprint(client, bundle)
    return {"HTTP, 80,000 × 3,200": ratio}


def python_api(name, path, search="auto"):
    command = [sys.executable, Path(__file__).with_name("search.py"), path, "--search", search]
    run, ratios = json.loads(subprocess.check_output(command)), {}
    for how in ("alone", "batched"):
        ours, flat, limit = (run[x][how] for x in ("linkcast", "flat", "limit"))
        ratios[f"Python, {name}, {how}"] = flat / ours
        print(
            f"{name}, {run['search']} (recall {run['recall']:.3f}), {how}: {ours:.3f} ms; "
            f"flat {flat:.3f} ms; ratio {flat / ours:.2f}; int8 limit {limit:.3f} ms",
            flush=True,
        )
    return ratios


def start_up():
    started = time.monotonic()
    subprocess.check_output([sys.executable, "-m", "linkcast", "--help"])
    print(f"--help: {time.monotonic() - started:.2f} s")
    return {}


def plot(ratios, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "linkcast", "font.size": 10}
    figure, axes = plt.subplots(figsize=(7.5, 0.9 + 0.36 * len(ratios)), layout="constrained")
    bars = axes.barh(list(ratios)[::-1], list(ratios.values())[::-1], 0.6, color="#2a6fb0")
    axes.bar_label(bars, fmt="%.1f×", padding=4)
    axes.axvline(1, color="#444", linewidth=0.8)
    axes.set(
        xlabel="Times faster than the plain service (HTTP) or flat FAISS (Python)", xmargin=0.1
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path, default=Path(), help="holds the graphs, by name")
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()

    def trained(graph, *options):
        data = arguments.data / graph
        return bundles.trained(arguments.folder / graph, data, "--time-limit", 240, *options)

    def untrained(*size):
        return bundles.untrained(arguments.folder / "x".join(map(str, size)), *size)

    parts = {
        "start": start_up,
        "small": lambda: small(trained("fb15k-237", "--model", "mdce")),
        "caches": lambda: caches(trained("fb15k-237", "--model", "mdce")),
        "large": lambda: large(untrained(80_000, 3_200)),
        "wide": lambda: python_api("80,000 × 3,200", untrained(80_000, 3_200)),
        "long": lambda: python_api("1,000,000 × 200", untrained(1_000_000, 200)),
    }
    for graph in ("wn18rr", "hetionet-partial"):
        # Only the first can be downloaded by name.
        if graph == "wn18rr" or (arguments.data / graph).exists():
            parts[graph] = lambda x=graph: (
                python_api(x, trained(x), "approximate") and python_api(x, trained(x))
            )
    if "hetionet-partial" in parts:
        parts["filters"] = lambda: filters(trained("hetionet-partial"))
    ratios = {}
    for name in arguments.only or parts:
        print(f"## {name}", flush=True)
        ratios |= parts[name]()
    if arguments.plot:
        plot(ratios, arguments.plot)


if __name__ == "__main__":
    main()
