"""Examining a host: what is installed, whether it answers rightly, and how fast."""

import platform
import statistics
import time
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any

import numpy as np

from linkcast.bundle.contents import agree
from linkcast.bundle.reading import read_bundle
from linkcast.devices import choose_engine, gpu_obstacle
from linkcast.engine import DeviceName, Engine, SearchName
from linkcast.errors import LinkcastError
from linkcast.machine import usable_memory
from linkcast.scorers import Scorer, open_scorer
from linkcast.search.protocol import Wanted

_QUERIES = 64


def examine(path: Path, search: SearchName, device: DeviceName) -> dict[str, Any]:
    """A failure to run the bundle is part of the report, beside the versions that explain it."""
    installed = packages_distributions()
    report: dict[str, Any] = {
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "linkcast": version("linkcast"),
        **{
            module: ", ".join(f"{name} {version(name)}" for name in installed.get(module, []))
            for module in ("numpy", "faiss", "onnxruntime")
        },
        "gpu": gpu_obstacle() or "found",
        "free_memory_mb": usable_memory() // 10**6,
    }
    started = time.perf_counter()
    bundle = read_bundle(path)
    report["bundle"] = f"{bundle.name}, version {bundle.version}; every checksum matches"
    known = bundle.graph.index(bundle.graph.facts)
    try:
        engine = choose_engine(None, search, device)
        report |= {"device": engine.device, "threads": engine.threads}
        scorer = open_scorer(bundle, engine, known)
    except LinkcastError as error:
        return report | {"error": str(error), "healthy": False}
    report |= {
        **scorer.describe(),
        "stored_answers": "reproduced",
        "seconds_to_load": round(time.perf_counter() - started, 2),
    }

    entities, relations = known.sample_queries(_QUERIES)
    wanted = [Wanted(10, None, x) for x in known.answers_of_each(entities, relations)]
    reference = open_scorer(bundle, Engine(engine.threads), known)
    found, expected = (x.top(entities, relations, wanted) for x in (scorer, reference))
    # A GPU's encoder rounds differently, so scores are compared, and near ties may swap.
    matching = sum(
        not len(b.scores) or bool(agree(a.scores[None], b.scores[None]).all())
        for a, b in zip(found, expected, strict=True)
    )
    return report | {
        "same_as_flat_on_cpu": f"{matching} of {len(found)} queries",
        "ms_for_one_query": _milliseconds(scorer, entities[:1], relations[:1], wanted[:1]),
        "ms_a_query_in_a_batch": _milliseconds(scorer, entities, relations, wanted),
        "healthy": matching == len(found) or engine.search == "approximate",
    }


def _milliseconds(scorer: Scorer, *query: Any) -> float:
    ends = [time.perf_counter()]
    for _ in range(5):
        scorer.top(*query)
        ends.append(time.perf_counter())
    return round(1000 * statistics.median(np.diff(ends).tolist()) / len(query[0]), 3)
