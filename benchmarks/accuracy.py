"""Train with the command line, evaluate the exported bundle, and print one table row.

Usage: python benchmarks/accuracy.py DATA [--seeds N] [--keep BUNDLE] [options of linkcast train]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINKCAST = [sys.executable, "-m", "linkcast"]
METRICS = ["mrr", "mrr_at_10", "hits_at_1", "hits_at_3", "hits_at_10"]


def measure(data, options, bundle, relations):
    started, spent = time.monotonic(), sum(os.times()[2:4])
    command = [*LINKCAST, "train", data, "--out", bundle, "--overwrite", *options]
    subprocess.run(command, check=True, stdout=sys.stderr)
    times = {"seconds": time.monotonic() - started, "cpu_seconds": sum(os.times()[2:4]) - spent}
    command = [*LINKCAST, "evaluate", bundle, "--json", *(["--predict-relations"] * relations)]
    report = json.loads(subprocess.check_output(command))
    row = {name: report[name] for name in METRICS}
    command = [*LINKCAST, "evaluate", bundle, "--json", "--rerank"]
    row["reranked_mrr"] = json.loads(subprocess.check_output(command))["mrr"]
    if relations:
        row["relation_accuracy"] = report["relation_prediction"]["accuracy"]
    return row | times


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="where to leave the last bundle")
    parser.add_argument("--predict-relations", action="store_true")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        bundle = arguments.keep or Path(scratch) / "bundle"
        rows = [
            measure(
                arguments.data, [*options, "--seed", str(seed)], bundle, arguments.predict_relations
            )
            for seed in range(arguments.seeds)
        ]
    cells = [f"{name} {statistics.mean(row[name] for row in rows):.3f}" for name in rows[0]]
    if len(rows) > 1:
        cells[0] += f" ± {statistics.stdev(row['mrr'] for row in rows):.3f}"
    print(" | ".join([Path(arguments.data).name, " ".join(options), *cells]))


if __name__ == "__main__":
    main()
