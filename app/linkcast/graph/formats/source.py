"""What a reader of one file format gives."""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from linkcast.errors import DataError
from linkcast.graph.headers import Roles

Row = tuple[int, list[str]]
# Of several labels, the least is the best. The last item is its text.
RankedLabel = tuple[bool, int, str]
# Few enough to stay in the processor's cache, and to set off no garbage collection.
BLOCK_ROWS = 512


class Block(NamedTuple):
    """Some rows: their numbers, a column of cells for each role, and what is wrong with any."""

    numbers: Sequence[int]
    columns: list[list[str]]
    faults: dict[int, str]

    def only(self, kept: list[bool]) -> "Block":
        places = compress(range(len(kept)), kept)
        return Block(
            list(compress(self.numbers, kept)),
            [list(compress(column, kept)) for column in self.columns],
            {new: self.faults[old] for new, old in enumerate(places) if old in self.faults},
        )


@dataclass(frozen=True)
class Layout:
    """Where each role is, if anywhere. With no `width`, the first row sets it."""

    picks: dict[str, int | None]
    header: Row | None
    width: int | None
    # Whether a row may end with empty cells past its width.
    may_trail: bool = True
    # With fewer cells, a row has lost one, and the others may have shifted.
    least_width: int = 0
    # The names to know a role by, if its key first appears far down the file.
    roles: Roles = field(default_factory=dict)


@dataclass
class Source:
    """One open file. Its rows are read once."""

    path: Path
    unit: str = "line"
    # The first rows that are not blank or, where `is_keyed`, the names of the columns.
    opening: list[Row] = field(default_factory=list)
    is_keyed: bool = False
    # Whether later rows may have keys that the opening lacks.
    gains_keys: bool = False
    # Filled while reading, by a format that holds more than rows.
    labels: dict[str, RankedLabel] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)

    def blocks(self, layout: Layout) -> Iterator[Block]:
        """The rows below the header, with surrounding spaces taken off each cell."""
        raise NotImplementedError

    def error(self, number: int, message: str) -> DataError:
        """-1 is the number of no row."""
        place = f", {self.unit} {number}" if number >= 0 else ""
        return DataError(f"{self.path}{place}: {message}")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def opened(path: Path, mode: str = "rt") -> Iterator[IO[Any]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, encoding="utf-8-sig" if mode == "rt" else None) as file:
            yield file
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{path}: cannot be read: {cause}") from error


def as_text(role: str, values: Sequence[object], faults: dict[int, str]) -> list[str]:
    """Typed values as cells. A fraction has lost its spelling, so it names nothing."""
    with suppress(TypeError):
        return list(map(str.strip, cast("Sequence[str]", values)))
    cells = []
    for value in values:
        if role in ("type", "types") and isinstance(value, list):
            value = "|".join(map(str, value))
        if isinstance(value, str):
            cells.append(value.strip())
            continue
        if (
            value is not None
            and type(value) is not int
            and role not in ("label", "title", "negated")
        ):
            faults.setdefault(
                len(cells), f"the {role} {str(value)[:60]} is neither text nor a whole number."
            )
        cells.append("" if value is None else str(value))
    return cells
