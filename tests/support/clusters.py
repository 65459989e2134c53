"""Real Ray nodes, in a network namespace that has only loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from support.processes import free_port, wait_for

# A node's death is noticed in seconds, and not in half a minute.
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_health_check_initial_delay_ms": "1000",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_failure_threshold": "4",
}


def has_only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


class RayCluster:
    """A context. The first node is the head, and commands inherit its token."""

    def __init__(self):
        assert has_only_loopback()
        self.address, self.nodes = f"127.0.0.1:{free_port()}", []
        self._folder = tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)

    def __enter__(self):
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()
        port = self.address.split(":")[1]
        self._start(
            "--head", "--port", port, "--include-dashboard=false", "--temp-dir", self._folder.name
        )
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            kill_tree(node)
        self._folder.cleanup()
        del os.environ["RAY_AUTH_TOKEN"]

    def add_node(self):
        return self._start("--address", self.address)

    def _start(self, *options):
        log = Path(self._folder.name) / f"node-{len(self.nodes)}"
        own = ["--block", "--node-ip-address=127.0.0.1", "--num-cpus=1", "--disable-usage-stats"]
        ports = 20_000 + 100 * len(self.nodes)
        own += [f"--min-worker-port={ports}", f"--max-worker-port={ports + 99}"]
        with log.open("w") as file:
            node = psutil.Popen(
                [
                    Path(sys.executable).with_name("ray"),
                    "start",
                    *own,
                    "--object-store-memory=200000000",
                    *options,
                ],
                env=os.environ | _SETTINGS | {"PYTHONUNBUFFERED": "1"},
                stdout=file,
                stderr=subprocess.STDOUT,
            )
        self.nodes.append(node)

        def has_started():
            assert node.poll() is None, log.read_text()
            return "Ray runtime started" in log.read_text()

        wait_for(has_started, 120)
        return node


def shards_of(process):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * "".join(child.cmdline()).startswith("ray::Shard")
    return found


def kill_tree(process):
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                member.kill()
        process.wait(30)
