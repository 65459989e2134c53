"""The main job from end to end, on the graph that ships in this folder."""

import json
import shlex
import signal
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import linkcast
from linkcast.child import run_command
from linkcast.cli.output import print_table
from linkcast.graph.facts import directed
from linkcast.graph.graph import Split
from linkcast.http import server
from linkcast.serving.settings import ServeSettings

GRAPH = Path(__file__).parent / "world"

_TIME_LIMIT = 50
_SHOWN_RELATIONS = ("borders", "is_on", "pays_in", "speaks")
_SHOWN_PER_RELATION = 2
_EXAMPLE = {"head": "Switzerland", "relation": "speaks", "k": 5}


def run_demo(port: int) -> None:
    server.bind(ServeSettings.host, port).close()  # A busy port is better found before training.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="linkcast-demo-") as folder:
        bundle = Path(folder) / "world"
        options = ["--symmetric", "borders", "--epochs", 60, "--time-limit", _TIME_LIMIT]
        sys.stderr.write(run_command("train", GRAPH, "--out", bundle, *options))
        _show_recovered(bundle)
        server.run(ServeSettings([bundle], port=port), on_ready=_show_request)


def _show_recovered(bundle: Path) -> None:
    """Ask for each test fact, leaving out its head and the answers that training was given."""
    predictor = linkcast.load(bundle)
    graph = predictor.graph
    entities, relations = graph.entities, graph.relations
    tests = np.random.default_rng(0).permutation(graph.facts_of(Split.TEST))
    seen = graph.index(graph.facts_of(Split.TRAIN, Split.VALID))
    recovered: dict[str, list[list[str]]] = defaultdict(list)
    given = seen.answers_of_each(tests[:, 0], directed(tests[:, 1], for_head=False))
    for (head, relation, tail), answers in zip(tests, given, strict=True):
        exclude = [entities.ids[x] for x in (head, *answers)]
        (first,) = predictor.predict_tail(
            entities.ids[head], relations.ids[relation], k=1, filter_known=False, exclude=exclude
        )
        if first.entity == entities.ids[tail]:
            row = [entities.label(head), relations.label(relation), first.label]
            recovered[relations.ids[relation]].append(row)
    count = sum(map(len, recovered.values()))
    print(f"\nOf {len(tests)} facts hidden from training, {count} were the model's first answer:\n")
    rows = [row for name in _SHOWN_RELATIONS for row in recovered[name][:_SHOWN_PER_RELATION]]
    print_table(["head", "relation", "predicted tail"], rows)
    print("\nFacts from GeoNames (geonames.org), CC BY 4.0.\n", flush=True)


def _show_request(url: str) -> None:
    body = shlex.quote(json.dumps(_EXAMPLE))
    print("In another terminal, ask which other languages Switzerland might speak:\n")
    print(f"  curl -s {url}/predict/tail -H 'Content-Type: application/json' -d {body}\n")
    print(f"Or open the explorer at {url}/ (Ctrl-C stops the service).", flush=True)
