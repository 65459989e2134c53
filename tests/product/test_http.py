import json
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkcast
from linkcast.http.in_flight import MAX_BODY_BYTES
from support.handmade import as_rows, whole_numbers
from support.processes import problem, run, serving

QUERY = {"head": "e1", "relation": "r0"}
TRIPLE = QUERY | {"tail": "e2"}
ROUTES = ["/predict/tail", "/predict/head", "/predict/relation", "/predict/batch", "/score"]
ROUTES += ["/similar", "/explain"]
OTHER = whole_numbers(seed=1)


@pytest.fixture(scope="module")
def client(bundle, tmp_path_factory):
    with serving(bundle, OTHER.write(tmp_path_factory.mktemp("more") / "other")) as client:
        yield client


def posted_apart(client, route, body):
    """On a connection of its own: httpx's pool can close one that another thread is using."""
    with httpx.Client(base_url=client.base_url, timeout=60, trust_env=False, verify=False) as own:
        return own.post(route, json=body)


def test_the_shape_of_an_answer(client, model, bundle):
    query = QUERY | {"head": "aspirin", "candidates": ["e6"], "filter_known": False}
    ((_, score, known),) = model.brute_force(query | QUERY)
    answer = client.post("/predict/tail", json=query).json()
    assert answer.pop("note").startswith("No confidence")
    assert answer == {
        "model": {"name": "drugs", "version": linkcast.load(bundle).version},
        "predictions": [
            {"entity": "e6", "label": model.labels["e6"], "score": score, "rank": 1, "known": known}
            | {"type": "even", "confidence": None, "rerank_score": None}
        ],
    }


def test_it_listens_on_loopback_alone(client):
    connections = psutil.Process(client.process.pid).net_connections()
    assert [x.laddr.ip for x in connections if x.status == "LISTEN"] == ["127.0.0.1"]


def test_health(client):
    assert client.get("/healthz").json() == {"status": "ok"}
    assert [x["name"] for x in client.get("/readyz").json()["models"]] == ["drugs", "other"]


def test_concurrent_callers_each_get_their_own_answer(client, model):
    def ask(query):
        route = "/predict/tail" if "head" in query else "/predict/head"
        return as_rows(posted_apart(client, route, query).json()["predictions"])

    queries = [
        {end: name, "relation": relation, "k": k}
        for k, name in enumerate(model.ids, 1)
        for relation in model.relations
        for end in ("head", "tail")
    ] * 2
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(ask, queries)) == [model.brute_force(query) for query in queries]


def test_every_caller_gets_suggestions_however_many_others_mistype(client):
    def suggested(number):
        response = posted_apart(client, "/predict/tail", QUERY | {"head": f"aspirin{number}"})
        return problem(response, 404)["suggestions"][0]

    with ThreadPoolExecutor(64) as pool:
        assert set(pool.map(suggested, range(200))) == {"aspirin"}
    triples = [TRIPLE | {"head": f"aspirin{number % 40}"} for number in range(80)]
    results = client.post("/score", json={"triples": triples}).json()["results"]
    assert [bool(x["error"]["suggestions"]) for x in results] == ([True] * 32 + [False] * 8) * 2


def test_a_batch_keeps_its_order_and_its_errors_apart(client, model):
    queries = [
        {("head", "tail")[i % 2]: model.ids[i % 60], "relation": "r1", "k": 1 + i % 7}
        for i in range(700)
    ]
    bad = [QUERY | {"head": "asprin"}, QUERY | {"head": "twin"}, QUERY | {"model": "none"}]
    body = {"queries": [*queries[:300], *bad, *queries[300:]]}
    results = client.post("/predict/batch", json=body).json()["results"]
    errors = [results.pop(300)["error"] for _ in bad]
    assert [as_rows(x["predictions"]) for x in results] == list(map(model.brute_force, queries))
    assert [(x["status"], x["code"], x["field"], x["suggestions"][0]) for x in errors] == [
        (404, "unknown_name", "head", "aspirin"),
        (422, "ambiguous_name", "head", "e2"),
        (404, "unknown_name", "model", "drugs"),
    ]
    assert client.post("/predict/batch", json={"queries": []}).json()["results"] == []


