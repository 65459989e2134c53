"""Exact search that reads a quarter of the bytes: int8 products rule out all but a few entities.

The entities with the best int8 products are scored exactly, which gives a floor under the k-th
score. Every entity whose product could, within its proven error, reach that floor is then scored.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import faiss
import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.search.byte_product import ByteProduct, safe_limit
from linkcast.search.exact import pair_scores
from linkcast.search.protocol import Found, Wanted
from linkcast.search.quantised import Rounding, largest_values, least_products, quantise

# Entities that share a scale, and that one comparison with their best product can rule out.
GROUP = 128
_TILE_ENTITIES = 2**16
_TILE_BYTES = 2**26
_BYTES_WORTH_A_THREAD = 2**21
_PRODUCTS_WORTH_THREADS = 2**28
_PRODUCTS_AT_ONCE = 2**23
_ROUNDED_AT_ONCE = 2**18
# Past this many contenders in a tile, beyond k, the bound is not helping the query.
_MOST_CONTENDERS = 2_048
_BARRED = np.iinfo(np.int32).min


class _Tile(NamedTuple):
    """Places `start` to `stop` of the sorted table, padded to whole groups."""

    start: int
    stop: int
    product: ByteProduct
    rounding: Rounding


class _Contenders(NamedTuple):
    rows: Ints
    places: Ints
    products: Ints


class _Pass:
    """What the tiles share while they search for one batch."""

    def __init__(self, queries: Floats, wanted: Sequence[Wanted], places: Ints) -> None:
        self.queries, self.k = queries, max(want.k for want in wanted)
        self.whole, self.rounding = quantise(queries, 1, safe_limit())
        # The k best exact scores so far, with the least of them first.
        self.best = np.full((len(queries), self.k), -np.inf, dtype=np.float32)
        self._entities = len(places)
        self.has_floors = False
        self.given_up = np.zeros(len(queries), dtype=bool)
        self._lock = threading.Lock()

        self._barred_rows = np.arange(len(wanted)).repeat([len(x.excluded) for x in wanted])
        self._barred_places = places[np.concatenate([x.excluded for x in wanted])]
        self._allowed = {row: x.allowed for row, x in enumerate(wanted) if x.allowed is not None}
        self._masks: dict[int, Ints] = {}
        for key, allowed in {id(x): x for x in self._allowed.values()}.items():
            self._masks[key] = np.full(len(places), -1, dtype=np.int8)
            self._masks[key][places[allowed]] = 0

    def bar(self, products: Ints, tile: _Tile) -> None:
        """Give the lowest product to padding and to what the filters leave out."""
        count = tile.stop - tile.start
        products[:, count:] = _BARRED
        rows, places = self._barred_rows, self._barred_places
        if count < self._entities:
            here = (places >= tile.start) & (places < tile.stop)
            rows, places = rows[here], places[here] - tile.start
        products[rows, places] = _BARRED
        ceilings = {
            key: mask[tile.start : tile.stop] ^ np.int32(~_BARRED)
            for key, mask in self._masks.items()
        }
        for row, allowed in self._allowed.items():
            np.minimum(products[row, :count], ceilings[id(allowed)], out=products[row, :count])

    def raise_floors(self, rows: Ints, scores: Floats) -> None:
        with self._lock:
            joined = np.concatenate([self.best[rows], scores], axis=1)
            joined.sort()
            self.best[rows] = joined[:, -self.k :]
            self.has_floors = True

    def least(self, table: Rounding) -> Floats:
        floors = np.where(self.given_up, np.inf, self.best[:, 0])
        least = least_products(floors, self.rounding, table, self.queries.shape[1])
        return np.maximum(least, _BARRED + 1)


class Int8Search:
    name = "int8"

    def __init__(self, table: Floats, threads: int) -> None:
        self._table = table
        # Longest first: neighbours then suit one scale, and the floor rises early.
        self._entities = np.argsort(-largest_values(table), kind="stable")
        self._places = np.empty_like(self._entities)
        self._places[self._entities] = np.arange(len(table))
        edges = _tile_edges(len(table), table.shape[1], threads)
        self._tiles = [self._tile(start, stop) for start, stop in pairwise(edges)]
        self._width = GROUP * max(len(tile.rounding.scales) for tile in self._tiles)
        threads = min(threads, len(self._tiles))
        pool = ThreadPoolExecutor(threads, "search", faiss.omp_set_num_threads, (1,))
        self._pool = pool if threads > 1 else None
        self._local = threading.local()

    def top(self, queries: Floats, wanted: Sequence[Wanted]) -> list[Found | None]:
        # A large k lowers the floor, so it is kept apart from small ones.
        groups = defaultdict(list)
        for row, want in enumerate(wanted):
            groups[want.k > 32].append(row)
        found: dict[int, Found | None] = {}
        step = _PRODUCTS_AT_ONCE // self._width
        for group in groups.values():
            for rows in (group[start : start + step] for start in range(0, len(group), step)):
                answers = self._top(queries[rows], [wanted[row] for row in rows])
                found.update(zip(rows, answers, strict=True))
        return [found[row] for row in range(len(wanted))]

    def _top(self, queries: Floats, wanted: list[Wanted]) -> list[Found | None]:
        state = _Pass(queries, wanted, self._places)
        # Reading the table costs as much as the products of about eight queries.
        is_long = (len(queries) + 8) * self._table.size >= _PRODUCTS_WORTH_THREADS
        each: Callable[..., Iterable[Any]] = self._pool.map if self._pool and is_long else map
        parts = list(each(partial(self._contenders, state), self._tiles))
        scored = each(partial(self._survivors, state), self._tiles, parts)
        rows, entities, scores = map(np.concatenate, zip(*scored, strict=True))
        order = np.lexsort((entities, -scores, rows))
        entities, scores = entities[order], scores[order]
        edges = rows[order].searchsorted(np.arange(len(queries) + 1)).tolist()
        return [
            None if given_up else Found(entities[a:b][: want.k], scores[a:b][: want.k])
            for want, given_up, (a, b) in zip(wanted, state.given_up, pairwise(edges), strict=True)
        ]

    def _contenders(self, state: _Pass, tile: _Tile) -> _Contenders:
        """The tile's entities that could reach the floor, once its best have raised it."""
        products = self._buffer(len(state.queries), GROUP * len(tile.rounding.scales))
        tile.product(state.whole, products)
        state.bar(products, tile)
        starts = np.arange(0, products.size, GROUP)
        peaks = np.maximum.reduceat(products.ravel(), starts).reshape(len(products), -1)
        grouped = products.reshape(len(products), -1, GROUP)
        rows = np.arange(len(peaks))
        if state.has_floors:
            least = state.least(tile.rounding)
            rows = rows[(peaks >= least).sum(axis=1) > min(state.k, peaks.shape[1] // 2)]
        if len(rows):
            self._score_the_best(state, tile, rows[:, None], grouped, peaks[rows])
            least = state.least(tile.rounding)

        rows, groups = np.divmod(np.flatnonzero(peaks >= least), peaks.shape[1])
        blocks = grouped[rows, groups]
        # The cast rounds towards zero, which loses no whole number that is at least the bound.
        passing = np.flatnonzero(blocks >= least[rows, groups].astype(np.int32)[:, None])
        block, offset = np.divmod(passing, GROUP)
        rows, places = rows[block], groups[block] * GROUP + offset
        state.given_up[np.bincount(rows, minlength=len(peaks)) > state.k + _MOST_CONTENDERS] = True
        kept = ~state.given_up[rows]
        return _Contenders(rows[kept], places[kept], blocks.ravel()[passing[kept]])

    def _score_the_best(
        self, state: _Pass, tile: _Tile, rows: Ints, grouped: Ints, peaks: Ints
    ) -> None:
        """Raise the floors of a column of `rows`. A poor choice here costs time, and no answer."""
        scales, floors = tile.rounding.scales, state.best[:, 0] / state.rounding.scales
        groups = _largest(peaks * scales, state.k)
        relative = (scales[groups] / scales[0]).astype(np.float32)
        blocks = grouped[rows, groups].astype(np.float32) * relative[:, :, None]
        block, offset = np.divmod(_largest(blocks.reshape(len(rows), -1), state.k), GROUP)
        groups = groups[np.arange(len(rows))[:, None], block]
        products = grouped[rows, groups, offset]
        useful = (products > _BARRED) & (products * scales[groups] > floors[rows])
        entities = self._entities[(tile.start + groups * GROUP + offset)[useful]]
        scores = np.full(useful.shape, -np.inf, dtype=np.float32)
        asked = rows[np.nonzero(useful)[0], 0]
        scores[useful] = pair_scores(state.queries, asked, self._table, entities)
        state.raise_floors(rows[:, 0], scores)

    def _survivors(self, state: _Pass, tile: _Tile, part: _Contenders) -> tuple[Ints, Ints, Floats]:
        """The rows, entities and exact scores that reach the final floor."""
        rows, places, products = part
        if len(self._tiles) > 1:
            kept = products >= state.least(tile.rounding)[rows, places // GROUP]
            rows, places = rows[kept], places[kept]
        entities = self._entities[tile.start + places]
        scores = pair_scores(state.queries, rows, self._table, entities)
        kept = scores >= state.best[rows, 0]
        return rows[kept], entities[kept], scores[kept]

    def _tile(self, start: int, stop: int) -> _Tile:
        entities = self._entities[start:stop]
        entities = np.pad(entities, (0, -len(entities) % GROUP), mode="edge")
        step = GROUP * (_ROUNDED_AT_ONCE // (GROUP * self._table.shape[1]) + 1)
        parts = (self._table[entities[x : x + step]] for x in range(0, len(entities), step))
        whole, roundings = zip(*(quantise(part, GROUP, 127) for part in parts), strict=True)
        rounding = Rounding(*map(np.concatenate, zip(*roundings, strict=True)))
        return _Tile(start, stop, ByteProduct(np.concatenate(whole), safe_limit()), rounding)

    def _buffer(self, rows: int, columns: int) -> Ints:
        """Kept for each thread, since fresh memory of this size costs more than the products."""
        if not hasattr(self._local, "buffer"):
            self._local.buffer = np.empty(_PRODUCTS_AT_ONCE, dtype=np.int32)
        buffer: Ints = self._local.buffer[: rows * columns]
        return buffer.reshape(rows, columns)


def _tile_edges(entities: int, dim: int, threads: int) -> list[int]:
    groups = -(-entities // GROUP)
    count = max(entities * dim // _TILE_BYTES, entities // _TILE_ENTITIES) + 1
    count = max(count, min(count + -count % threads, entities * dim // _BYTES_WORTH_A_THREAD))
    count = min(count, groups)
    return [min(GROUP * (groups * x // count), entities) for x in range(count + 1)]


def _largest(values: Floats, count: int) -> Ints:
    """The columns of each row's `count` largest values, or all of them."""
    count = min(count, values.shape[1])
    return values.argpartition(-count)[:, -count:]
