"""FAISS's inverted lists with fast-scan codes and exact rescoring, tuned to a measured recall."""

import math
from collections.abc import Sequence
from itertools import product

import faiss
import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.errors import InputError
from linkcast.search.exact import top_k
from linkcast.search.protocol import Found, Search, Wanted
from linkcast.search.shortlist import ShortlistSearch

RECALL = 0.99
TUNED_K = 10
# Below this, an index has too little to learn from, and nothing to save.
FEWEST_ENTITIES = 4_096
_TRAINING_ROWS_PER_LIST = 64
_DEPTHS = (16, 24, 32, 48, 64, 96, 128, 256, 512, 1_024)
# Rescoring an entity costs about as much as scanning this many codes.
_RESCORING_COST = 150


class ApproximateSearch:
    """Answers what it was tuned for: k up to 10, from the whole table. The rest is exact."""

    name = "approximate"

    def __init__(
        self, table: Floats, exact: Search, queries: Floats, known: Sequence[Ints]
    ) -> None:
        """Half of the real `queries` choose the settings, and the other half measure them."""
        self._table, self._exact, self._lists = table, exact, _InvertedLists(table)
        wanted = [Wanted(TUNED_K, None, excluded) for excluded in known]
        truth = top_k(exact, table, queries, wanted)
        tuning, measuring = ((queries[x::2], wanted[x::2], truth[x::2]) for x in (0, 1))
        ruled_out: list[tuple[int, int]] = []
        for setting in self._lists.settings():
            if any(setting[0] <= probes and setting[1] <= depth for probes, depth in ruled_out):
                continue
            self._lists.use(*setting)
            recalls = self._recalls(*tuning)
            self.recall = float(recalls.mean())
            # With a margin, so that the measurement seldom disagrees.
            if self.recall - 2 * recalls.std() / math.sqrt(len(recalls)) >= RECALL:
                self.recall = float(self._recalls(*measuring).mean())
                if self.recall >= RECALL:
                    return
            ruled_out.append(setting)
        raise InputError(
            f"--search approximate cannot be sure of a recall@{TUNED_K} of {RECALL} on this "
            f"bundle; it reaches about {self.recall:.3f}. Use --search auto, which is exact.",
            field="search",
        )

    def top(self, queries: Floats, wanted: Sequence[Wanted]) -> list[Found | None]:
        rows = [row for row, x in enumerate(wanted) if x.k <= TUNED_K and x.allowed is None]
        answers = self._lists.top(queries[rows], [wanted[row] for row in rows])
        found = dict(zip(rows, answers, strict=True))
        if rest := [row for row in range(len(wanted)) if not found.get(row)]:
            answers = self._exact.top(queries[rest], [wanted[row] for row in rest])
            found.update(zip(rest, answers, strict=True))
        return [found[row] for row in range(len(wanted))]

    def _recalls(self, queries: Floats, wanted: list[Wanted], truth: list[Found]) -> Floats:
        """An entity that ties with the last true answer counts as one."""
        found = top_k(self, self._table, queries, wanted)
        return np.array(
            [
                np.mean(ours.scores >= true.scores[-1]) if len(true.scores) else 1
                for ours, true in zip(found, truth, strict=True)
            ]
        )


class _InvertedLists(ShortlistSearch):
    def __init__(self, table: Floats) -> None:
        super().__init__(table)
        lists, pairs = math.isqrt(len(table)), -(-table.shape[1] // 2)
        recipe = f"Pad{2 * pairs},IVF{lists},PQ{pairs}x4fsr"
        self._index = faiss.index_factory(table.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
        self._inverted = faiss.extract_index_ivf(self._index)
        sample = np.random.default_rng(0).permutation(len(table))
        self._index.train(table[sample[: _TRAINING_ROWS_PER_LIST * lists]])
        for part in np.array_split(table, table.size // 2**22 + 1):
            self._index.add(part)
        self._depth = _DEPTHS[0]

    def settings(self) -> list[tuple[int, int]]:
        """Lists to probe and entities to rescore, the cheapest first."""
        lists = self._inverted.nlist
        probes = np.unique(np.geomspace(2, lists, 12).round().astype(int)).tolist()
        return sorted(
            product(probes, _DEPTHS),
            key=lambda x: x[0] * len(self._table) / lists + _RESCORING_COST * x[1],
        )

    def use(self, probes: int, depth: int) -> None:
        self._inverted.nprobe, self._depth = probes, depth

    def depth(self, want: Wanted) -> int:
        return self._depth + len(want.excluded)

    def shortlist(self, queries: Floats, depth: int) -> tuple[Ints, Floats]:
        return self._index.search(queries, depth)[1], np.full(len(queries), -np.inf)
