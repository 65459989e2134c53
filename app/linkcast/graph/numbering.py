"""Turning a file's names into numbers, and noticing a file that is not what it seems."""

import re
from collections import Counter, defaultdict
from itertools import count, islice
from pathlib import Path

import numpy as np

from linkcast.arrays import Ints
from linkcast.graph.columns import Table
from linkcast.graph.describing import Descriptions, in_space
from linkcast.graph.formats.source import Block, Source
from linkcast.graph.headers import holds_nodes_and_facts
from linkcast.graph.vocabulary import MAX_NAME_LENGTH

_NEVER_IN_A_NAME = re.compile(r"[\x00\n\ufeff]")


class FactReader:
    """Numbers names in the order in which they appear, across files."""

    def __init__(self, columns: str | None) -> None:
        self.entities: dict[str, int] = defaultdict(count().__next__)
        self.relations: dict[str, int] = defaultdict(count().__next__)
        self.described: Descriptions = {}
        self.node_files: list[Path] = []
        self.left_out: Counter[str] = Counter()
        self._columns = columns

    def read(self, path: Path, *, is_whole_graph: bool) -> Ints:
        """What looks wrong in a whole graph may be right in a few held-out or new facts."""
        table, parts = Table(path, columns=self._columns), [np.empty((0, 3), dtype=np.int32)]
        for block in table.blocks():
            parts.append(np.empty((len(block.numbers), 3), dtype=np.int32))
            for role, numbers in enumerate((self.entities, self.relations, self.entities)):
                parts[-1][:, role] = _numbered(table, block, role, numbers)
        facts = np.concatenate(parts)
        for name, (label, kind) in table.source.described.items():
            earlier = self.described.get(name, ("", ""))
            self.described[name] = earlier[0] or label, earlier[1] or kind
        self.left_out += table.source.left_out
        if holds_nodes_and_facts(table.header):
            self.node_files.append(path)
        if is_whole_graph and not table.header:
            _check_first_row(table.source, facts)
            if not self._columns:
                _check_column_order(table.source, facts)
        return facts


def _numbered(table: Table, block: Block, role: int, numbers: dict[str, int]) -> Ints:
    cells, before = block.columns[role], len(numbers)
    names = in_space(table.id_spaces[role], cells)
    found = np.fromiter(map(numbers.__getitem__, names), np.int32, len(names))
    for name in islice(reversed(numbers), len(numbers) - before):
        cell = cells[names.index(name)] if names is not cells else name
        if len(cell) > MAX_NAME_LENGTH or _NEVER_IN_A_NAME.search(cell):
            raise table.source.error(
                block.numbers[cells.index(cell)],
                f"the name {cell[:60]!r} holds a line break, a NUL or a byte-order mark, or is "
                f"over {MAX_NAME_LENGTH:,} characters long.",
            )
    return found


def _check_first_row(source: Source, facts: Ints) -> None:
    """An unrecognised header looks like the one fact whose three names occur nowhere else."""
    others = facts[(facts != facts[:1]).any(axis=1)]
    if (
        len(others) < 3
        or facts[0, 1] in others[:, 1]
        or np.isin(others[:, ::2], facts[0, ::2]).any()
    ):
        return
    degrees, uses = np.bincount(others[:, ::2].ravel()), np.bincount(others[:, 1])
    apart = (uses[others[:, 1]] == 1) & (degrees[others[:, ::2]] == 1).all(axis=1)
    if apart.sum() <= len(others) // 20:
        number, cells = source.opening[0]
        raise source.error(
            number,
            f"{cells} shares no name with the other rows. If it is a header, pass --columns "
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
