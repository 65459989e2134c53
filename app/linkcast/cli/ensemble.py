from pathlib import Path
from typing import Annotated

import typer

from linkcast.cli import options
from linkcast.extras import require
from linkcast.logs import printable


def ensemble(
    bundles: Annotated[
        list[Path], typer.Argument(metavar="BUNDLE...", help="Bundles of one graph and one split.")
    ],
    out: options.Out,
    overwrite: options.Overwrite = False,
) -> None:
    """Join bundles into one that orders answers by their mean log rank."""
    require("cpu", "train")
    from linkcast.bundle.placing import check_target
    from linkcast.bundle.writing import write_bundle
    from linkcast.ensembling import joined

    check_target(out, overwrite=overwrite)
    graph, members, rules = joined(bundles)

    from linkcast_train.learning import learn

    learned = learn(members, graph, rules)
    manifest = write_bundle(out, graph, members, rules, learned, overwrite=overwrite)
    print(printable(f"Wrote {out} (version {manifest.version}, {len(manifest.members)} members)."))
