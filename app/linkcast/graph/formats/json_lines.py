"""JSON Lines: an object or an array on each line."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import orjson

from linkcast.graph.formats.source import BLOCK_ROWS, Block, Layout, Source, as_text, opened


class JsonLines(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        records = self._read()
        first = list(islice(records, BLOCK_ROWS))
        self._records = chain(first, records)
        objects = [record for _, record in first if isinstance(record, dict)]
        if objects:
            self.is_keyed, self.opening = True, [(-1, list(dict.fromkeys(chain(*objects))))]
        elif first and isinstance(first[0][1], list):
            self.opening = [(first[0][0], list(map(str, first[0][1])))]
        elif first:
            raise self.error(first[0][0], self._fault(first[0][1], 0))

    def blocks(self, layout: Layout) -> Iterator[Block]:
        above, header = layout.header or (0, [])
        keys: list[Any] = list(layout.picks.values())
        if self.is_keyed:  # A key may first appear far down the file.
            keys = [role if x is None else header[x] for role, x in layout.picks.items()]
        width = layout.width or (len(self.opening[0][1]) if self.opening else 0)
        records = (pair for pair in self._records if pair[0] > above)
        while chunk := list(islice(records, BLOCK_ROWS)):
            rows, faults = [], {}
            for place, (_, record) in enumerate(chunk):
                if fault := self._fault(record, width):
                    faults[place], record = fault, {}
                rows.append(dict(enumerate(record)) if isinstance(record, list) else record)
            columns = [
                as_text(role, [row.get(key) for row in rows], faults)
                for role, key in zip(layout.picks, keys, strict=True)
            ]
            yield Block([number for number, _ in chunk], columns, faults)

    def _fault(self, record: object, width: int) -> str:
        if isinstance(record, orjson.JSONDecodeError):
            return f"not JSON ({record.msg}). Each line must hold one whole object or array."
        if not isinstance(record, dict if self.is_keyed else list):
            return "each line must hold an object, or each an array."
        if isinstance(record, list) and len(record) > width:
            return f"{len(record)} values where {width} were expected."
        return ""

    def _read(self) -> Iterator[tuple[int, Any]]:
        with opened(self.path) as lines:
            for number, line in enumerate(lines, 1):
                if not line.isspace():
                    try:
                        yield number, _flattened(orjson.loads(line))
                    except orjson.JSONDecodeError as error:
                        yield number, error


def _flattened(record: Any) -> Any:
    """A line of Neo4j's JSON export, as a row of its CSV export."""
    if not isinstance(record, dict) or "type" not in record:
        return record
    blank = dict.fromkeys(("_id", "_labels", "name", "_start", "_end", "_type"))
    match record:
        case {"type": "relationship", "label": kind, "start": {"id": start}, "end": {"id": end}}:
            return blank | {"_start": start, "_end": end, "_type": kind}
        case {"type": "node", "id": node, **rest} if "labels" in rest or "properties" in rest:
            properties = x if isinstance(x := rest.get("properties"), dict) else {}
            name = properties.get("name", properties.get("title"))
            return blank | {"_id": node, "_labels": rest.get("labels"), "name": name}
    return record
