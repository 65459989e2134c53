from pathlib import Path
from typing import Annotated

import typer

import linkcast
from linkcast.cli import options
from linkcast.cli.output import print_json, print_table
from linkcast.logs import printable

_TYPES = "May be repeated. By default, the types that the relation has at this end."


def discover(
    bundle: options.Bundle,
    relation: Annotated[str, typer.Option(help="The relation's id or label.")],
    k: Annotated[int, typer.Option("-k", help="How many links.")] = 20,
    head_types: Annotated[list[str] | None, typer.Option("--head-type", help=_TYPES)] = None,
    tail_types: Annotated[list[str] | None, typer.Option("--tail-type", help=_TYPES)] = None,
    exclude_relations: options.ExcludeRelations = None,
    out: Annotated[Path | None, options.OUT_FILE] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """The best new links of a relation, across the whole graph."""
    from linkcast.screening.discovery import best_links
    from linkcast.screening.writing import check_out, write_table

    if out:
        check_out(out, overwrite=overwrite)
    model = linkcast.load(bundle, search="flat", device="cpu")
    links = best_links(
        model, relation, k, head_types or None, tail_types or None, exclude_relations or ()
    )
    if out:
        write_table(links.lazy(), out)
        print(printable(f"Wrote {out} ({len(links):,} links)."))
    elif as_json:
        print_json({"model": model.id, "links": links.to_dicts()})
    else:
        shown = ["rank", "score", "head_label", "tail_label", "head", "tail"]
        print_table([name.replace("_", " ") for name in shown], links.select(shown).iter_rows())
