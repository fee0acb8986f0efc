"""File systems and jobs with less than the usual: no locks, no room, little memory."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest
import xarray as xr
from support import run

from brian_dendmem import InputError, Protocol, cores
from brian_dendmem.engine import cache

SHORT = {"trials": 4, "epochs.delay.duration": "1 s"}
# Writes under ever higher limits on a file's size, as a disk that fills at each point would.
UNDER_LIMITS = f"""
import resource
import numpy as np, xarray as xr
from brian_dendmem import DendmemError, Protocol
from brian_dendmem.analysis.files import write_dataset

protocol = Protocol.from_yaml("fig7ab", {SHORT})
protocol.run(progress=False)
data = xr.Dataset({{"x": ("k", np.random.default_rng(0).random(11_000))}})
for write in (
    lambda: protocol.run("out.nc", progress=False),
    lambda: write_dataset(data, "data.nc", "activity"),
):
    for limit in range(1000, 10**6, 4000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        try:
            write()
            break
        except DendmemError as error:
            print(error)
"""


def test_a_limit_on_file_size_is_named_and_loses_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", UNDER_LIMITS], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "Raise ulimit -f" in done.stdout
    assert "cannot write out.nc: File too large. Finished work is kept" in done.stdout
    assert "data.nc: cannot be written: [Errno 27] File too large" in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.nc", "out.nc"]
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "out.nc"), run("fig7ab", **SHORT))
    assert xr.load_dataset(tmp_path / "data.nc").x.mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named(code, tmp_path, monkeypatch):
    def flock(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setenv("DENDMEM_CACHE", str(tmp_path))
    chunk = tmp_path / "out.nc.partial/earlier/0-1-x.npz"
    chunk.parent.mkdir(parents=True)
    chunk.touch()
    with pytest.raises(InputError, match=r"cannot lock files \(flock\). Choose another folder"):
        Protocol.from_yaml("fig4g").run(tmp_path / "out.nc")
    with pytest.raises(InputError, match=r"cannot lock.*Set DENDMEM_CACHE"), cache.building("key"):
        pass
    assert chunk.exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_cache_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DENDMEM_CACHE", str(tmp_path))
    with (
        pytest.raises(InputError, match=r"No space left.*Set DENDMEM_CACHE"),
        cache.building("key") as folder,
    ):
        (folder / "main").symlink_to("/dev/full")
        (folder / "main").write_text("code")
    assert not folder.exists()


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/job/step/task", {"job/memory.max": 2 * 10**9, "job/step/task/memory.max": "max"}),
        ("0::/", {"memory.max": 2 * 10**9}),
        ("5:cpu,cpuacct:/\n4:memory:/job/step", {"memory/job/memory.limit_in_bytes": 2 * 10**9}),
    ],
    ids=["SLURM", "container", "version 1"],
)
def test_memory_follows_the_cgroup(own, limits, tmp_path, monkeypatch):
    for name, text in {"own": own, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    with pytest.raises(InputError, match=r"1\.5 GB, over half of the 2\.0 GB"):
        run("fig7ab", **{"record.quantities": "rate"})
