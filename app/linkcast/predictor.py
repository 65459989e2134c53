"""Encode, search, filter: the one implementation behind HTTP, the command line and Python."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import count, repeat
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import FailFast, TypeAdapter

from linkcast.answers import (
    ExplainedPrediction,
    Explanation,
    ModelDetails,
    Neighbour,
    Prediction,
    RelationPrediction,
    Score,
)
from linkcast.arrays import Bools, Floats, Ints, isin_sorted
from linkcast.bundle.contents import Bundle
from linkcast.engine import Engine
from linkcast.errors import InputError, NameLookupError, unknown_model
from linkcast.evidence.explaining import Explainer
from linkcast.graph.facts import directed
from linkcast.lookups import Lookups
from linkcast.queries import (
    MAX_EXPLAINED,
    Direction,
    EntityQuery,
    ExplainQuery,
    HeadQuery,
    RelationQuery,
    SimilarQuery,
    TailQuery,
    Triple,
    checking,
)
from linkcast.scorers import open_scorer
from linkcast.search.exact import best_of
from linkcast.search.protocol import Found, Wanted
from linkcast.similarity import Similarity

T = TypeVar("T")

QUERIES_PER_STEP = 256
TRIPLES_PER_STEP = 2_048

_QUERIES = TypeAdapter[list[EntityQuery]](Annotated[list[EntityQuery], FailFast()])
_TRIPLES = TypeAdapter[list[Triple]](Annotated[list[Triple], FailFast()])
_PATHS_OF_A_PREDICTION = 3
_NO_PATH = "No evidence: no path of known facts between these two follows a rule of this relation."
_NO_RULES = (
    "No evidence: this bundle holds no rules. It is older than they are, or its graph has none."
)
_NOTHING = np.empty(0, dtype=np.int64)


class Predictor:
    """A loaded bundle. It is safe to share across threads."""

    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.name = bundle.name
        self.version = bundle.version
        self.graph = bundle.graph
        self.is_ensemble = len(bundle.members) > 1
        self.graph.entities.prepare()
        self.known = self.graph.index(self.graph.facts)
        self.scorer = open_scorer(bundle, engine, self.known)
        self.lookups = Lookups(self.graph, self.known)
        relations = len(self.graph.relations)
        self._explainer = Explainer(bundle.rules, self.known, self.lookups, relations)
        self.similarity = Similarity([member.vectors for member in bundle.members])
        self.details = ModelDetails(
            name=self.name,
            version=self.version,
            members=[x.settings.get("model", "unknown") for x in bundle.members],
            entities=len(self.graph.entities),
            relations=relations,
            facts=len(self.graph.facts),
            **self.scorer.describe(),
        )
        first, share = bundle.members[0], 4 if self.details.search in ("int8", "approximate") else 1
        self.bytes_per_query = first.table.nbytes // share + len(first.encoder)

    def predict_tail(
        self, head: str, relation: str, k: int = 10, **options: Any
    ) -> list[Prediction]:
        """The best answers to (head, relation, ?). The options are those of `/predict/tail`."""
        with checking():
            query = TailQuery(head=head, relation=relation, k=k, **options)
        return raised(self.answer([query])[0])

    def predict_head(
        self, tail: str, relation: str, k: int = 10, **options: Any
    ) -> list[Prediction]:
        """The best answers to (?, relation, tail). The options are those of `/predict/head`."""
        with checking():
            query = HeadQuery(tail=tail, relation=relation, k=k, **options)
        return raised(self.answer([query])[0])

    def predict_relation(
        self, head: str, tail: str, k: int = 10, *, filter_known: bool = True
    ) -> list[RelationPrediction]:
        """The best answers to (head, ?, tail), by the score of (head, relation, ?) for the tail."""
        with checking():
            query = RelationQuery(head=head, tail=tail, k=k, filter_known=filter_known)
        return raised(self.answer_relation(query))

    def predict_batch(
        self, queries: Iterable[Mapping[str, Any]]
    ) -> list[list[Prediction] | NameLookupError]:
        """Each query's predictions in order, or its error where a name is unknown or ambiguous."""
        with checking():
            return self.answer(_QUERIES.validate_python(queries))

    def score(
        self, triples: Iterable[Sequence[str] | Mapping[str, str]], direction: Direction = "tail"
    ) -> list[Score | NameLookupError]:
        """Each (head, relation, tail)'s score in order, or its error as in `predict_batch`."""
        fields = ("head", "relation", "tail")
        rows = (
            dict(zip(fields, x, strict=True)) if isinstance(x, tuple | list) and len(x) == 3 else x
            for x in triples
        )
        with checking():
            return self.score_checked(_TRIPLES.validate_python(list(rows)), direction)

    def answer(
        self, queries: Sequence[TailQuery | HeadQuery]
    ) -> list[list[Prediction] | NameLookupError]:
        """`predict_batch`, for queries that are already checked."""
        results: list[list[Prediction] | NameLookupError] = []
        for start in range(0, len(queries), QUERIES_PER_STEP):
            results += self._answer_step(queries[start : start + QUERIES_PER_STEP])
        return results

    def answer_relation(self, query: RelationQuery) -> list[RelationPrediction] | NameLookupError:
        """`predict_relation`, for a query that is already checked."""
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
        """`score`, for triples that are already checked."""
        find_entity, find_relation = self.graph.entities.find, self.graph.relations.find
        errors, facts = {}, []
        for place, triple in enumerate(triples):
            try:
                head = find_entity(triple["head"], "head")
                relation = find_relation(triple["relation"], "relation")
                facts.append((head, relation, find_entity(triple["tail"], "tail")))
            except NameLookupError as error:
                errors[place] = error.with_traceback(None)
        scores, known = self.score_facts(np.array(facts, dtype=np.int64).reshape(-1, 3), direction)
        return _in_order(list(map(Score, scores.tolist(), known.tolist())), errors)

    def score_facts(self, facts: Ints, direction: Direction) -> tuple[Floats, Bools]:
        """Each numbered triple's score, and whether it is known."""
        if direction not in ("tail", "head"):
            raise InputError("direction: must be 'tail' or 'head'.", field="direction")
        entities, relations, answers = (facts[:, ::-1] if direction == "head" else facts).T
        asked = entities, directed(relations, for_head=direction == "head"), answers
        scores = np.empty(len(facts), dtype=np.float32)
        order = np.argsort(entities)  # Triples that share a query then share its encoding.
        for start in range(0, len(facts), TRIPLES_PER_STEP):
            step = order[start : start + TRIPLES_PER_STEP]
            scores[step] = self.scorer.score(*(column[step] for column in asked))
        return scores, self.known.contains(*asked)

    def answer_similar(self, query: SimilarQuery) -> list[Neighbour] | NameLookupError:
        names = self.graph.entities
        try:
            entity = names.find(query.entity, "entity")
            allowed = None if query.types is None else names.of_types(query.types)
        except NameLookupError as error:
            return error.with_traceback(None)
        others = Wanted(query.k, allowed, np.array([entity])).remaining(len(names))
        best, cosines = best_of(others, self.similarity.cosines(entity)[others], query.k)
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
    ) -> tuple[dict[int, NameLookupError], Ints, list[Found]]:
        """The errors by place; then, for each other query, its numbers and its answers."""
        errors, pairs, wanted, filters_known = {}, [], [], []
        for place, query in enumerate(queries):
            try:
                pair, want = self._resolve(query)
            except NameLookupError as error:
                errors[place] = error.with_traceback(None)
                continue
            pairs.append(pair)
            wanted.append(want)
            filters_known.append(query.filter_known)
        asked = np.array(pairs, dtype=np.int64).reshape(-1, 2)
        if not pairs:
            return errors, asked, []
        for row, known in enumerate(self.known.answers_of_each(asked[:, 0], asked[:, 1])):
            if filters_known[row]:
                k, allowed, excluded = wanted[row]
                wanted[row] = Wanted(
                    k, allowed, np.union1d(excluded, known) if len(excluded) else known
                )
        return errors, asked, self.scorer.top(asked[:, 0], asked[:, 1], wanted)

    def _answer_step(
        self, queries: Sequence[TailQuery | HeadQuery]
    ) -> list[list[Prediction] | NameLookupError]:
        errors, asked, found = self.search(queries)
        answered = (query for place, query in enumerate(queries) if place not in errors)
        ids, labels, results = self.graph.entities.ids, self.graph.entities.shown, []
        for row, (query, (entities, scores)) in enumerate(zip(answered, found, strict=True)):
            known: Iterable[bool] = repeat(False)
            if not query.filter_known:
                known = self.known.contains(asked[row, :1], asked[row, 1:], entities).tolist()
            rows = zip(entities.tolist(), scores.tolist(), count(1), known)
            results.append([Prediction(ids[x], labels[x], y, rank, z) for x, y, rank, z in rows])
            if query.explain:
                explain = partial(self._explained, *asked[row].tolist())
                first = entities[:MAX_EXPLAINED].tolist()
                results[-1][: len(first)] = list(map(explain, first, results[-1]))
        return _in_order(results, errors)

    def _explained(self, entity: int, relation: int, answer: int, plain: Prediction) -> Prediction:
        head, tail = (answer, entity) if relation % 2 else (entity, answer)
        evidence = self._explainer.evidence(head, relation // 2, tail, _PATHS_OF_A_PREDICTION)
        return ExplainedPrediction(**vars(plain), evidence=evidence)

    def _resolve(self, query: TailQuery | HeadQuery) -> tuple[tuple[int, int], Wanted]:
        entities, relations = self.graph.entities, self.graph.relations
        if query.model not in (None, self.name):
            raise unknown_model(query.model, [self.name])
        if isinstance(query, TailQuery):
            entity, for_head = entities.find(query.head, "head"), False
        else:
            entity, for_head = entities.find(query.tail, "tail"), True
        relation = directed(relations.find(query.relation, "relation"), for_head=for_head)
        allowed = None if query.types is None else entities.of_types(query.types)
        if query.candidates is not None:
            listed = entities.find_all(query.candidates, "candidates")
            allowed = listed if allowed is None else listed[isin_sorted(listed, allowed)]
        excluded = entities.find_all(query.exclude, "exclude") if query.exclude else _NOTHING
        if query.exclude_relations:
            barred = relations.find_all(query.exclude_relations, "exclude_relations")
            by, linked = self.known.links(entity)
            excluded = np.union1d(excluded, linked[isin_sorted(by // 2, barred)])
        return (entity, relation), Wanted(query.k, allowed, excluded)


def _in_order(answers: list[T], errors: dict[int, NameLookupError]) -> list[T | NameLookupError]:
    """The answers, with each error put back in its place."""
    remaining = iter(answers)
    return [errors.get(place) or next(remaining) for place in range(len(answers) + len(errors))]


def raised(result: T | NameLookupError) -> T:
    if isinstance(result, NameLookupError):
        raise result
    return result
