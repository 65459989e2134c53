"""Asking every shard, and merging their answers into those of one table."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from linkcast.arrays import Floats, Ints, drop_pages
from linkcast.bundle.contents import Bundle
from linkcast.engine import Cluster, Engine
from linkcast.errors import InputError, ShardLostError
from linkcast.search.choosing import TRIAL_QUERIES, TUNING_QUERIES, Sample
from linkcast.search.protocol import Found, Wanted, best_of
from linkcast.shards.cluster import connect, ray
from linkcast.shards.link import SECONDS_TO_ANSWER, Link, translated


class ShardedTable:
    """An answer has every shard's part, or is an error."""

    def __init__(self, bundle: Bundle, cluster: Cluster) -> None:
        if len(bundle.members) > 1:
            raise InputError(
                f"{bundle.name} is an ensemble, which ranks every entity in one place, so --ray "
                "cannot shard it. Serve it without --ray, or serve one of its members."
            )
        if cluster.shards > (entities := len(bundle.graph.entities)):
            raise InputError(f"--shards: {bundle.name} has only {entities} entities.")
        self._cluster, self._dim = cluster, bundle.members[0].settings.get("dim")
        self._edges = np.arange(cluster.shards + 1) * entities // cluster.shards
        self._spans = list(pairwise(self._edges.tolist()))
        self._links: list[Link] = []

    def open(self, table: Floats, _: Engine, sample: Sample) -> "ShardedTable":
        connect(self._cluster)
        is_tuned = self._cluster.search == "approximate"
        queries, known = sample(TUNING_QUERIES if is_tuned else TRIAL_QUERIES)
        drop_pages(table)
        for span in self._spans:
            own = queries, [_within(x, *span) for x in known]
            self._links.append(Link(self._cluster, table[slice(*span)], self._dim, own))
        with ThreadPoolExecutor() as threads:
            list(threads.map(Link.start, self._links))
        return self

    @property
    def is_whole(self) -> bool:
        return all(link.is_up for link in self._links)

    def describe(self) -> dict[str, Any]:
        worst = min((x.details for x in self._links), key=lambda x: x.get("recall_at_10", 2))
        return worst | {"shards": len(self._links)}

    def rows(self, entities: Ints) -> Floats:
        return self._by_owner("rows", entities, lambda _: ())

    def top(self, queries: Floats, wanted: Sequence[Wanted]) -> list[Found]:
        calls = ((queries, _shares(wanted, *span)) for span in self._spans)
        found = zip(*self._ask("top", calls), strict=True)
        return [self._merged(parts, want.k) for parts, want in zip(found, wanted, strict=True)]

    def scores(self, queries: Floats, rows: Ints, entities: Ints) -> Floats:
        return self._by_owner("scores", entities, lambda own: (queries, rows[own]))

    def all_scores(self, queries: Floats) -> Floats:
        return np.concatenate(self._ask("all_scores", [(queries,)] * len(self._links)), axis=1)

    def nearest(self, entity: int, want: Wanted) -> Found:
        (row,) = self.rows(np.array([entity]))
        calls = ((row, self._dim, *_shares([want], *span)) for span in self._spans)
        return self._merged(self._ask("nearest", calls), want.k)

    def _merged(self, parts: Sequence[Found], k: int) -> Found:
        """Shards are in the order of their entities, so ties fall as they would in one table."""
        entities = [x.entities + start for x, (start, _) in zip(parts, self._spans, strict=True)]
        return best_of(np.concatenate(entities), np.concatenate([x.scores for x in parts]), k)

    def _by_owner(
        self, method: str, entities: Ints, before: Callable[[Ints], tuple[Any, ...]]
    ) -> Floats:
        """Each shard is asked about its own entities, and the results are put back in order."""
        owners = self._edges.searchsorted(entities, "right") - 1
        places = [np.flatnonzero(owners == shard) for shard in range(len(self._links))]
        calls = (
            (*before(own), entities[own] - start) if len(own) else None
            for own, (start, _) in zip(places, self._spans, strict=True)
        )
        results: Floats = np.concatenate(self._ask(method, calls))
        return results[np.argsort(np.concatenate(places))]

    def _ask(self, method: str, calls: Iterable[tuple[Any, ...] | None]) -> list[Any]:
        if not self.is_whole:
            raise ShardLostError
        asked = [(x, call) for x, call in zip(self._links, calls, strict=True) if call is not None]
        pending = [link.actor.ask.remote(method, *call) for link, call in asked]
        results = []
        for (link, _), result in zip(asked, pending, strict=True):
            try:
                results.append(ray.get(result, timeout=SECONDS_TO_ANSWER))
            except ray.exceptions.RayError as error:
                failure = translated(error)
                link.is_up &= not isinstance(failure, ShardLostError)
                raise failure from None
        return results


def _within(ascending: Ints, start: int, stop: int) -> Ints:
    return ascending[slice(*ascending.searchsorted([start, stop]))] - start


def _shares(wanted: Sequence[Wanted], start: int, stop: int) -> list[Wanted]:
    """Queries that share a filter, which may be a type of millions, go on sharing it."""
    filters = {id(x.allowed): x.allowed for x in wanted if x.allowed is not None}
    own = {key: _within(allowed, start, stop) for key, allowed in filters.items()}
    return [Wanted(x.k, own.get(id(x.allowed)), _within(x.excluded, start, stop)) for x in wanted]
