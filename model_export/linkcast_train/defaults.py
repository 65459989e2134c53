"""Settings from a graph's size, for a run that names no preset. Chosen on validation facts."""

import math
from typing import Any

from linkcast_train.graph import GraphSize
from linkcast_train.settings import CONVOLUTIONAL

_SAMPLE_FROM_ENTITIES = 100_000
_STEPS = 3_000
_LARGE_FROM_FACTS = 20_000


def default_values(
    size: GraphSize, model: str, loss: str, negatives: object = None
) -> dict[str, Any]:
    """`negatives` is the user's choice, where there is one."""
    batch_size = 128 if size.queries < 4_000 else 256 if size.queries < 40_000 else 512
    values: dict[str, Any] = {
        "model": model,
        "loss": loss,
        "batch_size": batch_size,
        "epochs": min(max(math.ceil(_STEPS * batch_size / size.queries), 30), 200),
        "max_query_weight": 10,
    }
    if model in CONVOLUTIONAL:
        values |= _with_dropout(size) | {"kernels": 8 if size.entities < 1_000 else 32}
    elif loss == "binary":
        # A penalty on lengths would hold back the large scores that this loss needs.
        values |= _with_dropout(size) | {"batch_norm": True, "feature_dropout": 0.0}
    else:
        values |= _with_penalties(size, model)
    if negatives is None:
        negatives = size.entities >= _SAMPLE_FROM_ENTITIES and loss == "softmax"
    if loss == "softmax" and not negatives:
        if size.facts >= _LARGE_FROM_FACTS:
            values |= _for_a_larger_graph(size, model)
        elif size.facts >= 2 * size.queries:
            # Among four answers or more, each has so small a share that the asker can pass them.
            values["self_margin"] = 1.5
    if negatives:
        values |= {
            "negatives": 1_024,
            "batch_size": 1_024,
            "epochs": 10,
            "optimizer": "adagrad",
            "learning_rate": 0.2,
            "weight_decay": 0.0,
        }
        if model in CONVOLUTIONAL:
            values |= {"learning_rate": 0.05, "matrix_rate_factor": 0.1}
    return values


def _for_a_larger_graph(size: GraphSize, model: str) -> dict[str, Any]:
    """Here every fact should count alike. Cutting long queries keeps their weights moderate."""
    answers_per_query = 2 * size.facts / size.queries
    values: dict[str, Any] = {}
    if model in CONVOLUTIONAL:
        values |= {"learning_rate": 0.01, "weight_decay": 0.3, "label_smoothing": 0.1}
        values |= {"feature_dropout": 0.3, "hidden_dropout": 0.4}
    if answers_per_query < 2:
        return values
    if model in CONVOLUTIONAL:
        return values | {"max_query_weight": 1e9, "answers_per_row": 8}
    return {
        "max_query_weight": 1e9,
        "answers_per_row": math.ceil(answers_per_query / 3),
        "batch_size": 512 if size.facts < 100_000 else 1_024,
        "epochs": 30 if size.facts < 100_000 else 20,
        "learning_rate": 0.015,
        # The sparser the links, the easier they are to memorise.
        "dura": round(min(max(0.0008 * size.entities / math.sqrt(size.facts), 0.005), 0.08), 3),
        "relation_prediction": 1.0 if size.relations >= 100 else 0.1,
    }


def _with_dropout(size: GraphSize) -> dict[str, Any]:
    is_small = size.facts < 100_000
    return {
        "tail_bias": True,
        "init_scale": 0.02,
        "input_dropout": 0.3,
        "feature_dropout": 0.3 if is_small else 0.2,
        "hidden_dropout": 0.4 if is_small else 0.3,
        "learning_rate": 0.01 if is_small else 0.003,
        "matrix_rate_factor": 0.3,
        "weight_decay": 0.2,
    }


def _with_penalties(size: GraphSize, model: str) -> dict[str, Any]:
    answers_per_query = 2 * size.facts / size.queries
    is_mid_sized = 1_000 <= size.entities <= 20_000
    return {
        "dim": 400 if is_mid_sized and model != "rescal" else 200,
        "learning_rate": 0.02,
        "matrix_rate_factor": 0.02,
        # The fewer answers a query has, the easier they are to memorise.
        "dura": round(min(max(0.14 / answers_per_query, 0.01), 0.08), 3),
        "relation_prediction": 0.25
        if size.relations >= 100
        else 0.1
        if size.relations >= 20
        else 0.0,
    }
