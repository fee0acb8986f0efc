"""A user's own network in a protocol, and a ring in a simulator."""

import json
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._jobs import CUE, RING, noisy
from benchmarks._timing import Row, apart, cores, dendmem, timed
from benchmarks.peers import network, ring


def _keys(drives: np.ndarray, seconds: float, model: Any = network.balanced) -> dict[str, Any]:
    return {
        "model": {"preset": model, "cells.drive": "drive"},
        "seed": 1,
        "sweep": {"drive": drives.tolist()},
        "epochs": {"duration": f"{seconds} s"},
        "record": {"quantities": ["cells.spike_times"]},
    }


def _sweep(job: str, runs: int, seconds: float, target: float, folder: str) -> Row:
    from brian_dendmem import Protocol
    from brian_dendmem.cores import allowed_cpus

    drives, results = np.linspace(0.9, 1.3, runs), []
    keys = _keys(drives, seconds)
    Protocol(**_keys(drives[:1], seconds)).run(progress=False)  # builds
    ours = timed(lambda: results.append(Protocol(**keys).run(progress=False)), 2)
    peer, spikes = apart(network.with_run_args, drives, seconds, allowed_cpus(), folder)
    # The times compare only if both did the same work.
    np.testing.assert_allclose(results[0].cells_spike_times.count(), spikes, rtol=0.02)
    return Row(job, ours, "Brian2, `run_args` and a pool", peer, target)


def _edit(folder: str) -> Row:
    from brian_dendmem import Protocol

    source = Path(network.__file__).read_text()
    registering = "from brian_dendmem import register_model\nregister_model(balanced)\n"
    Path(folder, "plugin.py").write_text(source + registering)

    def command(drive: float) -> float:
        Path(folder, "job.yaml").write_text(json.dumps(_keys(np.array([drive]), 1, "balanced")))
        options = "--plugin", "plugin.py", "--overwrite", "-q"
        return timed(lambda: dendmem("run", "job.yaml", *options, cwd=folder))

    command(1.0)  # builds
    ours = min(command(1.1), command(1.11))
    with Protocol(**_keys(np.array([1.1]), 1)).simulator() as simulator:
        own = timed(simulator.run, 3)
    return Row("Editing a value and running again", ours, "The simulation and 3 s", own + 3)


def _ring_rows() -> Iterator[Row]:
    from brian2 import ms

    from brian_dendmem import BistableRing, Protocol

    class Leaky(BistableRing):
        def add_objects(self) -> None:
            self.run_regularly("v *= 0.999", dt=10 * ms)

    peer = apart(ring.with_numba, np.ones(1), 20_000)[0] / 20
    epochs = [{**CUE, "noise": 10}, noisy("800 ms")]
    for job, preset in (("the preset", "ring"), ("a subclass with `add_objects`", Leaky)):
        thresholds = count(4, 0.001)
        with Protocol(model={**RING, "preset": preset}, epochs=epochs).simulator() as simulator:
            ours = timed(lambda s=simulator, T=thresholds: s.run({"T_up": next(T)}), 30)
        yield Row(f"A noisy second in a simulator, {job}", 1e3 * ours, "Numba", 1e3 * peer, 1, "ms")


def rows() -> Iterator[Row]:
    """Nobody is charged for compiling."""
    with tempfile.TemporaryDirectory() as folder:
        project = str(Path(folder, "standalone"))  # shared, so the second build is short
        yield _sweep("200 trials of 100 ms", 200, 0.1, 2, project)
        yield _sweep("4 trials of 10 s", 4, 10, 1, project)
        yield _edit(folder)
    with cores(1):
        yield from _ring_rows()
