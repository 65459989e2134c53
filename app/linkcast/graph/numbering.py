"""Turning a file's names into numbers, and noticing a file that is not what it seems."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from linkcast.arrays import Ints
from linkcast.graph.columns import Table
from linkcast.graph.describing import in_space
from linkcast.graph.formats.source import Block, RankedLabel, Source
from linkcast.graph.graph import Graph
from linkcast.graph.headers import holds_nodes_and_facts
from linkcast.graph.vocabulary import MAX_NAME_LENGTH

_BLOCKS_AT_ONCE = 256
_NEVER_IN_A_NAME = "\0\n\ufeff"


class Numbering:
    """Gives each name a number. With a million names, a dict takes three times as long."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        # Polars forgets the names once no series uses them.
        self._kept = pl.Series([], dtype=pl.Categorical(self._categories))

    def __call__(self, parts: Sequence[pl.Series]) -> Ints:
        return pl.concat(parts).cast(self._kept.dtype).to_physical().to_numpy()

    def names(self) -> list[str]:
        return self._categories.to_series().to_list()


class FactReader:
    """Reads several files into one numbering. With a `base`, they hold changes to that graph."""

    def __init__(self, columns: str | None, base: Graph | None) -> None:
        self.entities, self.relations = Numbering(), Numbering()
        self.labels: dict[str, RankedLabel] = {}
        self.node_files: list[Path] = []
        self.left_out: Counter[str] = Counter()
        self._columns, self._base = columns, base

    def read(self, path: Path, *, is_held_out: bool) -> Ints:
        table = Table(path, columns=self._columns, true_only=True)
        facts = self._numbered(table)
        for name, label in table.source.labels.items():
            self.labels[name] = min(label, self.labels.get(name, label))
        self.left_out += table.source.left_out
        if holds_nodes_and_facts(table.header):
            self.node_files.append(path)
        # What looks wrong in a whole graph may be right in a few held-out or new facts.
        if len(facts) and not (is_held_out or table.header):
            _check_first_row(table.source, facts, self._base)
            if not (self._columns or self._base):
                _check_column_order(table.source, facts)
        return facts

    def _numbered(self, table: Table) -> Ints:
        """Polars numbers some rows on another core, while this one parses the next."""

        def number(blocks: list[list[pl.Series]]) -> Ints:
            heads, relations, tails = zip(*blocks, strict=True)
            columns = self.entities(heads), self.relations(relations), self.entities(tails)
            return np.stack(columns, axis=1).astype(np.int32)

        checked = (_checked(table, block) for block in table.blocks())
        parts: list[Future[Ints]] = []
        with ThreadPoolExecutor(1) as pool:
            while blocks := list(islice(checked, _BLOCKS_AT_ONCE)):
                wait(parts[-1:])  # Or unnumbered names could pile up.
                parts.append(pool.submit(number, blocks))
        return np.concatenate([np.empty((0, 3), dtype=np.int32), *(x.result() for x in parts)])


def _checked(table: Table, block: Block) -> list[pl.Series]:
    for cells in block.columns:
        _check_names(table.source, block.numbers, cells)
    return [pl.Series(x, dtype=pl.String) for x in map(in_space, table.id_spaces, block.columns)]


def _are_names(cells: list[str]) -> bool:
    joined, longest = "".join(cells), max(map(len, cells), default=0)
    return longest <= MAX_NAME_LENGTH and not any(x in joined for x in _NEVER_IN_A_NAME)


def _check_names(source: Source, numbers: Sequence[int], cells: list[str]) -> None:
    if not _are_names(cells):
        rows = zip(numbers, cells, strict=True)
        number, name = next((number, cell) for number, cell in rows if not _are_names([cell]))
        raise source.error(
            number,
            f"the name {name[:60]!r} holds a line break, a NUL or a byte-order mark, or is over "
            f"{MAX_NAME_LENGTH:,} characters long.",
        )


def _check_first_row(source: Source, facts: Ints, base: Graph | None) -> None:
    """An unrecognised header looks like the one fact whose three names occur nowhere else."""
    others = facts[(facts != facts[:1]).any(axis=1)]
    if facts[0, 1] in others[:, 1] or np.isin(others[:, ::2], facts[0, ::2]).any():
        return
    number, cells = source.opening[0]
    if base:
        is_apart = all(x.positions(cells).max() < 0 for x in (base.entities, base.relations))
    else:
        degrees, uses = np.bincount(others[:, ::2].ravel()), np.bincount(others[:, 1])
        alike = (uses[others[:, 1]] == 1) & (degrees[others[:, ::2]] == 1).all(axis=1)
        is_apart = len(others) >= 3 and bool(alike.sum() <= len(others) // 20)
    if is_apart:
        raise source.error(
            number,
            f"{cells} shares no name with the other facts. If it is a header, pass --columns "
            f"'head={cells[0]},relation={cells[1]},tail={cells[2]}'. If it is a fact, put the "
            "header head, relation, tail above it.",
        )


def _check_column_order(source: Source, facts: Ints) -> None:
    """Files in another order are common, and relations are far fewer than entities."""
    heads, relations, tails = (np.count_nonzero(np.bincount(column)) for column in facts.T)
    if relations >= 20 and relations >= 5 * min(heads, tails):
        order = "head,tail,relation" if tails <= heads else "relation,head,tail"
        raise source.error(
            -1,
            f"its columns hold {heads:,}, {relations:,} and {tails:,} distinct names, so the "
            f"relation may not be the second. Pass --columns {order} or, if it is, "
            "--columns head,relation,tail.",
        )
