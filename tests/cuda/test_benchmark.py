"""All of the GPU's benchmark, at a tiny size in the emulator and with JAX on the CPU."""

import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def benchmark_module(emulator, monkeypatch):
    pytest.importorskip("jax")
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    return import_module("benchmarks.gpu")


def test_every_row_is_measured_and_saved(benchmark_module, tmp_path):
    command = [sys.executable, "-m", "benchmarks.gpu", "--size", "tiny", "--output", tmp_path / "t"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "t").read_text() == done.stdout
    for job in benchmark_module.jobs(benchmark_module.SIZES["tiny"]):
        rows = [row for row in done.stdout.splitlines() if row.startswith(f"| {job.name}")]
        for peer in ("Our C++", *(peer.name for peer in job.peers)):
            assert any(peer in row for row in rows), (job.name, peer)
    assert "| bistablering_step | " in done.stdout


def test_a_row_that_fails_or_overruns_costs_only_itself(benchmark_module):
    size, peer = benchmark_module.SIZES["tiny"], benchmark_module.Peer
    session = benchmark_module.Session(size)
    peers = [
        peer("a: raises", (divmod, 1, 0)),
        peer("b: crashes", (os.abort,)),
        peer("c: works", (divmod, 7, 2)),
        peer("d: hangs", (time.sleep, 3600)),
        peer("e: too late", (divmod, 9, 2)),
    ]
    found = []
    for row in session.rows([next(benchmark_module.jobs(size))._replace(peers=peers)]):
        found.append(row)
        if row.peer == "c: works":
            session.end = time.monotonic() + 0.5
    assert [row.peer_seconds for row in found[1:]] == [3]
    causes = ["ZeroDivisionError", "ended with status", "no time was left", "no time was left"]
    assert all(cause in text for cause, text in zip(causes, session.failures, strict=True))
