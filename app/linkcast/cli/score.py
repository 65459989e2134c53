from pathlib import Path
from typing import Annotated, Literal

import typer

import linkcast
from linkcast.cli import options
from linkcast.cli.engine_options import Device, Ray, Shards
from linkcast.cli.output import print_missing, print_screened


def score(
    bundle: options.Bundle,
    triples: Annotated[Path, typer.Argument(metavar="TRIPLES", help="A file, as for train.")],
    out: Annotated[Path, options.OUT_FILE],
    direction: Annotated[
        Literal["tail", "head"], typer.Option(help="tail scores (h, r, ?) and head (?, r, t).")
    ] = "tail",
    base_rate: Annotated[
        float, typer.Option(help="The share of the triples that you expect to be true.")
    ] = 0.5,
    columns: options.Columns = None,
    device: Device = "auto",
    ray: Ray = None,
    shards: Shards = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a file of triples."""
    from linkcast.screening import screens, streaming, writing

    writing.check_out(out, overwrite=overwrite)
    model = linkcast.load(bundle, search="flat", device=device, ray=ray, shards=shards)
    screen = screens.scoring(model, triples, columns, direction, base_rate)
    print_missing(model)
    print_screened(out, *streaming.stream(screen, triples, out))
