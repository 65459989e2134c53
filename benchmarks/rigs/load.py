"""A server on one core, and wrk on another."""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

KEY = "benchmark-key-0123456789"
SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
_SCRIPT = """
local requests, at = {}, 0
function init(args)
  local headers = {["Content-Type"] = "application/json", Authorization = "Bearer " .. args[2]}
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, headers, body)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(summary, latency)
  local errors = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, errors.status + errors.read + errors.write + errors.timeout)
end
"""


@dataclass
class Rate:
    per_second: float
    p50: float
    p99: float

    def __str__(self):
        return f"{self.per_second:,.0f}/s (p50 {self.p50:.2f} ms, p99 {self.p99:.1f} ms)"


@contextmanager
def running(core, *command, **options):
    with subprocess.Popen(list(map(str, ["taskset", "-c", core, *command])), **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def server(*arguments):
    """Run Python with these arguments and a port. The client has `ready` and `memory`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    started, headers = time.monotonic(), {"Authorization": f"Bearer {KEY}"}
    with (
        tempfile.TemporaryFile("w+") as log,
        running(
            *(SERVER_CORE, sys.executable, *arguments, "--port", port),
            env=os.environ | {"LINKCAST_API_KEYS": KEY},
            stderr=log,
        ) as process,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False
        ) as client,
    ):
        while not _answers(client):
            if process.poll() is not None:
                log.seek(0)
                sys.exit(log.read())
            time.sleep(0.02)
        client.ready = time.monotonic() - started
        client.memory = lambda: psutil.Process(process.pid).memory_info().rss
        yield client


def linkcast(bundle, *options):
    return server("-m", "linkcast", "serve", bundle, "--device", "cpu", *options)


def baseline(kind, bundle):
    return server(Path(__file__).with_name("baselines.py"), kind, bundle)


def wrk(client, route, bodies, seconds, connections=64, meanwhile=lambda: None):
    """Send the bodies in turn, over and over."""
    with tempfile.TemporaryDirectory() as scratch:
        script, listed = Path(scratch) / "wrk.lua", Path(scratch) / "bodies"
        script.write_text(_SCRIPT)
        listed.write_text("".join(json.dumps(body) + "\n" for body in bodies))
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "60s", "-s", script]
        command = ["wrk", *options, client.base_url.join(route), "--", listed, KEY]
        with running(LOAD_CORE, *command, stdout=subprocess.PIPE, text=True) as process:
            meanwhile()
            report = process.communicate()[0]
    *figures, errors = map(float, re.split(r"\s+", report.splitlines()[-1]))
    assert not errors, report
    client.post(route, json=bodies[0]).raise_for_status()  # Waits for what wrk left behind.
    return Rate(*figures)


def _answers(client):
    with suppress(httpx.TransportError):
        return client.get("/readyz").is_success
    return False
