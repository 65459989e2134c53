"""From the names in facts to a vocabulary, with the labels and types that other files give."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from linkcast.arrays import Ints
from linkcast.errors import DataError
from linkcast.graph.columns import Table
from linkcast.graph.headers import NAMES, matches, spellings
from linkcast.graph.vocabulary import Vocabulary

# A label and a type for each id.
Descriptions = dict[str, tuple[str, str]]

# Stands between an id's space and the id, until it is known whether the space is needed.
_SPACE_MARK = "\n"
_ID_HEADING = re.compile(r"[\W_]id$", re.I)


def in_space(space: str, ids: list[str]) -> list[str]:
    return [f"{space}{_SPACE_MARK}{name}" for name in ids] if space else ids


def read_descriptions(files: Sequence[Path], named: list[str], base: Vocabulary) -> Descriptions:
    """Of the names in the facts that were read, and of the ids of the graph that they change."""
    described: Descriptions = {}
    wanted, existing = (set(x if files else ()) for x in (named, base.ids))
    for path in files:
        table = Table(path, NAMES)
        _check_first_row(table, wanted, existing)
        # Neo4j and Gremlin give a node several types in one cell.
        is_list = spellings(table.headings[2]) & {":label", "~label", "_labels"}
        for block in table.blocks():
            (ids, *details), space = block.columns, table.id_spaces[0]
            old_ids = base.in_space(space, ids) if space and existing else ids
            rows = zip(block.numbers, in_space(space, ids), old_ids, *details, strict=True)
            for number, name, old_id, label, kind, title in rows:
                if is_list:
                    kind = "|".join(re.findall(r"[^;:]+" if kind[:1] == ":" else r"[^;]+", kind))
                own, is_wanted = (label or title, kind), name in wanted or old_id in existing
                if is_wanted and described.setdefault(name, own) != own:
                    raise table.source.error(number, f"{name!r} has another label or type above.")
    if files and not described:
        raise DataError(
            f"{files[0]}: none of its ids is in a fact. Its columns are id, label, type."
        )
    return described


def _check_first_row(table: Table, *ids: set[str]) -> None:
    """Read as data, a header would leave its columns to be taken by position."""
    for number, (first, *rest) in () if table.header else table.source.opening[:1]:
        has_heading = _ID_HEADING.search(first) or matches([first], NAMES.roles["id"])
        has_heading = has_heading or matches(rest, [*NAMES.roles["label"], *NAMES.roles["type"]])
        if has_heading and not any(first in x for x in ids):
            message = f"{[first, *rest]} seems to be a header.{NAMES.advice}"
            raise table.source.error(number, message)


def vocabulary_of(
    names: list[str], described: Descriptions, base: Vocabulary
) -> tuple[Vocabulary, Ints]:
    """The ids in ascending order, and the position there of each of the names."""
    ids, spaces = _without_marks(names, base)
    order = sorted(range(len(ids)), key=ids.__getitem__)
    positions = np.empty(len(ids), dtype=np.int32)
    positions[order] = np.arange(len(ids))
    blank = ("", "")
    details = [described.get(names[x], blank) for x in order] if described else [blank] * len(order)
    labels, types = ([pair[part] for pair in details] for part in (0, 1))
    spaces = [spaces[x] for x in order] if any(spaces) else []
    return Vocabulary([ids[x] for x in order], labels, types, spaces), positions


def _without_marks(names: list[str], base: Vocabulary) -> tuple[list[str], list[str]]:
    """Each id, and its space unless the id spells that out, as `Person:1` does."""
    if not any(_SPACE_MARK in name for name in names):
        return names, []
    pairs = [name.rpartition(_SPACE_MARK)[::2] for name in names]
    spelled = _spelled_spaces([pair for pair in pairs if pair[0]], base)
    ids = [f"{space}:{name}" if space in spelled else name for space, name in pairs]
    ((commonest, count),) = Counter(ids).most_common(1)
    if count > 1:
        raise shared_id(commonest)
    return ids, ["" if space in spelled else space for space, _ in pairs]


def _spelled_spaces(pairs: list[tuple[str, str]], base: Vocabulary) -> set[str]:
    """All, if two share an id. A graph that is being changed keeps its spellings."""
    spaces = {space for space, _ in pairs}
    if not len(base):
        return spaces if len({name for _, name in pairs}) < len(pairs) else set()
    unbare = spaces.difference(base.spaces)
    prefixes = tuple(f"{space}:" for space in unbare)
    return unbare if any(name.startswith(prefixes) for name in base.ids) else set()


def shared_id(name: str) -> DataError:
    return DataError(
        f"The id {name!r} is in two of Neo4j's id spaces, or is given both with one and without. "
        "Give each node an id of its own, or train on one whole export."
    )
