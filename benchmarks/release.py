"""The presets against the first release, which is installed in the folder DENDMEM_RELEASE."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

CUE = {"duration": "500 ms", "stimulus": {"amplitude": 15, "location": 180}}
NOISY = {"duration": "500 ms", "noise": 5}
ENDS = {"record": {"epoch_ends": "amplitude"}}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "One short trial": {"model": "ring", "epochs": [CUE, NOISY]},
    "200 trials of 12 s": {
        **{"model": "ring", "trials": 200, "record": {"every": "100 ms"}},
        "epochs": [CUE, {**NOISY, "duration": "11.5 s"}],
    },
    "1,000 epochs": {"model": "ring", "epochs": {"repeat": 1000, "epochs": NOISY}, **ENDS},
    "2,000 values of T_up": {
        **{"model": "ring", "epochs": [CUE, NOISY], **ENDS},
        "sweep": {"T_up": {"from": 5.002, "to": 9, "step": 0.002}},
    },
    "Readouts at every step": {
        **{"model": "ring", "trials": 100, "record": {"every": "1 ms"}},
        "epochs": [CUE, NOISY, NOISY, NOISY],
    },
    "The task, `ordinal`": {"model": "ordinal", "trials": 5, "task": {"noise": 5}},
    "Rate autapse, 2,000 conditions": {
        **{"model": "rate-autapse", "sweep": {"A": {"from": 1, "to": 2000}}},
        "epochs": [{"duration": "1 s", "stimulus": {"amplitude": "A/100"}}, {"duration": "1 s"}],
        "record": {"epoch_ends": "rate"},
    },
    "64 spiking cells": {
        **{"model": "spiking-autapse", "trials": 64, "record": {"epoch_ends": "v_dend"}},
        "epochs": {"duration": "2 s", "stimulus": {"rate": "30 Hz", "poisson": True}},
    },
    "One spiking cell": {
        **{"model": "spiking-autapse", "record": {"epoch_ends": "v_dend"}},
        "epochs": {"duration": "20 s", "stimulus": {"rate": "30 Hz"}},
    },
}


def _script(model: str, target: str, steps: int) -> Callable[[], object]:
    import brian2

    import brian_dendmem

    brian2.prefs.codegen.target = target
    group = getattr(brian_dendmem, model)(seed=1, name="group")
    network = brian2.Network(group)
    if model == "BistableRing":
        group.I_stim, group.sigma = group.gaussian(15, 180), 5
    return lambda: network.run(steps * group.clock.dt, namespace={})


def _jobs() -> Iterator[tuple[str, Callable[[], object]]]:
    from brian_dendmem import Protocol

    for name, keys in PROTOCOLS.items():
        yield name, lambda keys=keys: Protocol(seed=1, **keys).run(progress=False)
    yield "A ring in a script, numpy", _script("BistableRing", "numpy", 3000)
    yield "A ring in a script, Cython", _script("BistableRing", "cython", 100_000)
    yield "A cell in a script, numpy", _script("SpikingAutapse", "numpy", 5000)
    command = [sys.executable, "-m", "brian_dendmem", "run", "fig4g", "--overwrite"]
    yield "`dendmem run fig4g`", lambda: subprocess.run(command, capture_output=True, check=True)


def _times() -> dict[str, float]:
    found = {}
    for name, job in _jobs():
        times = []
        for _ in range(20 if name == "One short trial" else 3):
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
        found[name] = min(times)
    return found


def rows() -> Iterator[Any]:
    """Each job, in a process of each version, twice in turns."""
    from benchmarks._timing import Row, cores

    if not (release := os.environ.get("DENDMEM_RELEASE")):
        print("Set DENDMEM_RELEASE to a folder that holds the first release, installed.")
        return
    turns = []
    with tempfile.TemporaryDirectory() as folder, cores(1):
        for path in ["", release] * 2:
            command = [sys.executable, "-P", str(Path(__file__).resolve())]
            options = {"cwd": folder, "env": {**os.environ, "PYTHONPATH": path}}
            turns.append(json.loads(subprocess.check_output(command, **options)))
    for name in turns[0]:
        ours, theirs = (min(each[name] for each in turns[first::2]) for first in (0, 1))
        yield Row(name, ours, "The first release", theirs, 1 / 1.1)


if __name__ == "__main__":
    print(json.dumps(_times()))
