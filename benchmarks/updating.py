"""Updating a model with 5% more facts, beside training again on all of them.

Usage: python benchmarks/updating.py DATA FOLDER

DATA has its own split. The bundles are left in FOLDER, and those already there are not made again.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from linkcast.downloads import local_copy
from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph

LINKCAST = [sys.executable, "-m", "linkcast"]


def write(path, graph, facts):
    entities, relations = graph.entities.ids, graph.relations.ids
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{entities[h]}\t{relations[r]}\t{entities[t]}\n" for h, r, t in facts))


def made(out, *command):
    spent = sum(os.times()[2:4])
    if not out.exists():
        subprocess.run([*LINKCAST, *command, "--out", out], check=True, stdout=sys.stderr)
    seconds = sum(os.times()[2:4]) - spent
    mrr = json.loads(subprocess.check_output([*LINKCAST, "evaluate", out, "--json"]))["mrr"]
    print(f"{out.name}: test MRR {mrr:.4f}, {seconds:.0f} s of processor time", flush=True)


def main():
    data, folder = local_copy(Path(sys.argv[1])), Path(sys.argv[2])
    graph = read_graph([data])
    train = np.random.default_rng(0).permutation(graph.facts_of(Split.TRAIN))
    new, old = np.split(train, [len(train) // 21])
    write(folder / "new.tsv", graph, new)
    write(folder / "old" / "train.tsv", graph, old)
    for split in (Split.VALID, Split.TEST):
        write(folder / "old" / f"{split.name.lower()}.tsv", graph, graph.facts_of(split))
    made(folder / "before", "train", folder / "old")
    made(folder / "updated", "update", folder / "before", folder / "new.tsv")
    made(folder / "retrained", "train", data)


if __name__ == "__main__":
    main()
