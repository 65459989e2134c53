"""What a bundle has learned from its validation facts: a ranker, and how far to trust a score."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from linkcast.arrays import Bools, Floats, Ints
from linkcast.evidence.calibration import Calibration
from linkcast.evidence.ranker import Ranker

PARTS = {
    "ranker": Ranker,
    "confidence": Calibration,
    "reranked_confidence": Calibration,
    "probability": Calibration,
}


@dataclass(frozen=True)
class Learned:
    """`note` says why the bundle is not calibrated, where it is not."""

    ranker: Ranker | None = None
    confidence: Calibration | None = None
    reranked_confidence: Calibration | None = None
    probability: Calibration | None = None
    note: str | None = "this bundle is older than they are. Train or update it"
    # The one relation that all this holds for, if no other had validation facts.
    only: int | None = None
    # How it was learned, for `inspect`.
    record: dict[str, float | str] = field(default_factory=dict)

    def renumbered(self, positions: Ints, relations: int) -> "Learned":
        """With relation r now at `positions[r]`, or gone at -1. New ones get what is pooled."""
        if self.only is not None and positions[self.only] < 0:
            return Learned(note="the relation that they were learned on is gone. Train again")
        kept, changes = positions >= 0, {}
        for name in PARTS:
            if part := getattr(self, name):
                own = np.zeros((relations, 2, part.own.shape[1]), part.own.dtype)
                own[positions[kept]] = part.own.reshape(len(kept), 2, -1)[kept]
                changes[name] = dataclasses.replace(part, own=own.reshape(2 * relations, -1))
        only = None if self.only is None else int(positions[self.only])
        return dataclasses.replace(self, only=only, **changes)

    def covers(self, relation: int) -> bool:
        return self.only in (None, relation)

    def chances(self, part: Calibration | None, relations: Ints, *inputs: Floats) -> Floats:
        """One of this bundle's calibrations, with NaN where it does not hold."""
        if part is None:
            return np.full(len(relations), np.nan)
        chances = part.chances(relations, *inputs)
        if self.only is not None:
            chances[relations // 2 != self.only] = np.nan
        return chances


def confidence_inputs(scores: Floats, known_answers: Ints, is_asker: Bools) -> tuple[Floats, ...]:
    """Nothing of a candidate but its score, so that confidence falls down a list.

    The exception is the query's own entity, which inner products favour though it is seldom right.
    """
    return scores, np.log1p(known_answers), np.minimum(known_answers, 1.0), is_asker * 1.0
