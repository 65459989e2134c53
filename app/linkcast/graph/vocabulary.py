"""The names of a graph's entities or relations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import repeat

import numpy as np

from linkcast.arrays import Ints
from linkcast.errors import AmbiguousNameError, InputError, UnknownNameError
from linkcast.graph.name_search import NameSearch, closest

MAX_NAME_LENGTH = 2_000
_MOST_IDS_LISTED = 50
_NONE = np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Vocabulary:
    """Ids in ascending order, so that a position's order is its id's. "" is no label or type."""

    ids: list[str]
    labels: list[str]
    types: list[str]
    # Each id's space, where Neo4j's headers name any and the ids do not spell them out.
    spaces: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.ids)

    def label(self, position: int) -> str:
        return self.shown[position]

    @cached_property
    def shown(self) -> list[str]:
        """What to show a person: the label, or the id where there is none."""
        return [label or name for label, name in zip(self.labels, self.ids, strict=True)]

    def find(self, name: str, field: str) -> int:
        """The position of an id or, failing that, of a label that only one id has."""
        name = name.strip()
        position = self._by_id.get(name)
        if position is not None:
            return position
        owners = self._by_label.get(name)
        if owners is None:
            message = f"{field}: unknown name {name!r}."
            raise UnknownNameError(message, field=field, suggest=partial(self.suggest, name))
        if len(owners) > 1:
            ids = [self.ids[owner] for owner in owners[:_MOST_IDS_LISTED]]
            listed = ", ".join(ids) + (", ..." if len(owners) > len(ids) else "")
            message = f"{field}: the label {name!r} belongs to {len(owners)} ids: {listed}."
            raise AmbiguousNameError(message, field=field, suggest=ids.copy)
        return owners[0]

    def positions(self, ids: Sequence[str]) -> Ints:
        """By id alone, with -1 for an id that is not here."""
        return np.fromiter(map(self._by_id.get, ids, repeat(-1)), np.int32, len(ids))

    def subset(self, positions: Ints) -> "Vocabulary":
        kept = positions.tolist()
        parts = self.ids, self.labels, self.types, self.spaces
        return Vocabulary(*(part and [part[x] for x in kept] for part in parts))

    def find_all(self, names: Sequence[str], field: str) -> Ints:
        """Distinct and ascending."""
        names = _listed(names, field)
        found = self.positions(names).astype(np.int64)
        for place in np.flatnonzero(found < 0).tolist():
            found[place] = self.find(names[place], field)
        return np.unique(found)

    def in_space(self, space: str, names: list[str]) -> list[str]:
        """Names from one of Neo4j's id spaces, as they are spelled here."""

        def spelled(name: str) -> str:
            position, whole = self._by_id.get(name), f"{space}:{name}"
            own = self.spaces[position] if self.spaces and position is not None else ""
            return whole if whole in self._by_id or own not in ("", space) else name

        return list(map(spelled, names))

    def of_types(self, types: Sequence[str], field: str = "types") -> Ints:
        """The ascending positions of the entities that have any of these types."""
        wanted = frozenset(name.strip() for name in _listed(types, field))
        if unknown := sorted(wanted - self._by_type.keys()):
            raise UnknownNameError(
                f"{field}: unknown type {unknown[0]!r}."
                + ("" if self._by_type else " This graph has no entity types."),
                field=field,
                suggest=lambda: closest(unknown[0], list(self._by_type), cutoff=0),
            )
        return self._union_of_types(wanted)

    def prepare(self) -> None:
        """Build the look-up tables now, where the first query would otherwise wait for them."""
        _ = self._by_id, self._by_label, self._by_type, self.shown

    def suggest(self, name: str) -> list[str]:
        """Ids and labels that are spelled like `name`."""
        return self.search.spelled_like(name)

    @cached_property
    def _by_id(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.ids)}

    @cached_property
    def _by_label(self) -> dict[str, list[int]]:
        return _group(self.labels)

    @cached_property
    def _by_type(self) -> dict[str, Ints]:
        """`a|b` is both types, and may itself be one's name."""
        groups: dict[str, list[int]] = defaultdict(list)
        for cell, positions in _group(self.types).items():
            for name in {cell, *cell.split("|")}:
                groups[name] += positions
        return {name: np.sort(positions) for name, positions in groups.items()}

    @cached_property
    def _union_of_types(self) -> Callable[[frozenset[str]], Ints]:
        by_type = self._by_type
        return lru_cache(16)(
            lambda types: np.unique(np.concatenate([_NONE, *(by_type[x] for x in types)]))
        )

    @cached_property
    def search(self) -> NameSearch:
        """Built when it is first used: some seconds for a million names."""
        labelled = [x for x, label in enumerate(self.labels) if label and label != self.ids[x]]
        names = self.ids + [self.labels[x] for x in labelled]
        return NameSearch(names, np.r_[np.arange(len(self)), labelled].astype(np.int32))


def _listed(names: Sequence[str], field: str) -> list[str]:
    if isinstance(names, str):
        raise InputError(f"{field}: must be a list of names.", field=field)
    return list(names)


def _group(values: list[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for position, value in enumerate(values):
        if value:
            groups[value].append(position)
    return dict(groups)
