from pathlib import Path
from typing import Annotated

import typer

from linkcast.cli import options
from linkcast.logs import printable


def ensemble(
    bundles: Annotated[
        list[Path], typer.Argument(metavar="BUNDLE...", help="Bundles of one graph and one split.")
    ],
    out: options.Out,
    overwrite: options.Overwrite = False,
) -> None:
    """Join bundles into one that orders answers by their mean log rank."""
    from linkcast.ensembling import join_bundles

    manifest = join_bundles(bundles, out, overwrite=overwrite)
    print(printable(f"Wrote {out} (version {manifest.version}, {len(manifest.members)} members)."))
