"""What a graph is like, and what in it would flatter an evaluation."""

import re
from collections import Counter
from typing import Any

import numpy as np

from linkcast.arrays import Ints, concatenated_ranges, isin_sorted
from linkcast.graph.graph import Graph, Split
from linkcast.graph.relations import summarise_relations

# Two relations overlap notably when this share of one's facts, and this many, are the other's.
_NOTABLE_SHARE = 0.8
_NOTABLE_FACTS = 5
_MIRRORED_SHARE = 0.5
_MOST_PAIRS = 2_000_000
_SYMMETRIC_WORDS = re.compile(
    r"interact|resembl|similar|covar|correlat|coexpress|sibling|spouse|married|border|adjacent|"
    r"neighbou?r|synonym|antonym|same.?as|equivalent|friend|co.?author|homolog",
    re.I,
)


def profile(graph: Graph) -> dict[str, Any]:
    """docs/inspecting.md lists the keys."""
    facts, entities = graph.facts, graph.entities
    degrees = np.bincount(facts[:, ::2].ravel(), minlength=len(entities))
    overlaps = _overlaps(graph)
    mirrored = {a: share for a, b, is_inverse, share in overlaps if is_inverse and a == b}
    names = graph.relations.ids
    return {
        "entities": len(entities),
        "relations": len(graph.relations),
        "triples": len(facts),
        "splits": {x.name.lower(): int(np.sum(graph.splits == x)) for x in Split},
        "labelled_entities": sum(map(bool, entities.labels)),
        "types": dict(Counter(filter(None, entities.types)).most_common()),
        "degrees": {
            "min": int(degrees.min()),
            "median": float(np.median(degrees)),
            "mean": float(degrees.mean()),
            "max": int(degrees.max()),
            "entities_in_one_fact": int(np.sum(degrees == 1)),
        },
        "hubs": [
            {"entity": entities.ids[x], "label": entities.label(x), "facts": int(degrees[x])}
            for x in np.argsort(-degrees, kind="stable")[:5]
        ],
        "self_loops": int(np.sum(facts[:, 0] == facts[:, 2])),
        "by_relation": [vars(x) for x in summarise_relations(graph)],
        "looks_symmetric": _looks_symmetric(graph, mirrored),
        **{
            key: [
                {"relation": names[a], "of": names[b], "share": share}
                for a, b, is_inverse, share in overlaps
                if is_inverse == inverse and a != b
            ]
            for key, inverse in (("inverse_relations", True), ("duplicate_relations", False))
        },
        "held_out": {x.name.lower(): _held_out(graph, x) for x in (Split.VALID, Split.TEST)},
    }


def _pair_keys(facts: Ints, entities: int) -> Ints:
    return facts[:, 0].astype(np.int64) * entities + facts[:, 2]


def _overlaps(graph: Graph) -> list[tuple[int, int, bool, float]]:
    """Relations a and b, whether b is read backwards, and the share of a's pairs that b links.

    Where a and b differ, only notable shares are given.
    """
    facts, count = graph.facts[graph.facts[:, 0] != graph.facts[:, 2]], len(graph.relations)
    keys = _pair_keys(facts, len(graph.entities))
    order = np.argsort(keys)
    facts, keys = facts[order], keys[order]
    # Pairs that many relations link would make this quadratic, so a large graph is sampled.
    meetings = int(np.sum(np.unique(keys, return_counts=True)[1] ** 2))
    sizes = np.bincount(facts[:, 1], minlength=count)
    chances = np.maximum(_MOST_PAIRS / max(meetings, 1), 200 / sizes.clip(1))[facts[:, 1]]
    sample = facts[np.random.default_rng(0).random(len(facts)) < chances]
    sample, found = sample[np.argsort(sample[:, 1], kind="stable")], []
    relations, firsts = np.unique(sample[:, 1], return_index=True)
    for a, own in zip(relations.tolist(), np.split(sample, firsts[1:]), strict=False):
        for is_inverse in (False, True):
            asked = _pair_keys(own[:, ::-1] if is_inverse else own, len(graph.entities))
            starts = keys.searchsorted(asked)
            met = facts[concatenated_ranges(starts, keys.searchsorted(asked, "right") - starts), 1]
            others, shared = np.unique(met, return_counts=True)
            notable = (shared >= _NOTABLE_SHARE * len(own)) | (others == a)
            notable &= shared >= _NOTABLE_FACTS
            pairs = zip(others[notable].tolist(), shared[notable].tolist(), strict=True)
            found += [(a, b, is_inverse, x / len(own)) for b, x in pairs]
    return found


def _looks_symmetric(graph: Graph, mirrored: dict[int, float]) -> list[dict[str, Any]]:
    """Databases often store such a relation one way only, and then only its name gives it away."""
    found = []
    for x, name in enumerate(graph.relations.ids):
        share = mirrored.get(x, 0.0)
        is_named = False
        if share < _MIRRORED_SHARE and _SYMMETRIC_WORDS.search(
            f"{name} {graph.relations.labels[x]}"
        ):
            own = graph.facts[graph.facts[:, 1] == x]
            is_named = bool(np.isin(own[:, 0], own[:, 2]).any())
        if share >= _MIRRORED_SHARE or is_named:
            because = "name" if is_named else "mirrors"
            declared = x in graph.symmetric
            found.append(
                {"relation": name, "because": because, "mirrored": share, "declared": declared}
            )
    return found


def _held_out(graph: Graph, split: Split) -> dict[str, int]:
    train, held, size = graph.facts_of(Split.TRAIN), graph.facts_of(split), len(graph.entities)
    is_trained = np.bincount(train[:, ::2].ravel(), minlength=size) > 0
    pairs = np.sort(_pair_keys(train, size))
    same, reverse = (isin_sorted(_pair_keys(x, size), pairs) for x in (held, held[:, ::-1]))
    is_unseen = ~is_trained[held[:, ::2]]
    return {
        "facts": len(held),
        "ends_linked_in_train": int(np.sum(same | reverse)),
        "ends_linked_backwards_in_train": int(np.sum(reverse)),
        "entities_missing_from_train": len(np.unique(held[:, ::2][is_unseen])),
        "facts_with_such_an_entity": int(is_unseen.any(axis=1).sum()),
    }
