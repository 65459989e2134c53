"""Small graphs for tests."""

import itertools


def family_facts(families=12, children=4):
    """Families in which held-out facts follow from the rest."""
    facts = []
    for family in range(families):
        parents = [f"f{family}_parent{i}" for i in range(2)]
        young = [f"f{family}_child{i}" for i in range(children)]
        for parent, child in itertools.product(parents, young):
            facts += [(parent, "parent_of", child), (child, "child_of", parent)]
        facts += [(a, "sibling_of", b) for a, b in itertools.permutations(young, 2)]
        facts += [(person, "lives_in", f"town{family % 4}") for person in parents + young]
    return facts


def write_facts(path, facts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(fact) + "\n" for fact in facts), encoding="utf-8")
    return path


def named_facts(graph, *splits):
    facts = graph.facts_of(*splits) if splits else graph.facts
    entities, relations = graph.entities.ids, graph.relations.ids
    return {(entities[h], relations[r], entities[t]) for h, r, t in facts}
