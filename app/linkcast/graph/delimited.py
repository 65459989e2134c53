"""Rows of a TSV or CSV file, each with its line number."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from linkcast.errors import DataError

Row = tuple[int, list[str]]

SUFFIXES = (".tsv", ".csv", ".txt", ".tab")
_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 200
_WHOLLY_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_rows(path: Path, min_width: int) -> Iterator[Row]:
    """Yield the rows that are not blank, with surrounding spaces taken off each cell."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            sample = list(islice(lines, _SAMPLE_LINES))
            delimiter = _choose_delimiter(path, sample, min_width)
            for number, cells in _split(path, chain(sample, lines), delimiter):
                if any(cells):
                    yield number, cells
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{path}: cannot be read: {cause}") from error


def _choose_delimiter(path: Path, sample: list[str], min_width: int) -> str:
    """The delimiter that cuts the most sampled lines to one width."""
    votes = {}
    for delimiter in _DELIMITERS:
        unquoted = sample if delimiter == "\t" else (_WHOLLY_QUOTED.sub("", x) for x in sample)
        widths = Counter(line.count(delimiter) + 1 for line in unquoted)
        votes[delimiter] = max((n for width, n in widths.items() if width >= min_width), default=0)
    best = [delimiter for delimiter in votes if votes[delimiter] == max(votes.values())]
    # Names hold commas far more often than tabs, so tabs win a draw.
    if len(best) > 1 and best[0] != "\t":
        raise DataError(
            f"{path}: both {best[0]!r} and {best[1]!r} could separate the columns. "
            "Add a header line, or save the file with tabs."
        )
    return best[0]


def _split(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == "\t":
        # A quote in a TSV file never spans cells, so a lone one merges no rows.
        for number, line in enumerate(lines, 1):
            cells = [cell.strip() for cell in line.split("\t")]
            yield number, [_unquote(cell) for cell in cells] if '"' in line else cells
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {number}: broken quoting ({error}).") from error


def _unquote(cell: str) -> str:
    quoted = _WHOLLY_QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell
