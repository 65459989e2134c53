"""Path rules: "where these steps lead from h to t, (h, relation, t) tends to hold"."""

from dataclasses import dataclass, field

import numpy as np

from linkcast.arrays import Floats, Ints

# Evidence is a path of up to three steps. Longer ones only inform the ranker.
SHOWN_STEPS, STEPS = 3, 5
# Cases counted against every rule, so that two successes out of two are no certainty.
_DOUBT = 5


@dataclass(frozen=True)
class Rules:
    """A row is a directed relation, five directed steps padded with -1, support and cases.

    Cases are pairs that the steps were seen to link; support, those that the relation links too.
    """

    rows: Ints = field(default_factory=lambda: np.empty((0, 3 + STEPS), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def bodies(self) -> Ints:
        return self.rows[:, 1:-2]

    @property
    def support(self) -> Ints:
        return self.rows[:, -2]

    @property
    def confidence(self) -> Floats:
        return self.support / (self.rows[:, -1] + _DOUBT)

    def shown(self) -> "Rules":
        """Those that are short enough to be evidence, less their padding."""
        short = self.rows[(self.bodies[:, SHOWN_STEPS:] < 0).all(axis=1)]
        return Rules(np.c_[short[:, : 1 + SHOWN_STEPS], short[:, -2:]])

    def both_ways(self) -> "Rules":
        """Each rule, and the same read from its tail to its head."""
        lengths = (self.bodies >= 0).sum(axis=1, keepdims=True)
        places = lengths - 1 - np.arange(self.bodies.shape[1])
        bodies = np.where(places < 0, -1, np.take_along_axis(self.bodies, places, axis=1) ^ 1)
        return Rules(np.r_[self.rows, np.c_[self.rows[:, 0] ^ 1, bodies, self.rows[:, -2:]]])

    def renumbered(self, positions: Ints) -> "Rules":
        """With relation r now at `positions[r]`. Rules that name one at -1 are dropped."""
        named = self.rows[:, : 1 + STEPS]
        moved = np.where(named < 0, -1, 2 * positions[named // 2] + named % 2)
        kept = ((moved < 0) == (named < 0)).all(axis=1)
        return Rules(np.c_[moved, self.rows[:, 1 + STEPS :]][kept].astype(np.int32))


def body_keys(bodies: Ints) -> Ints:
    """One integer for each row of three steps."""
    shifted = bodies.astype(np.int64) + 1
    keys: Ints = shifted[:, 0] << 42 | shifted[:, 1] << 21 | shifted[:, 2]
    return keys
