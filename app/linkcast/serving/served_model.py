"""One predictor behind its queues."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import orjson

from linkcast.answers import Score
from linkcast.errors import NameLookupError
from linkcast.lookups import Lookups
from linkcast.predictor import QUERIES_PER_STEP, Predictor
from linkcast.queries import (
    Direction,
    ExplainQuery,
    HeadQuery,
    RelationQuery,
    SimilarQuery,
    TailQuery,
    Triple,
)
from linkcast.scorers import TRIPLES_PER_STEP
from linkcast.serving import metrics
from linkcast.serving.batcher import Batcher, Item, Result
from linkcast.serving.cache import Answer, key_prefix
from linkcast.serving.coalescer import Coalescer
from linkcast.serving.messages import ModelId

_MOST_QUERIES_WAITING = 32_768
_MOST_TRIPLES_WAITING = 500_000
_MOST_SLOW_ITEMS_WAITING = 1_024
# For items that each read a whole table, so that no batch holds the one thread for long.
_SLOW_ITEMS_PER_STEP = 8
_RERANKED_PER_STEP = 32
# A larger graph spends the memory for reranking only if someone asks for that.
_MOST_FACTS_PREPARED = 2_000_000
_MOST_QUICK_PREDICTIONS = 4_096
_MOST_QUICK_BYTES = 2**31


class ServedModel:
    def __init__(self, predictor: Predictor, executor: Executor, lookup_executor: Executor) -> None:
        if predictor.details.facts <= _MOST_FACTS_PREPARED:
            predictor.lister.prepare()
        self.id = ModelId(name=predictor.name, version=predictor.version)
        self.details = predictor.details
        self._shards = predictor.shards
        self.remarks, self.note = predictor.remarks, predictor.note
        self.key_prefix = key_prefix(predictor.details)
        run = partial(_work, executor, predictor.name)
        queries, triples, relations = QUERIES_PER_STEP, TRIPLES_PER_STEP, _SLOW_ITEMS_PER_STEP
        if predictor.is_ensemble:
            queries, triples, relations = _SLOW_ITEMS_PER_STEP, _SLOW_ITEMS_PER_STEP, 1

        def answers(asked: list[TailQuery | HeadQuery]) -> list[Answer]:
            return list(map(_encoded, predictor.answer(asked)))

        self.entity_queries: Coalescer[TailQuery | HeadQuery, Answer] = Coalescer(
            run("entities", answers, partial(_are_quick, predictor)),
            batch_size=queries,
            max_waiting=_MOST_QUERIES_WAITING,
        )
        self.reranked_queries: Coalescer[TailQuery | HeadQuery, Answer] = Coalescer(
            run("reranked", answers),
            batch_size=min(queries, _RERANKED_PER_STEP),
            max_waiting=_MOST_QUERIES_WAITING,
        )
        self.explained_queries: Coalescer[TailQuery | HeadQuery, Answer] = Coalescer(
            run("explained", answers),
            batch_size=1,
            max_waiting=_MOST_QUERIES_WAITING,
        )
        self.explanations: Coalescer[ExplainQuery, Answer] = Coalescer(
            run(
                "explanations", lambda asked: [_encoded(predictor.answer_explain(x)) for x in asked]
            ),
            batch_size=_SLOW_ITEMS_PER_STEP,
            max_waiting=_MOST_SLOW_ITEMS_WAITING,
        )
        self.relation_queries: Coalescer[RelationQuery, Answer] = Coalescer(
            run("relations", lambda asked: [_encoded(predictor.answer_relation(x)) for x in asked]),
            batch_size=relations,
            max_waiting=_MOST_SLOW_ITEMS_WAITING,
        )
        self.triples: dict[Direction, Batcher[Triple, Score | NameLookupError]] = {
            direction: Batcher(
                run("triples", partial(predictor.score_checked, direction=direction)),
                batch_size=triples,
                max_waiting=_MOST_TRIPLES_WAITING,
            )
            for direction in ("tail", "head")
        }
        self.similar: Coalescer[SimilarQuery, Answer] = Coalescer(
            run("similar", lambda asked: [_encoded(predictor.answer_similar(x)) for x in asked]),
            batch_size=_SLOW_ITEMS_PER_STEP,
            max_waiting=_MOST_SLOW_ITEMS_WAITING,
        )
        look_up = partial(_work, lookup_executor, predictor.name)
        self.lookups: Batcher[Callable[[Lookups], object], object] = Batcher(
            look_up("lookups", lambda asked: [_looked_up(x, predictor.lookups) for x in asked]),
            batch_size=_SLOW_ITEMS_PER_STEP,
            max_waiting=_MOST_SLOW_ITEMS_WAITING,
        )
        self.suggestions: Batcher[NameLookupError, list[str]] = Batcher(
            look_up("suggestions", lambda errors: [error.suggestions for error in errors]),
            batch_size=_SLOW_ITEMS_PER_STEP,
            max_waiting=_MOST_SLOW_ITEMS_WAITING,
        )

    @property
    def is_whole(self) -> bool:
        return self._shards is None or self._shards.is_whole

    @property
    def waiting(self) -> int:
        queues = [*vars(self).values(), *self.triples.values()]
        return sum(queue.waiting for queue in queues if isinstance(queue, Batcher | Coalescer))

    def queue_for(self, query: TailQuery | HeadQuery) -> Coalescer[TailQuery | HeadQuery, Answer]:
        """Reranking takes ten times as long and evidence a hundred, so they have their own."""
        if query.explain:
            return self.explained_queries
        return self.reranked_queries if query.rerank else self.entity_queries


def _work(
    executor: Executor,
    model: str,
    kind: str,
    compute: Callable[[list[Item]], Sequence[Result]],
    is_quick: Callable[[list[Item]], bool] = lambda _: False,
) -> Callable[[list[Item]], Awaitable[Sequence[Result]]]:
    """Off the event loop, unless the batch is so quick that changing threads would show."""
    sizes = metrics.BATCH_SIZE.labels(model, kind)

    async def work(items: list[Item]) -> Sequence[Result]:
        sizes.observe(len(items))
        if is_quick(items):
            return compute(items)
        return await asyncio.get_running_loop().run_in_executor(executor, compute, items)

    return work


def _are_quick(predictor: Predictor, queries: list[TailQuery | HeadQuery]) -> bool:
    """Whether the batch takes some tens of milliseconds at most."""
    if predictor.is_ensemble or predictor.shards:
        return False
    # Reading the model costs as much as the arithmetic for a few dozen queries.
    if (len(queries) + 32) * predictor.bytes_per_query > _MOST_QUICK_BYTES:
        return False
    names = sum(x.k + len(x.candidates or ()) + len(x.exclude or ()) for x in queries)
    return names <= _MOST_QUICK_PREDICTIONS


def _looked_up(ask: Callable[[Lookups], object], lookups: Lookups) -> object:
    try:
        return ask(lookups)
    except NameLookupError as error:
        return error.with_traceback(None)


def _encoded(result: object) -> Answer:
    if isinstance(result, NameLookupError):
        return result
    # orjson's result keeps its spare room, several times the size that the cache would count.
    return bytes(memoryview(orjson.dumps(result)))
