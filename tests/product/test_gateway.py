"""The shipped nginx configuration, before real replicas."""

import re

import httpx

from support import drills
from support.processes import gateway, problem, serving, wait_for


def test_a_rolling_restart_and_a_killed_replica_fail_no_request(tmp_path):
    assert drills.restarts(tmp_path, rounds=1, requests=200).statuses[200] > 500


def test_pages_errors_and_what_is_not_published(bundle):
    with (
        serving(bundle, "--trusted-proxies", "127.0.0.1") as replica,
        gateway([replica.base_url.port]) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        for prefix in ("", "/linkcast"):
            page = client.get(f"{prefix}/docs").text
            for link in re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page):
                assert link.startswith(f"{prefix}/")
                assert client.get(link).is_success
            for hidden in ("/metrics", "/admin/reload", "//admin/reload", "/%6detrics"):
                assert "each replica" in problem(client.get(url + prefix + hidden), 404)["detail"]
        assert client.get("/linkcast/openapi.json").json()["servers"] == [{"url": "/linkcast"}]
        problem(client.get("/models", headers={"Host": "elsewhere.example"}), 400)
        problem(client.post("/score", content=bytes(2**25 + 1)), 413)
        answer = client.get("/models", headers={"X-Forwarded-For": "192.0.2.1"})
        wait_for(lambda: answer.headers["x-request-id"] in replica.log())
        assert "192.0.2.1" not in replica.log()
        replica.process.kill()
        replica.process.wait()
        answer = client.get("/models")
        assert (problem(answer, 503)["code"], answer.headers["retry-after"]) == ("unavailable", "1")
