"""Printing results."""

import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from linkcast.answers import Evidence, Fact
from linkcast.logs import printable

if TYPE_CHECKING:
    from linkcast.bundle.manifest import Manifest
    from linkcast.predictor import Predictor

logger = logging.getLogger(__name__)

NO_RANKER = "The bundle kept no ranker, so the order is the plain one."


def print_json(result: object) -> None:
    print(json.dumps(result, indent=2, default=asdict))


def print_written(out: Path, manifest: "Manifest") -> None:
    validation = manifest.members[0].validation if len(manifest.members) == 1 else None
    quality = f", validation MRR {validation['mrr']:.3f}" if validation else ""
    print(printable(f"Wrote {out} (version {manifest.version}{quality})."))


def print_screened(out: Path, rows: int, faults: int) -> None:
    note = f"; an error in place of an answer for {faults:,}" if faults else ""
    print(printable(f"Wrote {out} (for {rows:,} rows{note})."))


def print_missing(model: "Predictor", relation: str | None = None, *, rerank: bool = False) -> None:
    """Say why a column of a table may be empty."""
    asked = None if relation is None else model.graph.relations.find(relation, "relation")
    if not model.details.is_calibrated or model.learned.only not in (None, asked):
        logger.warning("%s", model.note)
    if rerank and not model.details.has_ranker:
        logger.warning(NO_RANKER)


def print_evidence(head: str, evidence: Sequence[Evidence]) -> None:
    rows = [[x.confidence, x.support, _in_words(head, x.path)] for x in evidence]
    print_table(["confidence", "support", "path"], rows)


def _in_words(start: str, path: Sequence[Fact]) -> str:
    words = [path[0].head_label if path[0].head == start else path[0].tail_label]
    for fact in path:
        if fact.head == start:
            words, start = [*words, f"-{fact.relation_label}->", fact.tail_label], fact.tail
        else:
            words, start = [*words, f"<-{fact.relation_label}-", fact.head_label], fact.head
    return " ".join(words)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}"
    return "" if cell is None else printable(str(cell))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns padded with spaces and never cut, so that any id can be copied whole."""
    from rich.cells import cell_len

    rows = list(rows)
    is_number = [isinstance(cell, int | float) for cell in (rows[0] if rows else columns)]
    lines = [list(map(_shown, row)) for row in (columns, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = zip(line, gaps, is_number, strict=True)
        print(
            "  ".join(gap + x if right else x + gap for x, gap, right in cells).rstrip(), flush=True
        )
