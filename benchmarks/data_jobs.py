"""Reading ten million facts, searching a million names, and screening beside the predictor.

Usage: python benchmarks/data_jobs.py BUNDLE [--only PART...]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import linkcast
from linkcast.graph.vocabulary import Vocabulary
from linkcast.screening import screens, streaming
from linkcast.screening.tables import Asking
from rigs.queries import distinct_queries

READ = """
import pathlib, sys
from linkcast.graph.reading import read_graph
read_graph([pathlib.Path(sys.argv[1])])
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def reading(folder, _):
    """Reading, numbering and splitting facts among a million entities, in random order."""
    numbers = np.random.default_rng(0).integers([10**6, 100, 10**6], size=(10**7, 3))
    facts = pl.DataFrame(numbers, ["head", "relation", "tail"]).select(
        pl.format("Entity::{}", "head").alias("head"),
        pl.format("relation_{}", "relation").alias("relation"),
        pl.format("Entity::{}", "tail").alias("tail"),
    )
    for name, write in (
        ("facts.tsv", lambda path: facts.write_csv(path, separator="\t", include_header=False)),
        ("facts.csv", lambda path: facts.write_csv(path, quote_style="always")),
        ("facts.parquet", facts.write_parquet),
        ("facts.jsonl", facts.write_ndjson),
    ):
        write(folder / name)
        started = time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", READ, folder / name]))
        print(f"{name}: {time.perf_counter() - started:.1f} s, {peak / 1e6:.2f} GB", flush=True)
        (folder / name).unlink()


def names(_, bundle):
    """Labels of three words, drawn from those in the bundle's own labels."""
    random = np.random.default_rng(0)
    words = " ".join(linkcast.load(bundle).graph.entities.shown).split()
    labels = [
        " ".join(words[x] for x in row) for row in random.integers(len(words), size=(10**6, 3))
    ]
    entities = Vocabulary([f"Q{x:07}" for x in range(10**6)], labels, [""] * 10**6)
    print(f"name index: {timed(lambda: entities.search):.1f} s")
    asked = [labels[x] for x in random.integers(10**6, size=200)]
    for kind, texts in (
        ("one letter", [x[:1] for x in asked]),
        ("prefix", [x[:6] for x in asked]),
        ("last word", [x.split()[-1] for x in asked]),
        ("misspelt", [f"{x[:3]}z{x[4:]}" for x in asked]),
    ):
        p50, p99 = 1000 * np.percentile([timed(entities.search.find, x) for x in texts], [50, 99])
        print(f"{kind}: p50 {p50:.1f} ms, p99 {p99:.1f} ms", flush=True)


def screening(folder, bundle):
    model, random = linkcast.load(bundle), np.random.default_rng(0)
    graph, source = model.graph, folder / "rows.csv"
    entities, relations = graph.entities.ids, graph.relations.ids
    triples = [
        {"head": entities[h], "relation": relations[r], "tail": entities[t]}
        for h, r, t in random.choice(graph.facts, 500_000)
    ]
    for name, rows, ask, screen in (
        (
            "queries",
            distinct_queries(graph)[:50_000],
            model.predict_batch,
            lambda: screens.predicting(model, source, None, Asking()),
        ),
        (
            "triples",
            triples,
            model.score,
            lambda: screens.scoring(model, source, None, "tail", 0.5),
        ),
    ):
        pl.DataFrame(rows).write_csv(source)
        parts = [rows[x : x + 16_384] for x in range(0, len(rows), 16_384)]
        rate = len(rows) / sum(timed(ask, part) for part in parts)
        print(f"{name} through the predictor: {rate:,.0f}/s")
        for suffix in ("csv", "jsonl", "parquet"):
            ours = len(rows) / timed(streaming.stream, screen(), source, folder / f"out.{suffix}")
            print(f"  from a file to {suffix}: {ours:,.0f}/s ({ours / rate:.0%})", flush=True)


def main():
    parts = {part.__name__: part for part in (reading, names, screening)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only or parts:
            parts[name](Path(scratch), arguments.bundle)


if __name__ == "__main__":
    main()
