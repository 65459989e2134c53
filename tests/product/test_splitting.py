import random

import pytest

from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph
from support.graphs import family_facts, named_facts, write_facts

STAR = [("hub", "has", f"leaf{i}") for i in range(50)]
RARE = [(f"f{i}_parent0", "rare", f"f{i}_parent1") for i in range(3)]


def split_of(tmp_path, facts, seed=0):
    graph = read_graph([write_facts(tmp_path / "facts.tsv", facts)], seed=seed)
    return [named_facts(graph, split) for split in Split]


@pytest.mark.parametrize("facts", [STAR, STAR[:1], family_facts(1), family_facts() + STAR + RARE])
def test_every_name_keeps_a_training_fact_and_no_fact_is_lost(tmp_path, facts):
    train, valid, test = split_of(tmp_path, facts)
    assert {name for fact in train for name in fact} == {name for fact in facts for name in fact}
    assert sorted([*train, *valid, *test]) == sorted(facts)


def test_each_relation_gives_a_twentieth_and_rare_ones_reach_validation(tmp_path):
    facts = family_facts(50) + RARE
    _, valid, test = split_of(tmp_path, facts)
    assert {fact[1] for fact in valid} == {fact[1] for fact in facts}
    assert len(valid) == pytest.approx(len(facts) / 20, abs=2)
    assert len(test) == pytest.approx(len(facts) / 20, abs=2)


def test_the_split_follows_the_seed_and_not_the_order_of_rows(tmp_path):
    facts = family_facts()
    shuffled = random.Random(0).sample(facts, len(facts))
    assert split_of(tmp_path, facts) == split_of(tmp_path, shuffled)
    assert split_of(tmp_path, facts) != split_of(tmp_path, facts, seed=1)
