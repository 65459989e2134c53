"""Searching with an index that knows nothing of filters: ask for more, then leave some out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from linkcast.arrays import Floats, Ints, isin_sorted
from linkcast.search.exact import pair_scores
from linkcast.search.protocol import Found, Wanted


class ShortlistSearch:
    """A subclass gives `shortlist`."""

    # The most that FAISS gives on a GPU. On a CPU, so deep a heap is slower than scoring all.
    max_depth = 2_048

    def __init__(self, table: Floats) -> None:
        self._table = table

    def shortlist(self, queries: Floats, depth: int) -> tuple[Ints, Floats]:
        """`depth` entities for each query, padded with -1, and a score that no other exceeds."""
        raise NotImplementedError

    def depth(self, want: Wanted) -> int:
        """With room for near ties at the k-th place, and for entities that are not allowed."""
        spread = 1 if want.allowed is None else 2 * len(self._table) // max(len(want.allowed), 1)
        return spread * (want.k + 6) + len(want.excluded)

    def top(self, queries: Floats, wanted: Sequence[Wanted]) -> list[Found | None]:
        depths = [min(self.depth(want), len(self._table)) for want in wanted]
        # Queries of like depth share a search, so that one hub does not deepen the whole batch.
        groups = defaultdict(list)
        for row, depth in enumerate(depths):
            if depth <= self.max_depth:
                groups[max(depth.bit_length() // 2, 3)].append(row)
        found: dict[int, Found | None] = {}
        for rows in groups.values():
            depth = max(depths[row] for row in rows)
            answers = self._filtered(queries[rows], [wanted[row] for row in rows], depth)
            found.update(zip(rows, answers, strict=True))
        return [found.get(row) for row in range(len(wanted))]

    def _filtered(self, queries: Floats, wanted: list[Wanted], depth: int) -> list[Found | None]:
        table, rows = self._table, np.arange(len(queries))[:, None]
        entities, bounds = self.shortlist(queries, depth)
        entities.sort(axis=1)
        scores = pair_scores(queries, rows.repeat(depth, axis=1), table, entities.clip(0))

        excluded = np.concatenate([x.excluded + row * len(table) for row, x in enumerate(wanted)])
        dropped = (entities < 0) | isin_sorted(entities + rows * len(table), excluded)
        for row, want in enumerate(wanted):
            if want.allowed is not None:
                dropped[row] |= ~isin_sorted(entities[row], want.allowed)
        scores[dropped] = -np.inf
        is_whole = (entities[:, 0] == 0) & (depth == len(table))
        order = np.argsort(-scores, axis=1, kind="stable")
        entities, scores = entities[rows, order], scores[rows, order]

        certain = (scores > np.where(is_whole, -np.inf, bounds)[:, None]).sum(axis=1).tolist()
        return [
            Found(entities[row, : min(want.k, count)], scores[row, : min(want.k, count)])
            if count >= want.k or is_whole[row]
            else None
            for row, (want, count) in enumerate(zip(wanted, certain, strict=True))
        ]
