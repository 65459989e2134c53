"""Training from Python. It runs in a process of its own, since torch and FAISS do not mix."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any

from linkcast.child import run_command
from linkcast.engine import DeviceName
from linkcast.errors import InputError
from linkcast.loading import load
from linkcast.toml_text import as_toml, read_toml

if TYPE_CHECKING:
    from linkcast.frames import Data, Rows
    from linkcast.model import Model

Location = str | os.PathLike[str]


def train(
    data: "Data",
    out: Location,
    *,
    entities: "Rows | None" = None,
    relations: "Rows | None" = None,
    columns: str | None = None,
    symmetric: Sequence[str] = (),
    target: str | None = None,
    refit: bool = False,
    preset: str | None = None,
    config: Location | None = None,
    time_limit: float | None = None,
    device: DeviceName = "auto",
    resume: bool = False,
    overwrite: bool = False,
    **settings: str | float | bool,
) -> "Model":
    """As `linkcast train`, from paths or frames. Other keywords are settings, such as `dim`."""
    from linkcast.frames import as_files

    if config is not None:
        settings = read_toml(Path(config).expanduser()) | settings
    options: dict[str, Any] = {
        "columns": columns,
        "symmetric": symmetric,
        "target": target,
        "refit": refit,
    }
    options |= {"preset": preset, "time-limit": time_limit, "device": device, "resume": resume}
    with (
        as_files(facts=data, entities=entities, relations=relations) as paths,
        NamedTemporaryFile("w", encoding="utf-8", prefix="settings-", suffix=".toml") as merged,
    ):
        merged.write(as_toml(settings))
        merged.flush()
        files = [path for group in paths.values() for path in group]
        options |= {"config": merged.name, "overwrite": overwrite}
        try:
            written = _run("train", files, out, options)
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{merged.name}: ")) from None
    return load(written)


def update(
    bundle: Location,
    new_facts: "Data | None",
    out: Location,
    *,
    retract: "Data | None" = None,
    entities: "Rows | None" = None,
    relations: "Rows | None" = None,
    columns: str | None = None,
    refit: bool = False,
    epochs: int | None = None,
    time_limit: float | None = None,
    device: DeviceName = "auto",
    overwrite: bool = False,
) -> "Model":
    """As `linkcast update`, from paths or frames."""
    from linkcast.frames import as_files

    options = {"columns": columns, "refit": refit, "epochs": epochs, "time-limit": time_limit}
    with as_files(
        facts=new_facts, entities=entities, relations=relations, retract=retract
    ) as paths:
        given = {
            **options,
            "retract": paths.pop("retract"),
            "device": device,
            "overwrite": overwrite,
        }
        files = [Path(bundle).expanduser(), *(path for group in paths.values() for path in group)]
        written = _run("update", files, out, given)
    return load(written)


def _run(command: str, paths: list[Path], out: Location, options: Mapping[str, Any]) -> Path:
    target = Path(out).expanduser()
    arguments = [command, f"--out={target}"]
    for name, value in options.items():
        values = value if isinstance(value, list | tuple) else [value]
        given = (x for x in values if x is not None and x is not False)
        arguments += [f"--{name}" if x is True else f"--{name}={x}" for x in given]
    sys.stderr.write(run_command(*arguments, "--", *paths))
    return target
