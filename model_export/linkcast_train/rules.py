"""The rules of a bundle that is being trained or updated."""

import logging
import time

import numpy as np

from linkcast.evidence.counting import count_rules
from linkcast.evidence.rules import Rules
from linkcast_train.graph import TrainingGraph

logger = logging.getLogger(__name__)

_SHARE_OF_TIME = 0.1


def rules_for(graph: TrainingGraph, deadline: float, kept: Rules | None = None) -> Rules:
    """Counted on the training facts, for the relations that have none in `kept`."""
    started, kept = time.monotonic(), kept or Rules()
    wanted = np.flatnonzero(~np.isin(graph.relations, kept.rows[:, 0] // 2)).tolist()
    if not wanted:
        return kept
    deadline = started + _SHARE_OF_TIME * (deadline - started)
    counted = count_rules(graph.train, graph.index(graph.train), wanted, graph.symmetric, deadline)
    logger.info("Counted %s rules in %.1f s.", f"{len(counted):,}", time.monotonic() - started)
    return Rules(np.concatenate([kept.rows, counted.renumbered(graph.relations).rows]))
