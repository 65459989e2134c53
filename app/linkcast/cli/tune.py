from pathlib import Path
from typing import Annotated

import typer

from linkcast.cli import options
from linkcast.extras import require
from linkcast.files import check_writable
from linkcast.logs import printable


def tune(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The TOML file to write.")],
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="For the whole command.")
    ] = 600,
    model: options.Model = None,
    loss: options.Loss = None,
    config: Annotated[
        Path | None, typer.Option(help="A TOML file of settings to hold fixed.")
    ] = None,
    dim: options.Dim = None,
    seed: options.Seed = None,
    device: options.Device = "auto",
    columns: options.Columns = None,
    symmetric: options.Symmetric = None,
    target: options.Target = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Search for settings on the validation facts, and write them for `train --config`."""
    deadline = options.deadline_after(time_limit)
    options.refuse_torchrun("tune")
    require("cpu", "train")
    from linkcast_train.recipes import GraphOptions, given_values, plan_run

    out.parent.mkdir(parents=True, exist_ok=True)
    check_writable(out, overwrite=overwrite)
    given = given_values(config, model=model, loss=loss, dim=dim, seed=seed)
    plan = plan_run(data, GraphOptions(columns, symmetric or (), target), given)

    from linkcast_train.tuning import tune_settings

    mrr = tune_settings(plan, set(given), out, device, deadline)
    print(printable(f"Wrote {out} (validation MRR {mrr:.3f})."))
