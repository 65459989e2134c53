"""One predictor behind its queues, computing off the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

import orjson

from linkcast.answers import Score
from linkcast.errors import NameLookupError
from linkcast.predictor import QUERIES_PER_STEP, TRIPLES_PER_STEP, Predictor
from linkcast.queries import Direction, HeadQuery, RelationQuery, TailQuery, Triple
from linkcast.serving.batcher import Batcher
from linkcast.serving.cache import Answer, key_prefix
from linkcast.serving.coalescer import Coalescer
from linkcast.serving.messages import ModelId

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_QUERIES_WAITING = 32_768
_MOST_TRIPLES_WAITING = 500_000
_MOST_SLOW_ITEMS_WAITING = 1_024
# For items that each read a whole table, so that no batch holds the one thread for long.
_SLOW_ITEMS_PER_STEP = 8


class ServedModel:
    def __init__(self, predictor: Predictor, executor: Executor) -> None:
        self.id = ModelId(name=predictor.name, version=predictor.version)
        self.details = predictor.details
        self.key_prefix = key_prefix(predictor.details)
        self._executor = executor
        queries, triples, relations = QUERIES_PER_STEP, TRIPLES_PER_STEP, _SLOW_ITEMS_PER_STEP
        if predictor.is_ensemble:
            queries, triples, relations = _SLOW_ITEMS_PER_STEP, _SLOW_ITEMS_PER_STEP, 1
        self.entity_queries: Coalescer[TailQuery | HeadQuery, Answer] = Coalescer(
            self._off_loop(lambda asked: list(map(_encoded, predictor.answer(asked)))),
            batch_size=queries,
            max_waiting=_MOST_QUERIES_WAITING,
        )
        self.relation_queries: Coalescer[RelationQuery, Answer] = Coalescer(
            self._off_loop(lambda asked: [_encoded(predictor.answer_relation(x)) for x in asked]),
            batch_size=relations,
            max_waiting=_MOST_SLOW_ITEMS_WAITING,
        )
        self.triples: dict[Direction, Batcher[Triple, Score | NameLookupError]] = {
            direction: Batcher(
                self._off_loop(partial(predictor.score_checked, direction=direction)),
                batch_size=triples,
                max_waiting=_MOST_TRIPLES_WAITING,
            )
            for direction in ("tail", "head")
        }
        self.suggestions: Batcher[NameLookupError, list[str]] = Batcher(
            self._off_loop(lambda errors: [error.suggestions for error in errors]),
            batch_size=_SLOW_ITEMS_PER_STEP,
            max_waiting=_MOST_SLOW_ITEMS_WAITING,
        )

    def _off_loop(
        self, compute: Callable[[list[Item]], Sequence[Result]]
    ) -> Callable[[list[Item]], Awaitable[Sequence[Result]]]:
        return lambda items: asyncio.get_running_loop().run_in_executor(
            self._executor, compute, items
        )


def _encoded(result: object) -> Answer:
    if isinstance(result, NameLookupError):
        return result
    # orjson's result keeps its spare room, several times the size that the cache would count.
    return bytes(memoryview(orjson.dumps(result)))
