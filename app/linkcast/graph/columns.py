"""Finding which column of a file holds what."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from linkcast.errors import DataError, InputError
from linkcast.graph.delimited import Row, read_rows

logger = logging.getLogger(__name__)

# For each role, its usual header names in groups. Within a group an earlier name wins. The first
# group wins over the others, whose words also head columns of dates, provenance and the like.
Roles = Mapping[str, Sequence[Sequence[str]]]


def _with_ids(*names: str) -> list[str]:
    return [name + ending for name in names for ending in ("id", "", "entity")]


FACT_ROLES: Roles = {
    "head": [
        [*_with_ids("head", "subject"), "entity1", "node1"],
        *map(_with_ids, ("from", "start", "source", "src")),
        ["h", "s"],
    ],
    "relation": [
        [
            *_with_ids("predicate", "relation", "relationship", "rel"),
            "relationtype",
            "relationshiptype",
        ],
        *([name] for name in ("property", "edgetype", "edge", "type", "label")),
        ["r", "p"],
    ],
    "tail": [
        [*_with_ids("tail", "object"), "entity2", "node2"],
        *map(_with_ids, ("to", "end", "target", "dst")),
        ["t", "o"],
    ],
}
NAME_ROLES: Roles = {
    "id": [["id", "entityid", "relationid", "entity", "relation"]],
    "label": [["label", "name"]],
    "type": [["type", "category"]],
}
_TITLE_ROWS = 10


@dataclass(frozen=True)
class Table:
    """A file's rows, cut down to one cell for each role, in the roles' order."""

    rows: Iterator[Row]
    has_header: bool


def read_fact_table(path: Path, columns: str | None = None) -> Table:
    """`columns` lists roles by position (`head,tail,relation`) or by header (`head=drug,...`)."""
    parts = [part.strip() for part in columns.split(",")] if columns else []
    named = dict(part.split("=", 1) for part in parts if "=" in part)
    given = [part.split("=")[0].strip() for part in parts if part not in ("_", "")]
    if parts and (sorted(given) != sorted(FACT_ROLES) or len(named) not in (0, len(parts))):
        raise InputError(
            "--columns must name head, relation and tail once each: by position, with _ for a "
            "column to skip (_,head,tail,relation), or by header (head=drug,relation=r,tail=gene).",
            field="columns",
        )
    roles = FACT_ROLES
    if named:
        headers = {role.strip(): [[_plain(name)]] for role, name in named.items()}
        roles = {role: headers[role] for role in FACT_ROLES}
    header, rows = _find_header(path, read_rows(path, 3), roles, whole=bool(parts) and not named)
    if header and (named or not parts):
        positions = _positions(path, header, roles, required=list(roles))
        if sum(map(bool, header[1])) > len(roles):
            chosen = ", ".join(f"{role} from {header[1][i]!r}" for role, i in positions.items())
            logger.info("%s: reading %s.", path.name, chosen)
        return Table(_select(path, rows, positions, roles, header[1], len(header[1])), True)
    if named:
        raise DataError(f"{path}: no header line has the columns {list(named.values())}.")
    positions = {role: (parts or list(roles)).index(role) for role in roles}
    width = None if parts else 3
    return Table(_select(path, rows, positions, roles, header and header[1], width), bool(header))


def read_name_table(path: Path) -> Table:
    """Rows of id, label and type; the last two may be empty."""
    header, rows = _find_header(path, read_rows(path, 2), NAME_ROLES)
    if not header:
        positions = {role: position for position, role in enumerate(NAME_ROLES)}
        return Table(_select(path, rows, positions, NAME_ROLES, None, 3), False)
    positions = _positions(path, header, NAME_ROLES, required=["id"])
    return Table(_select(path, rows, positions, NAME_ROLES, header[1], len(header[1])), True)


def _plain(name: str) -> str:
    # What Neo4j and Gremlin call a label is a type.
    return (
        "type" if name.casefold() in (":label", "~label") else re.sub(r"[\W_]", "", name.casefold())
    )


def _matches(cells: list[str], groups: Sequence[Sequence[str]]) -> list[int]:
    """The columns that could hold a role."""
    plain = [_plain(cell) for cell in cells]
    best = [next((name for name in group if name in plain), None) for group in groups]
    return [i for i, name in enumerate(plain) if name in (best[:1] if best[0] else best)]


def _positions(path: Path, header: Row, roles: Roles, required: Sequence[str]) -> dict[str, int]:
    number, cells = header
    matches = {role: _matches(cells, groups) for role, groups in roles.items()}
    for role, found in matches.items():
        if len(found) > 1 or (not found and role in required):
            fault = (
                f"could have its {role} in {[cells[i] for i in found]}"
                if found
                else f"has no {role} column"
            )
            advice = " Name the columns with --columns head=NAME,relation=NAME,tail=NAME."
            raise DataError(
                f"{path}, line {number}: the header {cells} {fault}." + advice * ("head" in roles)
            )
    return {role: found[0] for role, found in matches.items() if found}


def _named_roles(cells: list[str], roles: Roles) -> int:
    """How many roles the row names, or 0 if it does not look like a header."""
    positions = [found[0] for groups in roles.values() if (found := _matches(cells, groups))]
    # One-letter names are also what toy graphs call their entities, so they count only as a set.
    letters = sorted(_plain(cells[i]) for i in positions) in (["h", "r", "t"], ["o", "p", "s"])
    usual = roles is FACT_ROLES and not letters
    words = sum(len(cells[i]) > 1 or not usual for i in positions)
    return len(positions) if words >= 2 else 0


def _find_header(
    path: Path, rows: Iterator[Row], roles: Roles, *, whole: bool = False
) -> tuple[Row | None, Iterator[Row]]:
    """The header, if the file has one, and the rows below it. A title may stand above it."""
    first = list(islice(rows, _TITLE_ROWS))
    for index, (number, cells) in enumerate(first):
        named, width = _named_roles(cells, roles), sum(map(bool, cells))
        above = [line for line, other in first[:index] if sum(map(bool, other)) >= width]
        if named == len(roles) and above:
            raise DataError(
                f"{path}, line {above[0]}: this may be a title or data, since the header is "
                f"below it, on line {number}. Remove it, or move the header to the top."
            )
        if named == len(roles) or (named and not whole and not above):
            return (number, cells), chain(first[index + 1 :], rows)
    return None, chain(first, rows)


def _select(
    path: Path,
    rows: Iterator[Row],
    positions: Mapping[str, int],
    roles: Roles,
    header: list[str] | None,
    width: int | None,
) -> Iterator[Row]:
    picks = [positions.get(role) for role in roles]
    required = 1 if roles is NAME_ROLES else 3
    for number, cells in rows:
        if cells == header:  # Joined files repeat their header.
            continue
        width = width or len(cells)
        # Where the last cell may be empty, one too many means that the others have shifted.
        if len(cells) > width and (any(cells[width:]) or (header and width > required)):
            hint = "" if header or required == 1 else " Say which to use with --columns."
            raise DataError(
                f"{path}, line {number}: {len(cells)} columns where {width} were expected. "
                f"A name that holds the separator needs quotes.{hint}"
            )
        picked = [cells[i] if i is not None and i < len(cells) else "" for i in picks]
        if "" in picked[:required]:
            raise DataError(
                f"{path}, line {number}: no {list(roles)[picked.index('')]} in "
                f"{str(cells)[:200]}. Columns are separated by tabs, commas, semicolons or bars."
            )
        yield number, picked
