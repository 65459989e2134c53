"""One model: ONNX Runtime encodes the query, and its table is searched."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from linkcast.arrays import Floats, Ints
from linkcast.bundle.contents import Bundle, Replay, agree
from linkcast.bundle.manifest import REPLAY, member_file
from linkcast.encoder import Encoder
from linkcast.engine import Engine
from linkcast.errors import BundleError
from linkcast.graph.facts import KnownFacts
from linkcast.search.approximate import TUNED_K
from linkcast.search.protocol import Found, Wanted
from linkcast.search.table import LocalTable, OpenTable


class SingleScorer:
    def __init__(
        self,
        bundle: Bundle,
        index: int,
        engine: Engine,
        known: KnownFacts,
        open_table: OpenTable = LocalTable,
    ) -> None:
        member = bundle.members[index]
        self._entities, self._directed = known.entities, known.directed
        self._encoder = Encoder(member.encoder, len(bundle.graph.relations), engine)
        self._table = open_table(member.table, engine, partial(self._sample, member.table, known))
        if not self._reproduces(member.replay):
            raise BundleError(
                f"{bundle.name}/{member_file(index, REPLAY)}: this machine does not reproduce "
                f"on its {engine.device} device the answers that the trainer stored."
            )

    def describe(self) -> dict[str, Any]:
        return self._table.describe()

    def top(self, entities: Ints, relations: Ints, wanted: Sequence[Wanted]) -> list[Found]:
        return self._table.top(self._encode(entities, relations), wanted)

    def score(self, entities: Ints, relations: Ints, answers: Ints) -> Floats:
        keys = entities.astype(np.int64) * self._directed + relations
        distinct, rows = np.unique(keys, return_inverse=True)
        return self._table.scores(self._encode(*np.divmod(distinct, self._directed)), rows, answers)

    def score_all(self, entities: Ints, relations: Ints) -> Floats:
        return self._table.all_scores(self._encode(entities, relations))

    def score_all_exactly(self, entity: int, relation: int) -> Floats:
        """Slower than `score_all`, but bit for bit the same in any batch."""
        query = self._encode(np.array([entity]), np.array([relation]))
        every = np.arange(self._entities)
        return self._table.scores(query, np.zeros_like(every), every)

    def _encode(self, entities: Ints, relations: Ints) -> Floats:
        return self._encoder(self._table.rows(entities), relations)

    def _sample(self, table: Floats, known: KnownFacts, count: int) -> tuple[Floats, list[Ints]]:
        entities, relations = known.sample_queries(count)
        return self._encoder(table[entities], relations), known.answers_of_each(entities, relations)

    def _reproduces(self, replay: Replay) -> bool:
        entities, relations = np.array(replay.entities), np.array(replay.directed_relations)
        answers, expected = np.array(replay.answers), np.array(replay.scores)
        k = answers.shape[1]
        # With more than it was tuned for, an approximate search is exact too.
        wanted = Wanted(max(k, TUNED_K + 1), None, entities[:0])
        searched = self.top(entities, relations, [wanted] * len(entities))
        scored = self.score(entities.repeat(k), relations.repeat(k), answers.ravel())
        return all(
            agree(scores, expected).all()
            for scores in (np.array([x.scores[:k] for x in searched]), scored.reshape(-1, k))
        )
