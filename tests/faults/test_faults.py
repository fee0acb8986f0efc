"""Real processes, killed in the middle of their work."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import xarray as xr
from support import run

from brian_dendmem import InputError, Protocol, SimulationError
from brian_dendmem.cores import allowed_cpus
from brian_dendmem.engine import cache
from brian_dendmem.protocols import job, results
from brian_dendmem.sweeps import executors

SWEEP = {"trials": 60, "epochs.delay.duration": "4 s"}
ARGUMENTS = [part for key, value in SWEEP.items() for part in ("--set", f"{key}={value}")]
# Small chunks, so that a short sweep has many.
COMMAND = """
from brian_dendmem.cli import main
from brian_dendmem.sweeps import executors
executors._CHUNK_SECONDS = 0.05
main()
"""


@pytest.fixture(scope="module")
def undisturbed():
    return run("fig7ab", **SWEEP)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(executors, "_CHUNK_SECONDS", 0.05)


def start(folder, *more, **options):
    command = [sys.executable, "-c", COMMAND, "run", "fig7ab", *ARGUMENTS, *more]
    return psutil.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, **options)


def chunks(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("*.partial/*/*.npz")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def assert_gone(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(ended, processes)))


def test_a_sweep_killed_again_and_again_resumes(tmp_path, undisturbed):
    rng = random.Random(0)
    for how in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        kept = chunks(tmp_path)
        process, enough = start(tmp_path), len(kept) + rng.randint(1, 6)
        wait_for(lambda: len(list(tmp_path.glob("*.partial/*/*.npz"))) >= enough)  # noqa: B023
        time.sleep(rng.random() * 0.05)
        children = process.children(recursive=True)
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
        assert children and not (tmp_path / "fig7ab.nc").exists()
        assert_gone(children)
        assert kept.items() <= chunks(tmp_path).items()
    damaged = next(iter(chunks(tmp_path)))
    damaged.write_bytes(damaged.read_bytes()[:-300])
    assert "Resuming" in start(tmp_path).communicate()[1]
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "fig7ab.nc"), undisturbed)
    assert [path.name for path in tmp_path.iterdir()] == ["fig7ab.nc"]


def test_a_dead_engine_is_replaced_and_a_second_run_is_turned_away(tmp_path, undisturbed):
    process = start(tmp_path, "--workers", "2")
    wait_for(lambda: chunks(tmp_path))
    process.suspend()
    try:
        process.children()[0].kill()
        with pytest.raises(InputError, match="being written by another run"):
            Protocol.from_yaml("fig4g").run(tmp_path / "fig7ab.nc", overwrite=True)
    finally:
        process.resume()
    process.communicate()
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "fig7ab.nc"), undisturbed)


@pytest.fixture
def disk_fills(monkeypatch):
    """Call it with how many more files fit; it returns the list of the runs that get simulated."""
    write, simulate, left, simulated = np.savez, job.Job.run, [0], []

    def savez(file, **arrays):
        left[0] -= 1
        if left[0] < 0:
            file.write(bytes(100))
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(file, **arrays)

    def counted(self, runs, tick):
        simulated.extend(runs)
        return simulate(self, runs, tick)

    monkeypatch.setattr(np, "savez", savez)
    monkeypatch.setattr(job.Job, "run", counted)

    def after(files):
        left[0] = files
        simulated.clear()
        return simulated

    return after


def test_a_full_disk_loses_nothing_and_other_protocols_are_not_mixed_in(tmp_path, disk_fills):
    output, protocol = (
        tmp_path / "out.nc",
        Protocol.from_yaml("fig7ab", {**SWEEP, "trials": 10, "seed": None}),
    )
    output.write_text("the old result")
    options = {"overwrite": True, "progress": False, "workers": 1}
    for each in (protocol, protocol.changed({"epochs.delay.noise": 3})):
        simulated = disk_fills(3)
        with pytest.raises(SimulationError, match=r"No space left.*same command"):
            each.run(output, **options)
        assert simulated[0] == 0 and output.read_text() == "the old result"
    simulated = disk_fills(1000)
    with protocol.run(output, **options) as result:
        assert 0 < min(simulated) == 110 - len(simulated)
        xr.testing.assert_identical(result, run(protocol.changed({"seed": result.seed})))


def test_a_fault_during_assembly_keeps_the_chunks(tmp_path, monkeypatch, disk_fills):
    protocol = Protocol.from_yaml(
        "fig2c", {"sweep.NMDA_scale": [0.5, 1], "epochs.1.repeat.f.to": 25}
    )
    disk_fills(1000)
    with monkeypatch.context() as patch:
        patch.setattr(results.os, "fsync", lambda _: os.write(-1, b""))
        with pytest.raises(SimulationError, match="cannot write"):
            protocol.run(tmp_path / "out.nc", progress=False)
    assert not (tmp_path / "out.nc").exists()
    simulated = disk_fills(0)
    with protocol.run(tmp_path / "out.nc", progress=False) as result:
        assert not simulated
        xr.testing.assert_equal(result, run(protocol))


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_a_result_larger_than_the_memory_cap(tmp_path):
    import resource

    cap = 500 * 2**20
    record = (
        "--set",
        "record={every: 10 ms, quantities: rate}",
        "--set",
        "trials=40",
        "--workers",
        "2",
    )
    process = start(
        tmp_path,
        *record,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
    )
    assert process.communicate() and process.returncode == 0
    with xr.open_dataset(tmp_path / "fig7ab.nc") as result:
        assert result.rate.nbytes > 1.4 * cap
        assert result.rate[-1, -1, -1].max() > 8
    (tmp_path / "fig7ab.nc").unlink()


def test_a_dask_worker_dies_mid_run(tmp_path, undisturbed):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victim = psutil.Process(next(iter(client.run(os.getpid).values())))
        process = start(tmp_path, "--scheduler", cluster.scheduler_address)
        wait_for(lambda: len(chunks(tmp_path)) > 2 and victim.children())
        children = victim.children()
        victim.kill()
        assert not (tmp_path / "fig7ab.nc").exists()
        assert "Error" not in process.communicate()[1]
        assert_gone(children)
        xr.testing.assert_identical(xr.load_dataset(tmp_path / "fig7ab.nc"), undisturbed)
        xr.testing.assert_identical(
            run("fig4g", seed=1, how={"scheduler": client}), run("fig4g", seed=1)
        )
        assert client.status == "running"


def test_the_cache_is_shared_mended_moved_and_bounded(tmp_path, monkeypatch):
    home = tmp_path / "my cachè"
    monkeypatch.setenv("DENDMEM_CACHE", str(home))

    def entries():
        return sorted(cache.cache_folder().glob("*/main"))

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: run("fig4g", seed=1), range(3))
    assert all(first.identical(other) for other in others) and len(entries()) == 1

    entries()[0].write_bytes(entries()[0].read_bytes()[:5000])
    xr.testing.assert_identical(run("fig4g", seed=1), first)

    monkeypatch.setenv("DENDMEM_CACHE", str(home.rename(tmp_path / "moved")))
    (program,), built = entries(), entries()[0].stat().st_mtime_ns
    xr.testing.assert_identical(run("fig4g", seed=1), first)
    assert program.stat().st_mtime_ns == built

    monkeypatch.setenv("DENDMEM_CACHE_MB", "0")
    os.utime(program.parent, (0, 0))
    run("fig3f")
    assert len(entries()) == 1 and not program.exists()


def test_a_killed_run_takes_its_compilers_with_it(tmp_path):
    process = start(tmp_path, env={**os.environ, "DENDMEM_CACHE": str(tmp_path / "cache")})
    family = wait_for(lambda: len(found := process.children(recursive=True)) > 2 and found)
    process.kill()
    process.communicate()
    assert_gone(family)
    assert not list(tmp_path.glob("cache/builds/*/main"))


def test_slurm_and_affinity_limit_the_workers(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert allowed_cpus() == 1
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "100000")
    assert allowed_cpus() <= psutil.cpu_count()
    if hasattr(os, "sched_setaffinity"):
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(allowed)])
        try:
            assert allowed_cpus() == 1
        finally:
            os.sched_setaffinity(0, allowed)
