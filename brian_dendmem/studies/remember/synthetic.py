"""Populations with a planted code, to check what the analyses can recover."""

import numpy as np
import xarray as xr

from brian_dendmem.analysis.resampling import Seed
from brian_dendmem.errors import at_least, unknown
from brian_dendmem.studies.remember.activity import make_activity
from brian_dendmem.studies.remember.strategies import TEMPLATES
from brian_dendmem.tasks import TIMING, Timing, balanced_trials

_BIN = 0.05  # seconds


def planted_activity(
    strategy: str,
    units: int = 100,
    trials: int = 20,
    *,
    rate: float = 10.0,
    depth: float = 3.0,
    angle: float = 0.0,
    spikes: bool = True,
    timing: Timing = TIMING,
    seed: Seed = 0,
) -> xr.DataArray:
    """Cosine-tuned units that hold the locations in planes, as a strategy prescribes.

    Parameters
    ----------
    strategy : {"Ordinal", "Pre-allocate", "Overwrite"}
    units, trials : int
        The number of units, and of trials in each of the sixteen conditions.
    rate, depth : float
        The baseline, and the standard deviation across units of a location's effect, in Hz.
    angle : float
        How far R2's planes are tilted from R1's, in degrees. They turn about the 90-270 axis.
    spikes : bool
        Whether to draw Poisson spikes, from rates cut at zero, or to give the exact rates.
    """
    if strategy not in TEMPLATES:
        raise unknown("strategy", strategy, TEMPLATES)
    at_least(6, units=units)
    at_least(1, trials=trials)
    rng = np.random.default_rng(seed)
    task, time = balanced_trials(trials), timing.times(_BIN, "delay2")
    axes = np.linalg.qr(rng.normal(size=(units, 6)))[0].T.reshape(2, 3, units) * np.sqrt(units)
    r2 = task.context == "R2"
    tilt = np.radians(angle) * r2

    def held(location: np.ndarray, plane: np.ndarray | int, on: np.ndarray) -> np.ndarray:
        x, y = np.cos(np.radians(location)), np.sin(np.radians(location))
        point = np.stack([x * np.cos(tilt), y, x * np.sin(tilt)], axis=1)
        pattern = np.einsum("td,tdu->ut", point, axes[np.broadcast_to(plane, r2.shape) * 1])
        return (depth * pattern[:, :, None] * on).astype(np.float32)

    since_first = timing.during(time, "stimulus1", "delay2")
    since_second = timing.during(time, "stimulus2", "delay2")
    if strategy == "Ordinal":
        code = held(task.first, 0, since_first) + held(task.second, 1, since_second)
    elif strategy == "Pre-allocate":
        code = held(task.first, r2, since_first) + held(task.second, ~r2, since_second)
    else:
        code = held(task.first, 0, since_first & ~(r2[:, None] & since_second))
        shown = timing.during(time, "stimulus2")
        code += held(task.second, ~r2, np.where(r2[:, None], since_second, shown))
    rates = rate + code
    if spikes:
        rates = rng.poisson(np.maximum(rates, 0) * _BIN) / _BIN
    return make_activity(rates, time, *task, spikes=spikes, timing=timing, name=strategy)
