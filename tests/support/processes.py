"""Real processes: the command, the service and Redis, all on loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

LINKCAST = [sys.executable, "-m", "linkcast"]
_PORTS_GIVEN = set()


def run(*arguments, expect=0, **options):
    done = subprocess.run(
        [*LINKCAST, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr
    return done


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def lacking(what):
    (pytest.fail if os.environ.get("LINKCAST_TESTS_NO_SKIP") else pytest.skip)(f"needs {what}")


def need(program):
    if not shutil.which(program):
        lacking(f"the program {program}")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    """Never the same one twice, since its first taker may not have bound it yet."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    if port in _PORTS_GIVEN:
        return free_port()
    _PORTS_GIVEN.add(port)
    return port


@contextmanager
def serving(*arguments, command="serve", env=None, port=0, patience=120):
    """Yield a client, whose `process` is the service and whose `log()` is all that it printed."""
    with tempfile.NamedTemporaryFile("a") as log:
        process = subprocess.Popen(
            [*LINKCAST, command, *map(str, arguments), "--port", str(port)],
            stdout=log,
            stderr=log,
            env={**os.environ, "LINKCAST_DRAIN_SECONDS": "0", **(env or {})},
        )
        printed = Path(log.name).read_text

        def announced():
            assert process.poll() is None, printed()
            return re.search(r"Serving at (\S+) ", printed())

        try:
            url = wait_for(announced, patience)[1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.process, client.log = process, printed
                yield client
        finally:
            process.terminate()
            process.wait(30)
        assert "Traceback" not in printed(), printed()


class RedisServer:
    def __init__(self):
        need("redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(host="127.0.0.1", port=self.port)
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def hits(self):
        return self.client.info("stats")["keyspace_hits"]


@contextmanager
def gateway(ports):
    """nginx with the shipped configuration, before replicas on these ports. Yields its URL."""
    need("nginx")
    shipped, port = Path(__file__).parents[2] / "docker" / "nginx", free_port()
    (line, *_) = re.findall(r"server replica-.*", (shipped / "replicas.conf").read_text())
    servers = (re.sub(r"replica-\S+ resolve", f"127.0.0.1:{x}", line) for x in ports)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(shipped, name, dirs_exist_ok=True))
        (folder / "listen.conf").write_text(f"listen 127.0.0.1:{port};")
        (folder / "replicas.conf").write_text("\n".join(servers))
        command = ["nginx", "-p", folder, "-e", "stderr", "-c", folder / "nginx.conf"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(lambda: is_listening(port), 10)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status
    assert {"type", "title", "detail", "code"} <= document.keys()
    return document


def metric(client, name, **labels):
    """The sum of the samples that have these labels."""
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def workers_of(client):
    children = psutil.Process(client.process.pid).children()
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]
