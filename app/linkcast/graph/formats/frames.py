"""Data frames from polars or pandas, and Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from linkcast.graph.formats.source import Block, Layout, Source, as_text, opened

_ROWS = 2**14


class Frame(Source):
    """Rows are numbered from 0, as a frame's positions are."""

    def __init__(self, frame: Any) -> None:
        super().__init__(Path("the frame"), "row", [(-1, list(map(str, frame.columns)))], True)
        self._frame = frame

    def blocks(self, layout: Layout) -> Iterator[Block]:
        for start in range(0, len(self._frame), _ROWS):
            yield _block(self._frame[start : start + _ROWS], layout.picks, start)


class Parquet(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path, unit="row", is_keyed=True)
        with self._scan() as frame:
            self.opening = [(-1, frame.collect_schema().names())]

    def blocks(self, layout: Layout) -> Iterator[Block]:
        used, start = sorted({x for x in layout.picks.values() if x is not None}), 1
        picks = {role: None if x is None else used.index(x) for role, x in layout.picks.items()}
        with self._scan() as frame:
            for part in frame.select(pl.nth(used)).collect_batches(chunk_size=_ROWS):
                yield _block(part, picks, start)
                start += len(part)

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        # Given a name, polars would take it for a pattern or a URL.
        with opened(self.path, "rb") as file:
            try:
                yield pl.scan_parquet(file.read() if self.path.suffix.lower() == ".gz" else file)
            except pl.exceptions.PolarsError as error:
                raise self.error(-1, f"cannot be read as Parquet: {error}") from error


def values_of(frame: Any, position: int) -> list[Any]:
    """A column, with None for what is missing."""
    if isinstance(frame, pl.DataFrame):
        return frame.to_series(position).to_list()
    column = frame.iloc[:, position]
    values: list[Any] = column.astype(object).where(column.notna(), None).tolist()
    return values


def _block(frame: Any, picks: dict[str, int | None], start: int) -> Block:
    faults: dict[int, str] = {}
    columns = [
        [""] * len(frame) if x is None else as_text(role, values_of(frame, x), faults)
        for role, x in picks.items()
    ]
    return Block(range(start, start + len(frame)), columns, faults)
