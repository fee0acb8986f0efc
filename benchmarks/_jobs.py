"""Jobs for the ring, other than the papers', that are timed in Python and as commands."""

from typing import Any

import numpy as np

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
