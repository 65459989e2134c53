"""The Python API beside bare flat FAISS and the machine's limits, in milliseconds a query.

Usage: python benchmarks/search.py BUNDLE [--search approximate]

linkcast's time includes names, encoding and filtering. FAISS is given the query vectors, and the
best of its settings: OpenBLAS's kernels, which are chosen as a process starts, and its threads.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import faiss
import numpy as np

import linkcast
from linkcast.bundle.reading import read_bundle
from linkcast.machine import usable_cores
from rigs.queries import distinct_queries

BATCH = 256


def milliseconds(work, batches):
    """The median for each query, over as many of the batches as fit in two seconds."""
    times, end = [], time.perf_counter() + 2
    for batch in batches:
        started = time.perf_counter()
        work(batch)
        times.append(1000 * (time.perf_counter() - started) / len(batch))
        if len(times) >= 3 and time.perf_counter() > end:
            break
    return float(np.median(times))


def alone_and_batched(work, queries):
    return {
        name: milliseconds(work, (queries[x : x + size] for x in range(0, 20 * BATCH, size)))
        for name, size in (("alone", 1), ("batched", BATCH))
    }


def flat(table):
    queries = np.random.default_rng(0).choice(table, 20 * BATCH)
    faiss.cvar.distance_compute_blas_threshold = 4 * table.shape[1]

    def search(part):
        faiss.knn(part, table, 10, faiss.METRIC_INNER_PRODUCT)

    times = alone_and_batched(search, queries)
    faiss.omp_set_num_threads(1)
    return times | {"alone": min(times["alone"], milliseconds(search, queries[:, None]))}


def flat_at_its_best(bundle):
    features = np._core._multiarray_umath.__cpu_features__
    kernels = [x for x, flag in (("Haswell", "AVX2"), ("SkylakeX", "AVX512F")) if features[flag]]
    command = [sys.executable, __file__, bundle, "--flat-only"]
    runs = [
        json.loads(subprocess.check_output(command, env=os.environ | setting))
        for setting in [{"OPENBLAS_CORETYPE": x} for x in kernels] or [{}]
    ]
    return {name: min(run[name] for run in runs) for name in runs[0]}


def limits(table):
    """Reading the int8 table once, and its products at the rate of a product that fits in cache."""
    from concurrent.futures import ThreadPoolExecutor

    from linkcast.search.byte_product import ByteProduct, safe_limit

    cores, random = usable_cores(), np.random.default_rng(0)
    fixed, rows = (random.integers(-63, 63, (x, 1_024), dtype=np.int8) for x in (512, BATCH))
    product = ByteProduct(fixed, safe_limit())
    outs = np.empty((cores, BATCH, 512), dtype=np.int32)
    parts = np.array_split(np.ones(table.size, dtype=np.int8), cores)
    with ThreadPoolExecutor(cores) as pool:
        reading = milliseconds(lambda _: list(pool.map(np.max, parts)), [[1]] * 20)
        multiplying = milliseconds(
            lambda _: list(pool.map(lambda out: [product(rows, out) for _ in range(50)], outs)),
            [range(50 * cores * BATCH)] * 20,
        )
    return {"alone": reading, "batched": multiplying * table.size / fixed.size}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--search", default="auto")
    parser.add_argument("--flat-only", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    bundle = read_bundle(arguments.bundle)
    table = bundle.members[0].table
    if arguments.flat_only:
        print(json.dumps(flat(table)))
        return
    theirs = flat_at_its_best(arguments.bundle)
    predictor = linkcast.load(arguments.bundle, search=arguments.search, device="cpu")
    ours = alone_and_batched(predictor.predict_batch, distinct_queries(bundle.graph))
    details = {"search": predictor.details.search, "recall": predictor.details.recall_at_10}
    print(json.dumps(details | {"linkcast": ours, "flat": theirs, "limit": limits(table)}))


if __name__ == "__main__":
    main()
