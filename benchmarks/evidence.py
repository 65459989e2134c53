"""Counting a graph's rules, and explaining its held-out facts, hubs included, on one core.

Usage: python benchmarks/evidence.py DATA
"""

import sys
import time
from pathlib import Path

import numpy as np

from linkcast.downloads import local_copy
from linkcast.evidence.counting import count_rules
from linkcast.evidence.explaining import Explainer
from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph
from linkcast.lookups import Lookups


def main():
    graph = read_graph([local_copy(Path(sys.argv[1]))])
    train, started = graph.facts_of(Split.TRAIN), time.process_time()
    known = graph.index(train)
    rules = count_rules(train, known, range(len(graph.relations)))
    print(f"{len(rules):,} rules in {time.process_time() - started:.0f} s of processor time")

    explainer = Explainer(rules, known, Lookups(graph, known), len(graph.relations))
    times, explained = [], []
    for fact in np.random.default_rng(0).choice(graph.facts_of(Split.VALID), 2_000).tolist():
        started = time.process_time()
        explained.append(bool(explainer.evidence(*fact, count=5)))
        times.append(1000 * (time.process_time() - started))
    p50, p99 = np.percentile(times, [50, 99])
    print(f"{np.mean(explained):.0%} have evidence; p50 {p50:.1f} ms, p99 {p99:.1f} ms")


if __name__ == "__main__":
    main()
