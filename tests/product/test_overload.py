"""Refusing, deadlines, callers that leave, and stopping."""

import http.client
import json
import signal
import socket
import time
from contextlib import ExitStack

import pytest

from support.drills import written
from support.handmade import as_rows
from support.processes import metric, problem, serving, wait_for
from support.traffic import Traffic, batch_requests

QUERY = {"head": "e1", "relation": "r0"}
# Ties defeat every shortlist, so each of these scores the whole table.
SLOW = {"queries": [{"head": f"e{x}", "relation": "r0", "k": 1} for x in range(10_000)]}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large"
    return path, *written(path, entities=200_000).values()


def sent(client, route, content, length=None):
    connection = socket.create_connection((client.base_url.host, client.base_url.port), 30)
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(content)}"
    connection.sendall(f"{head}\r\n\r\n{content}".encode())
    return connection


def computed(client):
    return metric(client, "linkcast_batch_size_sum", kind="entities")


def test_past_its_limit_it_gives_right_answers_and_503s_and_stays_healthy(tmp_path):
    models = written(tmp_path / "b")
    with serving(tmp_path / "b", "--no-cache", "--max-requests", 8) as client:
        with Traffic(client.base_url, batch_requests(100), connections=80) as traffic:
            for _ in range(10):
                traffic.wait(100)
                assert client.get("/healthz").is_success
                assert client.get("/readyz").is_success
        assert traffic.statuses.keys() == {200, 503}
        traffic.check(models, refusals=True)
        wait_for(lambda: metric(client, "linkcast_requests_in_flight") == 0)
        assert client.post("/predict/tail", json=QUERY).is_success


def test_large_bodies_under_way_are_bounded(bundle):
    with serving(bundle) as client, ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(sent(client, "/score", " " * 30_000_000, 30_000_001))
        wait_for(lambda: client.post("/score", content=" " * 30_000_000).status_code == 503)
        assert client.post("/predict/tail", json=QUERY).is_success
        stack.close()
        wait_for(lambda: client.post("/score", content=" " * 30_000_000).status_code == 400)


def test_answers_that_nobody_reads_are_bounded_and_then_dropped(large):
    batch = json.dumps({"queries": [QUERY | {"k": 1_000}] * 1_000})
    with serving(large[0], "--request-timeout", 12) as client, ExitStack() as stack:
        unread = [stack.enter_context(sent(client, "/predict/batch", batch)) for _ in range(6)]
        assert {connection.recv(12)[-3:] for connection in unread} == {b"200", b"503"}
        wait_for(lambda: metric(client, "linkcast_requests_in_flight") == 0)
        assert len(client.post("/predict/batch", content=batch).json()["results"]) == 1_000


def test_a_body_of_countless_arrays_is_refused_but_not_one_whose_names_hold_brackets(bundle):
    with serving(bundle) as client:
        problem(client.post("/predict/tail", json=QUERY | {"x": [[0]] * 300_000}), 413)
        problem(client.post("/predict/tail", json=QUERY | {"exclude": ['\\"[[{'] * 100_000}), 404)


def test_deadlines(large):
    with serving(large[0], "--request-timeout", 0.6, "--no-cache") as client:
        assert problem(client.post("/predict/batch", json=SLOW), 504)["code"] == "deadline_exceeded"
        wait_for(lambda: metric(client, "linkcast_queue_items") == 0)
        assert computed(client) < 10_000
        with sent(client, "/score", "{", length=100) as connection:
            assert connection.recv(100).startswith(b"HTTP/1.1 408")


def test_a_short_request_passes_a_long_one_whose_work_is_dropped_when_it_leaves(large):
    path, model = large
    with serving(path, "--no-cache") as client:
        with sent(client, "/predict/batch", json.dumps(SLOW)):
            wait_for(lambda: metric(client, "linkcast_queue_items"))
            found = client.post("/predict/tail", json=QUERY).json()["predictions"]
        wait_for(lambda: metric(client, "linkcast_request_duration_seconds_count", status="499"))
        wait_for(lambda: metric(client, "linkcast_queue_items") == 0)
        assert computed(client) < 10_000
        assert as_rows(found) == model.brute_force(QUERY)


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_fails_readiness_then_drains_and_exits(bundle, model, workers):
    body = json.dumps(QUERY)
    with (
        serving(bundle, "--drain-seconds", 3, "--workers", workers) as client,
        sent(client, "/predict/tail", body[:-1], len(body)) as under_way,
    ):
        wait_for(lambda: metric(client, "linkcast_requests_in_flight"))
        client.process.send_signal(signal.SIGTERM)
        client.headers["Connection"] = "close"
        wait_for(lambda: client.get("/readyz").status_code == 503)
        assert client.get("/healthz").is_success
        time.sleep(4)  # Past the notice, when only requests under way keep it running.
        under_way.sendall(body[-1:].encode())
        response = http.client.HTTPResponse(under_way)
        response.begin()
        assert as_rows(json.load(response)["predictions"]) == model.brute_force(QUERY)
        assert client.process.wait(30) == 0
