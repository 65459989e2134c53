"""Encode, search, filter: the one implementation behind HTTP, the command line and Python."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, count, islice, repeat
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from linkcast.answers import (
    ExplainedPrediction,
    Explanation,
    ModelDetails,
    Neighbour,
    Prediction,
    RelationPrediction,
    Score,
)
from linkcast.arrays import Bools, Floats, Ints
from linkcast.bundle.contents import Bundle
from linkcast.engine import Engine
from linkcast.errors import InputError, NameLookupError, unknown_model
from linkcast.evidence.calibration import at_base_rate
from linkcast.evidence.explaining import Explainer
from linkcast.graph.facts import directed
from linkcast.listing import Lister, Lists
from linkcast.lookups import Lookups
from linkcast.queries import (
    MAX_EXPLAINED,
    Direction,
    ExplainQuery,
    HeadQuery,
    RelationQuery,
    SimilarQuery,
    TailQuery,
    Triple,
)
from linkcast.resolving import resolve
from linkcast.scorers import open_scorer, score_in_steps
from linkcast.search.protocol import Wanted, best_of
from linkcast.search.table import LocalTable
from linkcast.similarity import Similarity

if TYPE_CHECKING:
    from linkcast.shards.table import ShardedTable

T = TypeVar("T")

QUERIES_PER_STEP = 256

_PATHS_OF_A_PREDICTION = 3
_NO_PATH = "No evidence: no path of known facts between these two follows a rule of this relation."
_NO_RULES = (
    "No evidence: this bundle holds no rules. It is older than they are, or its graph has none."
)


class Predictor:
    """A loaded bundle. It is safe to share across threads."""

    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.name, self.version, self.id = bundle.name, bundle.version, bundle.id
        self.graph = bundle.graph
        self.is_ensemble = len(bundle.members) > 1
        self.graph.entities.prepare()
        self.known = self.graph.index(self.graph.facts)
        self._vectors = [member.vectors for member in bundle.members]
        self.shards: ShardedTable | None = None
        if engine.cluster:
            from linkcast.shards import table

            self.shards = table.ShardedTable(bundle, engine.cluster)
        open_table = self.shards.open if self.shards else LocalTable
        self.scorer = open_scorer(bundle, engine, self.known, open_table)
        self.learned, self.lister = bundle.learned, Lister(bundle, self.scorer, self.known)
        self.lookups = Lookups(self.graph, self.known)
        relations = len(self.graph.relations)
        self._explainer = Explainer(bundle.rules, self.known, self.lookups, relations)
        self._similarity = self.shards or Similarity(self._vectors)
        self.details = ModelDetails(
            name=self.name,
            version=self.version,
            members=[x.kind for x in bundle.members],
            entities=len(self.graph.entities),
            relations=relations,
            facts=len(self.graph.facts),
            example=self.lookups.example(),
            has_ranker=self.learned.ranker is not None,
            is_calibrated=self.learned.confidence is not None,
            **self.scorer.describe(),
        )
        first, share = bundle.members[0], 4 if self.details.search in ("int8", "approximate") else 1
        self.bytes_per_query = first.table.nbytes // share + len(first.encoder)

    def answer(
        self, queries: Sequence[TailQuery | HeadQuery]
    ) -> list[list[Prediction] | NameLookupError]:
        """Each query's predictions in order, or its error where a name is unknown or ambiguous."""
        results: list[list[Prediction] | NameLookupError] = []
        for start in range(0, len(queries), QUERIES_PER_STEP):
            results += self._answer_step(queries[start : start + QUERIES_PER_STEP])
        return results

    def answer_relation(self, query: RelationQuery) -> list[RelationPrediction] | NameLookupError:
        """By the score of (head, relation, ?) for the tail."""
        entities, relations = self.graph.entities, self.graph.relations
        every = np.arange(len(relations))
        try:
            heads = np.full_like(every, entities.find(query.head, "head"))
            tails = np.full_like(every, entities.find(query.tail, "tail"))
        except NameLookupError as error:
            return error.with_traceback(None)
        asked = directed(every, for_head=False)
        known = self.known.contains(heads, asked, tails)
        offered = every[~known] if query.filter_known else every
        best, scores = best_of(offered, self.scorer.score(heads, asked, tails)[offered], query.k)
        return [
            RelationPrediction(relations.ids[x], relations.label(x), score, rank, bool(known[x]))
            for rank, x, score in zip(count(1), best.tolist(), scores.tolist())
        ]

    def score_checked(
        self, triples: Sequence[Triple], direction: Direction
    ) -> list[Score | NameLookupError]:
        """Each triple's score or error, with its probability at a base rate of one half."""
        errors, facts = {}, []
        for place, triple in enumerate(triples):
            try:
                facts.append(self.graph.find(triple["head"], triple["relation"], triple["tail"]))
            except NameLookupError as error:
                errors[place] = error.with_traceback(None)
        numbered = np.array(facts, dtype=np.int64).reshape(-1, 3)
        scores, known, chances = self.score_facts(numbered, direction)
        results = map(Score, scores.tolist(), known.tolist(), _or_none(chances))
        return _in_order(list(results), errors)

    def score_facts(self, facts: Ints, direction: Direction) -> tuple[Floats, Bools, Floats]:
        """Each numbered triple's score, whether it is known, and its probability or NaN."""
        if direction not in ("tail", "head"):
            raise InputError("direction: must be 'tail' or 'head'.", field="direction")
        entities, relations, answers = (facts[:, ::-1] if direction == "head" else facts).T
        asked = entities, directed(relations, for_head=direction == "head"), answers
        scores, known = score_in_steps(self.scorer, *asked), self.known.contains(*asked)
        return scores, known, self.learned.chances(self.learned.probability, asked[1], scores)

    def answer_similar(self, query: SimilarQuery) -> list[Neighbour] | NameLookupError:
        names = self.graph.entities
        try:
            entity = names.find(query.entity, "entity")
            allowed = None if query.types is None else names.of_types(query.types)
        except NameLookupError as error:
            return error.with_traceback(None)
        best, cosines = self._similarity.nearest(entity, Wanted(query.k, allowed, np.r_[entity]))
        return [
            Neighbour(names.ids[x], names.label(x), names.types[x], cosine, rank)
            for rank, x, cosine in zip(count(1), best.tolist(), cosines.tolist())
        ]

    def answer_explain(self, query: ExplainQuery) -> Explanation | NameLookupError:
        try:
            head, relation, tail = self.graph.find(query.head, query.relation, query.tail)
        except NameLookupError as error:
            return error.with_traceback(None)
        evidence = self._explainer.evidence(head, relation, tail, query.k)
        known = self.known.contains(*np.c_[[head, directed(relation, for_head=False), tail]])
        note = _NO_PATH if self._explainer.has_rules else _NO_RULES
        return Explanation(bool(known), evidence, None if evidence else note)

    def search(
        self, queries: Sequence[TailQuery | HeadQuery]
    ) -> tuple[dict[int, NameLookupError], Lists]:
        """The errors by place, and the answers to the other queries, as numbers."""
        errors, asked = {}, []
        for place, query in enumerate(queries):
            try:
                if query.model not in (None, self.name):
                    raise unknown_model(query.model, [self.name])
                asked.append(resolve(query, self.graph, self.known))
            except NameLookupError as error:
                errors[place] = error.with_traceback(None)
        return errors, self.lister.lists(asked)

    def remarks(self, query: TailQuery | HeadQuery) -> dict[str, Any]:
        """What goes beside a query's predictions: `reranked` if that was asked, and any `note`."""
        relation = self.graph.relations.find(query.relation, "relation")
        remarks: dict[str, Any] = {}
        if query.rerank:
            remarks["reranked"] = self.lister.reranks(relation)
        if not (self.learned.confidence and self.learned.covers(relation)):
            remarks["note"] = self.note
        return remarks

    @property
    def note(self) -> str:
        """Why a confidence or a probability is missing, where one is."""
        if self.learned.note:
            return f"No confidence or probability: {self.learned.note}."
        return (
            "Only the --target relation had validation facts: no other is calibrated or reranked."
        )

    def _answer_step(
        self, queries: Sequence[TailQuery | HeadQuery]
    ) -> list[list[Prediction] | NameLookupError]:
        errors, lists = self.search(queries)
        answered = [query for place, query in enumerate(queries) if place not in errors]
        known: Iterable[bool] = repeat(False)
        if not all(query.filter_known for query in answered):
            given, relations = lists.queries.repeat(lists.counts, axis=0).T
            known = self.known.contains(given, relations, lists.entities).tolist()
        counts, entities = lists.counts.tolist(), lists.entities.tolist()
        predictions = map(
            Prediction,
            map(self.graph.entities.ids.__getitem__, entities),
            map(self.graph.entities.shown.__getitem__, entities),
            lists.scores.tolist(),
            chain.from_iterable(range(1, size + 1) for size in counts),
            known,
            _or_none(lists.confidences),
            _or_none(lists.rerank_scores),
            map(self.graph.entities.types.__getitem__, entities),
        )
        results = [list(islice(predictions, size)) for size in counts]
        for row in (row for row, query in enumerate(answered) if query.explain):
            explain = partial(self._explained, *lists.queries[row].tolist())
            first = entities[sum(counts[:row]) :][: min(counts[row], MAX_EXPLAINED)]
            results[row][: len(first)] = list(map(explain, first, results[row]))
        return _in_order(results, errors)

    def _explained(self, entity: int, relation: int, answer: int, plain: Prediction) -> Prediction:
        head, tail = (answer, entity) if relation % 2 else (entity, answer)
        evidence = self._explainer.evidence(head, relation // 2, tail, _PATHS_OF_A_PREDICTION)
        return ExplainedPrediction(**vars(plain), evidence=evidence)


def _or_none(values: Floats | None) -> Iterable[float | None]:
    if values is None:
        return repeat(None)
    numbers: list[float] = values.tolist()
    return [x if x == x else None for x in numbers] if math.isnan(sum(numbers)) else numbers


def _in_order(answers: list[T], errors: dict[int, NameLookupError]) -> list[T | NameLookupError]:
    """The answers, with each error put back in its place."""
    remaining = iter(answers)
    return [errors.get(place) or next(remaining) for place in range(len(answers) + len(errors))]


def rebased(
    scores: list[Score | NameLookupError], base_rate: float
) -> list[Score | NameLookupError]:
    """Changes the probabilities in place."""
    for result in scores if base_rate != 0.5 else ():
        if isinstance(result, Score) and result.probability is not None:
            result.probability = at_base_rate(result.probability, base_rate)
    return scores


def raised(result: T | NameLookupError) -> T:
    if isinstance(result, NameLookupError):
        raise result
    return result
