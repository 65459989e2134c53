"""One model: ONNX Runtime encodes the query, and FAISS searches the table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import faiss
import numpy as np

from linkcast.arrays import Floats, Ints, all_finite
from linkcast.bundle.contents import Bundle, Replay, agree
from linkcast.bundle.manifest import REPLAY, TABLE, member_file
from linkcast.encoder import Encoder
from linkcast.engine import Engine
from linkcast.errors import BundleError, NumericalError
from linkcast.graph.facts import KnownFacts
from linkcast.search.approximate import TUNED_K, ApproximateSearch
from linkcast.search.choosing import open_search
from linkcast.search.exact import pair_scores, top_k
from linkcast.search.protocol import Found, Wanted

# Numbers in a table that takes less time to search than waking threads does on a busy host.
_SMALL = 2**21


class SingleScorer:
    def __init__(self, bundle: Bundle, index: int, engine: Engine, known: KnownFacts) -> None:
        member = bundle.members[index]
        self._engine = engine
        self._table = member.table
        if not all_finite(self._table):
            raise NumericalError(
                f"{bundle.name}/{member_file(index, TABLE)} holds NaN or infinity."
            )
        self._directed = 2 * len(bundle.graph.relations)
        self._encoder = Encoder(member.encoder, len(bundle.graph.relations), engine)
        self._search = open_search(self._table, engine, partial(self._sample, known))
        if not self._reproduces(member.replay):
            raise BundleError(
                f"{bundle.name}/{member_file(index, REPLAY)}: this machine does not reproduce "
                f"on its {engine.device} device the answers that the trainer stored."
            )

    def describe(self) -> dict[str, Any]:
        search = self._search
        measured = {"recall_at_10": search.recall} if isinstance(search, ApproximateSearch) else {}
        return {"device": self._engine.device, "search": search.name, **measured}

    def top(self, entities: Ints, relations: Ints, wanted: Sequence[Wanted]) -> list[Found]:
        return top_k(self._search, self._table, self._encode(entities, relations), wanted)

    def score(self, entities: Ints, relations: Ints, answers: Ints) -> Floats:
        keys = entities.astype(np.int64) * self._directed + relations
        distinct, rows = np.unique(keys, return_inverse=True)
        queries = self._encode(*np.divmod(distinct, self._directed))
        return pair_scores(queries, rows, self._table, answers)

    def score_all(self, entities: Ints, relations: Ints) -> Floats:
        return self._encode(entities, relations) @ self._table.T

    def score_all_exactly(self, entity: int, relation: int) -> Floats:
        """Slower than `score_all`, but bit for bit the same in any batch."""
        query = self._encode(np.array([entity]), np.array([relation]))
        every = np.arange(len(self._table))
        return pair_scores(query, np.zeros_like(every), self._table, every)

    def _encode(self, entities: Ints, relations: Ints) -> Floats:
        # FAISS keeps this for each calling thread, and every search starts with an encoding.
        faiss.omp_set_num_threads(self._engine.threads if self._table.size > _SMALL else 1)
        return self._encoder(self._table[entities], relations)

    def _sample(self, known: KnownFacts, count: int) -> tuple[Floats, list[Ints]]:
        asked = known.sample_queries(count)
        return self._encode(*asked), known.answers_of_each(*asked)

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
