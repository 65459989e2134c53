"""Answers as tables: a row for each triple, with its labels, or for each row that has a fault."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from linkcast.arrays import Floats, Ints
from linkcast.errors import InputError, NameLookupError
from linkcast.evidence.calibration import at_base_rate
from linkcast.graph.formats.source import Block
from linkcast.predictor import QUERIES_PER_STEP, Predictor, raised
from linkcast.queries import Direction, HeadQuery, TailQuery
from linkcast.validating import checking, translated

_ENDS = ("head", "relation", "tail")
_ASKED = ("", "?")


@dataclass(frozen=True)
class Asking:
    """What holds for every query whose row does not say otherwise."""

    relation: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


class Tables:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._graph = predictor, predictor.graph

    def check(self, asking: Asking) -> None:
        """A fault that every row would have is raised once."""
        if asking.options.get("explain"):
            raise InputError("explain: a table has no column for evidence.", field="explain")
        relation = self._graph.relations.ids[0] if asking.relation is None else asking.relation
        with checking():
            query = TailQuery(head=self._graph.entities.ids[0], relation=relation, **asking.options)
        raised(self._predictor.answer([query])[0])

    def predictions(self, block: Block, asking: Asking) -> Iterator[pl.DataFrame]:
        """`block` has the columns of `QUERIES`. Its rows are answered a few at a time."""
        rows = list(zip(*block.columns, strict=True))
        for start in range(0, len(rows), QUERIES_PER_STEP):
            places = range(start, min(start + QUERIES_PER_STEP, len(rows)))
            faults, queries = {x: block.faults[x] for x in places if x in block.faults}, {}
            for place in (x for x in places if x not in faults):
                try:
                    queries[place] = _query(rows[place], asking)
                except InputError as error:
                    faults[place] = str(error)
            yield self._predictions(block, queries, faults, asking.options.get("rerank", False))

    def scores(self, block: Block, direction: Direction, base_rate: float) -> pl.DataFrame:
        graph, faults = self._graph, dict(block.faults)
        names = graph.entities, graph.relations, graph.entities
        facts = np.stack(
            [x.positions(y) for x, y in zip(names, block.columns, strict=True)], axis=1
        )
        for place in np.flatnonzero((facts < 0).any(axis=1)).tolist():
            try:
                facts[place] = graph.find(*(column[place] for column in block.columns))
            except NameLookupError as error:
                faults.setdefault(place, str(error))
        good = np.delete(np.arange(len(facts)), list(faults))
        scores, known, even = self._predictor.score_facts(facts[good], direction)
        table = self.triples(facts[good], score=scores, known=known)
        table = table.with_columns(probability=_or_null(at_base_rate(even, base_rate)))
        return _with_faults(table, block, good, faults)

    def triples(self, facts: Ints, **columns: Any) -> pl.DataFrame:
        ids, labels = (
            {
                end + suffix: x[part].gather(facts[:, i])
                for i, (end, x) in enumerate(zip(_ENDS, self._names, strict=True))
            }
            for part, suffix in enumerate(("", "_label"))
        )
        return pl.DataFrame(ids | labels | columns)

    def _predictions(
        self,
        block: Block,
        queries: dict[int, TailQuery | HeadQuery],
        faults: dict[int, str],
        reranks: bool,
    ) -> pl.DataFrame:
        errors, lists = self._predictor.search(list(queries.values()))
        places = np.array(list(queries), dtype=np.int64)
        faults |= {int(places[x]): str(error) for x, error in errors.items()}
        places = np.delete(places, list(errors))
        counts, answers = lists.counts, lists.entities
        faults |= dict.fromkeys(places[counts == 0].tolist(), "no entity passes the filters.")

        given, relations = lists.queries.repeat(counts, axis=0).T
        for_head = relations % 2 == 1
        heads, tails = np.where(for_head, answers, given), np.where(for_head, given, answers)
        table = self.triples(
            np.stack([heads, relations // 2, tails], axis=1),
            predicted=pl.Series(["tail", "head"]).gather(relations % 2),
            rank=np.arange(1, len(answers) + 1) - (counts.cumsum() - counts).repeat(counts),
            score=lists.scores,
            known=self._predictor.known.contains(given, relations, answers),
            confidence=_or_null(lists.confidences),
        )
        if reranks:
            standings = (
                pl.lit(None) if lists.rerank_scores is None else _or_null(lists.rerank_scores)
            )
            table = table.with_columns(rerank_score=standings.cast(pl.Float32))
        return _with_faults(table, block, places.repeat(counts), faults)

    @cached_property
    def _names(self) -> Sequence[tuple[pl.Series, pl.Series]]:
        entities, relations = (
            (pl.Series(x.ids), pl.Series(x.shown))
            for x in (self._graph.entities, self._graph.relations)
        )
        return entities, relations, entities


def _or_null(values: Floats) -> pl.Series:
    return pl.Series(values.astype(np.float32), nan_to_null=True)


def _query(row: tuple[str, ...], asking: Asking) -> TailQuery | HeadQuery:
    head, relation, tail, k, types = row
    if (head in _ASKED) == (tail in _ASKED):
        raise InputError("give a head or a tail, and leave the other empty or '?'.")
    if not (relation or asking.relation):
        raise InputError("no relation. Give one in the row, or with --relation.")
    options = {**asking.options, "relation": relation or asking.relation}
    if k:
        options["k"] = int(k) if k.isdecimal() and len(k) < 10 else k
    if types:
        options["types"] = types.split("|")
    try:
        return (
            HeadQuery(tail=tail, **options) if head in _ASKED else TailQuery(head=head, **options)
        )
    except ValidationError as error:
        raise translated(error) from None


def _with_faults(
    table: pl.DataFrame, block: Block, places: Ints, faults: dict[int, str]
) -> pl.DataFrame:
    """Each row of `table` answers the block's row at its place."""
    numbers = np.asarray(block.numbers, dtype=np.int64)
    table = table.select(pl.Series("row", numbers[places]), pl.all(), error=pl.lit(None, pl.String))
    if not faults:
        return table
    given = {
        end: [x[place] or None for place in faults]
        for end, x in zip(_ENDS, block.columns, strict=False)
    }
    bad = pl.DataFrame(
        {"row": numbers[list(faults)], **given, "error": list(faults.values())},
        schema_overrides=dict.fromkeys(_ENDS, pl.String),
    )
    return pl.concat([table, bad], how="diagonal").sort("row", maintain_order=True)
