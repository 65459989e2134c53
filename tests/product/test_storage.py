import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from linkcast.bundle import storage
from linkcast.bundle.reading import read_bundle
from support.handmade import whole_numbers
from support.processes import run


@pytest.fixture
def published(bundle, tmp_path):
    run("publish", bundle, (tmp_path / "store/drugs").as_uri())
    return tmp_path / "store/drugs"


def test_a_published_bundle_comes_back_whole_over_http(bundle, published, tmp_path):
    version = read_bundle(bundle).version
    handler = partial(SimpleHTTPRequestHandler, directory=published.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        run("fetch", f"{url}/drugs", "--out", tmp_path / "b", "--version", version)
        missing = run("fetch", f"{url}/other", "--out", tmp_path / "c", expect=2)
        server.shutdown()
    assert read_bundle(tmp_path / "b").version == version
    assert f"{url}/other/manifest.json: not found" in missing.stderr
    run("publish", bundle, published.as_uri())
    other = whole_numbers(seed=1).write(tmp_path / "other")
    assert "--overwrite" in run("publish", other, published.as_uri(), expect=2).stderr


def test_publishing_resumes_its_own_files_and_spares_others(bundle, published):
    for name in ("manifest.json", "facts.npy"):
        (published / name).unlink()
    run("publish", bundle, published.as_uri())
    assert read_bundle(published).version == read_bundle(bundle).version
    (published / "manifest.json").unlink()
    (published / "entities.json").write_text("mine")
    assert "another entities.json" in run("publish", bundle, published.as_uri(), expect=2).stderr
    assert (published / "entities.json").read_text() == "mine"
    assert "not a usable" in run("publish", bundle, "file://[x", expect=2).stderr


def test_a_large_file_comes_in_parts(bundle, published, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_BYTES_AT_ONCE", 100)
    storage.fetch_bundle(published.as_uri(), tmp_path / "b", None, overwrite=False)
    assert read_bundle(tmp_path / "b").version == read_bundle(bundle).version


def test_a_wrong_or_damaged_bundle_is_refused_and_the_old_one_stays(model, published, tmp_path):
    out = model.write(tmp_path / "out")
    fetch = ["fetch", published.as_uri(), "--out", out, "--overwrite"]
    assert "not 000000000000" in run(*fetch, "--version", "0" * 12, expect=2).stderr
    names = json.loads((published / "entities.json").read_text())
    (published / "entities.json").write_text(json.dumps(names["ids"]))
    assert f"{published.as_uri()}/entities.json: damaged" in run(*fetch, expect=2).stderr
    assert read_bundle(out)
    assert {x.name for x in tmp_path.iterdir()} == {"out", "store"}
    refused = run("fetch", "https://me:secret@127.0.0.1/b", "--out", tmp_path / "c", expect=2)
    assert "secret" not in refused.stderr
