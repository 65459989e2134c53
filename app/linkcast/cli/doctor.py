import typer

from linkcast.cli import options
from linkcast.cli.engine_options import Device, Search
from linkcast.cli.output import print_json, print_table
from linkcast.extras import require


def doctor(
    bundle: options.Bundle,
    search: Search = "auto",
    device: Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Check that this host gives a bundle's stored answers, with versions and timings."""
    require("cpu")
    from linkcast.doctor import examine

    report = examine(bundle, search, device)
    if as_json:
        print_json(report)
    else:
        print_table(["check", "result"], ([x.replace("_", " "), y] for x, y in report.items()))
    if not report["healthy"]:
        raise typer.Exit(1)
