from typing import Annotated

import typer

import linkcast
from linkcast.cli import options
from linkcast.cli.output import print_evidence, print_json


def explain(
    bundle: options.Bundle,
    head: Annotated[str, typer.Option(help="The head's id or label.")],
    relation: Annotated[str, typer.Option(help="The relation's id or label.")],
    tail: Annotated[str, typer.Option(help="The tail's id or label.")],
    k: Annotated[int, typer.Option("-k", help="How many paths.")] = 5,
    as_json: options.Json = False,
) -> None:
    """Print the strongest paths of known facts behind a triple."""
    model = linkcast.load(bundle, search="flat", device="cpu")
    explanation = model.explain(head, relation, tail, k)
    if as_json:
        print_json({"model": model.id, **vars(explanation)})
        return
    if explanation.known:
        print("This is a known fact. It is not evidence for itself.")
    if explanation.note:
        print(explanation.note)
    else:
        entities = model.graph.entities
        print_evidence(entities.ids[entities.find(head, "head")], explanation.evidence)
