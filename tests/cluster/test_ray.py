"""A table in shards, on two real Ray nodes, against brute force and against one process."""

import random
import subprocess
from ipaddress import ip_address

import numpy as np
import polars as pl
import psutil
import pytest

from support.clusters import RayCluster, kill_tree, shards_of
from support.graphs import family_facts, write_facts
from support.handmade import Handmade, as_rows, whole_numbers
from support.processes import problem, run, serving, wait_for
from support.traffic import Traffic, mixed_requests, random_query


@pytest.fixture(scope="module")
def cluster():
    with RayCluster() as started:
        started.add_node()
        yield started


def test_every_route_and_bulk_job_answers_as_one_process_does(cluster, tmp_path):
    ties, trained = whole_numbers(), tmp_path / "trained"
    facts = write_facts(tmp_path / "facts.tsv", family_facts(40))
    run("train", facts, "--out", trained, "--dim", 8, "--epochs", 12)
    sharded, draw = ["--ray", cluster.address, "--shards", 3], random.Random(0)
    queries = [random_query(60, draw) for _ in range(300)]
    queries += [
        {"head": "e1", "relation": "r0", "candidates": x} for x in ([], ["e9"], ["e0", "e59"])
    ]
    query = {"head": "f3_child0", "relation": "sibling_of", "k": 100}
    triples = [{"head": h, "relation": r, "tail": t} for h, r, t in family_facts(40)[::-7]]
    requests = [
        ("/predict/tail", query),
        ("/predict/tail", query | {"rerank": True, "explain": True, "exclude": ["town1"]}),
        ("/predict/relation", {"head": "f3_child0", "tail": "town1"}),
        ("/score", {"triples": triples, "direction": "head"}),
        ("/score", {"triples": [triples[0] | {"tail": "nobody"}]}),
        ("/similar", {"entity": "f3_child0", "k": 100}),
        ("/similar", {"entity": "e7", "k": 60, "model": "ties"}),
    ]
    bundles = trained, ties.write(tmp_path / "ties")
    with serving(*bundles, *sharded) as client, serving(*bundles) as alone:
        assert client.get("/models").json()["models"][0]["shards"] == 3
        assert all(shards_of(node) for node in cluster.nodes)
        results = client.post("/predict/batch", json={"queries": queries, "model": "ties"}).json()
        found = [as_rows(x["predictions"]) for x in results["results"]]
        assert found == list(map(ties.brute_force, queries))
        for route, body in requests:
            ours, theirs = (x.post(route, json=body).raise_for_status() for x in (client, alone))
            assert ours.json() == theirs.json(), route
    wait_for(lambda: not any(map(shards_of, cluster.nodes)))

    pl.DataFrame(triples).drop("tail").write_csv(tmp_path / "queries.csv")
    for job in (
        ["predict", trained, "--queries", tmp_path / "queries.csv"],
        ["score", trained, facts],
    ):
        for name, options in (("a.csv", sharded), ("b.csv", [])):
            run(*job, "--out", tmp_path / name, "--overwrite", *options)
        assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_a_killed_node_gives_503_until_its_shard_is_back_and_never_a_partial_list(
    cluster, tmp_path
):
    model = whole_numbers()
    path, query = model.write(tmp_path / "b"), {"head": "e1", "relation": "r0"}
    options = ["--ray", cluster.address, "--shards", 2, "--no-cache"]
    with serving(path, *options, env={"LINKCAST_ADMIN_KEYS": "key"}) as client:
        version = client.get("/models").json()["models"][0]["version"]
        whole_numbers(seed=1).write(path, overwrite=True)  # The restored shard must not be this.
        with Traffic(client.base_url, mixed_requests(300), connections=4) as traffic:
            traffic.wait(100)
            assert shards_of(cluster.nodes[1])
            kill_tree(cluster.nodes[1])
            wait_for(lambda: client.get("/readyz").status_code == 503)
            assert client.get("/healthz").is_success
            wait_for(lambda: client.get("/readyz").is_success, 120)
            before = traffic.statuses[200]
            wait_for(lambda: traffic.statuses[200] > before + 100)
        assert traffic.statuses[503]
        traffic.check({version: model}, refusals=True)

        client.post("/admin/reload", headers={"Authorization": "Bearer key"}).raise_for_status()
        found = as_rows(client.post("/predict/tail", json=query).json()["predictions"])
        assert found == whole_numbers(seed=1).brute_force(query)
        wait_for(lambda: len(shards_of(cluster.nodes[0])) == 2)

        for shard in shards_of(cluster.nodes[0]):
            shard.kill()
        refused = client.post("/predict/tail", json=query)
        assert problem(refused, 503)["code"] == "shard_lost"
        assert refused.headers["retry-after"]
        wait_for(lambda: client.post("/predict/tail", json=query).is_success)


@pytest.fixture
def outward_address():
    """As on a real host, but the address and its route are on the loopback device too."""
    changes = ["addr {} 192.0.2.1/32 dev lo", "route {} default dev lo src 192.0.2.1"]
    for change in changes:
        subprocess.run(["ip", *change.format("add").split()], check=True)
    yield
    for change in reversed(changes):
        subprocess.run(["ip", *change.format("del").split()], check=True)


@pytest.mark.usefixtures("outward_address")
def test_a_local_cluster_stays_on_loopback_and_the_front_end_does_not_hold_the_table(tmp_path):
    rng = np.random.default_rng(0)
    model = Handmade(rng.integers(-9, 9, (20_000, 512)), np.ones((2, 512)), [("e1", "r0", "e2")])
    query = {"head": "e1", "relation": "r0"}
    with serving(model.write(tmp_path / "b"), "--ray", "local", "--shards", 2) as client:
        found = as_rows(client.post("/predict/tail", json=query).json()["predictions"])
        assert found == model.brute_force(query)
        front = psutil.Process(client.process.pid)
        family = [front, *front.children(recursive=True)]
        listening = [y for x in family for y in x.net_connections() if y.status == "LISTEN"]
        addresses = {ip_address(x.laddr.ip.removeprefix("::ffff:")) for x in listening}
        assert len(listening) > 3
        assert all(x.is_loopback for x in addresses), listening
        held = sum(x.rss for x in front.memory_maps() if x.path.endswith("table.npy"))
        assert held < model.table.nbytes / 10
    assert client.process.returncode == 0
    assert not psutil.wait_procs(family[1:], 30)[1]


def test_what_cannot_be_sharded_is_refused(tmp_path):
    path = whole_numbers().write(tmp_path / "b")
    run("ensemble", path, path, "--out", tmp_path / "both")
    for arguments, cause in (
        ([tmp_path / "both", "--ray", "local", "--shards", 2], "is an ensemble"),
        ([path, "--ray", "local"], "--shards"),
        ([path, "--ray", "local", "--shards", 61], "only 60 entities"),
        ([path, "--ray", "local", "--shards", 2, "--workers", 2], "--workers 1"),
    ):
        assert cause in run("serve", *arguments, "--port", 0, expect=2).stderr
