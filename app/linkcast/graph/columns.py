"""Finding which column of a file holds what, and reading those columns."""

import dataclasses
import logging
from collections.abc import Iterator
from pathlib import Path

from linkcast.errors import InputError
from linkcast.graph.formats import open_source
from linkcast.graph.formats.source import Block, Layout, Row, Source
from linkcast.graph.headers import FACTS, Kind, holds_nodes_and_facts, id_space, matches
from linkcast.graph.vocabulary import Vocabulary

logger = logging.getLogger(__name__)

_LETTERS = (["h", "r", "t"], ["o", "p", "s"])
_NEGATED = "negated"
_NEGATED_HEADERS = [[_NEGATED + kind for kind in ("", "boolean", "bool")]]
_TRUE = {"true", "t", "yes", "y", "1", "1.0"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "", "na", "nan", "none", "null"}


class Table:
    """A file's rows, cut down to one cell for each role, in the roles' order.

    `columns` lists roles by position (`head,tail,relation`) or by header (`head=drug,...`). Ids
    from Neo4j's spaces are spelled as `entities` spells them. With `true_only`, rows that are
    marked as `negated` are counted and left out.
    """

    def __init__(
        self,
        origin: Path | Source,
        kind: Kind = FACTS,
        columns: str | None = None,
        *,
        entities: Vocabulary | None = None,
        true_only: bool = False,
    ) -> None:
        order, names = _parse_columns(columns, kind)
        min_width = 0 if len(order) == 1 else kind.min_width
        self.source = open_source(origin, min_width) if isinstance(origin, Path) else origin
        self._kind, self._entities = kind, entities
        self._layout = _layout(self.source, kind, order, names)
        self.header = self._layout.header[1] if self._layout.header else []
        found = matches(self.header, _NEGATED_HEADERS)
        if true_only and (found or self.source.gains_keys):
            self._layout.picks[_NEGATED] = next(iter(found), None)
        picks = self._layout.picks.values()
        self.headings = [self.header[x] if self.header and x is not None else "" for x in picks]
        self.id_spaces = list(map(id_space, self.headings))

    def has(self, role: str) -> bool:
        return self._layout.picks.get(role) is not None

    def blocks(self) -> Iterator[Block]:
        """Stops at the first row that has a fault."""
        for block in self.blocks_with_faults():
            if block.faults:
                place = min(block.faults)
                raise self.source.error(block.numbers[place], block.faults[place])
            yield block

    def blocks_with_faults(self) -> Iterator[Block]:
        required = self._kind.required
        for block in self.source.blocks(self._layout):
            if holds_nodes_and_facts(self.header):
                block = _rows_with_any(block, len(required))
            if _NEGATED in self._layout.picks:
                block = self._without_denials(block)
            for place, space in enumerate(self.id_spaces):
                if space and self._entities:
                    block.columns[place] = self._entities.in_space(space, block.columns[place])
            for role, column in zip(required, block.columns, strict=False):
                for place in [i for i, x in enumerate(column) if not x] if "" in column else ():
                    block.faults.setdefault(place, self._lacking(role, block, place))
            if block.numbers:
                yield block

    def _without_denials(self, block: Block) -> Block:
        """KGX marks a statement that is known to be false as `negated`."""
        if not any(marks := block.columns.pop()):
            return block
        for place, cell in enumerate(marks):
            if cell.casefold() not in _TRUE and cell.casefold() not in _FALSE:
                block.faults.setdefault(place, f"negated is {cell[:60]!r}, not true or false.")
        kept = [cell.casefold() not in _TRUE for cell in marks]
        self.source.left_out["negated statements"] += kept.count(False)
        return block.only(kept)

    def _lacking(self, role: str, block: Block, place: int) -> str:
        cells = [column[place] for column in block.columns]
        if self.source.is_keyed:
            return f"no {role} in {str(cells)[:200]}; it is empty, null or a fraction."
        return (
            f"no {role} in {str(cells)[:200]}. "
            "Columns are separated by tabs, commas, semicolons or bars."
        )


def _rows_with_any(block: Block, columns: int) -> Block:
    ends = zip(*block.columns[:columns], strict=True)
    kept = [any(cells) or place in block.faults for place, cells in enumerate(ends)]
    return block.only(kept)


