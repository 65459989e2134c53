import asyncio
import gc
import os
import shutil
import weakref
from pathlib import Path

import psutil
import pytest

from linkcast.queries import TailQuery
from linkcast.serving.reloading import Registry
from linkcast.serving.service import Service
from linkcast.serving.settings import ServeSettings
from support import drills
from support.drills import ADMIN, ADMIN_KEY, versions_served, written
from support.processes import metric, problem, serving, wait_for, workers_of
from support.traffic import Traffic, mixed_requests

WITH_ADMIN = {"LINKCAST_ADMIN_KEYS": ADMIN_KEY}


@pytest.mark.parametrize("workers", [1, 2])
def test_reloads_under_load_some_of_damaged_bundles(tmp_path, workers):
    assert drills.reloads(tmp_path, 9, workers, requests=100).statuses[200] > 500


def test_one_bad_bundle_keeps_all_the_old_ones(tmp_path):
    (first,), (second,) = written(tmp_path / "a"), written(tmp_path / "b", seed=1)
    with serving(tmp_path / "a", tmp_path / "b", env=WITH_ADMIN) as client:
        written(tmp_path / "a", seed=2)
        shutil.rmtree(tmp_path / "b")
        assert problem(client.post("/admin/reload", headers=ADMIN), 409)["code"] == "reload_failed"
        assert [x["version"] for x in client.get("/models").json()["models"]] == [first, second]


def test_a_link_that_is_pointed_elsewhere(tmp_path):
    written(tmp_path / "monday")
    (version,) = written(tmp_path / "tuesday", seed=1)
    (tmp_path / "drugs").symlink_to("monday")
    with serving(tmp_path / "drugs", env=WITH_ADMIN) as client:
        (tmp_path / "drugs").unlink()
        (tmp_path / "drugs").symlink_to("tuesday")
        answer = client.post("/admin/reload", headers=ADMIN).json()
        assert answer["models"] == [{"name": "drugs", "version": version}]


def test_new_workers_serve_what_the_old_did_and_no_count_is_lost(tmp_path):
    models = written(tmp_path / "b")
    variables = WITH_ADMIN | {"TMPDIR": str(tmp_path)}
    with serving(tmp_path / "b", "--workers", 2, env=variables) as client:
        wait_for(lambda: len(list(tmp_path.glob("*/*.sock"))) == 2)
        with Traffic(client.base_url, mixed_requests(50)) as before:
            before.wait(100)
        (later,) = written(tmp_path / "b", seed=1)
        killed = workers_of(client)
        for worker in killed:
            worker.kill()
        psutil.wait_procs(killed, 30)
        with Traffic(client.base_url, mixed_requests(50)) as after:
            after.wait(100)
        assert after.check(models) == models.keys()
        counted = metric(client, "linkcast_request_duration_seconds_count", status="404")
        assert counted == before.statuses[404] + after.statuses[404] > 0
        assert client.post("/admin/reload", headers=ADMIN).is_success
        assert versions_served(client, 30) == {later}


def test_a_killed_service_leaves_no_worker_and_the_next_clears_its_copy(tmp_path, bundle):
    variables = {"TMPDIR": str(tmp_path)}
    with serving(bundle, "--workers", 2, env=variables) as client:
        client.get("/readyz")
        workers = workers_of(client)
        client.process.kill()
        wait_for(lambda: not any(x.is_running() and x.status() != "zombie" for x in workers))
    (abandoned,) = os.listdir(tmp_path)
    with serving(bundle, "--workers", 2, env=variables):
        assert abandoned not in os.listdir(tmp_path)
    assert not os.listdir(tmp_path)


def test_workers_map_one_table_however_many_reloads_and_errors_there_were(tmp_path):
    written(tmp_path / "b")
    variables = WITH_ADMIN | {"TMPDIR": str(tmp_path)}
    with serving(tmp_path / "b", "--workers", 2, env=variables) as client:
        wait_for(lambda: len(list(tmp_path.glob("*/*.sock"))) == 2)
        for seed in (1, 2, 2):
            problem(client.post("/predict/tail", json={"head": "nobody", "relation": "r0"}), 404)
            written(tmp_path / "b", seed)
            assert client.post("/admin/reload", headers=ADMIN).is_success
        maps = "".join(Path(f"/proc/{x.pid}/maps").read_text() for x in workers_of(client))
        (table,) = tmp_path.glob("*/copy-*/b/members/0/table.npy")
        inodes = [int(line.split()[4]) for line in maps.splitlines() if "table.npy" in line]
        assert inodes == [table.stat().st_ino] * 2


def test_a_replaced_model_is_freed_without_the_collector(tmp_path):
    async def use_and_replace():
        service = Service(Registry(ServeSettings([tmp_path / "b"])), None)
        await service.predict(TailQuery(head="e1", relation="r0"))
        old = weakref.ref(service.model(None).remarks.__self__.graph)
        written(tmp_path / "b", seed=1)
        await service.registry.reload()
        return wait_for(lambda: old() is None)  # The loading thread lets go a moment later.

    written(tmp_path / "b")
    gc.disable()
    try:
        assert asyncio.run(use_and_replace())
    finally:
        gc.enable()
