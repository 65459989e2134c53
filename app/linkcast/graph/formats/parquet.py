"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from linkcast.graph.formats.source import Block, Layout, Source, as_text, opened

_ROWS = 2**14


class Parquet(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path, unit="row", is_keyed=True)
        with self._scan() as frame:
            self.opening = [(0, frame.collect_schema().names())]

    def blocks(self, layout: Layout) -> Iterator[Block]:
        number = 1
        picked = {role: pl.lit("") if x is None else pl.nth(x) for role, x in layout.picks.items()}
        with self._scan() as frame:
            for part in frame.select(**picked).collect_batches(chunk_size=_ROWS):
                faults: dict[int, str] = {}
                columns = [as_text(x.name, x.to_list(), faults) for x in part]
                yield Block(range(number, number + len(part)), columns, faults)
                number += len(part)

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        # Given a name, polars would take it for a pattern or a URL.
        with opened(self.path, "rb") as file:
            try:
                yield pl.scan_parquet(file.read() if self.path.suffix.lower() == ".gz" else file)
            except pl.exceptions.PolarsError as error:
                raise self.error(0, f"cannot be read as Parquet: {error}") from error