def _parse_columns(columns: str | None, kind: Kind) -> tuple[list[str], dict[str, str]]:
    """The roles by position, or else the header of each."""
    parts = [part.strip() for part in columns.split(",")] if columns else []
    pairs = [part.split("=", 1) for part in parts if "=" in part]
    given = [part.split("=")[0].strip() for part in parts if part not in ("_", "")]
    is_valid = len(set(given)) == len(given) and set(kind.required) <= set(given) <= set(kind.roles)
    if parts and not (is_valid and given and len(pairs) in (0, len(parts))):
        raise InputError(
            "--columns must name head, relation and tail once each: by position, with _ for a "
            "column to skip (_,head,tail,relation), or by header (head=drug,relation=r,tail=gene).",
            field="columns",
        )
    return ([], {role.strip(): name.strip() for role, name in pairs}) if pairs else (parts, {})


def _layout(source: Source, kind: Kind, order: list[str], names: dict[str, str]) -> Layout:
    if names:
        spelled = {role: [[x.casefold(), _letters(x)]] for role, x in names.items()}
        header = _find_header(source, Kind(spelled, tuple(names), (), 1), least=len(names))
        if not header:
            raise source.error(-1, f"no header line has the columns {list(names.values())}.")
        usual = {role: [[]] if role in ("head", "tail") else x for role, x in kind.roles.items()}
        required = tuple({*names, *kind.required})
        kind = dataclasses.replace(kind, roles=usual | spelled, required=required)
    else:
        header = _find_header(source, kind, least=len(set(order) - {"_", ""}))
    if order or not header:
        positions = {role: place for place, role in enumerate(order or kind.unheaded)}
        picks = {role: positions.get(role) for role in kind.roles}
        width = len(header[1]) if header else None if order else len(kind.unheaded)
        if source.is_keyed and len(order) > (width or 0):
            raise source.error(-1, f"--columns lists more than its {width} columns.")
        return Layout(picks, header, width, may_trail=not header)
    picks = _positions(source, header, kind)
    chosen = {role: header[1][x] for role, x in picks.items() if x is not None}
    if sum(map(bool, header[1])) > len(chosen) and "head" in kind.roles:
        reading = ", ".join(f"{role} from {name!r}" for role, name in chosen.items())
        logger.info("%s: reading %s.", source.path.name, reading)
    # Where the last cell may be empty, one too many means that the others have shifted.
    may_trail, is_facts = len(header[1]) <= len(kind.required), "relation" in kind.required
    least = max(place for place, cell in enumerate(header[1], 1) if cell) if is_facts else 0
    return Layout(picks, header, len(header[1]), may_trail, 0 if may_trail else least, kind.roles)


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name


def _positions(source: Source, header: Row, kind: Kind) -> dict[str, int | None]:
    number, cells = header
    found = {role: matches(cells, groups) for role, groups in kind.roles.items()}
    for role, places in found.items():
        if len(places) > 1 or (not places and role in kind.required):
            fault = (
                f"could have its {role} in {[cells[i] for i in places]}"
                if places
                else f"has no {role} column"
            )
            raise source.error(number, f"the header {cells} {fault}.{kind.advice}")
    head, tail = found.get("head"), found.get("tail")
    is_last = head and tail and head > tail and cells[0] and [0] not in found.values()
    if is_last and not matches(cells, kind.roles["head"][:1]):
        # In `drug,relation,target,source`, the source is where the fact came from.
        raise source.error(number, f"the header {cells} may have its head first.{kind.advice}")
    return {role: next(iter(places), None) for role, places in found.items()}


def _named_roles(cells: list[str], kind: Kind) -> int:
    """How many roles the row names, or 0 if it does not look like a header."""
    places = {x[0] for groups in kind.roles.values() if (x := matches(cells, groups))}
    named = [cells[x] for x in places]
    folded = sorted(map(str.casefold, named))
    if not kind.unheaded or folded in _LETTERS:
        return len(named)
    # One-letter names are also what toy graphs call their entities, and `type` may be a relation.
    is_header = sum(len(x) > 1 for x in named) >= 2 or set(folded) & set(kind.enough_alone)
    return len(named) if is_header else 0


def _find_header(source: Source, kind: Kind, least: int) -> Row | None:
    """The header, which names `least` roles or more. A title may stand above it."""
    if source.is_keyed:
        return source.opening[0]
    whole = len(kind.unheaded or kind.roles)
    for index, (number, cells) in enumerate(source.opening):
        named, width = _named_roles(cells, kind), sum(map(bool, cells))
        above = [line for line, other in source.opening[:index] if sum(map(bool, other)) >= width]
        if named >= whole and above:
            raise source.error(
                above[0],
                f"this may be a title or data, since the header is below it, on line {number}. "
                "Remove it, or move the header to the top.",
            )
        if named >= max(least, 1) and not above:
            return number, cells
    return None
