"""TSV and CSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, repeat
from operator import itemgetter
from pathlib import Path

from linkcast.errors import DataError
from linkcast.graph.formats.source import BLOCK_ROWS, Block, Layout, Source, opened

_Chunk = tuple[Sequence[int], list[list[str]]]

_DELIMITERS = "\t,;|"
_SAMPLE_LINES = 200
_OPENING_ROWS = 10
_WHOLLY_QUOTED = re.compile(r'"((?:[^"]|"")*)"')

# A column that is not read may hold a long text.
csv.field_size_limit(max(csv.field_size_limit(), 2**24))


class Delimited(Source):
    def __init__(self, path: Path, min_width: int) -> None:
        super().__init__(path)
        self._delimiter, chunks, read = "", self._read(min_width), []
        while len(self.opening) < _OPENING_ROWS and (chunk := next(chunks, None)):
            read.append(chunk)
            rows = ((number, self._clean(cells)) for number, cells in zip(*chunk, strict=True))
            self.opening += islice(
                (x for x in rows if any(x[1])), _OPENING_ROWS - len(self.opening)
            )
        self._chunks = chain(read, chunks)

    def blocks(self, layout: Layout) -> Iterator[Block]:
        above, header = layout.header or (0, None)
        width = layout.width or (len(self.opening[0][1]) if self.opening else 0)
        picks = list(layout.picks.values())
        for numbers, rows in self._chunks:
            # Most blocks are regular, and are cut a column at a time.
            if numbers[0] > above and len(widths := set(map(len, rows))) == 1 and width in widths:
                columns = [
                    [""] * len(rows) if x is None or x >= width else self._column(rows, x)
                    for x in picks
                ]
                filled = (x for x, column in zip(picks, columns, strict=True) if "" not in column)
                key = next(filled, None)
                if key is not None and not (header and header[key] in columns[picks.index(key)]):
                    yield Block(numbers, columns, {})
                    continue
            block = Block([], [[] for _ in picks], {})
            kept: list[int] = []
            for number, cells in zip(numbers, map(self._clean, rows), strict=True):
                if number <= above or not any(cells) or cells == header:  # Joined files repeat it.
                    continue
                is_long = len(cells) > width and (any(cells[width:]) or not layout.may_trail)
                if is_long or len(cells) < layout.least_width:
                    hint = " A name that holds the separator needs quotes." * is_long
                    hint += "" if header else " Say which to use with --columns."
                    block.faults[len(kept)] = (
                        f"{len(cells)} columns where {width} were expected.{hint}"
                    )
                for column, x in zip(block.columns, picks, strict=True):
                    column.append(cells[x] if x is not None and x < len(cells) else "")
                kept.append(number)
            if kept:
                yield block._replace(numbers=kept)

    def _column(self, rows: list[list[str]], position: int) -> list[str]:
        return self._clean(list(map(itemgetter(position), rows)))

    def _clean(self, cells: list[str]) -> list[str]:
        cells = list(map(str.strip, cells))
        is_quoted = self._delimiter == "\t" and '"' in "".join(cells)
        return list(map(_unquote, cells)) if is_quoted else cells

    def _read(self, min_width: int) -> Iterator[_Chunk]:
        with opened(self.path) as file:
            sample = list(islice(file, _SAMPLE_LINES))
            self._delimiter = _choose_delimiter(self.path, sample, min_width)
            lines, number = chain(sample, file), 1
            if self._delimiter == "\t":
                # A quote in a TSV file never spans cells, so a lone one merges no rows.
                while rows := list(map(str.split, islice(lines, BLOCK_ROWS), repeat("\t"))):
                    yield range(number, number + len(rows)), rows
                    number += len(rows)
                return
            reader = csv.reader(
                lines, delimiter=self._delimiter, skipinitialspace=True, strict=True
            )
            while True:
                rows = []
                try:
                    rows.extend(islice(reader, BLOCK_ROWS))
                except csv.Error as error:
                    line = _starts(rows, number)[-1]
                    raise self.error(line, f"broken quoting ({error}).") from error
                if not rows:
                    return
                end = reader.line_num + 1
                is_plain = end - number == len(rows)
                yield range(number, end) if is_plain else _starts(rows, number)[:-1], rows
                number = end


def _starts(rows: list[list[str]], first: int) -> list[int]:
    """The line on which each row starts, and the line after the last."""
    return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first))


def _choose_delimiter(path: Path, sample: list[str], min_width: int) -> str:
    """The delimiter that cuts the most sampled lines to one width. Width 0 asks for whole lines."""
    # So does a list of names, which may hold commas.
    if not min_width or (
        min_width == 1 and sample and sample[0].strip().lower() in ("head", "tail")
    ):
        return "\t"
    votes = {}
    for delimiter in _DELIMITERS:
        unquoted = sample if delimiter == "\t" else [_WHOLLY_QUOTED.sub("", x) for x in sample]
        widths = Counter(line.count(delimiter) + 1 for line in unquoted)
        enough = (n for width, n in widths.items() if width >= max(min_width, 2))
        votes[delimiter] = max(enough, default=0)
    best = [delimiter for delimiter in votes if votes[delimiter] == max(votes.values())]
    # Names hold commas far more often than tabs, so tabs win a draw.
    if len(best) > 1 and best[0] != "\t":
        raise DataError(
            f"{path}: both {best[0]!r} and {best[1]!r} could separate the columns. "
            "Add a header line, or save the file with tabs."
        )
    return best[0]


def _unquote(cell: str) -> str:
    quoted = _WHOLLY_QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell
