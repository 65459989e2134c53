"""From the user's files to a graph."""

import logging
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from linkcast.arrays import Ints
from linkcast.errors import DataError, NameLookupError
from linkcast.graph.columns import read_fact_table, read_name_table
from linkcast.graph.facts import pack
from linkcast.graph.graph import Graph, Split
from linkcast.graph.sources import find_sources, readable
from linkcast.graph.splitting import hold_out
from linkcast.graph.vocabulary import MAX_NAME_LENGTH, Vocabulary

logger = logging.getLogger(__name__)

_NEVER_IN_A_NAME = re.compile(r"[\x00\n\ufeff]")


def read_graph(data: Sequence[Path], *, seed: int = 0, columns: str | None = None) -> Graph:
    """Read files or a folder. The result does not depend on the order of the rows."""
    sources = find_sources(data)
    if sources.unused:
        logger.warning("Not used: %s", ", ".join(path.name for path in sources.unused))
    reader = _FactReader(columns)
    # Where a fact is in two splits the earlier one keeps it, so no test fact is trained on.
    files = sorted(sources.facts, key=lambda file: file[1])
    parts = [reader.read(path, split) for path, split in files]
    given: Ints = np.repeat([split for _, split in files], [len(part) for part in parts]).astype(
        np.uint8
    )
    if not np.any(given == Split.TRAIN):
        raise DataError(f"{files[0][0]}: holds no facts.")

    entities, entity_positions = _vocabulary(reader.entities, sources.entities)
    relations, relation_positions = _vocabulary(reader.relations, sources.relations)
    rows = np.concatenate(parts)
    rows[:, [0, 2]] = entity_positions[rows[:, [0, 2]]]
    rows[:, 1] = relation_positions[rows[:, 1]]
    keys = pack(rows, len(entities), len(relations))
    distinct, first = np.unique(keys, return_index=True)
    facts, splits = rows[first], given[first]

    held = given != Split.TRAIN
    if leaked := np.sum(splits[distinct.searchsorted(keys[held])] != given[held]):
        logger.warning("%d held-out facts are also in an earlier split, which keeps them.", leaked)
    if not sources.keeps_split:
        splits = hold_out(facts, [Split.VALID, Split.TEST], seed)
    elif not np.any(splits == Split.VALID):
        train = splits == Split.TRAIN
        splits[train] = hold_out(facts[train], [Split.VALID], seed)
    return Graph(entities, relations, facts, splits)


def read_facts_of(graph: Graph, path: Path, columns: str | None = None) -> Ints:
    """The distinct facts of a file that uses only the graph's names."""
    facts = array("i")
    for number, (head, relation, tail) in read_fact_table(readable(path), columns).rows:
        try:
            facts.append(graph.entities.find(head, "head"))
            facts.append(graph.relations.find(relation, "relation"))
            facts.append(graph.entities.find(tail, "tail"))
        except NameLookupError as error:
            raise DataError(f"{path}, line {number}: {error}") from error
    if not facts:
        raise DataError(f"{path}: holds no facts.")
    return np.unique(np.array(facts).reshape(-1, 3), axis=0)


class _FactReader:
    """Numbers names in the order in which they appear, across files."""

    def __init__(self, columns: str | None) -> None:
        self.entities: dict[str, int] = defaultdict(count().__next__)
        self.relations: dict[str, int] = defaultdict(count().__next__)
        self._columns = columns

    def read(self, path: Path, split: Split) -> Ints:
        table = read_fact_table(path, self._columns)
        entities, relations, numbers = self.entities, self.relations, array("i")
        for _, (head, relation, tail) in table.rows:
            numbers.extend((entities[head], relations[relation], entities[tail]))
        facts = np.frombuffer(numbers, dtype=np.int32).reshape(-1, 3)
        if not all(map(_is_name, entities)) or not all(map(_is_name, relations)):
            rows = read_fact_table(path, self._columns).rows
            number, name = next((n, x) for n, row in rows for x in row if not _is_name(x))
            raise DataError(
                f"{path}, line {number}: the name {name[:60]!r} holds a line break, a NUL or a "
                f"byte-order mark, or is over {MAX_NAME_LENGTH:,} characters long."
            )
        if split == Split.TRAIN and not table.has_header and _only_first_stands_apart(facts):
            number, (head, relation, tail) = next(read_fact_table(path, self._columns).rows)
            raise DataError(
                f"{path}, line {number}: {[head, relation, tail]} shares no name with the other "
                f"rows. If it is a header, pass --columns 'head={head},relation={relation},"
                f"tail={tail}'. If it is a fact, put the header head, relation, tail above it."
            )
        if split == Split.TRAIN and not table.has_header and not self._columns:
            _check_column_order(path, facts)
        return facts


def _is_name(text: str) -> bool:
    return len(text) <= MAX_NAME_LENGTH and not _NEVER_IN_A_NAME.search(text)


def _only_first_stands_apart(facts: Ints) -> bool:
    """An unrecognised header looks like the one fact whose three names occur nowhere else."""
    others = facts[(facts != facts[:1]).any(axis=1)]
    if (
        len(others) < 3
        or facts[0, 1] in others[:, 1]
        or np.isin(others[:, ::2], facts[0, ::2]).any()
    ):
        return False
    degrees, uses = np.bincount(others[:, ::2].ravel()), np.bincount(others[:, 1])
    apart = (uses[others[:, 1]] == 1) & (degrees[others[:, ::2]] == 1).all(axis=1)
    return bool(apart.sum() <= len(others) // 20)


def _check_column_order(path: Path, facts: Ints) -> None:
    """Files in another order are common, and relations are far fewer than entities."""
    heads, relations, tails = (np.count_nonzero(np.bincount(column)) for column in facts.T)
    if relations >= 20 and relations >= 5 * min(heads, tails):
        order = "head,tail,relation" if tails <= heads else "relation,head,tail"
        raise DataError(
            f"{path}: its columns hold {heads:,}, {relations:,} and {tails:,} distinct names, so "
            f"the relation may not be the second. Pass --columns {order} or, if it is, "
            "--columns head,relation,tail."
        )


def _vocabulary(numbers: dict[str, int], files: list[Path]) -> tuple[Vocabulary, Ints]:
    """The names in ascending order, and the position there of each number given in reading."""
    described: dict[str, tuple[str, str]] = {}
    for path in files:
        for number, (name, label, kind) in read_name_table(path).rows:
            if name in numbers and described.setdefault(name, (label, kind)) != (label, kind):
                raise DataError(f"{path}, line {number}: {name!r} has another label or type above.")
        if not described:
            raise DataError(
                f"{path}: none of its ids is in a fact. Its columns are id, label, type."
            )
    ids = sorted(numbers)
    positions = np.empty(len(ids), dtype=np.int32)
    positions[[numbers[name] for name in ids]] = np.arange(len(ids))
    details = [described.get(name, ("", "")) for name in ids]
    return Vocabulary(ids, [x[0] for x in details], [x[1] for x in details]), positions
