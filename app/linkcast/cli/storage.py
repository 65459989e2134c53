from typing import Annotated

import typer

from linkcast.cli import options
from linkcast.cli.output import print_written
from linkcast.extras import require
from linkcast.logs import printable

Url = Annotated[str, typer.Argument(metavar="URL", help="Such as s3://bucket/models/drugs.")]


def fetch(
    url: Url,
    out: options.Out,
    version: Annotated[str | None, typer.Option(help="Refuse any other version.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Copy a bundle from object storage, and verify it."""
    require("storage")
    from linkcast.bundle.storage import fetch_bundle

    print_written(out, fetch_bundle(url, out, version, overwrite=overwrite))


def publish(
    bundle: options.Bundle,
    url: Url,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a bundle there.")] = False,
) -> None:
    """Copy a bundle to object storage."""
    require("storage")
    from linkcast.bundle.storage import publish_bundle

    manifest = publish_bundle(bundle, url, overwrite=overwrite)
    print(printable(f"Published {url} (version {manifest.version})."))