@pytest.mark.parametrize("direction", ["tail", "head"])
def test_scores_are_those_of_predictions(client, direction):
    query = {"head" if direction == "tail" else "tail": "e1", "relation": "r0"}
    body = query | {"k": 60, "filter_known": False}
    predictions = client.post(f"/predict/{direction}", json=body).json()["predictions"]
    triples = [query | {direction: x["entity"]} for x in predictions] * 50
    triples.insert(1, TRIPLE | {"tail": "nobody"})
    results = client.post("/score", json={"triples": triples, "direction": direction}).json()[
        "results"
    ]
    assert results.pop(1)["error"]["field"] == "tail"
    assert results == 50 * [
        {"score": x["score"], "known": x["known"], "probability": None} for x in predictions
    ]


def test_relations(client, bundle):
    answer = client.post("/predict/relation", json={"head": "e1", "tail": "e2"}).json()
    assert answer["predictions"] == list(
        map(vars, linkcast.load(bundle).predict_relation("e1", "e2"))
    )
    assert (
        problem(client.post("/predict/relation", json={"head": "e1", "tail": "x"}), 404)["field"]
        == "tail"
    )


def test_a_query_picks_its_model(client, model):
    named = QUERY | {"model": "other"}
    answer = client.post("/predict/tail", json=named).json()
    assert (answer["model"]["name"], as_rows(answer["predictions"])) == (
        "other",
        OTHER.brute_force(QUERY),
    )
    first, second = client.post("/predict/batch", json={"queries": [QUERY, named]}).json()[
        "results"
    ]
    assert (as_rows(first["predictions"]), second) == (model.brute_force(QUERY), answer)


def test_rerank_without_a_ranker_says_so(client):
    plain = client.post("/predict/tail", json=QUERY).json()
    assert client.post("/predict/tail", json=QUERY | {"rerank": True}).json() == plain | {
        "reranked": False
    }


@pytest.mark.parametrize(
    ("route", "body", "status", "field"),
    [
        ("/predict/tail", QUERY | {"relation": "r0_inverse"}, 404, "relation"),
        ("/predict/tail", QUERY | {"head": ""}, 404, "head"),
        ("/predict/tail", {"head": "e1"}, 422, "relation"),
        ("/predict/tail", QUERY | {"head": 1}, 422, "head"),
        ("/predict/tail", QUERY | {"top_k": 1}, 422, "top_k"),
        *(
            ("/predict/tail", QUERY | {"k": k}, 422, "k")
            for k in (0, 1001, 1.5, "3", True, float("nan"), 10**30)
        ),
        ("/predict/tail", QUERY | {"head": "x" * 2_001}, 413, "head"),
        ("/predict/tail", QUERY | {"head": "\ud800"}, 400, None),
        ("/predict/tail", [QUERY], 422, None),
        ("/predict/tail", dict.fromkeys(map(str, range(20_000))), 413, None),
        ("/predict/head", QUERY | {"tail": "e1"}, 422, "head"),
        ("/predict/batch", {"queries": [QUERY, QUERY | {"k": 0}]}, 422, "queries.1.k"),
        ("/predict/batch", {"queries": [TRIPLE]}, 422, "queries.0.tail"),
        ("/predict/batch", {"queries": [QUERY] * 10_001}, 413, "queries"),
        ("/predict/batch", {"queries": [QUERY | {"k": 1000}] * 1_001}, 413, "queries"),
        ("/score", {"triples": [QUERY]}, 422, "triples.0.tail"),
        ("/score", {"triples": [TRIPLE], "direction": "both"}, 422, "direction"),
        ("/score", {"triples": [TRIPLE] * 100_001}, 413, "triples"),
    ],
)
def test_errors_name_their_field(client, route, body, status, field):
    assert problem(client.post(route, content=json.dumps(body)), status).get("field") == field


