"""Every entity's score, with no FAISS, so that the trainer can ask an exported model too."""

from collections.abc import Iterable, Sequence

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.bundle.contents import Member
from linkcast.encoder import Encoder
from linkcast.engine import Engine
from linkcast.machine import usable_cores


class DenseScorer:
    """With `entities` and `relations`, a graph of only those, numbered by their places there."""

    def __init__(
        self, members: Sequence[Member], count: int, entities: Ints, relations: Ints
    ) -> None:
        """`count` is that of all the members' relations."""
        self._directed = (2 * relations[:, None] + np.arange(2)).ravel()
        self._members = [
            (
                Encoder(x.encoder, count, Engine(usable_cores())),
                x.table if len(entities) == len(x.table) else x.table[entities],
            )
            for x in members
        ]

    def score_all(self, entities: Ints, relations: Ints) -> Floats:
        asked = self._directed[relations]
        scores = [encode(table[entities], asked) @ table.T for encode, table in self._members]
        return scores[0] if len(scores) == 1 else mean_log_rank(scores)


def mean_log_rank(member_scores: Iterable[Floats]) -> Floats:
    """An ensemble's scores for each query: negated, so that higher is better."""
    logs = [np.log(list(map(_mean_ranks, scores))) for scores in member_scores]
    combined: Floats = (0.0 - np.mean(logs, axis=0)).astype(np.float32)
    return combined


def _mean_ranks(scores: Floats) -> Floats:
    _, groups, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(sizes) - (sizes - 1) / 2)[groups]
    return ranks
