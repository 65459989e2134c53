"""Every back end against sorting all the scores, and what is particular to each."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkcast.engine import Engine
from linkcast.errors import InputError
from linkcast.search import approximate, gpu, int8
from linkcast.search.approximate import ApproximateSearch
from linkcast.search.byte_product import ByteProduct, safe_limit
from linkcast.search.choosing import open_search
from linkcast.search.exact import pair_scores, top_k
from linkcast.search.flat import FlatSearch
from linkcast.search.int8 import Int8Search
from linkcast.search.protocol import Wanted
from linkcast.search.quantised import least_products, quantise

NONE = np.empty(0, dtype=np.int64)


class LimitedIndex:
    """A CPU index that refuses what FAISS's GPU indexes cannot do."""

    def __init__(self, dim):
        self._index, self._in_use = faiss.IndexFlatIP(dim), threading.Lock()
        self.add = self._index.add

    def search(self, queries, k):  # No `params`: a GPU would ignore their selector.
        assert k <= 2_048
        assert self._in_use.acquire(blocking=False), "two threads at once"
        time.sleep(0.001)
        self._in_use.release()
        return self._index.search(queries, k)


def opened(name, table, patch):
    if name == "gpu":
        if not faiss.get_num_gpus():
            patch.setattr(gpu, "_new_index", LimitedIndex)
        return gpu.GpuSearch(table)
    if name == "flat":
        return FlatSearch(table)
    if name == "int8 without VNNI":
        patch.setattr(int8, "safe_limit", lambda: 63)
    if name == "int8 in tiles":
        patch.setattr(int8, "_TILE_ENTITIES", 200)
        patch.setattr(int8, "_PRODUCTS_WORTH_THREADS", 0)
        patch.setattr(int8, "_PRODUCTS_AT_ONCE", 1_024)
    return Int8Search(table, threads=2)


EXACT = ["flat", "gpu", "int8", "int8 without VNNI", "int8 in tiles"]
HARD = {
    "ordinary": lambda x, _: x,
    "near ties": lambda x, random: x[:1] + 1e-6 * x,
    "duplicate rows": lambda x, random: x[random.integers(5, size=len(x)) % len(x)],
    "one huge coordinate": lambda x, _: x * np.r_[1e5, np.ones(x.shape[1] - 1)],
    "many lengths": lambda x, random: x * 10 ** random.uniform(-12, 8, (len(x), 1)),
    "products that underflow": lambda x, _: x * 1e-22,
    "values that underflow": lambda x, _: x * 1e-39,
    "mostly zeros": lambda x, _: x * (x > 1.5),
    "all negative": lambda x, _: -np.abs(x),
    "extremes": lambda x, _: np.sign(x),
    "halves": lambda x, _: np.c_[np.full(len(x), 127), np.floor(20 * x[:, 1:]) + 0.4999],
}
KINDS = st.sampled_from(list(HARD))


def hard(kind, rows, dim, random):
    return np.ascontiguousarray(HARD[kind](random.normal(size=(rows, dim)), random), dtype="f4")


def sorting_all(table, queries, wanted):
    every = np.arange(len(table))
    for row, want in enumerate(wanted):
        scores = pair_scores(queries, np.full_like(every, row), table, every).tolist()
        left = set(every.tolist() if want.allowed is None else want.allowed.tolist())
        ranked = sorted((-scores[x], x) for x in left - set(want.excluded.tolist()))
        yield [(x, -score) for score, x in ranked[: want.k]]


def as_lists(found):
    return [list(zip(x.entities.tolist(), x.scores.tolist(), strict=True)) for x in found]


def random_filters(count, entities, random):
    def some():
        return np.flatnonzero(random.random(entities) < random.choice([0, 0.01, 0.3, 0.99, 1]))

    ks = random.choice([1, 10, 40, 1_000], count).tolist()
    return [Wanted(k, some() if random.random() < 0.4 else None, some()) for k in ks]


@pytest.mark.parametrize("name", EXACT)
@given(KINDS, KINDS, st.integers(1, 900), st.integers(1, 70), st.integers(0, 2**32))
def test_hard_tables_with_any_filters(name, table_kind, query_kind, entities, dim, seed):
    random = np.random.default_rng(seed)
    table, queries = hard(table_kind, entities, dim, random), hard(query_kind, 9, dim, random)
    wanted = random_filters(len(queries), entities, random)
    with pytest.MonkeyPatch.context() as patch:
        found = top_k(opened(name, table, patch), table, queries, wanted)
    assert as_lists(found) == list(sorting_all(table, queries, wanted))


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("kind", ["ordinary", "near ties"])
def test_hubs_past_any_shortlist_from_several_threads(name, kind, monkeypatch):
    random = np.random.default_rng(0)
    table, queries = hard(kind, 6_000, 16, random), hard("ordinary", 6, 16, random)
    order = np.argsort(-queries @ table.T, axis=1)
    counts = [0, 100, 2_030, 2_040, 5_995, 6_000]
    wanted = [Wanted(10, None, np.sort(x[:n])) for x, n in zip(order, counts, strict=True)]
    search, expected = opened(name, table, monkeypatch), list(sorting_all(table, queries, wanted))
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: top_k(search, table, queries, wanted), range(8)):
            assert as_lists(found) == expected


