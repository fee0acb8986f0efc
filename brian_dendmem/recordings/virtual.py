"""A circuit's activity in the task, as it is and as an electrode would see it."""

import numpy as np
import xarray as xr

from brian_dendmem.analysis import make_activity, sample_sizes, usable_units
from brian_dendmem.analysis.activity import bin_width, check_activity, epochs_of
from brian_dendmem.errors import InputError
from brian_dendmem.tasks import CONDITIONS, Timing, Trials

_LEADING = ("context", "pair", "trial")


def circuit_activity(result: xr.Dataset) -> xr.DataArray:
    """The rates in the result of a ``task`` protocol, as the common activity type.

    The protocol must record ``rate``, or ``spike_count`` for a spiking circuit's own spikes. Of any
    sweep, select one condition first.
    """
    if "report" not in result:
        raise InputError("is not from a protocol with a task. Run one, such as task-activity.")
    spikes = "spike_count" in result
    if not spikes and "rate" not in result:
        raise InputError("holds no rates. Add rate under record.quantities, and run it again.")
    swept = [dim for dim in result.report.dims if dim not in _LEADING]
    if several := [str(dim) for dim in swept if result.sizes[dim] > 1]:
        raise InputError(
            f"sweeps {', '.join(several)}. Select one value of each, or run one alone."
        )
    result = result.squeeze(swept)
    lengths = np.round(result.epoch_end - result.epoch_start, 9).to_numpy()
    timing = Timing(*lengths[[0, 1, 2, 5]])
    result = result.sel(time=slice(0, timing.fixation + timing.bounds("delay2")[1]))
    samples = result["spike_count" if spikes else "rate"].transpose("neuron", *_LEADING, "time")
    values, time = samples.to_numpy().astype(np.float32), result.time.to_numpy()
    values = values.reshape(len(values), -1, len(time))
    # A bin lies between two samples.
    rate = np.diff(values) / np.diff(time) if spikes else (values[..., 1:] + values[..., :-1]) / 2
    labels = [
        result[name].broadcast_like(result.report).transpose(*_LEADING).to_numpy().ravel()
        for name in ("context", "first_location", "second_location", "correct")
    ]
    return make_activity(
        rate,
        np.round((time[1:] + time[:-1]) / 2 - timing.fixation, 9),
        *labels,
        spikes=spikes,
        timing=timing,
        unit=result.neuron.to_numpy(),
        name=result.attrs["model"],
    )


def virtual_recording(
    activity: xr.DataArray,
    like: xr.DataArray | None = None,
    *,
    units: int = 200,
    trials: int = 20,
    rate: float = 10.0,
    modulation: float = 0.5,
    seed: int = 0,
) -> xr.DataArray:
    """Poisson spikes of randomly chosen neurons, each recorded apart, in correct trials.

    Parameters
    ----------
    activity
        A circuit's, from `circuit_activity`.
    like
        Recordings to match: one neuron for each of their usable units, with that unit's mean rate
        and its number of trials in each condition.
    units, trials, rate
        Without `like`: the neurons, their trials in each condition, and their mean rate in Hz.
    modulation
        The share of an average neuron's spikes that follow the circuit; the rest are background.
    """
    activity, rng = check_activity(activity), np.random.default_rng(seed)
    if not 0 <= modulation <= 1 or min(units, trials, rate) <= 0:
        raise InputError("needs a modulation from 0 to 1, and units, trials and a rate above 0")
    counts, rates = np.full((units, len(CONDITIONS)), trials), np.full(units, float(rate))
    if like is not None:
        sizes = sample_sizes(usable_units(like))
        counts, rates = sizes.trials.to_numpy(), sizes.rate.to_numpy()
        if counts.shape[1] != len(CONDITIONS):
            problem = (
                f"has {counts.shape[1]} conditions, not the Remember task's {len(CONDITIONS)}."
            )
            raise InputError(f"{problem} Pass units, trials and rate instead.", ("like",))

    timing, values = Timing.of(epochs_of(activity)), np.maximum(activity.to_numpy(), 0)
    condition = Trials.of(activity).condition
    pools = [
        np.flatnonzero((condition == k) & activity.correct.to_numpy())
        for k in range(len(CONDITIONS))
    ]
    for pool, missing in zip(pools, CONDITIONS, strict=True):
        if not pool.size:
            raise InputError(f"the circuit has no correct trial of {missing}. Run more trials.")
    during = timing.during(activity.time, "stimulus1", "delay2")
    level, width = values[..., during].mean(), bin_width(activity)

    most = counts.max(axis=0)
    starts = np.cumsum(most) - most
    recorded = np.full((len(counts), most.sum(), values.shape[-1]), np.nan, np.float32)
    neurons = rng.choice(len(values), len(counts), replace=len(counts) > len(values))
    for row, neuron, wanted, mean_rate in zip(recorded, neurons, counts, rates, strict=True):
        taken = [
            rng.choice(pool, n, replace=n > len(pool))
            for pool, n in zip(pools, wanted, strict=True)
        ]
        drive = 1 - modulation + modulation * values[neuron, np.concatenate(taken)] / level
        drive *= mean_rate / max(drive[:, during].mean(), 1e-12)
        slots = np.concatenate(
            [start + np.arange(n) for start, n in zip(starts, wanted, strict=True)]
        )
        row[slots] = rng.poisson(drive * width) / width
    labels = [np.repeat(column, most) for column in zip(*CONDITIONS, strict=True)]
    name = f"{activity.attrs['source']} (virtual)"
    return make_activity(
        recorded, activity.time, *labels, simultaneous=False, spikes=True, timing=timing, name=name
    )
