from pathlib import Path
from typing import Annotated, Any

import typer

import linkcast
from linkcast.cli import options
from linkcast.cli.engine_options import Device, Ray, Search, Shards
from linkcast.cli.output import (
    print_evidence,
    print_json,
    print_missing,
    print_screened,
    print_table,
)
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
    rerank: options.Rerank = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add paths of known facts.")] = False,
    columns: options.Columns = None,
    search: Search = "auto",
    device: Device = "auto",
    ray: Ray = None,
    shards: Shards = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """The best answers to (head, relation, ?) or (?, relation, tail), or to a file of those."""
    if [head, tail, queries].count(None) != 2:
        raise typer.BadParameter("give either --head or --tail, or else --queries")
    if (queries is None) != (out is None) or (queries and as_json):
        raise typer.BadParameter("--queries and --out go together, and without --json")
    asked: dict[str, Any] = {"k": k, "types": types or None, "filter_known": not include_known}
    asked |= {"exclude_relations": exclude_relations or None, "explain": explain, "rerank": rerank}
    if queries and out:
        from linkcast.screening import screens, streaming, tables, writing

        writing.check_out(out, overwrite=overwrite)
        model = linkcast.load(bundle, search=search, device=device, ray=ray, shards=shards)
        screen = screens.predicting(model, queries, columns, tables.Asking(relation, asked))
        print_missing(model, relation, rerank=rerank)
        print_screened(out, *streaming.stream(screen, queries, out))
        return
    if relation is None:
        raise typer.BadParameter("give --relation")
    # No faster search repays its preparation in one query.
    device = "cpu" if device == "auto" else device
    model = linkcast.load(bundle, search="flat", device=device, ray=ray, shards=shards)
    from linkcast.predictor import raised
    from linkcast.queries import HeadQuery, TailQuery
    from linkcast.validating import checking

    with checking():
        query = (
            HeadQuery(tail=tail or "", relation=relation, **asked)
            if head is None
            else TailQuery(head=head, relation=relation, **asked)
        )
    predictions, remarks = raised(model.answer([query])[0]), model.remarks(query)
    if as_json:
        print_json({"model": model.id, "predictions": predictions, **remarks})
        return
    print_missing(model, relation, rerank=rerank)
    numbers = ("rerank_score", "score", "confidence")
    shown = ["rank", *(x for x in numbers if any(vars(y)[x] is not None for y in predictions))]
    shown += ["entity", "label"]
    print_table(
        [*shown, "known" if include_known else ""],
        ([*(getattr(x, name) for name in shown), "yes" if x.known else ""] for x in predictions),
    )
    entities = model.graph.entities
    for x in (x for x in predictions if isinstance(x, linkcast.ExplainedPrediction)):
        print("\n" + printable(f"{x.rank}. {x.label}") + ("" if x.evidence else ": no evidence."))
        if x.evidence:
            start = x.entity if head is None else entities.ids[entities.find(head, "head")]
            print_evidence(start, x.evidence)
