"""JSON Lines: an object or an array on each line."""

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import orjson

from linkcast.graph.formats.source import BLOCK_ROWS, Block, Layout, Source, as_text, opened
from linkcast.graph.headers import matches


class JsonLines(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        chunks = self._read()
        start = list(islice(chunks, 1))
        self._chunks = chain(start, chunks)
        first = [pair for chunk in start for pair in zip(*chunk, strict=True)]
        objects = [record for _, record in first if isinstance(record, dict)]
        if objects:
            self.is_keyed = self.gains_keys = True
            self.opening = [(-1, list(dict.fromkeys(chain(*objects))))]
        elif first and isinstance(first[0][1], list):
            self.opening = [(first[0][0], list(map(str, first[0][1])))]
        elif first:
            raise self.error(first[0][0], self._fault(first[0][1], 0))

    def blocks(self, layout: Layout) -> Iterator[Block]:
        above = layout.header[0] if layout.header else 0
        width = layout.width or (len(self.opening[0][1]) if self.opening else 0)
        usual = {dict} if self.is_keyed else None
        for numbers, rows in self._chunks:
            if numbers[0] == above:
                numbers, rows = numbers[1:], rows[1:]
            faults = {}
            for place, record in enumerate(rows) if set(map(type, rows)) != usual else ():
                if fault := self._fault(record, width):
                    faults[place], record = fault, {}
                rows[place] = dict(enumerate(record)) if isinstance(record, list) else record
            keys = _keys(layout, rows) if self.is_keyed else layout.picks
            columns = [
                [""] * len(rows)
                if key is None
                else as_text(role, [x.get(key) for x in rows], faults)
                for role, key in keys.items()
            ]
            yield Block(numbers, columns, faults)

    def _fault(self, record: object, width: int) -> str:
        if isinstance(record, orjson.JSONDecodeError):
            return f"not JSON ({record.msg}). Each line must hold one whole object or array."
        if not isinstance(record, dict if self.is_keyed else list):
            return "each line must hold an object, or each an array."
        if isinstance(record, list) and len(record) > width:
            return f"{len(record)} values where {width} were expected."
        return ""

    def _read(self) -> Iterator[tuple[Sequence[int], list[Any]]]:
        """Some lines that are not blank: their numbers, and their records or errors."""
        with opened(self.path) as file:
            for start in count(1, BLOCK_ROWS):
                if not (lines := list(islice(file, BLOCK_ROWS))):
                    return
                numbers: Sequence[int] = range(start, start + len(lines))
                try:
                    records = list(map(orjson.loads, lines))
                except orjson.JSONDecodeError:
                    numbers = [x for x in numbers if not lines[x - start].isspace()]
                    records = [_parsed(lines[x - start]) for x in numbers]
                if records:
                    may_be_neo4j = '"type"' in "".join(lines)
                    yield numbers, list(map(_flattened, records)) if may_be_neo4j else records


def _parsed(line: str) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError as error:
        return error


def _keys(layout: Layout, rows: list[Any]) -> dict[str, Any]:
    """Each role's key: the opening's or, where that had none, one that these rows have."""
    assert layout.header
    header, keys = layout.header[1], {}
    present = sorted(set().union(*rows)) if None in layout.picks.values() else []
    for role, pick in layout.picks.items():
        late = (present[x] for x in matches(present, layout.roles.get(role, [[role]])))
        keys[role] = next(late, None) if pick is None else header[pick]
    return keys


def _flattened(record: Any) -> Any:
    """A line of Neo4j's JSON export, as a row of its CSV export."""
    if not isinstance(record, dict) or "type" not in record:
        return record
    blank = dict.fromkeys(("_id", "_labels", "name", "_start", "_end", "_type"))
    properties = x if isinstance(x := record.get("properties"), dict) else {}
    match record:
        case {"type": "relationship", "label": kind, "start": {"id": start}, "end": {"id": end}}:
            return blank | {
                "_start": start,
                "_end": end,
                "_type": kind,
                "negated": properties.get("negated"),
            }
        case {"type": "node", "id": node, **rest} if "labels" in rest or "properties" in rest:
            name = properties.get("name", properties.get("title"))
            return blank | {"_id": node, "_labels": rest.get("labels"), "name": name}
    return record
