"""Fixtures of the analyses' tests."""

import os
from pathlib import Path

import numpy as np
import pytest

from brian_dendmem.analysis import pool_units
from brian_dendmem.tasks import TIMING, balanced_trials


@pytest.fixture(scope="session")
def recordings_folder():
    if not os.environ.get("DENDMEM_RECORDINGS"):
        pytest.skip("DENDMEM_RECORDINGS names no folder of recordings")
    return Path(os.environ["DENDMEM_RECORDINGS"])


@pytest.fixture(scope="session")
def ragged():
    """Twelve tuned units with three to six trials a condition, and a few errors, in 100 ms bins."""
    rng, time, rates, labels = np.random.default_rng(5), TIMING.times(0.1, "delay2"), [], []
    for _ in range(12):
        rows = np.repeat(np.arange(16), rng.integers(3, 7, 16))
        wrong = rng.integers(16, size=9)
        trials = {k: v[np.append(rows, wrong)] for k, v in balanced_trials()._asdict().items()}
        tuning = sum(np.cos(np.radians(trials[k]) + rng.uniform(0, 7)) for k in ("first", "second"))
        rates.append(rng.poisson(np.outer(2 + 0.7 * tuning, np.ones(len(time)))) / 0.1)
        labels.append({**trials, "correct": np.arange(len(tuning)) < len(rows)})
    return pool_units(rates, time, labels, spikes=True)
