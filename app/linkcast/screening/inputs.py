"""Opening tables of queries and of triples."""

from collections.abc import Iterator
from pathlib import Path

from linkcast.graph.columns import Table
from linkcast.graph.formats.source import Block, Source
from linkcast.graph.headers import QUERIES
from linkcast.graph.vocabulary import Vocabulary


def open_queries(
    origin: Path | Source, columns: str | None, entities: Vocabulary, has_relation: bool
) -> Table:
    table = Table(origin, QUERIES, columns, entities=entities)
    source = table.source
    if not (table.has("head") or table.has("tail")):
        raise source.error(-1, f"{table.header} has no head or tail column.{QUERIES.advice}")
    if not (table.has("relation") or has_relation) and not source.is_keyed:
        raise source.error(-1, "it has no relation column. Add one, or pass --relation.")
    if not (table.header or columns) and source.opening and len(source.opening[0][1]) == 1:
        raise source.error(
            source.opening[0][0],
            "a list of names may be heads or tails. Put the line 'head' or 'tail' above it, or "
            "pass --columns head or --columns tail (--columns tail=NAME if it has a header).",
        )
    return table


def gathered(blocks: Iterator[Block], rows: int) -> Iterator[Block]:
    """Blocks of this many rows or a few more."""
    numbers: list[int] = []
    for block in blocks:
        if not numbers:
            whole = Block(numbers, [[] for _ in block.columns], {})
        whole.faults.update((len(numbers) + place, x) for place, x in block.faults.items())
        numbers += block.numbers
        for column, more in zip(whole.columns, block.columns, strict=True):
            column += more
        if len(numbers) >= rows:
            yield whole
            numbers = []
    if numbers:
        yield whole
