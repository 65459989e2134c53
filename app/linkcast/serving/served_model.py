"""One predictor behind its queues, computing off the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TypeVar

import orjson

from linkcast.answers import Score
from linkcast.errors import NameLookupError
from linkcast.predictor import QUERIES_PER_STEP, TRIPLES_PER_STEP, Predictor
from linkcast.queries import Direction, HeadQuery, RelationQuery, TailQuery, Triple
from linkcast.serving.batcher import Batcher
from linkcast.serving.cache import Answer
from linkcast.serving.messages import ModelId

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCHES_WAITING = 32
_RELATION_QUERIES_PER_STEP = 16


class ServedModel:
    def __init__(self, predictor: Predictor, executor: Executor) -> None:
        self.id = ModelId(name=predictor.name, version=predictor.version)
        self._predictor = predictor
        self._executor = executor
        self.entity_queries = self._batcher(self._predict_entities, QUERIES_PER_STEP)
        self.relation_queries = self._batcher(self._predict_relations, _RELATION_QUERIES_PER_STEP)
        self.triples: dict[Direction, Batcher[Triple, Score | NameLookupError]] = {
            direction: self._batcher(
                partial(predictor.score_checked, direction=direction), TRIPLES_PER_STEP
            )
            for direction in ("tail", "head")
        }

    def _batcher(
        self, compute: Callable[[list[Item]], Sequence[Result]], size: int
    ) -> Batcher[Item, Result]:
        return Batcher(
            lambda items: asyncio.get_running_loop().run_in_executor(
                self._executor, compute, items
            ),
            batch_size=size,
            max_waiting=_BATCHES_WAITING * size,
        )

    def _predict_entities(self, queries: list[TailQuery | HeadQuery]) -> list[Answer]:
        return [
            result if isinstance(result, NameLookupError) else _encoded(result)
            for result in self._predictor.answer(queries)
        ]

    def _predict_relations(self, queries: list[RelationQuery]) -> list[Answer]:
        answers: list[Answer] = []
        for query in queries:
            try:
                options = query.model_dump(exclude={"model"})
                answers.append(_encoded(self._predictor.predict_relation(**options)))
            except NameLookupError as error:
                answers.append(error)
        return answers


def _encoded(predictions: object) -> bytes:
    # orjson's result keeps its spare room, several times the size that the cache would count.
    return bytes(memoryview(orjson.dumps(predictions)))
