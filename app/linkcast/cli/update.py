import signal
from pathlib import Path
from typing import Annotated

import typer

from linkcast.cli import options
from linkcast.cli.output import print_written
from linkcast.extras import require


def update(
    bundle: options.Bundle,
    out: options.Out,
    new_facts: Annotated[
        list[Path] | None,
        typer.Argument(metavar="NEW_FACTS", help="Files as for train, or a folder of them."),
    ] = None,
    retract: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Facts to remove; may be repeated.")
    ] = None,
    refit: options.Refit = False,
    epochs: Annotated[
        int | None,
        typer.Option(min=1, max=10**6, help="Passes over the facts; by default, few."),
    ] = None,
    time_limit: options.TimeLimit = None,
    device: options.Device = "auto",
    columns: options.Columns = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Add or retract facts, and carry the model on from where it is."""
    deadline = options.deadline_after(time_limit)
    if not (new_facts or retract or refit):
        raise typer.BadParameter("give NEW_FACTS, --retract or --refit")
    options.refuse_torchrun("update")
    require("cpu", "train")
    from linkcast.bundle.placing import check_target
    from linkcast.bundle.reading import read_bundle
    from linkcast.graph.changing import changed_graph

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    check_target(out, overwrite=overwrite)
    opened = read_bundle(bundle)
    graph = changed_graph(opened.graph, new_facts or [], retract or [], columns)

    from linkcast_train.fitting import Job
    from linkcast_train.updating import update_bundle

    job = Job(out, device, deadline, overwrite=overwrite, refit=refit)
    print_written(out, update_bundle(opened, graph, job, epochs))
