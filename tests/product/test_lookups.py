import numpy as np
import pytest

import linkcast
from linkcast.graph.vocabulary import Vocabulary
from support.handmade import whole_numbers
from support.processes import problem, serving

LABELS = {
    "e1": "Aspirin",
    "e2": "aspirin lysine",
    "e3": "low-dose ASPIRIN",
    "e4": "贾宝玉",
    "e5": "Asprin",
}
MODEL = whole_numbers(labels=LABELS, symmetric=("r1",))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return MODEL.write(tmp_path_factory.mktemp("lookups") / "b")


@pytest.fixture(scope="module")
def client(path):
    with serving(path) as client:
        yield client


def found(client, **parameters):
    return [x["entity"] for x in client.get("/entities", params=parameters).json()["entities"]]


def test_an_entity_s_relations_and_its_facts_at_one_end(tmp_path):
    model = whole_numbers(symmetric=("r2",))
    with serving(model.write(tmp_path / "b")) as client:
        for row in client.get("/relations?entity=e1").json()["relations"]:
            for end, place in (("head", 0), ("tail", 2)):
                own = {x for x in model.known if x[1] == row["relation"] and x[place] == "e1"}
                asked = {"entity": "e1", "relation": row["relation"], "end": end}
                page = client.get("/facts", params=asked).json()
                assert row[f"as_{end}"] == page["total"] == len(own)
                assert {(x["head"], x["relation"], x["tail"]) for x in page["facts"]} <= set(
                    model.facts
                )
        assert page["entity"] == {"entity": "e1", "label": "e1", "type": "odd"}
        assert client.get("/relations?entity=e50").json()["total"] == 0
    assert [x.entity for x in linkcast.load(tmp_path / "b").find_entities("e5", 2)] == ["e5", "e50"]


def test_entities_that_start_with_the_text_then_hold_it_then_resemble_it(client):
    assert found(client, q=" aspirin") == ["e1", "e2", "e3", "e5"]
    assert found(client, q="aspirin", type="odd", offset=1, limit=1) == ["e3"]
    assert found(client, q="宝玉") == ["e4"]
    assert found(client, q="E1")[:3] == ["e1", "e10", "e11"]
    assert found(client, q="zzzz") == found(client, q="\0(*") == []
    assert found(client, limit=1_000) == MODEL.ids
    assert (
        found(client, type="even", offset=28) == [x for x in MODEL.ids if int(x[1:]) % 2 == 0][28:]
    )


def test_names_are_found_among_many():
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijklmnop"), 8)) for _ in range(60_000)]
    labels = [f"{a} {b}" for a, b in zip(words[::2], words[1::2], strict=True)]
    labels[7] = "红楼梦里的贾宝玉"
    names = Vocabulary([f"Q{x:05}" for x in range(30_000)], labels, [""] * 30_000)
    for x in range(10, 30_000, 1_500):
        misspelt = labels[x][:3] + "z" + labels[x][4:]
        for text in (labels[x][:7].upper(), labels[x][9:], misspelt, names.ids[x]):
            assert names.search.find(text)[0] == x
        assert names.suggest(misspelt)[0] == labels[x]
    assert names.search.find("贾宝") == [7]
    assert names.search.find("q", np.array([29_999])) == [29_999]


def test_facts_as_they_were_given_in_pages(client, path):
    for entity in ("e1", "e7", "e59"):
        expected = sorted(x for x in MODEL.facts if entity in x[::2])
        pages = [
            client.get("/facts", params={"entity": entity, "limit": 7, "offset": x}).json()
            for x in range(0, 35, 7)
        ]
        listed = [fact for page in pages for fact in page["facts"]]
        assert sorted((x["head"], x["relation"], x["tail"]) for x in listed) == expected
        assert pages[0]["total"] == len(expected)
        assert list(map(vars, linkcast.load(path).facts(entity))) == listed
    answer = client.get("/facts", params={"entity": "Aspirin", "relation": "r2"}).json()
    assert {x["relation"] for x in answer["facts"]} == {"r2"}


def test_relations(client):
    relations = client.get("/relations").json()["relations"]
    assert [(x["relation"], x["facts"], x["symmetric"]) for x in relations] == [
        (name, sum(x[1] == name for x in MODEL.facts), name == "r1") for name in MODEL.relations
    ]
    assert sorted(relations[0]["head_types"]) == ["even", "odd"]


def test_similar_against_the_cosines_definition(client, path):
    units = MODEL.table / np.linalg.norm(MODEL.table.astype("f8"), axis=1, keepdims=True)
    cosines = dict(zip(MODEL.ids, units @ units[MODEL.ids.index("e1")], strict=True))
    nearest = client.post("/similar", json={"entity": "Aspirin", "k": 100}).json()["entities"]
    assert {x["entity"]: x["score"] for x in nearest} == pytest.approx(
        {x: y for x, y in cosines.items() if x != "e1"}, abs=1e-6
    )
    assert [x["score"] for x in nearest] == sorted((x["score"] for x in nearest), reverse=True)
    odd = linkcast.load(path).similar("e1", 5, types=["odd"])
    assert [x.entity for x in odd] == [x["entity"] for x in nearest if x["type"] == "odd"][:5]


def test_a_mirror_is_known_to_every_route(client):
    head, relation, tail = next(x for x in MODEL.known - set(MODEL.facts))
    triple = {"head": head, "relation": relation, "tail": tail}
    assert client.post("/score", json={"triples": [triple]}).json()["results"][0]["known"]
    offered = client.post("/predict/relation", json={"head": head, "tail": tail}).json()[
        "predictions"
    ]
    assert relation not in [x["relation"] for x in offered]


def test_errors(client):
    assert "Aspirin" in problem(client.get("/facts?entity=Aspirn"), 404)["suggestions"]
    assert problem(client.post("/similar", json={"entity": "?"}), 404)["field"] == "entity"
    assert problem(client.get("/entities?type=od"), 404)["suggestions"][0] == "odd"
    for url in ("/facts", "/entities?limit=0", "/entities?query=a", "/entities?q=a&q=b"):
        problem(client.get(url), 422)
    assert client.get("/entities?q=%ff%ed%a0%80").is_success
