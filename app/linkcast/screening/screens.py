"""The two jobs that go from rows to answers."""

from importlib.metadata import version
from pathlib import Path

from linkcast.graph.columns import Table
from linkcast.graph.formats.source import BLOCK_ROWS, Source
from linkcast.predictor import Predictor
from linkcast.queries import Direction, check_base_rate
from linkcast.screening.inputs import open_queries
from linkcast.screening.streaming import Screen
from linkcast.screening.tables import Asking, Tables

_TRIPLES_AT_ONCE = 2**14


def predicting(
    predictor: Predictor, origin: Path | Source, columns: str | None, asking: Asking
) -> Screen:
    tables, entities = Tables(predictor), predictor.graph.entities
    tables.check(asking)
    return Screen(
        lambda: open_queries(origin, columns, entities, asking.relation is not None),
        lambda block: tables.predictions(block, asking),
        BLOCK_ROWS,
        _recipe(predictor, columns, asking),
    )


def scoring(
    predictor: Predictor,
    origin: Path | Source,
    columns: str | None,
    direction: Direction,
    base_rate: float,
) -> Screen:
    check_base_rate(base_rate)
    tables, entities = Tables(predictor), predictor.graph.entities
    return Screen(
        lambda: Table(origin, columns=columns, entities=entities),
        lambda block: [tables.scores(block, direction, base_rate)],
        BLOCK_ROWS if predictor.is_ensemble else _TRIPLES_AT_ONCE,
        _recipe(predictor, columns, direction, base_rate),
    )


def _recipe(predictor: Predictor, *choices: object) -> object:
    return version("linkcast"), predictor.version, predictor.details.search, choices
