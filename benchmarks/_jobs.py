"""Jobs for the ring, other than the papers', that are timed in Python and as commands."""

from typing import Any

import numpy as np

from benchmarks.peers import second_order, spiking_ring
from brian_dendmem import Protocol

CUE = {"duration": "200 ms", "stimulus": {"amplitude": 15, "location": 70}}
RING = {"preset": "ring", "T_up": 4, "T_down": 2}


def noisy(duration: str, **keys: Any) -> dict[str, Any]:
    """An epoch with noise."""
    return {"duration": duration, "noise": 10, **keys}


def dense_weights() -> np.ndarray:
    """A matrix with no two weights alike."""
    from brian_dendmem import BistableRing

    return BistableRing.Parameters(weights={"jitter": 0.3}).wiring().matrix().toarray()


# Each job's trials, the steps in one, and its protocol's keys.
JOBS: dict[str, tuple[int, int, dict[str, Any]]] = {
    "One short trial": (1, 1200, {"epochs": [CUE, noisy("1 s")]}),
    "One trial of 1,000 s": (
        1,
        1_000_200,
        {"epochs": [CUE, noisy("1000 s")], "record": {"every": "1 s"}},
    ),
    "1,000 epochs of 200 ms, one trial": (
        1,
        200_000,
        {
            "epochs": {
                "repeat": {"k": {"from": 1, "to": 1000}},
                "epochs": noisy("200 ms", stimulus={"amplitude": 5, "location": "k"}),
            },
            "record": {"every": "200 ms"},
        },
    ),
    "10,000 one-trial conditions": (
        10_000,
        1200,
        {
            "sweep": {"A": {"from": 5, "to": 24.998, "step": 0.002}},
            "epochs": [{**CUE, "stimulus": {"amplitude": "A", "location": 70}}, noisy("1 s")],
            "record": {"epoch_ends": "amplitude"},
        },
    ),
    "Location and amplitude at every step, 100 trials": (
        100,
        5200,
        {"epochs": [CUE, noisy("5 s")], "trials": 100, "record": {"every": "1 ms"}},
    ),
    "All rates at every step, 20 trials": (
        20,
        5200,
        {
            "epochs": [CUE, noisy("5 s")],
            "trials": 20,
            "record": {"every": "1 ms", "quantities": "rate"},
        },
    ),
    "A moving bump, 100 trials": (
        100,
        5000,
        {
            "epochs": noisy(
                "5 s", stimulus={"amplitude": 10, "location": 0, "final_location": 300}
            ),
            "trials": 100,
            "record": {"every": "1 s"},
        },
    ),
}
MATRIX_JOB = {"trials": 100, "epochs": [CUE, noisy("2 s")], "record": {"every": "1 s"}}
POISSON_JOB = {
    "model": "spiking-autapse",
    "trials": 500,
    "epochs": {"duration": "1 s", "stimulus": {"rate": "40 Hz", "poisson": True}},
    "record": {"quantities": "spike_times"},
}


def _cue_and_rest(cue: int, rest: int, stimulus: dict[str, Any], **keys: Any) -> dict[str, Any]:
    epochs = [{"duration": f"{cue} ms", "stimulus": stimulus}, {"duration": f"{rest} ms"}]
    return {"epochs": [epoch | keys for epoch in epochs], "record": {"epoch_ends": "n_up"}}


def cells_job(scales: np.ndarray, cue: int, rest: int, trials: int = 1) -> tuple[Protocol, Any]:
    """Spiking cells under a current for `cue` ms, and the same job for `peers.second_order`."""
    keys = _cue_and_rest(cue, rest, {"current": "30 nA/mm**2"})
    sweep = {"NMDA_scale": scales.tolist()}
    protocol = Protocol(model="spiking-autapse", sweep=sweep, trials=trials, **keys)
    return protocol, second_order.cells(np.repeat(scales, trials), 4 * cue, 4 * rest)


def ring_job(trials: int, cue: int, rest: int, n: int = 128) -> tuple[Protocol, Any]:
    """Likewise for the spiking ring, with noise. The peers' job is that of one trial."""
    stimulus = {"amplitude": "10 nA/mm**2", "location": 180}
    keys = _cue_and_rest(cue, rest, stimulus, noise="3 nA/mm**2")
    protocol = Protocol(model={"preset": "spiking-ring", "n": n}, trials=trials, seed=1, **keys)
    return protocol, second_order.ring(spiking_ring.cue(10, n), 4 * cue, 4 * rest)
