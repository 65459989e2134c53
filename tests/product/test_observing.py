"""Metrics, the log, and the OpenAPI document against the service itself."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import httpx
import pytest

from support.drills import ADMIN_KEY
from support.processes import LINKCAST, free_port, is_listening, metric, serving, wait_for
from support.traffic import Traffic, mixed_requests

ROOT = Path(__file__).parents[2]
COUNT = "linkcast_request_duration_seconds_count"


@pytest.mark.parametrize("workers", [1, 2])
def test_metrics_and_the_log_count_every_request_once(bundle, workers):
    queries = [x for x in mixed_requests(200) if x[0] in ("/predict/tail", "/predict/head")]
    with serving(bundle, "--workers", workers) as client:
        with Traffic(client.base_url, queries, connections=16) as traffic:
            traffic.wait(1_500)
        total = traffic.statuses.total()
        wait_for(lambda: client.log().count('"request"') == total)
        lines = [x for x in map(json.loads, client.log().splitlines()) if "request_id" in x]
        assert Counter(line["status"] for line in lines) == traffic.statuses
        assert len({line["request_id"] for line in lines}) == total

        client.headers["Connection"] = "close"
        for _ in range(6):
            assert sum(metric(client, COUNT, route=x) for x in dict(queries)) == total
            assert metric(client, "linkcast_cache_lookups_total") == total
        assert metric(client, "linkcast_cache_lookups_total", result="local_hit") > 0
        (model,) = client.get("/models").json()["models"]
        assert metric(client, "linkcast_model_info", model="drugs", version=model["version"]) == 1

        for number in range(20):
            client.request("PATCH", f"/made-up-{number}", headers={"X-Request-Id": "a b"})
        text = client.get("/metrics").text
        assert "made-up" not in text + client.log()
        wait_for(lambda: metric(client, COUNT, route="other") == 20)
        for page in ("docker/alerts.yaml", "docs/runbook.md"):
            for name in re.findall(r"linkcast_\w+", (ROOT / page).read_text()):
                assert name in text


def test_a_log_that_nobody_reads_stops_nothing(bundle):
    port = free_port()
    command = [*LINKCAST, "serve", bundle, "--port", str(port), "--drain-seconds", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            wait_for(lambda: is_listening(port))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                with Traffic(client.base_url, mixed_requests(20)) as traffic:
                    traffic.wait(25_000)
                assert metric(client, "linkcast_dropped_log_lines_total") > 0
        finally:
            process.terminate()
        assert process.wait(30) == 0


def test_schemathesis_finds_no_error_and_no_mismatch(bundle, tmp_path):
    variables = {"LINKCAST_API_KEYS": "key", "LINKCAST_ADMIN_KEYS": ADMIN_KEY}
    # Schemathesis does not expect a name past its maxLength to get 413.
    rejections = "[checks.negative_data_rejection]\nexpected-statuses = [400, 404, 405, 413, 422]"
    (tmp_path / "schemathesis.toml").write_text(rejections)
    with serving(bundle, env=variables) as client:
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run"),
            *(client.base_url.join("/openapi.json"), "-H", f"Authorization: Bearer {ADMIN_KEY}"),
            *("--seed", 0, "--max-examples", 15, "--no-color"),
        ]
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        client.headers["Authorization"] = "Bearer key"
        assert metric(client, COUNT, route="/predict/batch", status="200") > 0
