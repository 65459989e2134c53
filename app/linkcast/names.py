"""Looking up the names in one call's queries."""

import numpy as np

from linkcast.arrays import Ints
from linkcast.errors import UnknownNameError
from linkcast.graph.graph import Graph
from linkcast.graph.vocabulary import Vocabulary

# Each search for suggestions reads the whole vocabulary.
_MOST_SUGGESTED = 32


def unknown_model(name: str | None, loaded: list[str]) -> UnknownNameError:
    return UnknownNameError(f"model: {name!r} is not loaded.", field="model", suggestions=loaded)


class NameFinder:
    """Finds names, and suggests spellings for a bounded number of unknown ones."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._suggested: dict[tuple[int, str], list[str]] = {}

    def entity(self, name: str, field: str) -> int:
        return self._find(self._graph.entities, name, field)

    def relation(self, name: str) -> int:
        return self._find(self._graph.relations, name, "relation")

    def entities(self, names: list[str], field: str) -> Ints:
        """Distinct and ascending."""
        return np.unique(np.array([self.entity(name, field) for name in names], dtype=np.int64))

    def _find(self, vocabulary: Vocabulary, name: str, field: str) -> int:
        try:
            return vocabulary.find(name, field)
        except UnknownNameError as error:
            key = id(vocabulary), name
            if key not in self._suggested and len(self._suggested) < _MOST_SUGGESTED:
                self._suggested[key] = vocabulary.suggest(name)
            error.suggestions = self._suggested.get(key, [])
            raise
