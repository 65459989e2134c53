import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import linkcast
from support.handmade import as_rows


@pytest.fixture(scope="module")
def predictor(bundle):
    return linkcast.load(str(bundle))


def test_public_names():
    assert set(linkcast.__all__) == {
        *("AmbiguousNameError", "BundleError", "InputError", "LinkcastError", "NameLookupError"),
        *("Prediction", "RelationPrediction", "Score", "UnknownNameError", "load"),
        *("Entity", "Fact", "Neighbour", "inspect", "train", "update"),
        *("Evidence", "ExplainedPrediction", "Explanation"),
    }


def test_serving_never_imports_torch(bundle):
    script = """
import sys, linkcast, linkcast.cli, linkcast.http.app, linkcast.evaluation
linkcast.load(sys.argv[1]).predict_tail("e1", "r0")
sys.exit("torch" in sys.modules or "faiss" not in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script, bundle]).returncode == 0


def test_ids_labels_and_spaces(predictor, model):
    expected = model.brute_force({"tail": "e1", "relation": "r2"})
    for name in ("e1", "aspirin", " e1\t"):
        assert as_rows(predictor.predict_head(name, "r2 ")) == expected
    (found,) = predictor.predict_tail("e0", "r0", candidates=["aspirin"], filter_known=False)
    assert (found.entity, found.label) == ("e1", "aspirin")


def test_an_id_wins_over_a_label(predictor, model):
    found = predictor.predict_tail("e5", "r0")
    assert as_rows(found) == model.brute_force({"head": "e5", "relation": "r0"})


def test_name_errors(predictor):
    with pytest.raises(linkcast.AmbiguousNameError, match="e2, e3") as ambiguous:
        predictor.predict_tail("twin", "r0")
    assert ambiguous.value.suggestions == ["e2", "e3"]
    with pytest.raises(linkcast.UnknownNameError) as unknown:
        predictor.predict_head("Asprin", "r0")
    assert (unknown.value.field, unknown.value.suggestions[0]) == ("tail", "aspirin")


def test_a_name_error_crosses_processes_without_its_vocabulary(predictor):
    predictor.predict_tail("e1", "r0", types=["odd"])
    (error,) = predictor.predict_batch([{"head": "asprin", "relation": "r0"}])
    copy = pickle.loads(pickled := pickle.dumps(error))
    assert (type(copy), str(copy), copy.field) == (type(error), str(error), "head")
    assert copy.suggestions[0] == "aspirin"
    assert b"e59" not in pickled


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"k": 0}, "k"),
        ({"k": 1001}, "k"),
        ({"top": 3}, "top"),
        ({"types": "odd"}, "types"),
        ({"types": ["od"]}, "types"),
        ({"exclude": ["nobody"]}, "exclude"),
        ({"model": "other"}, "model"),
    ],
)
def test_bad_options_name_their_field(predictor, options, field):
    with pytest.raises(linkcast.InputError) as error:
        predictor.predict_tail("e1", "r0", **options)
    assert error.value.field == field


@pytest.mark.parametrize("direction", ["tail", "head"])
def test_scores_in_either_direction(predictor, model, direction):
    triples = [(h, r, t) for h in model.ids[:20] for r in model.relations for t in model.ids]
    expected = []
    for head, relation, tail in triples:
        given, answer = (head, tail) if direction == "tail" else (tail, head)
        score = model.scores(given, relation, direction == "head")[model.ids.index(answer)]
        expected.append(linkcast.Score(score, (head, relation, tail) in model.known))
    assert predictor.score(triples, direction) == expected


def test_an_unknown_name_spoils_only_its_own_item(predictor):
    good, bad = {"head": "e1", "relation": "r0"}, {"head": "e1", "relation": "nope"}
    for ask, extra in ((predictor.predict_batch, {}), (predictor.score, {"tail": "e2"})):
        first, error, last = ask([good | extra, bad | extra, good | extra])
        assert first == last == ask([good | extra])[0]
        assert (type(error), error.field) == (linkcast.UnknownNameError, "relation")
        assert ask([]) == []


def test_relations_between_two_entities(predictor, model):
    head, known, tail = model.facts[0]
    scores = {r: model.scores(head, r)[model.ids.index(tail)] for r in model.relations}
    found = predictor.predict_relation(head, tail, filter_known=False)
    assert [(x.relation, x.score) for x in found] == sorted(scores.items(), key=lambda x: -x[1])
    assert known in [x.relation for x in found if x.known]
    unknown = [x.relation for x in found if not x.known]
    assert [x.relation for x in predictor.predict_relation(head, tail)] == unknown


def test_threads_can_share_a_predictor(predictor, model):
    queries = [{"head": name, "relation": "r1"} for name in model.ids] * 5
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda query: as_rows(predictor.predict_tail(**query)), queries))
    assert found == [model.brute_force(query) for query in queries]
