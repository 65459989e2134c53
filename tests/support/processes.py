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
import pytest
import redis

LINKCAST = [sys.executable, "-m", "linkcast"]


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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(*arguments, command="serve", env=None):
    """Yield a client, whose `process` is the service and whose `log()` is all that it printed."""
    with tempfile.NamedTemporaryFile("a") as log:
        process = subprocess.Popen(
            [*LINKCAST, command, *map(str, arguments), "--port", "0"],
            stdout=log,
            stderr=log,
            env={**os.environ, "LINKCAST_DRAIN_SECONDS": "0", **(env or {})},
        )
        printed = Path(log.name).read_text

        def announced():
            assert process.poll() is None, printed()
            return re.search(r"Serving at (\S+) ", printed())

        try:
            url = wait_for(announced, 120)[1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                client.process, client.log = process, printed
                yield client
        finally:
            process.terminate()
            process.wait(30)
        assert "Traceback" not in printed(), printed()


class RedisServer:
    def __init__(self):
        if not shutil.which("redis-server"):
            stop = pytest.fail if os.environ.get("LINKCAST_TESTS_NO_SKIP") else pytest.skip
            stop("needs redis-server, from the package redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis(host="127.0.0.1", port=self.port)
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        wait_for(self._is_listening)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def hits(self):
        return self.client.info("stats")["keyspace_hits"]

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
