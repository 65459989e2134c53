"""Arguments and options that several commands take."""

import math
import time
from pathlib import Path
from typing import Annotated

import typer

from linkcast.engine import DeviceName
from linkcast.errors import InputError
from linkcast.machine import torchrun_place

Bundle = Annotated[Path, typer.Argument(metavar="BUNDLE", help="A folder that `train` wrote.")]
Out = Annotated[Path, typer.Option(metavar="BUNDLE", help="The folder to write.")]
Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA...",
        help="Files of facts, a folder of them, or a benchmark graph's name.",
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(
        help="Which column holds what: by position (head,tail,relation; _ skips one) or by "
        "header (head=drug,relation=effect,tail=disease)."
    ),
]
Model = Annotated[
    str | None,
    typer.Option(help="sparsemult (the default), mdce, complex, distmult, rescal or convr."),
]
Loss = Annotated[str | None, typer.Option(help="softmax (the default) or binary.")]
Dim = Annotated[int | None, typer.Option(help="Numbers in each entity's vector.")]
Seed = Annotated[
    int | None,
    typer.Option(min=0, max=2**32 - 1, help="Fixes the split and the run; 0 by default."),
]
Device = Annotated[DeviceName, typer.Option(help="Where to train.")]
TimeLimit = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="For the whole command; the schedule fits it."),
]
Symmetric = Annotated[
    list[str] | None,
    typer.Option(metavar="RELATION", help="Its facts hold both ways; may be repeated."),
]
Target = Annotated[
    str | None,
    typer.Option(metavar="RELATION", help="Hold out, and stop early on, this relation alone."),
]
Refit = Annotated[
    bool, typer.Option("--refit", help="End by learning the held-out facts too, for serving.")
]
ExcludeRelations = Annotated[
    list[str] | None,
    typer.Option("--exclude-relation", help="Leave out what this already links; may be repeated."),
]
Rerank = Annotated[
    bool, typer.Option("--rerank", help="Reorder the best candidates by evidence in the graph.")
]
OUT_FILE = typer.Option(metavar="FILE", help="A .csv, .tsv, .jsonl or .parquet file to write.")
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what --out names.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]


def refuse_torchrun(what: str) -> None:
    if torchrun_place()[1] > 1:
        raise InputError(f"{what} runs in one process, so start it without torchrun.")


def deadline_after(seconds: float | None) -> float:
    """On the monotonic clock, counted from the start of this process."""
    if seconds is None:
        return math.inf
    if not 0 < seconds < math.inf:
        raise typer.BadParameter("must be a positive number of seconds", param_hint="--time-limit")
    # So far this process has only computed, so its processor time is its age.
    return time.monotonic() - time.process_time() + seconds
