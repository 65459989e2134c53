"""The chart, against Kubernetes' schemas; and its containers' commands, run as processes."""

import json
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from support.handmade import as_rows
from support.processes import need, run, serving

CHART = Path(__file__).parents[2] / "docker/helm/linkcast"
LEAST = {"bundles": [{"name": "drugs", "url": "s3://b/drugs"}], "keys": {"secret": "keys"}}
TRAINING = {"enabled": True, "claim": "data", "data": ["facts.tsv"], "publishTo": "s3://b/new"}
MOST = {
    "bundles": [*LEAST["bundles"], {"name": "7", "url": "gs://b/x", "version": "012345678901"}],
    "keys": {"secret": "keys", "admin": True},
    "redis": {"secret": "redis"},
    "storage": {"secret": "cloud", "env": {"AWS_ALLOW_HTTP": True}},
    "env": {"LINKCAST_REDIS_TTL": 10_000_000},
    "gpu": {"enabled": True},
    "autoscaling": {"enabled": False},
    "training": TRAINING | {"gpus": 2, "args": ["--dim", 64]},
}


def helm(values, *command):
    need("helm")
    arguments = ["helm", *command, CHART, "--values", "-"]
    return subprocess.run(arguments, input=json.dumps(values), capture_output=True, text=True)


def rendered(values):
    done = helm(values, "template", "linkcast")
    assert not done.returncode, done.stderr
    return {x["kind"]: x for x in yaml.safe_load_all(done.stdout) if x}


def pod(resource):
    return resource["spec"]["template"]["spec"]


@pytest.mark.parametrize("values", [LEAST, MOST, {"training": TRAINING}])
def test_the_chart_fits_the_schemas(values):
    assert not helm(values, "lint", "--strict").returncode
    for resource in rendered(values).values():
        kubernetes_validate.validate(resource, kubernetes_validate.utils.latest_version(), True)


def test_options_reach_the_right_containers():
    least, most = rendered(LEAST), rendered(MOST)
    assert {"HorizontalPodAutoscaler", "PodDisruptionBudget", "Service"} <= least.keys()
    assert "replicas" not in least["Deployment"]["spec"]
    (server,), fetchers = (pod(most["Deployment"])[x] for x in ("containers", "initContainers"))
    assert (server["image"], server["resources"]["limits"]["nvidia.com/gpu"]) == (
        "linkcast:0.2.0-gpu",
        1,
    )
    assert {"name": "LINKCAST_REDIS_TTL", "value": "10000000"} in server["env"]
    assert "envFrom" not in server
    assert fetchers[1]["envFrom"] == [{"secretRef": {"name": "cloud"}}]
    assert "nvidia.com/gpu" not in fetchers[1]["resources"]["limits"]
    assert "--nproc-per-node=2" in pod(most["Job"])["initContainers"][0]["command"]
    assert "keys.secret" in helm({"bundles": LEAST["bundles"]}, "template", "x").stderr


def test_its_commands_train_publish_fetch_and_serve(family_file, tmp_path):
    url = (tmp_path / "store").as_uri()
    training = {"data": [str(family_file)], "args": ["--epochs", 2], "publishTo": url}
    values = {"bundles": [{"name": "family", "url": url}], "training": TRAINING | training}
    resources = rendered(LEAST | values)
    pods = map(pod, (resources["Job"], resources["Deployment"]))
    *jobs, (command, *options) = (
        [x.replace("/bundles/", f"{tmp_path}/") for x in container["args"]]
        for each in pods
        for container in each["initContainers"] + each["containers"]
    )
    for job in jobs:
        run(*job)
    with serving(*options, "--drain-seconds=0", command=command) as client:
        (server,) = pod(resources["Deployment"])["containers"]
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert client.get(server[probe]["httpGet"]["path"]).is_success
        answer = client.post("/predict/tail", json={"head": "f1_child0", "relation": "lives_in"})
        assert len(as_rows(answer.json()["predictions"])) == 10
