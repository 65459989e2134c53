"""Writing a table in the format that its file's name says, whole or not at all."""

from pathlib import Path

import polars as pl
import polars.selectors as selectors

from linkcast.errors import InputError, LinkcastError
from linkcast.files import check_writable, replacing

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMATS = (*_SEPARATORS, ".jsonl", ".ndjson", ".parquet")


def check_out(out: Path, *, overwrite: bool) -> None:
    if out.suffix.lower() not in _FORMATS:
        raise InputError(f"--out must end in {', '.join(_FORMATS)}.", field="out")
    check_writable(out, overwrite=overwrite)


def write_table(table: pl.LazyFrame, out: Path) -> None:
    suffix = out.suffix.lower()
    try:
        with replacing(out) as partial, partial.open("wb") as file:
            if suffix == ".parquet":
                table.sink_parquet(file)
            elif suffix in _SEPARATORS:
                _as_text(table).sink_csv(
                    file, separator=_SEPARATORS[suffix], include_bom=_needs_mark(table)
                )
            else:
                table.sink_ndjson(file)
    except pl.exceptions.PolarsError as error:
        raise LinkcastError(f"Cannot write {out}: {error}") from error


def _as_text(table: pl.LazyFrame) -> pl.LazyFrame:
    """An apostrophe keeps a spreadsheet from running a name as a formula."""
    return table.with_columns(
        pl.when(pl.col(name).str.contains(r"^[=+\-@\t\r]"))
        .then("'" + pl.col(name))
        .otherwise(name)
        .alias(name)
        for name in table.select(selectors.string()).collect_schema()
    )


def _needs_mark(table: pl.LazyFrame) -> bool:
    """Without a byte-order mark, Excel misreads all that is not ASCII."""
    texts = selectors.string()
    is_wide = pl.any_horizontal(texts.str.contains(r"[^\x00-\x7f]"))
    return bool(table.select(is_wide.any()).collect(engine="streaming").item())
