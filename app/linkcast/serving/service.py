"""The service's operations: from a checked request to the bytes of its response."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import orjson

from linkcast.errors import (
    NameLookupError,
    TooLargeError,
    UnknownNameError,
    unknown_model,
)
from linkcast.lookups import Lookups, Page
from linkcast.predictor import raised, rebased
from linkcast.queries import ExplainQuery, HeadQuery, Paged, RelationQuery, SimilarQuery, TailQuery
from linkcast.serving.cache import Answer, AnswerCache, Query, digest
from linkcast.serving.coalescer import Coalescer
from linkcast.serving.messages import MAX_PREDICTIONS, BatchRequest, ScoreRequest, problem_of
from linkcast.serving.reloading import Registry
from linkcast.serving.served_model import ServedModel

_MOST_SUGGESTED = 32


class Service:
    """Each operation picks its models before it first waits, so a reload cannot mix versions."""

    def __init__(self, registry: Registry, cache: AnswerCache | None) -> None:
        self.registry, self._cache = registry, cache
        self.is_stopping = False

    def queue_length(self) -> int:
        return sum(model.waiting for model in self.registry.models.values())

    async def predict(self, query: TailQuery | HeadQuery) -> bytes:
        model = self.model(query.model)
        (answer,) = await self._answers(model, model.queue_for(query), [query])
        return orjson.dumps({"model": model.id, **_predictions(answer), **model.remarks(query)})

    async def predict_relation(self, query: RelationQuery) -> bytes:
        model = self.model(query.model)
        (answer,) = await self._answers(model, model.relation_queries, [query])
        return orjson.dumps({"model": model.id, **_predictions(answer)})

    async def predict_batch(self, request: BatchRequest) -> bytes:
        default, queries = self.model(request.model), request.queries
        if sum(query.k for query in queries) > MAX_PREDICTIONS:
            raise TooLargeError(
                f"queries: the values of k add up to more than {MAX_PREDICTIONS:,}.",
                field="queries",
            )
        results: list[Any] = [None] * len(queries)
        places_of_queue = defaultdict(list)
        for place, query in enumerate(queries):
            try:
                model = default if query.model is None else self.model(query.model)
                places_of_queue[model, model.queue_for(query)].append(place)
            except UnknownNameError as error:
                results[place] = _item(error)
        for (model, queue), places in places_of_queue.items():
            answers = await self._answers(model, queue, [queries[x] for x in places])
            for place, answer in zip(places, answers, strict=True):
                if isinstance(answer, NameLookupError):
                    results[place] = _item(answer)
                    continue
                results[place] = _predictions(answer) | model.remarks(queries[place])
                if queries[place].model is not None:
                    results[place]["model"] = model.id
        return orjson.dumps({"model": default.id, "results": results})

    async def score(self, request: ScoreRequest) -> bytes:
        model = self.model(request.model)
        scores = await model.triples[request.direction].submit(request.triples)
        await _find_suggestions(model, scores)
        body = {"model": model.id, "base_rate": request.base_rate}
        if any(getattr(x, "probability", 0) is None for x in scores):
            body["note"] = model.note
        return orjson.dumps(body | {"results": rebased(scores, request.base_rate)}, default=_item)

    async def explain(self, query: ExplainQuery) -> bytes:
        model = self.model(query.model)
        (answer,) = await self._answers(model, model.explanations, [query])
        return orjson.dumps({"model": model.id, **orjson.loads(raised(answer))})

    async def similar(self, query: SimilarQuery) -> bytes:
        model = self.model(query.model)
        (answer,) = await self._answers(model, model.similar, [query])
        return orjson.dumps({"model": model.id, "entities": orjson.Fragment(raised(answer))})

    async def look_up(self, find: Callable[[Lookups, Any], Page], query: Paged) -> bytes:
        model = self.model(query.model)
        results: list[Any] = await model.lookups.submit([lambda lookups: find(lookups, query)])
        await _find_suggestions(model, results)
        span = {"offset": query.offset, "limit": query.limit}
        return orjson.dumps({"model": model.id, **raised(results[0]), **span})

    async def close(self) -> None:
        self.registry.close()
        if self._cache:
            await self._cache.close()

    def model(self, name: str | None) -> ServedModel:
        models = self.registry.models
        if name is None:
            return next(iter(models.values()))
        if name not in models:
            raise unknown_model(name, list(models))
        return models[name]

    async def _answers(
        self, model: ServedModel, queue: Coalescer[Query, Answer], queries: list[Query]
    ) -> list[Answer]:
        keys = [model.key_prefix + digest(query) for query in queries]
        distinct = dict(zip(keys, queries, strict=True))
        if self._cache is None:
            found = dict(zip(distinct, await queue.submit(distinct), strict=True))
        else:
            found = await self._cache.answers(distinct, queue.submit)
        answers = [found[key] for key in keys]
        await _find_suggestions(model, answers)
        return answers


async def _find_suggestions(model: ServedModel, results: Sequence[object]) -> None:
    """Off the event loop, and for a bounded number of one request's unknown names."""
    if errors := [x for x in results if isinstance(x, UnknownNameError)]:
        searched = list({str(error): error for error in errors}.values())[:_MOST_SUGGESTED]
        found = dict(zip(map(str, searched), await model.suggestions.submit(searched), strict=True))
        for error in errors:
            error.suggestions = found.get(str(error), [])


def _predictions(answer: Answer) -> dict[str, Any]:
    return {"predictions": orjson.Fragment(raised(answer))}


def _item(error: NameLookupError) -> dict[str, Any]:
    return {"error": problem_of(error)}
