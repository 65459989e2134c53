"""From the names in facts to a vocabulary, with the labels and types that other files give."""

import re
from collections.abc import Collection, Sequence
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
SHARED_ID = "Two of the id spaces share an id. Give each node an id of its own, or train again."


def in_space(space: str, ids: list[str]) -> list[str]:
    return [f"{space}{_SPACE_MARK}{name}" for name in ids] if space else ids


def read_descriptions(files: Sequence[Path], named: list[str], existing: list[str]) -> Descriptions:
    """Of the names in the facts that were read, and of the ids of the graph that they change."""
    described: Descriptions = {}
    wanted = {*named, *existing} if files else set()
    for path in files:
        table = Table(path, NAMES)
        _check_first_row(table, wanted)
        # Neo4j and Gremlin give a node several types in one cell.
        is_list = spellings(table.headings[2]) & {":label", "~label", "_labels"}
        for block in table.blocks():
            ids, labels, kinds = block.columns
            names = in_space(table.id_spaces[0], ids)
            for number, name, label, kind in zip(block.numbers, names, labels, kinds, strict=True):
                if is_list:
                    kind = "|".join(re.findall(r"[^;:]+" if kind[:1] == ":" else r"[^;]+", kind))
                is_wanted = name in wanted or (existing and not wanted.isdisjoint(_forms(name)))
                if is_wanted and described.setdefault(name, (label, kind)) != (label, kind):
                    raise table.source.error(number, f"{name!r} has another label or type above.")
    if files and not described:
        raise DataError(
            f"{files[0]}: none of its ids is in a fact. Its columns are id, label, type."
        )
    return described


def _check_first_row(table: Table, wanted: set[str]) -> None:
    """Read as data, a header would leave its columns to be taken by position."""
    for number, cells in () if table.header else table.source.opening[:1]:
        if cells[0] not in wanted and matches(cells, NAMES.roles["id"]):
            advice = "Name its columns id, label and type."
            raise table.source.error(number, f"{cells} seems to be a header. {advice}")


def _forms(name: str) -> tuple[str, str]:
    """The id alone, and with its space."""
    return name.rpartition(_SPACE_MARK)[2], name.replace(_SPACE_MARK, ":")


def vocabulary_of(
    names: list[str], described: Descriptions, existing: Collection[str] = ()
) -> tuple[Vocabulary, Ints]:
    """The ids in ascending order, and the position there of each of the names."""
    ids = _without_marks(names, existing)
    order = sorted(range(len(ids)), key=ids.__getitem__)
    positions = np.empty(len(ids), dtype=np.int32)
    positions[order] = np.arange(len(ids))
    details = [described.get(names[x], ("", "")) for x in order]
    labels, types = ([pair[part] for pair in details] for part in (0, 1))
    is_bare = ids is not names and ids == [_forms(x)[0] for x in names]
    spaces = [names[x].rpartition(_SPACE_MARK)[0] for x in order] if is_bare else []
    return Vocabulary([ids[x] for x in order], labels, types, spaces), positions


def _without_marks(names: list[str], existing: Collection[str]) -> list[str]:
    """Ids as spelled, unless two spaces share one: then as `Person:1`."""
    if not any(_SPACE_MARK in name for name in names):
        return names
    bare, spelled_out = map(list, zip(*map(_forms, names), strict=True))
    spaces = tuple({x.partition(_SPACE_MARK)[0] + ":" for x in names if _SPACE_MARK in x})
    was_needed = any(x.startswith(spaces) for x in existing) and set(existing).isdisjoint(bare)
    if len(set(bare)) == len(bare) and not was_needed:
        return bare
    if len(set(spelled_out)) < len(names) or (existing and not was_needed):
        raise DataError(SHARED_ID)
    return spelled_out
