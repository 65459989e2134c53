from typing import Annotated

import typer

import linkcast
from linkcast.cli import options
from linkcast.cli.output import print_json, print_table


def predict(
    bundle: options.Bundle,
    relation: Annotated[str, typer.Option(help="The relation's id or label.")],
    head: Annotated[str | None, typer.Option(help="Predict tails for this head.")] = None,
    tail: Annotated[str | None, typer.Option(help="Predict heads for this tail.")] = None,
    k: Annotated[int, typer.Option("-k", help="How many answers.")] = 10,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", help="Only entities of this type; may be repeated."),
    ] = None,
    include_known: Annotated[
        bool, typer.Option("--include-known", help="Keep facts that were in the data.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Print the best answers to (head, relation, ?) or (?, relation, tail)."""
    entity = tail if head is None else head
    if entity is None or None not in (head, tail):
        raise typer.BadParameter("give either --head or --tail")
    # No faster search repays its preparation in one query.
    predictor = linkcast.load(bundle, search="flat", device="cpu")
    ask = predictor.predict_head if head is None else predictor.predict_tail
    predictions = ask(entity, relation, k, types=types or None, filter_known=not include_known)
    if as_json:
        model = {"name": predictor.name, "version": predictor.version}
        print_json({"model": model, "predictions": predictions})
    else:
        print_table(
            ["rank", "score", "entity", "label", "known" if include_known else ""],
            ([x.rank, x.score, x.entity, x.label, "yes" if x.known else ""] for x in predictions),
        )
