"""The one activity type, which recordings, networks and circuits all produce.

Activity is an ``xarray.DataArray`` of rates with the dimensions (`unit`, `trial`, `time`).

- `time` holds the centres of equal bins, in seconds from the first stimulus's onset.
- `context`, `first`, `second` and `correct` label the trials, as may any labels of your own.
- Where a unit lacks a trial, all its rates in that trial are NaN.
- The attribute `simultaneous` is 1 if a trial is the same event for every unit. If it is 0, a
  trial is only a slot, which each unit fills with a trial of its own that has the slot's labels.
- The attribute `units` is "Hz" for spike counts divided by the bin width, and "1" otherwise.
- The attribute `timing` holds the durations of the task's `Timing`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from brian_dendmem.analysis.files import read_dataset, reading, write_dataset
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.tasks import CONTEXTS, TIMING, Timing, Trials

DIMS = ("unit", "trial", "time")
LABELS = ("context", "first", "second", "correct")


def make_activity(
    rates: ArrayLike,
    time: ArrayLike,
    context: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    correct: ArrayLike = True,
    *,
    simultaneous: bool = True,
    spikes: bool = False,
    timing: Timing = TIMING,
    unit: ArrayLike | None = None,
    name: str = "",
    **labels: ArrayLike,
) -> xr.DataArray:
    """Label an array of rates.

    Parameters
    ----------
    rates : array (unit, trial, time)
        They may be negative. A trial that a unit lacks is NaN throughout.
    time : array
        The centres of equal bins, in seconds from the first stimulus's onset, such as
        ``timing.times(0.05)``.
    context, first, second, correct : array (trial)
        "R1" or "R2"; the locations in degrees, NaN where none was shown; and the outcome.
    simultaneous : bool
        Whether all units saw the same trials. If so, resampling keeps a trial's units together.
    spikes : bool
        Whether the rates are spike counts divided by the bin width, in Hz.
    unit : array, optional
        The units' names.
    name : str
        What the activity is from, such as "PFC".
    **labels
        Further labels of the trials, such as ``stimulated``.
    """
    rates = np.asarray(rates, dtype=np.float32)
    if rates.ndim != 3:
        raise InputError(f"must have the axes (unit, trial, time), not {rates.shape}", ("rates",))

    def along(dim: str, key: str, values: ArrayLike) -> tuple[str, np.ndarray]:
        size, values = rates.shape[DIMS.index(dim)], np.asarray(values)
        if values.shape != (size,) and (values.ndim or dim != "trial"):
            problem = f"has shape {values.shape}, but the rates' {dim} axis has {size} entries"
            raise InputError(f"{problem}. Order the rates as (unit, trial, time).", (key,))
        return dim, np.broadcast_to(values, size).copy()

    if not np.isin(correct, (0, 1)).all():
        raise InputError("must be true or false in every trial", ("correct",))
    by_trial = {
        "context": np.asarray(context, dtype=str),
        "first": _degrees(first, "first"),
        "second": _degrees(second, "second"),
        "correct": np.asarray(correct, dtype=bool),
        **labels,
    }
    coords: dict[str, Any] = {key: along("trial", key, values) for key, values in by_trial.items()}
    coords["unit"] = along("unit", "unit", np.arange(len(rates)) if unit is None else unit)
    coords["trial"] = np.arange(rates.shape[1])
    coords["time"] = (*along("time", "time", np.asarray(time, dtype=float)), {"units": "s"})
    attrs = {
        "units": "Hz" if spikes else "1",
        "simultaneous": int(simultaneous),
        "timing": np.array(astuple(timing), dtype=float),
        "source": name,
    }
    return check_activity(xr.DataArray(rates, coords, DIMS, "rate", attrs))


def _degrees(values: ArrayLike, key: str) -> np.ndarray:
    try:
        return np.round(np.asarray(values, dtype=float), 4) % 360
    except (TypeError, ValueError):
        raise InputError("must be degrees, or NaN where none was shown", (key,)) from None


def pool_units(
    rates: Sequence[ArrayLike], time: ArrayLike, labels: Sequence[Mapping[str, Any]], **options: Any
) -> xr.DataArray:
    """Activity from units that were recorded apart, each with trials of its own.

    Parameters
    ----------
    rates : list of arrays (trial, time)
        One for each unit.
    time : array
        The bins' centres, in seconds from the first stimulus's onset.
    labels : list of mappings
        For each unit, its trials' `context`, `first` and `second`, and any other labels.
    **options
        `spikes`, `timing`, `unit` and `name`, as for `make_activity`.
    """
    if not len(rates) or len(rates) != len(labels):
        raise InputError(f"there are rates of {len(rates)} units and labels of {len(labels)}")
    keys = list(labels[0])
    slots: dict[tuple[str, int], tuple[int, tuple[Any, ...]]] = {}
    places = []
    for index, (own, named) in enumerate(zip(rates, labels, strict=True)):
        shape = np.shape(own)
        if set(named) != set(keys) or any(
            (len(named[key]), np.size(time)) != shape for key in keys
        ):
            problem = f"has shape {shape}. It needs a row for each trial in {', '.join(keys)}"
            raise InputError(f"{problem}, and {np.size(time)} columns.", ("rates", index))
        seen: Counter[str] = Counter()
        place = []
        for row in zip(*(np.asarray(named[key]).tolist() for key in keys), strict=True):
            kind = repr(row)  # unlike the row itself, equal where a location is NaN
            place.append(slots.setdefault((kind, seen[kind]), (len(slots), row))[0])
            seen[kind] += 1
        places.append(place)
    pooled = np.full((len(rates), len(slots), np.size(time)), np.nan, dtype=np.float32)
    for index, (own, place) in enumerate(zip(rates, places, strict=True)):
        pooled[index, place] = own
    columns: dict[str, Any] = {
        key: [row[i] for _, row in slots.values()] for i, key in enumerate(keys)
    }
    return make_activity(pooled, time, simultaneous=False, **columns, **options)


def check_activity(activity: xr.DataArray) -> xr.DataArray:
    """`activity` with its dimensions in order, or an `InputError` that says what it lacks."""
    if not isinstance(activity, xr.DataArray) or set(activity.dims) != set(DIMS):
        raise InputError(f"activity needs the dimensions {DIMS}. Build it with make_activity.")
    activity = activity.transpose(*DIMS)
    lacking = [key for key in (*LABELS, "time") if key not in activity.coords]
    lacking += [key for key in ("units", "simultaneous", "timing") if key not in activity.attrs]
    if lacking:
        raise InputError(f"activity lacks {', '.join(lacking)}. Build it with make_activity.")
    if not activity.size:
        raise InputError(f"activity is empty: {dict(activity.sizes)}")
    for context in set(activity.context.values.tolist()) - set(CONTEXTS):
        raise unknown("context", context, CONTEXTS, ("context",))
    steps = np.diff(activity.time)
    if not len(steps) or not steps[0] > 0 or not np.allclose(steps, steps[0], rtol=1e-4, atol=0):
        raise InputError("must be two or more bin centres that rise in equal steps", ("time",))
    rates = activity.to_numpy()
    broken = ~np.isfinite(rates.sum(axis=2))
    if not np.isnan(rates[broken]).all():
        unit, trial = np.argwhere(broken)[~np.isnan(rates[broken]).all(axis=1)][0]
        problem = "is partly NaN or infinite. A trial is either whole, or NaN throughout."
        raise InputError(problem, ("rates", int(unit), int(trial)))
    if activity.attrs["units"] == "Hz" and (rates < 0).any():
        raise InputError("spike rates cannot be negative. Pass spikes=False.", ("rates",))
    return activity


def timing_of(data: xr.DataArray | xr.Dataset) -> Timing:
    """The task's timing, from activity or from an analysis of it."""
    return Timing(*map(float, data.attrs["timing"]))


def bin_width(activity: xr.DataArray) -> float:
    """The width of the time bins, in seconds."""
    time = activity.time.to_numpy()
    return round(float(time[-1] - time[0]) / (len(time) - 1), 9)


def trials_of(activity: xr.DataArray) -> Trials:
    """The trials' contexts and locations."""
    return Trials(*(activity[key].to_numpy() for key in LABELS[:3]))


def save_activity(activity: xr.DataArray, path: Path | str, overwrite: bool = False) -> None:
    """Write activity as NetCDF, which ``dendmem analyze`` and `open_activity` read."""
    write_dataset(check_activity(activity).to_dataset(name="rate"), path, "activity", overwrite)


def open_activity(path: Path | str) -> xr.DataArray:
    """Read what `save_activity` wrote."""
    data = read_dataset(path, "activity", "save_activity")
    with reading(path):
        return check_activity(data.get("rate", xr.DataArray()))
