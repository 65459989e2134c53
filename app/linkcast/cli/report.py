from pathlib import Path
from typing import Annotated

import typer

from linkcast.cli import options
from linkcast.errors import InputError
from linkcast.extras import require
from linkcast.files import check_writable, replacing
from linkcast.logs import printable


def report(
    bundles: Annotated[
        list[Path], typer.Argument(metavar="BUNDLE...", help="Several are compared side by side.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "report.html"
    ),
    overwrite: options.Overwrite = False,
) -> None:
    """Write one self-contained HTML page on the data, the training and the accuracy."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out: {out} must end in .html.", field="out")
    require("cpu", "train")
    from linkcast.bundle.manifest import read_manifest

    check_writable(out, overwrite=overwrite)
    for bundle in bundles:
        read_manifest(bundle)

    from linkcast_train.report.page import report_page

    page = report_page(bundles)
    with replacing(out) as partial:
        partial.write_text(page, encoding="utf-8")
    print(printable(f"Wrote {out}."))
