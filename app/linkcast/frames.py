"""Taking data frames where the commands take files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol, TypeAlias, cast

import polars as pl

from linkcast.errors import InputError
from linkcast.graph.formats.frames import values_of
from linkcast.graph.formats.source import suffix_of


class DataFrame(Protocol):
    """From pandas or polars."""

    @property
    def columns(self) -> Any: ...


Rows: TypeAlias = str | os.PathLike[str] | DataFrame
Data: TypeAlias = Rows | Sequence[Rows]


def checked_frame(frame: object) -> Any:
    if isinstance(frame, pl.DataFrame) or (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        return frame
    raise InputError(
        f"Give a path, or a data frame of pandas or polars, not {type(frame).__name__}."
    )


@contextmanager
def as_files(**groups: Data | None) -> Iterator[dict[str, list[Path]]]:
    """Each group's paths. A frame becomes a temporary file with the group's name."""
    with TemporaryDirectory(prefix="linkcast-") as scratch:
        paths: dict[str, list[Path]] = {name: [] for name in groups}
        for name, data in groups.items():
            items = data if isinstance(data, list | tuple) else [] if data is None else [data]
            are_labels = name in ("entities", "relations")
            for number, item in enumerate(items):
                is_path = isinstance(item, str | os.PathLike)
                if is_path and not are_labels:
                    paths[name].append(Path(cast(str, item)).expanduser())
                    continue
                (folder := Path(scratch) / str(number)).mkdir(exist_ok=True)
                if is_path:  # A file of labels is known by its name.
                    source = Path(cast(str, item)).expanduser().absolute()
                    ending = suffix_of(source) + ".gz" * (source.suffix.lower() == ".gz")
                    (path := folder / f"{name}{ending}").symlink_to(source)
                else:
                    _to_polars(checked_frame(item), are_labels).write_parquet(
                        path := folder / f"{name}.parquet"
                    )
                paths[name].append(path)
        try:
            yield paths
        except InputError as error:
            error.args = (str(error).replace(f"{scratch}{os.sep}0{os.sep}", ""),)
            raise


def _to_polars(frame: Any, are_labels: bool) -> pl.DataFrame:
    """Column by column, which needs no pyarrow."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise InputError("Two of the frame's columns have one name.")
    columns = {}
    for position, name in enumerate(frame.columns):
        values = values_of(frame, position)
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {float}:  # Left as numbers, for the reader to refuse if they are used as names.
            columns[str(name)] = pl.Series(values)
        else:
            if not are_labels:  # Among names, a float must not become the name "2.0".
                values = [None if isinstance(x, float) else x for x in values]
            cells = ["|".join(map(str, x)) if isinstance(x, list) else x for x in values]
            columns[str(name)] = pl.Series(
                [x if x is None else str(x) for x in cells], dtype=pl.String
            )
    return pl.DataFrame(columns)
