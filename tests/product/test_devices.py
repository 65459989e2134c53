"""Choosing a search and a device, from the interfaces."""

import json

import numpy as np
import pytest

import linkcast
from linkcast import runtime
from linkcast.devices import gpu_obstacle
from linkcast.errors import DeviceError
from support.handmade import Handmade, as_rows
from support.processes import run, serving

without_gpu = pytest.mark.skipif(not gpu_obstacle(), reason="needs a host with no GPU")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    random = np.random.default_rng(0)
    table = random.integers(-9, 10, (60, 128)).repeat(300, 0) + random.integers(
        -4, 5, (18_000, 128)
    )
    facts = {(f"e{h}", "r0", f"e{t}") for h, t in random.integers(18_000, size=(3_000, 2))}
    model = Handmade(table, random.integers(1, 3, (2, 128)), sorted(facts))
    return model, model.write(tmp_path_factory.mktemp("large") / "large")


@pytest.mark.parametrize(
    ("search", "used"), [("auto", "int8"), ("flat", "flat"), ("approximate", "approximate")]
)
def test_each_search_over_http(large, search, used):
    model, path = large
    queries = [{"head": head, "relation": "r0"} for head, _, _ in model.facts[:30]]
    with serving(path, "--search", search, "--device", "cpu") as client:
        (details,) = client.get("/models").json()["models"]
        results = client.post("/predict/batch", json={"queries": queries}).json()["results"]
    assert (details["search"], details["device"], details["entities"]) == (used, "cpu", 18_000)
    found = [row for x in results for row in as_rows(x["predictions"])]
    expected = [row for query in queries for row in model.brute_force(query)]
    if search == "approximate":
        assert details["recall_at_10"] >= 0.99
        assert len(set(found) & set(expected)) >= 0.95 * len(set(expected))
    else:
        assert (found, details["recall_at_10"]) == (expected, 1)


def test_doctor(large):
    report = json.loads(run("doctor", large[1], "--json").stdout)
    assert report["healthy"]
    assert report["same_as_flat_on_cpu"] == "64 of 64 queries"
    assert np.__version__ in report["numpy"]


@without_gpu
def test_cuda_never_falls_back(bundle):
    refused = run("serve", bundle, "--device", "cuda", "--port", 0, expect=2, timeout=60)
    assert "--device cuda" in refused.stderr
    assert "onnxruntime" in run("doctor", bundle, "--device", "cuda", expect=1).stdout
    with pytest.raises(DeviceError):
        linkcast.load(bundle, device="cuda")


@without_gpu
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_session_that_did_not_get_the_gpu_is_refused(model):
    with pytest.raises(DeviceError):
        runtime.open_session(model.member().encoder, runtime.session_options(1), "cuda")


@pytest.mark.parametrize("option", [{"search": "fast"}, {"device": "gpu"}, {"threads": 0}])
def test_an_unknown_option_is_named(bundle, option):
    with pytest.raises(linkcast.InputError, match=next(iter(option))):
        linkcast.load(bundle, **option)
