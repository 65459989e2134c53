import json
import os

import pytest

from linkcast.errors import InputError
from linkcast.http import server
from linkcast.serving.access import read_keys
from linkcast.serving.settings import ServeSettings
from support.processes import problem, run, serving, wait_for

QUERY = {"head": "e1", "relation": "r0"}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def locked(bundle, tmp_path_factory):
    path = tmp_path_factory.mktemp("keys") / "keys"
    path.write_bytes(b"\xef\xbb\xbffirst-secret\r\n\r\n second-secret, third-secret\r\n")
    variables = {"LINKCAST_API_KEYS_FILE": str(path), "LINKCAST_ADMIN_KEYS": "admin-secret"}
    options = ["--trusted-proxies", "127.0.0.1", "--cors-origins", "https://ours.example"]
    redis = ["--redis-url", "unix://:redis-secret@/nowhere"]
    with serving(bundle, *options, *redis, env=variables) as client:
        yield client
        client.get("/models", headers={"X-Request-Id": "the-last"})
        wait_for(lambda: "the-last" in client.log())
        assert "secret" not in client.log()


@pytest.fixture(scope="module")
def unlocked(bundle):
    with serving(bundle, "--allowed-hosts", "ours.example") as client:
        yield client


@pytest.mark.parametrize("key", ["first-secret", "second-secret", "third-secret", "admin-secret"])
def test_each_key_is_accepted(locked, key):
    assert locked.post("/predict/tail", json=QUERY, headers=bearer(key)).is_success


@pytest.mark.parametrize(
    "header",
    [
        "",
        "Bearer",
        "Bearer first-secre",
        "Bearer first-secret2",
        "Basic first-secret",
        b"Bearer \xff",
    ],
)
def test_every_route_but_the_probes_and_pages_needs_a_key(locked, header):
    for path, methods in locked.get("/openapi.json").json()["paths"].items():
        for method in methods:
            url = f"{path}?key=first-secret"
            response = locked.request(method, url, json=QUERY, headers={"Authorization": header})
            if path in ("/healthz", "/readyz"):
                assert list(response.json()) == ["status"]
            else:
                assert problem(response, 401)["code"] == "unauthorized"
                assert response.headers["www-authenticate"] == "Bearer"
    problem(locked.get("/first-secret"), 401)


def test_the_open_pages_show_nothing_of_the_graph(locked, unlocked):
    assert locked.get("/docs").is_success
    assert '"r0"' in unlocked.get("/openapi.json").text.replace("r1", "r0").replace("r2", "r0")
    assert not {"r0", "r1", "r2"} & set(locked.get("/openapi.json").text.split('"'))


def test_admin_routes(locked, unlocked):
    assert problem(unlocked.post("/admin/reload", headers=bearer("x")), 404)["code"] == "admin_off"
    problem(locked.post("/admin/reload", headers=bearer("first-secret")), 403)
    assert locked.post("/admin/reload", headers=bearer("admin-secret")).is_success


def test_another_sites_page_cannot_read_answers(unlocked, locked):
    for host in ("localhost", "LOCALHOST:1", "[::1]", "[::1]:8000", "ours.example:443"):
        assert unlocked.get("/models", headers={"Host": host}).is_success
    for host in ("theirs.example", "localhost.theirs.example:8000", "localhost:theirs.example", ""):
        for path in ("/models", "/openapi.json", "/metrics"):
            assert (
                problem(unlocked.get(path, headers={"Host": host}), 400)["code"]
                == "host_not_allowed"
            )
        assert unlocked.get("/readyz", headers={"Host": host}).json() == {"status": "ready"}

    def allowed(client, origin):
        asking = {"Access-Control-Request-Method": "POST", "Origin": origin}
        answers = [client.request(x, "/predict/tail", headers=asking) for x in ("OPTIONS", "POST")]
        return {answer.headers.get("access-control-allow-origin") for answer in answers}

    assert allowed(unlocked, "https://ours.example") == {None}
    assert allowed(locked, "https://theirs.example") == {None}
    assert allowed(locked, "https://ours.example") == {"https://ours.example"}


def test_forwarded_headers_count_only_from_a_named_proxy(locked, unlocked):
    headers = {
        "X-Forwarded-For": "192.0.2.7",
        "X-Forwarded-Prefix": "/kg",
        "X-Request-Id": "from-1",
    }
    for client, address, prefix in ((locked, "192.0.2.7", "/kg"), (unlocked, "127.0.0.1", "")):
        assert f"'{prefix}/openapi.json'" in client.get("/docs", headers=headers).text
        wait_for(lambda client=client: "from-1" in client.log())
        (line,) = (x for x in map(json.loads, client.log().splitlines()) if "from-1" in str(x))
        assert line["client"] == address
    assert "<b>" not in locked.get("/docs", headers={"X-Forwarded-Prefix": "/'<b>"}).text


def test_listening_beyond_loopback_needs_keys_or_a_gateway(bundle):
    printed = run("serve", bundle, "--host", "0.0.0.0", "--port", 0, expect=2, timeout=60).stderr
    assert "LINKCAST_API_KEYS" in printed
    assert "--gateway-auth" in printed
    with server.bind("0.0.0.0", 0) as unopened:
        for given in ({"api_keys": (b"key",)}, {"gateway_auth": True}):
            settings = ServeSettings([bundle], **given)
            assert server._guarded(settings, "0.0.0.0", unopened) == settings
        with pytest.raises(InputError):
            server._guarded(ServeSettings([bundle], admin_keys=(b"key",)), "0.0.0.0", unopened)


@pytest.mark.parametrize(
    "variables",
    [
        {"KEYS": " , "},
        {"KEYS": "sécret"},
        {"KEYS": "# the secret of the lab\nsecret"},
        {"KEYS_FILE": os.devnull},
        {"KEYS_FILE": "/no/secret"},
        {"KEYS": "secret", "KEYS_FILE": os.devnull},
    ],
)
def test_keys_that_cannot_be_read_never_mean_no_keys(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError) as caught:
        read_keys("KEYS")
    assert "cret" not in str(caught.value)
