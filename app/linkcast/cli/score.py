from pathlib import Path
from typing import Annotated, Literal

import typer

import linkcast
from linkcast.cli import options
from linkcast.cli.output import print_screened
from linkcast.cli.serve import Device


def score(
    bundle: options.Bundle,
    triples: Annotated[Path, typer.Argument(metavar="TRIPLES", help="A file, as for train.")],
    out: Annotated[Path, options.OUT_FILE],
    direction: Annotated[
        Literal["tail", "head"], typer.Option(help="tail scores (h, r, ?) and head (?, r, t).")
    ] = "tail",
    columns: options.Columns = None,
    device: Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Score a file of triples."""
    from linkcast.screening import screens, streaming, writing

    writing.check_out(out, overwrite=overwrite)
    model = linkcast.load(bundle, search="flat", device=device)
    screen = screens.scoring(model, triples, columns, direction)
    print_screened(out, *streaming.stream(screen, triples, out))
