"""RDF. Statements between resources are facts; literals become labels or are left out."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, cast

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from linkcast.graph.formats.source import BLOCK_ROWS, Block, Layout, Source, opened, suffix_of

# An earlier one wins.
_LABELS = {
    predicate: rank
    for rank, predicate in enumerate(
        [
            "http://www.w3.org/2004/02/skos/core#prefLabel",
            "http://www.w3.org/2000/01/rdf-schema#label",
            "https://schema.org/name",
            "http://schema.org/name",
            "http://xmlns.com/foaf/0.1/name",
            "http://purl.org/dc/terms/title",
        ]
    )
}
# The parser's name for a node that the file gave none, which differs from run to run.
_MADE_UP = re.compile(r"[0-9a-f]{24,32}")


class Rdf(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "statement", [(-1, ["subject", "predicate", "object"])], True)
        self._unnamed: dict[str, int] = defaultdict(count(1).__next__)

    def blocks(self, layout: Layout) -> Iterator[Block]:
        facts = self._facts()
        while rows := list(islice(facts, BLOCK_ROWS)):
            numbers, *ends = map(list, zip(*rows, strict=True))
            blank = [""] * len(rows)
            yield Block(
                numbers, [blank if x is None else ends[x] for x in layout.picks.values()], {}
            )

    def _facts(self) -> Iterator[tuple[int, str, str, str]]:
        labels = self.labels
        for number, quad in enumerate(self._statements(), 1):
            head, relation, value = self._name(quad.subject), quad.predicate.value, quad.object
            if isinstance(value, NamedNode | BlankNode):
                yield number, head, relation, self._name(value)
            elif isinstance(value, Literal) and relation in _LABELS:
                is_foreign = not (value.language or "en").startswith("en")
                label = is_foreign, _LABELS[relation], value.value.strip()
                self.left_out["literals"] += head in labels
                labels[head] = min(label, labels.get(head, label))
            else:
                self.left_out[
                    "literals" if isinstance(value, Literal) else "quoted statements"
                ] += 1

    def _name(self, node: Any) -> str:
        name: str = node.value
        if not isinstance(node, BlankNode):
            return name
        local = f"unnamed-{self._unnamed[name]}" if _MADE_UP.fullmatch(name) else name
        return f"_:{self._file}/{local}"

    @cached_property
    def _file(self) -> str:
        """A blank node's name holds within one version of one file."""
        with opened(self.path, "rb") as file:
            return hashlib.file_digest(cast(Any, file), "sha256").hexdigest()[:8]

    def _statements(self) -> Iterator[Any]:
        with opened(self.path) as text:
            try:
                # Lenient: real dumps hold IRIs that are not quite valid, and they are only names.
                yield from parse(
                    text, RdfFormat.from_extension(suffix_of(self.path)[1:]), lenient=True
                )
            except SyntaxError as error:
                raise self.error(-1, f"line {error.lineno}: {error.msg}.") from error
