"""How a run behaves on a Dask cluster that grows, lasts, or is told to stop."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import xarray as xr
from faults.test_faults import assert_gone, start, wait_for
from support import run

from brian_dendmem import SimulationError
from brian_dendmem.engine import pool
from brian_dendmem.sweeps import executors

distributed = pytest.importorskip("distributed")

LOCAL = {
    "processes": False,
    "protocol": "tcp",
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
}
ENDLESS = {"trials": 1, "epochs.delay.duration": "1000000 s", "record.every": "100000 s"}


@pytest.fixture
def client():
    """Its worker is in this process, and so are the programs' parents."""
    run("fig7ab", trials=1, gap=[0])  # compiles
    with (
        distributed.LocalCluster(n_workers=1, **LOCAL) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def programs():
    return [each for each in psutil.Process().children() if each.name() == "main"]


def test_a_worker_keeps_its_program_until_the_run_ends(client, monkeypatch):
    expected, started, start_child = run("fig7ab", trials=4), [], pool.Child
    monkeypatch.setattr(executors, "_CHUNK_SECONDS", 0.01)
    monkeypatch.setattr(pool, "Child", lambda *given: started.append(given) or start_child(*given))
    with distributed.get_task_stream(client) as stream:
        xr.testing.assert_identical(run("fig7ab", trials=4, how={"scheduler": client}), expected)
    assert len(stream.data) > 10 and len(started) == 1
    wait_for(lambda: not programs())


def test_cancelling_stops_a_chunk_that_is_running(client):
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(run, "fig7ab", how={"scheduler": client}, **ENDLESS)
        busy = wait_for(programs)
        client.cancel([distributed.Future(key, client) for key in list(client.futures)])
        with pytest.raises(SimulationError, match="cancelled"):
            running.result()
    assert_gone(busy)
    assert client.submit(abs, -1).result(timeout=60) == 1


def test_a_killed_run_leaves_no_program_on_the_cluster(client, tmp_path):
    changes = [part for key, value in ENDLESS.items() for part in ("--set", f"{key}={value}")]
    process = start(tmp_path, "--scheduler", client.scheduler.address, *changes)
    busy = wait_for(programs)
    process.kill()
    process.communicate()
    assert_gone(busy)


class Waiting:
    """Work whose chunks wait until the cluster has four workers."""

    modules, definitions, grain, run_bytes, run_seconds = (), (), 1, 8, 2.0
    cluster = None

    def run(self, runs, tick):
        wait_for(lambda: len(self.cluster.workers) == 4)
        return {}

    def interrupt(self):
        pass

    close = interrupt


def test_an_adaptive_cluster_grows_to_fit_the_work(monkeypatch):
    kept = []
    with distributed.LocalCluster(n_workers=0, **LOCAL) as cluster:
        monkeypatch.setattr(Waiting, "cluster", cluster)
        cluster.adapt(minimum=0, maximum=4, interval="100 ms")
        executors.execute(
            *(Waiting(), [range(200)], 200, lambda runs, chunk: kept.extend(runs)),
            scheduler=cluster,
            progress=False,
        )
    assert sorted(kept) == list(range(200))
