"""The learned ranker: a few small networks, whose outputs are averaged."""

from dataclasses import dataclass

import numpy as np

from linkcast.arrays import Floats, Ints


@dataclass(frozen=True)
class Ranker:
    """Two hidden layers with a ReLU, and a straight line beside them. All networks lie abreast.

    `own` is each directed relation's bias in the first layer.
    """

    straight: Floats
    first: Floats
    first_bias: Floats
    own: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    last_bias: Floats

    def __call__(self, relations: Ints, features: Floats) -> Floats:
        """Each product is one pool's, so that no score depends on the rest of the batch."""
        hidden = features @ self.first
        hidden += (self.first_bias + self.own[relations])[:, None]
        by_network = np.maximum(hidden, 0, out=hidden).reshape(
            *hidden.shape[:2], len(self.second), -1
        )
        hidden = by_network.swapaxes(1, 2) @ self.second
        hidden += self.second_bias
        outputs = (np.maximum(hidden, 0, out=hidden) @ self.last)[..., 0].mean(axis=1)
        scores: Floats = outputs + self.last_bias + features @ self.straight
        return scores