@pytest.mark.parametrize("content", [b"", b"{", b"\xff\xfe", b"[" * 100_000], ids=range(4))
def test_what_is_not_json(client, content):
    assert problem(client.post("/score", content=content), 400)["code"] == "malformed_json"


def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_its_length(client):
    with socket.create_connection((client.base_url.host, client.base_url.port), 30) as connection:
        connection.sendall(
            b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    chunks = iter([b" " * (MAX_BODY_BYTES // 2)] * 2 + [b"{}"])
    assert problem(client.post("/score", content=chunks), 413)["code"] == "too_large"


def test_wrong_routes_and_methods(client):
    assert problem(client.get("/nothing"), 404)["code"] == "not_found"
    response = client.get("/predict/tail")
    assert (problem(response, 405)["code"], response.headers["allow"]) == (
        "method_not_allowed",
        "POST",
    )


FIELDS = st.sampled_from(
    [
        "head",
        "tail",
        "relation",
        "k",
        "types",
        "candidates",
        "exclude",
        "model",
        "queries",
        "triples",
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["e1", "r0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(FIELDS, inner, max_size=4),
    max_leaves=8,
)


@pytest.mark.parametrize("route", ROUTES)
@given(
    base=st.sampled_from([{}, QUERY, {"tail": "e1"}]),
    changes=st.dictionaries(FIELDS, VALUES, max_size=2),
)
def test_no_input_gives_a_500(client, route, base, changes):
    assert client.post(route, content=json.dumps(base | changes)).status_code in (
        200,
        400,
        404,
        422,
    )


def test_the_docs_page_needs_no_other_host_and_its_examples_work(client):
    page = client.get("/docs").text
    for asset in re.findall(r'(?:src|href)="([^"]+)"', page):
        assert asset.startswith("/")
        assert client.get(asset).status_code == 200
    document = client.get("/openapi.json").json()
    for route in ROUTES:
        examples = document["paths"][route]["post"]["requestBody"]["content"]["application/json"][
            "examples"
        ]
        (example,) = examples.values()
        response = client.post(route, json=example["value"])
        assert response.status_code == 200
        assert '"score"' in response.text or route == "/explain"
        assert '"error"' not in response.text
    referred = set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document)))
    assert referred <= document["components"]["schemas"].keys()


@pytest.mark.parametrize(
    ("workers", "stop"), [(1, signal.SIGINT), (1, signal.SIGTERM), (2, signal.SIGTERM)]
)
def test_settings_from_variables_and_a_clean_stop(bundle, model, workers, stop):
    variables = {
        "LINKCAST_BUNDLES": str(bundle),
        "LINKCAST_WORKERS": str(workers),
        "LINKCAST_NO_CACHE": "true",
    }
    with serving(env=variables) as client:
        found = client.post("/predict/tail", json=QUERY).json()["predictions"]
        assert as_rows(found) == model.brute_force(QUERY)
        assert bool(psutil.Process(client.process.pid).children()) == (workers > 1)
        client.process.send_signal(stop)
        assert client.process.wait(30) == 0


def test_it_refuses_to_start_with_the_cause(client, bundle, tmp_path):
    for arguments, message in (
        ([bundle, "--port", client.base_url.port], "already in use"),
        ([tmp_path / "none", "--port", 0, "--workers", 2], "no such bundle"),
        ([bundle, bundle, "--port", 0], "the same name"),
        ([bundle, "--host", ""], "must name an address"),
        ([bundle, "--port", 0, "--redis-url", "redis://:hunter2@127.0.0.1:x"], "--redis-url must"),
    ):
        printed = run("serve", *arguments, expect=2, timeout=60).stderr
        assert message in printed
        assert "hunter2" not in printed
