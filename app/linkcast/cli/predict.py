from pathlib import Path
from typing import Annotated, Any

import typer

import linkcast
from linkcast.cli import options
from linkcast.cli.output import print_evidence, print_json, print_screened, print_table
from linkcast.cli.serve import Device, Search
from linkcast.logs import printable


def predict(
    bundle: options.Bundle,
    relation: Annotated[str | None, typer.Option(help="The relation's id or label.")] = None,
    head: Annotated[str | None, typer.Option(help="Predict tails for this head.")] = None,
    tail: Annotated[str | None, typer.Option(help="Predict heads for this tail.")] = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of queries, answered into --out.")
    ] = None,
    out: Annotated[Path | None, options.OUT_FILE] = None,
    k: Annotated[int, typer.Option("-k", help="How many answers.")] = 10,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", help="Only entities of this type; may be repeated."),
    ] = None,
    exclude_relations: options.ExcludeRelations = None,
    include_known: Annotated[
        bool, typer.Option("--include-known", help="Keep facts that were in the data.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add paths of known facts.")] = False,
    columns: options.Columns = None,
    search: Search = "auto",
    device: Device = "auto",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """The best answers to (head, relation, ?) or (?, relation, tail), or to a file of those."""
    if [head, tail, queries].count(None) != 2:
        raise typer.BadParameter("give either --head or --tail, or else --queries")
    if (queries is None) != (out is None) or (queries and as_json):
        raise typer.BadParameter("--queries and --out go together, and without --json")
    asked: dict[str, Any] = {"k": k, "types": types or None, "filter_known": not include_known}
    asked["exclude_relations"] = exclude_relations or None
    asked["explain"] = explain
    if queries and out:
        from linkcast.screening import screens, streaming, tables, writing

        writing.check_out(out, overwrite=overwrite)
        model = linkcast.load(bundle, search=search, device=device)
        screen = screens.predicting(model, queries, columns, tables.Asking(relation, asked))
        print_screened(out, *streaming.stream(screen, queries, out))
        return
    if relation is None:
        raise typer.BadParameter("give --relation")
    # No faster search repays its preparation in one query.
    model = linkcast.load(bundle, search="flat", device="cpu" if device == "auto" else device)
    ask = model.predict_head if head is None else model.predict_tail
    predictions = ask(head or tail or "", relation, **asked)
    if as_json:
        name = {"name": model.name, "version": model.version}
        print_json({"model": name, "predictions": predictions})
    else:
        print_table(
            ["rank", "score", "entity", "label", "known" if include_known else ""],
            ([x.rank, x.score, x.entity, x.label, "yes" if x.known else ""] for x in predictions),
        )
        entities = model.graph.entities
        for x in (x for x in predictions if isinstance(x, linkcast.ExplainedPrediction)):
            print(
                "\n" + printable(f"{x.rank}. {x.label}") + ("" if x.evidence else ": no evidence.")
            )
            if x.evidence:
                start = x.entity if head is None else entities.ids[entities.find(head, "head")]
                print_evidence(start, x.evidence)
