"""Path rules: "where these steps lead from h to t, (h, relation, t) tends to hold"."""

from dataclasses import dataclass, field

import numpy as np

from linkcast.arrays import Floats, Ints

STEPS = 3
# Cases counted against every rule, so that two successes out of two are no certainty.
_DOUBT = 5


@dataclass(frozen=True)
class Rules:
    """A row is a directed relation, three directed steps padded with -1, support and cases.

    Cases are pairs that the steps were seen to link; support, those that the relation links too.
    """

    rows: Ints = field(default_factory=lambda: np.empty((0, 3 + STEPS), dtype=np.int32))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def bodies(self) -> Ints:
        return self.rows[:, 1 : 1 + STEPS]

    @property
    def support(self) -> Ints:
        return self.rows[:, -2]

    @property
    def confidence(self) -> Floats:
        return self.support / (self.rows[:, -1] + _DOUBT)

    def renumbered(self, positions: Ints) -> "Rules":
        """With relation r now at `positions[r]`. Rules that name one at -1 are dropped."""
        named = self.rows[:, : 1 + STEPS]
        moved = np.where(named < 0, -1, 2 * positions[named // 2] + named % 2)
        kept = ((moved < 0) == (named < 0)).all(axis=1)
        return Rules(np.c_[moved, self.rows[:, 1 + STEPS :]][kept].astype(np.int32))


def body_keys(bodies: Ints) -> Ints:
    """One integer for each row of steps."""
    shifted = bodies.astype(np.int64) + 1
    keys: Ints = shifted[:, 0] << 42 | shifted[:, 1] << 21 | shifted[:, 2]
    return keys
