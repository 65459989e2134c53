"""Reranked requests over HTTP, with the service on one core and wrk on another.

Usage: python benchmarks/reranking.py BUNDLE [--plot FILE.svg]

The plot is of the bundle's confidence and probability on its test facts.
"""

import argparse
from pathlib import Path

from linkcast.bundle.reading import read_bundle
from rigs.load import linkcast, wrk
from rigs.queries import distinct_queries

SECONDS = 5


def plot(path, out):
    from linkcast_train.report.charts import reliability
    from linkcast_train.report.page import calibration_checks
    from linkcast_train.report.subject import study

    svg = str(reliability(calibration_checks([study(path, path.name)]), [path.name]))
    out.write_text(svg.replace("<svg ", '<svg style="background: white" ', 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    graph = read_bundle(arguments.bundle).graph
    with linkcast(arguments.bundle, "--no-cache") as client:
        for name, route, queries in (
            ("tails", "/predict/tail", distinct_queries(graph)),
            ("heads", "/predict/head", distinct_queries(graph, "tail")),
            ("hubs", "/predict/head", distinct_queries(graph, "tail", True)[:200]),
        ):
            bodies = [x | {"rerank": True} for x in queries]
            assert client.post(route, json=bodies[0]).json()["reranked"]
            many, one = (wrk(client, route, bodies, SECONDS, x) for x in (64, 1))
            print(f"{name}: 64 connections {many}; one client {one}", flush=True)
    if arguments.plot:
        plot(arguments.bundle, arguments.plot)


if __name__ == "__main__":
    main()
