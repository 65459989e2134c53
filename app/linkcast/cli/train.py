import logging
import signal
from pathlib import Path
from typing import Annotated

import typer

from linkcast.cli import options
from linkcast.cli.output import print_written
from linkcast.extras import require
from linkcast.machine import torchrun_place


def train(
    data: options.Data,
    out: options.Out,
    model: options.Model = None,
    loss: options.Loss = None,
    preset: Annotated[
        str | None,
        typer.Option(help="A named recipe, in place of settings chosen from the graph's size."),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    dim: options.Dim = None,
    epochs: Annotated[int | None, typer.Option(help="The most passes over the facts.")] = None,
    time_limit: options.TimeLimit = None,
    seed: options.Seed = None,
    device: options.Device = "auto",
    columns: options.Columns = None,
    symmetric: options.Symmetric = None,
    target: options.Target = None,
    refit: options.Refit = False,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on from a checkpoint.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a model on facts and write it as a bundle."""
    deadline = options.deadline_after(time_limit)
    if refit:
        options.refuse_torchrun("--refit")
    if torchrun_place()[0]:
        logging.disable(logging.WARNING)  # The first process reports for all.
    require("cpu", "train")
    from linkcast.bundle.placing import check_target
    from linkcast_train.recipes import GraphOptions, given_values, plan_run

    # A scheduler's request to stop then clears away a half-written folder, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given = given_values(config, model=model, loss=loss, dim=dim, epochs=epochs, seed=seed)
    check_target(out, overwrite=overwrite)
    form = GraphOptions(columns, symmetric or (), target)
    plan = plan_run(data, form, given, preset, time_limited=time_limit is not None)

    from linkcast_train.fitting import Job
    from linkcast_train.job import train_bundle

    print_written(out, train_bundle(plan, Job(out, device, deadline, resume, overwrite, refit)))