@pytest.mark.parametrize("name", EXACT)
def test_an_ordinary_query_needs_no_pass_over_all_entities(name, monkeypatch):
    random = np.random.default_rng(0)
    table, queries = hard("ordinary", 6_000, 64, random), hard("ordinary", 20, 64, random)
    wanted = [Wanted(10, None, np.arange(50))] * 20
    found = opened(name, table, monkeypatch).top(queries, wanted)
    assert as_lists(found) == list(sorting_all(table, queries, wanted))


@given(
    KINDS, KINDS, st.sampled_from([1, 2, 33, 800]), st.sampled_from([63, 127]), st.integers(0, 99)
)
def test_the_bound_never_rules_out_an_entity_at_its_own_score(kind, query_kind, dim, limit, seed):
    random = np.random.default_rng(seed)
    table, queries = hard(kind, 64, dim, random), hard(query_kind, 64, dim, random)
    whole_table, table_rounding = quantise(table, 4, 127)
    # The worst queries lie along an entity's rounding error.
    errors = table - whole_table * table_rounding.scales.repeat(4)[:, None]
    queries[::2] = errors[::2]
    whole_queries, query_rounding = quantise(queries, 1, limit)
    own = np.arange(64)
    scores = pair_scores(queries, own, table, own)
    least = least_products(scores, query_rounding, table_rounding, dim)[own, own // 4]
    assert ((whole_queries.astype(int) * whole_table).sum(axis=1) >= least).all()


@pytest.mark.parametrize("count", [1, 2, 40])
def test_byte_products_are_exact_at_the_extremes_on_this_processor(count):
    random, limit = np.random.default_rng(0), safe_limit()
    fixed = random.choice([-127, 127], (130, 301))
    rows = random.choice([-limit, limit], (count, 301)).astype(np.int8)
    out = np.empty((count, 130), dtype=np.int32)
    ByteProduct(fixed, limit)(rows, out)
    assert (out == rows @ fixed.T).all()


@pytest.mark.parametrize(
    ("kind", "entities", "chosen"),
    [("ordinary", 20_000, "int8"), ("ordinary", 500, "flat"), ("near ties", 20_000, "flat")],
)
def test_auto_uses_int8_where_it_helps(kind, entities, chosen):
    random = np.random.default_rng(0)
    search = open_search(
        hard(kind, entities, 128, random),
        Engine(1, "auto"),
        lambda count: (hard("ordinary", count, 128, random), [NONE] * count),
    )
    assert search.name == chosen


@pytest.fixture(scope="module")
def clustered():
    """A table, and queries whose best few answers are known."""
    random = np.random.default_rng(0)
    points = random.normal(size=(40, 15)).repeat(200, axis=0) + 0.5 * random.normal(
        size=(8_000, 15)
    )
    table, queries = np.split(random.permutation(points).astype("f4"), [5_000])
    best = np.argsort(-queries @ table.T, axis=1)
    return table, queries, [np.sort(row[: random.integers(30)]) for row in best]


def test_approximate_keeps_its_recall_after_filtering_on_new_queries(clustered):
    table, queries, known = clustered
    search = ApproximateSearch(table, FlatSearch(table), queries[:2_000], known[:2_000])
    queries, wanted = queries[2_000:], [Wanted(10, None, x) for x in known[2_000:]]
    found = as_lists(top_k(search, table, queries, wanted))
    truth = as_lists(top_k(FlatSearch(table), table, queries, wanted))
    recall = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(found, truth, strict=True)])
    assert 0.99 <= search.recall < 1
    assert recall == pytest.approx(search.recall, abs=0.004)
    for row, want in zip(found, wanted, strict=True):
        assert len(row) == 10
        assert not {entity for entity, _ in row} & set(want.excluded)

    others = [Wanted(50, None, NONE), Wanted(10, np.arange(0, 5_000, 3), NONE)] * 20
    found = top_k(search, table, queries[:40], others)
    assert as_lists(found) == list(sorting_all(table, queries[:40], others))


def test_approximate_refuses_a_recall_that_it_cannot_reach(monkeypatch):
    monkeypatch.setattr(approximate, "_DEPTHS", (10,))
    random = np.random.default_rng(0)
    table, queries = hard("ordinary", 5_000, 32, random), hard("ordinary", 100, 32, random)
    with pytest.raises(InputError, match=r"reaches about 0\.\d+\. Use --search auto"):
        ApproximateSearch(table, FlatSearch(table), queries, [NONE] * 100)
