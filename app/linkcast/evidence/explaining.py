"""The strongest paths of known facts behind a triple."""

from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from linkcast.answers import Evidence, Fact
from linkcast.arrays import Bools, Ints, isin_sorted
from linkcast.evidence.paths import paths_between
from linkcast.evidence.rules import Rules, body_keys
from linkcast.graph.facts import KnownFacts, directed
from linkcast.lookups import Lookups

_MOST_PATHS_OF_A_RULE = 2


class _RulesOfRelation(NamedTuple):
    """In the order of their keys, with the steps that start and end those of three."""

    rules: Rules
    keys: Ints
    first: Bools
    last: Bools


class Explainer:
    def __init__(self, rules: Rules, known: KnownFacts, lookups: Lookups, relations: int) -> None:
        self.has_rules = bool(len(rules))
        self._known, self._lookups = known, lookups
        self._rules_of = cache(partial(_rules_of, rules, 2 * relations))

    def evidence(self, head: int, relation: int, tail: int, count: int) -> list[Evidence]:
        """By confidence; of one rule's paths, those through entities with the fewest facts."""
        rules, keys, first, last = self._rules_of(directed(relation, for_head=False))
        if head == tail or not len(rules):
            return []
        steps, through = paths_between(self._known, head, tail, first, last)
        matched = np.flatnonzero(isin_sorted(body_keys(steps), keys))
        steps, through = steps[matched], through[matched]
        which, confidence = keys.searchsorted(body_keys(steps)), rules.confidence
        crowds = np.where(through < 0, 0, self._known.degrees(through)).sum(axis=1)
        order = np.lexsort((*through.T[::-1], crowds, which, -confidence[which]))
        found: list[Evidence] = []
        shown: Counter[int] = Counter()
        routes = set()
        for place, rule in zip(order.tolist(), which[order].tolist(), strict=True):
            if len(found) == count:
                break
            # A fact that is stored both ways would give the same path twice.
            route = through[place].tobytes(), (steps[place] // 2).tobytes()
            if route not in routes and shown[rule] < _MOST_PATHS_OF_A_RULE:
                routes.add(route)
                shown[rule] += 1
                path = self._facts([head, *through[place][through[place] >= 0], tail], steps[place])
                found.append(Evidence(path, float(confidence[rule]), int(rules.support[rule])))
        return found

    def _facts(self, entities: list[int], steps: Ints) -> list[Fact]:
        triples = zip(entities, steps.tolist(), entities[1:], strict=False)
        return [self._lookups.as_given(*triple) for triple in triples]


def _rules_of(rules: Rules, directed_relations: int, relation: int) -> _RulesOfRelation:
    own = Rules(rules.rows[rules.rows[:, 0] == relation]).shown()
    own = Rules(own.rows[np.argsort(body_keys(own.bodies))])
    longest, every = own.bodies[own.bodies[:, -1] >= 0], np.arange(directed_relations)
    first, last = (np.isin(every, longest[:, place]) for place in (0, -1))
    return _RulesOfRelation(own, body_keys(own.bodies), first, last)
