"""Time and peak memory of one epoch of `linkcast train` on a random graph of a given size.

Usage: python benchmarks/scale.py ENTITIES FACTS [options of linkcast train]
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

RELATIONS = 50


def write_random_graph(path, entities, facts):
    """Every entity is a head in turn; tails are skewed, as in real graphs."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for heads in np.array_split(np.arange(facts) % entities, facts // 100_000 + 1):
            relations = random.integers(RELATIONS, size=len(heads))
            tails = (entities * random.random(len(heads)) ** 3).astype(int)
            rows = zip(heads.tolist(), relations.tolist(), tails.tolist(), strict=True)
            file.writelines(f"e{h}\tr{r}\te{t}\n" for h, r, t in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("entities", type=int)
    parser.add_argument("facts", type=int)
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        facts, bundle = Path(scratch) / "facts.tsv", Path(scratch) / "bundle"
        write_random_graph(facts, arguments.entities, arguments.facts)
        started = time.monotonic()
        command = ["linkcast", "train", facts, "--out", bundle, "--epochs", "1", *options]
        subprocess.run([sys.executable, "-m", *command], check=True)
        seconds = time.monotonic() - started
        epoch = json.loads((bundle / "members/0/history.json").read_text())[0]["seconds"]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(f"command {seconds:.0f} s, epoch and validation {epoch:.0f} s, peak {peak / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
