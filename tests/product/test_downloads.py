import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from linkcast import downloads
from linkcast.downloads import Benchmark, fingerprint, local_copy
from linkcast.errors import LinkcastError
from linkcast.graph.graph import Split
from linkcast.graph.reading import read_graph
from support.graphs import family_facts, named_facts, write_facts

FACTS = family_facts()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A local server's folder, whose graphs are the only benchmarks."""
    root = tmp_path / "site"
    parts = {"train.txt": FACTS[20:], "valid.txt": FACTS[:10], "test.txt": FACTS[10:20]}
    files = {
        name: write_facts(root / "plain" / name, part).read_bytes() for name, part in parts.items()
    }
    with tarfile.open(root / "packed.tar.gz", "w:gz") as archive:
        archive.add(root / "plain", "./inner")
    monkeypatch.setenv("LINKCAST_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        names = {"plain": "plain", "packed": "packed.tar.gz", "absent": "absent.tar.gz"}
        graphs = {
            name: Benchmark(f"{url}/{path}", fingerprint(files)) for name, path in names.items()
        }
        monkeypatch.setattr(downloads, "BENCHMARKS", graphs)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield root
        server.shutdown()


@pytest.mark.parametrize("name", ["plain", "Packed"])
def test_a_named_graph_is_downloaded_once(site, name):
    folder = local_copy(Path(name))
    assert named_facts(read_graph([folder]), Split.TEST) == set(FACTS[10:20])
    site.rename(site.with_name("gone"))
    assert local_copy(Path(name)) == folder


def test_other_facts_are_refused_and_not_kept(site, tmp_path):
    write_facts(site / "plain/test.txt", FACTS[10:19])
    with pytest.raises(LinkcastError, match="expected hash"):
        local_copy(Path("plain"))
    with pytest.raises(LinkcastError, match=r"Cannot download .* 404"):
        local_copy(Path("absent"))
    assert not (tmp_path / "cache").exists()


def test_a_changed_copy_is_refused(site):
    (local_copy(Path("plain")) / "valid.txt").unlink()
    with pytest.raises(LinkcastError, match="Delete it"):
        local_copy(Path("plain"))


def test_an_existing_path_wins_over_a_name(site, monkeypatch):
    monkeypatch.chdir(site)
    assert local_copy(Path("plain")) == Path("plain")
