from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from linkcast.cli import options
from linkcast.cli.output import NO_RANKER, print_json, print_table
from linkcast.extras import require

_METRICS = {
    "mrr": "MRR",
    "mrr_at_10": "MRR@10",
    "hits_at_1": "Hits@1",
    "hits_at_3": "Hits@3",
    "hits_at_10": "Hits@10",
}


def evaluate(
    bundle: options.Bundle,
    test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Facts to rank, in place of the bundle's own."),
    ] = None,
    split: Annotated[
        Literal["test", "valid"], typer.Option(help="Which of the bundle's facts to rank.")
    ] = "test",
    rerank: options.Rerank = False,
    calibration: Annotated[
        bool, typer.Option("--calibration", help="Also check confidence and probability.")
    ] = False,
    by_relation: Annotated[
        bool, typer.Option("--by-relation", help="Add a line for each relation.")
    ] = False,
    predict_relations: Annotated[
        bool, typer.Option("--predict-relations", help="Also rank each fact's relation; slower.")
    ] = False,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Rank held-out facts: filtered MRR and Hits@k, in both directions."""
    if test and split != "test":
        raise typer.BadParameter("give --test or --split, not both")
    require("cpu")
    from linkcast import evaluation
    from linkcast.arrays import Ints
    from linkcast.bundle.reading import read_bundle
    from linkcast.graph.graph import Split

    opened = read_bundle(bundle)
    facts: Ints | Split = Split[split.upper()]
    if test:
        from linkcast.graph.reading import read_facts_of

        facts = read_facts_of(opened.graph, test, columns)
    report = evaluation.evaluate(
        opened, facts, relations=predict_relations, rerank=rerank, calibration=calibration
    )
    if as_json:
        print_json(report)
        return
    rows = {
        "both directions": report,
        "tails": report["by_direction"]["tail"],
        "heads": report["by_direction"]["head"],
        "popularity baseline": report["popularity"],
    }
    if predict_relations:
        rows["relations"] = report["relation_prediction"]
    print_table(
        [f"{report['facts']:,} facts", *_METRICS.values()],
        ([name, *(row[metric] for metric in _METRICS)] for name, row in rows.items()),
    )
    if predict_relations:
        print(f"\nRelation accuracy, unfiltered: {report['relation_prediction']['accuracy']:.4f}")
    if report.get("reranked") is False:
        print(f"\n{NO_RANKER}")
    if calibration:
        _print_calibration(report["calibration"], opened.learned.note)
    if by_relation:
        print()
        print_table(
            ["facts", "MRR", "tail MRR", "head MRR", "popularity MRR", "Hits@10", "relation"],
            map(_relation_row, sorted(report["by_relation"], key=lambda row: -row["facts"])),
        )


def _print_calibration(checks: dict[str, Any], note: str | None) -> None:
    if note:
        print(f"\nNo confidence or probability: {note}.")
    for name, check in ((name, check) for name, check in checks.items() if check):
        accuracy = f", accuracy {check['accuracy']:.4f}" if name == "probability" else ""
        print(f"\n{name.capitalize()}: calibration error {check['error']:.4f}{accuracy}")
        print_table(["examples", "said", "seen"], (list(row.values()) for row in check["bins"]))


def _relation_row(row: dict[str, Any]) -> list[object]:
    tail, head = (row["by_direction"][direction]["mrr"] for direction in ("tail", "head"))
    return [
        row["facts"],
        row["mrr"],
        tail,
        head,
        row["popularity_mrr"],
        row["hits_at_10"],
        row["label"],
    ]
