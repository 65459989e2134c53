"""What the ranker knows of a candidate. Stored rankers depend on these columns and their order."""

import numpy as np

from linkcast.arrays import Bools, Floats, Ints
from linkcast.evidence.adjacency import Adjacency

_LOWEST_LOG = -20
# Added to each of the walks' sums before its logarithm: plain, by chance and by crowd.
_FLOORS = np.repeat([1e-2, 1e-5, 1e-3], 4).astype(np.float32)
_FAINT = np.float32(1e-4)


class Describer:
    def __init__(self, graph: Adjacency) -> None:
        self._known = known = graph.known
        self._degrees = graph.degrees
        askers = np.arange(known.entities).repeat(graph.degrees)
        relations = graph.relations.repeat(graph.counts)
        self._pairs = np.sort(askers * known.entities + graph.others)

        def count(of: Ints, where: Bools | None = None) -> Floats:
            return np.bincount(of, where, known.directed).astype(np.float32)

        facts, queries = count(relations) + 1, count(graph.relations) + 1
        self._loops = np.sqrt(count(relations, askers == graph.others) / queries)
        mirrored = known.contains(askers, relations ^ 1, graph.others)
        self._is_symmetric = count(relations, ~mirrored) == 0
        single = count(graph.relations, graph.counts == 1) / queries
        shape = np.stack([np.log(facts / queries), single, np.log(queries)], axis=1)
        backwards = shape[np.arange(known.directed) ^ 1]
        self._relations = np.c_[shape, backwards, count(relations, mirrored) / facts]

    def features(
        self,
        entities: Ints,
        relations: Ints,
        pools: Ints,
        scores: Floats,
        rivals: Floats,
        reach: Floats,
        merits_of_rivals: Floats,
    ) -> Floats:
        """Indexed by query, candidate and feature. The first is the model's log-probability."""
        columns = [
            *_of_scores(scores, rivals),
            *_of_walks(reach, merits_of_rivals),
            *self._of_links(entities[:, None], relations[:, None], pools.clip(0)),
            *self._relations[relations].T[..., None],
        ]
        features = np.empty((len(columns), *pools.shape), dtype=np.float32)
        for place, column in enumerate(columns):
            features[place] = column
        return np.ascontiguousarray(features.transpose(1, 2, 0))

    def _of_links(self, entities: Ints, relations: Ints, candidates: Ints) -> list[Floats | Bools]:
        known, keys = self._known, entities.astype(np.int64) * self._known.entities + candidates
        # A known fact is described as if it were missing, with its mirror if all have one.
        itself = known.contains(entities, relations, candidates)
        mirror = itself & self._is_symmetric[relations]
        places = self._pairs.searchsorted(keys) + itself + mirror
        is_linked = (self._pairs.take(places, mode="clip") == keys) & (places < len(self._pairs))
        (ours, ours_back), (theirs_back, theirs) = (
            [known.spans(end, x)[1] for x in (relations, relations ^ 1)]
            for end in (entities, candidates)
        )
        ours, theirs, is_self = ours - itself, theirs - itself, candidates == entities
        return [
            *(is_linked, is_self, is_self * self._loops[relations]),
            *map(np.log1p, (ours, ours_back - mirror, theirs, theirs_back - mirror)),
            *(ours == 0, theirs == 0, theirs == 1),
            *(np.log1p(self._degrees[end] - itself - mirror) for end in (entities, candidates)),
        ]


def _of_scores(scores: Floats, rivals: Floats) -> list[Floats]:
    """`rivals` are the query's best scores, descending, and then minus infinity."""
    best = np.nan_to_num(rivals[:, :1], neginf=0)
    total = np.log(np.exp(rivals - best).sum(axis=1, keepdims=True).clip(1))
    gaps = (scores - best).clip(_LOWEST_LOG, -_LOWEST_LOG)
    ahead = (rivals[:, None] > scores[..., None]).sum(axis=2)
    spread = (best - rivals[:, -1:]).clip(max=-_LOWEST_LOG)
    return [
        gaps - total,
        scores,
        gaps,
        np.exp((gaps - total).clip(max=0)),
        np.log1p(ahead),
        total,
        spread,
    ]


def _of_walks(reach: Floats, merits_of_rivals: Floats) -> list[Floats]:
    merits, best, sums = reach[..., 0], reach[..., 1:5], reach[..., 5:]
    highest, total = merits_of_rivals.T[..., None] + _FAINT
    return [
        np.log(merits + _FAINT),
        *(np.sqrt(merits / x).clip(max=2) for x in (highest, total)),
        np.log(highest),
        best.max(axis=2),
        *np.moveaxis(np.sqrt(best), 2, 0),
        *np.moveaxis(np.log(sums + _FLOORS), 2, 0),
    ]
