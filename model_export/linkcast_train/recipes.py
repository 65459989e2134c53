"""Settling a run's settings: options over a config file over a preset, or else over defaults."""

import logging
import math
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from linkcast.downloads import local_copy
from linkcast.errors import InputError
from linkcast.graph.graph import Graph
from linkcast.graph.name_search import closest
from linkcast.graph.reading import read_graph
from linkcast.toml_text import read_toml
from linkcast.validating import checking
from linkcast_train.defaults import default_values
from linkcast_train.graph import GraphSize, TrainingGraph
from linkcast_train.settings import Settings

logger = logging.getLogger(__name__)

Values = dict[str, Any]

_PRESETS: dict[str, dict[str, Values]] = tomllib.loads(
    files("linkcast_train").joinpath("presets.toml").read_text()
)
# The paper tunes MDCE for each of four graphs; `paper` follows the one nearest in entities.
_PAPER_GRAPHS = "by_entities"
_OTHER_MODELS = "for_models"
# With a time limit and no number of epochs, the limit or early stopping ends the run.
_EPOCHS_UNDER_A_LIMIT = 20
# With the seed, these decide the split, so a config file may hold them too.
_DECLARED = ("symmetric", "target")


class GraphOptions(NamedTuple):
    """What the user says of the data."""

    columns: str | None = None
    symmetric: Sequence[str] = ()
    target: str | None = None


@dataclass(frozen=True)
class Plan:
    """A run, ready to start: the whole graph, the part that training sees, and the settings."""

    graph: Graph
    trained: TrainingGraph
    settings: Settings


def plan_run(
    data: Sequence[Path],
    form: GraphOptions,
    given: Values,
    preset: str | None = None,
    *,
    time_limited: bool = False,
) -> Plan:
    declared = {name: given[name] for name in _DECLARED if name in given}
    declared |= {name: value for name, value in form._asdict().items() if value not in (None, ())}
    given = {name: value for name, value in given.items() if name not in _DECLARED}
    with checking():
        form = TypeAdapter(GraphOptions).validate_python(declared)
        seed = Settings(seed=given.get("seed", 0)).seed
    graph = read_graph([local_copy(path) for path in data], seed=seed, **form._asdict())
    trained = TrainingGraph.of(graph)
    settings = choose_settings(trained.size(), given, preset, time_limited=time_limited)
    logger.info("Read %s.", graph.describe())
    return Plan(graph, trained, settings)


def given_values(config: Path | None, **options: object) -> Values:
    """What the user set: a file's settings, then the options that are not None."""
    values = _read_config(config) if config else {}
    return values | {name: value for name, value in options.items() if value is not None}


def config_values(graph: Graph, settings: Values) -> Values:
    """What a config file needs, for a run with these settings on this same split."""
    names = graph.relations.ids
    symmetric = [names[x] for x in graph.symmetric]
    target = None if graph.target is None else names[graph.target]
    return settings | {x: y for x, y in zip(_DECLARED, (symmetric, target), strict=True) if y}


def _read_config(path: Path) -> Values:
    values = read_toml(path)
    for name in values.keys() - {*Settings.model_fields, *_DECLARED}:
        known = closest(name, list(Settings.model_fields)) or list(Settings.model_fields)
        raise InputError(f"{path}: unknown setting {name!r}. Settings include {', '.join(known)}.")
    return values


def choose_settings(
    size: GraphSize, given: Values, preset: str | None = None, *, time_limited: bool = False
) -> Settings:
    with checking():
        # The choices that the others depend on are checked first.
        basis = Settings(**{name: given[name] for name in ("model", "loss") if name in given})
        if preset is None:
            values = default_values(size, basis.model, basis.loss, given.get("negatives"))
        else:
            values = _preset_values(preset, given.get("model"), size)
        if time_limited:
            values["epochs"] *= _EPOCHS_UNDER_A_LIMIT
        return Settings(**values | given)


def _preset_values(name: str, model: str | None, size: GraphSize) -> Values:
    if name not in _PRESETS:
        raise InputError(f"Unknown preset {name!r}. The presets are {', '.join(_PRESETS)}.")
    recipes = {
        model: recipe
        for first, recipe in _PRESETS[name].items()
        for model in (first, *recipe.get(_OTHER_MODELS, ()))
    }
    model = model or next(iter(recipes))
    if model not in recipes:
        raise InputError(f"The preset {name!r} is for --model {' or '.join(recipes)}, not {model}.")
    values = {"model": model, **recipes[model]}
    values.pop(_OTHER_MODELS, None)
    if rows := values.pop(_PAPER_GRAPHS, None):
        values |= rows[min(rows, key=lambda count: abs(math.log(int(count) / size.entities)))]
    return values
