"""The one activity type, which recordings, networks and circuits all produce.

Activity is an ``xarray.DataArray`` of rates with the dimensions (`unit`, `trial`, `time`).

- `time` holds the centres of equal bins, in seconds from an event of your choice.
- A rate is NaN where the unit was not observed: in a whole trial, or in some of its bins.
- Every other coordinate along `trial` is a label. A trial lacks a label whose value is NaN or "".
  The label `correct`, if there is one, marks the trials that analyses use by default.
- `trial_order`, by trial or by (unit, trial), is each trial's place in its session.
- `session`, by unit, is optional. Units of one session saw the same event wherever their
  `trial_order` is the same.
- The attribute `simultaneous` is 1 if a trial is the same event for every unit. If it is 0, a
  trial is only a slot, which each unit fills with a trial of its own that has the slot's labels.
- The attribute `units` is "Hz" for spike counts divided by the bin width, and "1" otherwise.
- The attribute `epochs` is the table of epochs as JSON, which `epochs_of` reads.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from brian_dendmem.errors import InputError, shorten

DIMS = ("unit", "trial", "time")
ORDER = "trial_order"
RESERVED = (*DIMS, ORDER, "rate")
Epochs = Mapping[str, Sequence[float]]


def make_activity(
    rates: ArrayLike,
    time: ArrayLike,
    labels: Mapping[str, ArrayLike] | pd.DataFrame,
    *,
    epochs: Epochs | None = None,
    simultaneous: bool = True,
    spikes: bool = False,
    unit: ArrayLike | None = None,
    sessions: ArrayLike | None = None,
    trial_order: ArrayLike | None = None,
    name: str = "",
) -> xr.DataArray:
    """Label an array of rates.

    Parameters
    ----------
    rates : array (unit, trial, time)
        They may be negative. NaN means not observed.
    time : array
        The centres of equal bins, in seconds.
    labels : mapping of arrays (trial), or DataFrame
        Under any names. Values are numbers, text, or true and false.
    epochs : mapping, optional
        Each epoch's start and stop in seconds, as in ``{"delay": (0.5, 1.5)}``. By default one
        epoch, "trial", spans all of `time`.
    simultaneous : bool
        Whether all units saw the same trials. If so, resampling keeps a trial's units together.
    spikes : bool
        Whether the rates are spike counts divided by the bin width, in Hz.
    unit, sessions : array (unit), optional
        The units' names, and the names of their sessions.
    trial_order : array (trial) or (unit, trial), optional
        Numbers that rise through a session, such as trial numbers or onsets. By default the
        trials ran in the order given.
    name : str
        What the activity is from, such as "PFC".
    """
    rates = np.asarray(rates, dtype=np.float32)
    if rates.ndim != 3:
        raise InputError(f"must have the axes (unit, trial, time), not {rates.shape}", ("rates",))

    def along(dim: str, key: str, values: ArrayLike) -> tuple[str, np.ndarray]:
        size, values = rates.shape[DIMS.index(dim)], _plain(values)
        if values.shape != (size,) and (values.ndim or dim != "trial"):
            problem = f"has shape {values.shape}, but the rates' {dim} axis has {size} entries"
            raise InputError(f"{problem}. Order the rates as (unit, trial, time).", (key,))
        return dim, np.broadcast_to(values, size).copy()

    if not isinstance(labels, Mapping | pd.DataFrame):
        raise InputError("must name each label, as in {'direction': directions}", ("labels",))
    taken = (*RESERVED, *(["session"] if sessions is not None else []))
    for key in labels:
        if not isinstance(key, str) or key in taken or "/" in key or not key.strip():
            problem = f"cannot be named {key!r}. Use text without a slash, other than"
            raise InputError(f"{problem} {', '.join(taken)}.", ("labels",))
    coords: dict[str, Any] = {key: along("trial", key, labels[key]) for key in labels}
    if "correct" in coords:
        if not np.isin(coords["correct"][1], (0, 1)).all():
            raise InputError("must be true or false in every trial", ("correct",))
        coords["correct"] = "trial", coords["correct"][1].astype(bool)
    coords["unit"] = along("unit", "unit", np.arange(len(rates)) if unit is None else unit)
    coords["trial"] = np.arange(rates.shape[1])
    coords["time"] = (*along("time", "time", np.asarray(time, dtype=float)), {"units": "s"})
    if sessions is not None:
        coords["session"] = along("unit", "sessions", sessions)
    order = np.asarray(coords["trial"] if trial_order is None else trial_order, dtype=float)
    by_unit = order.shape == rates.shape[:2]
    coords[ORDER] = (DIMS[:2], order) if by_unit else along("trial", ORDER, order)
    attrs = {"units": "Hz" if spikes else "1", "simultaneous": int(simultaneous), "source": name}
    activity = check_activity(xr.DataArray(rates, coords, DIMS, "rate", attrs | {"epochs": "{}"}))
    half = bin_width(activity) / 2
    whole = {"trial": (float(activity.time[0]) - half, float(activity.time[-1]) + half)}
    return with_epochs(activity, whole if epochs is None else epochs)


def _plain(values: ArrayLike) -> np.ndarray:
    """Values of a type that NetCDF holds. Among objects, a missing one becomes NaN or ""."""
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # or a NaN in a list of text would be "nan"
    if array.dtype.kind != "O":
        return array
    missing = pd.isna(array)
    if np.array(array[~missing].tolist()).dtype.kind not in "biuf":
        return np.where(missing, "", array).astype(str)
    return np.array(np.where(missing, np.nan, array).tolist())


def with_epochs(activity: xr.DataArray, epochs: Epochs) -> xr.DataArray:
    """The same activity with another table of epochs, each a start and a stop in seconds."""
    if not isinstance(epochs, Mapping) or not epochs:
        raise InputError("must name each epoch, as in {'delay': (0.5, 1.5)}", ("epochs",))
    table = {}
    for name, bounds in epochs.items():
        try:
            start, stop = (round(float(bound), 9) for bound in bounds)
        except TypeError, ValueError:
            start = stop = np.nan
        if not -np.inf < start < stop < np.inf:
            problem = f"must be a start and a later stop, in seconds, not {shorten(bounds)}"
            raise InputError(problem, ("epochs", str(name)))
        table[str(name)] = start, stop
    return activity.assign_attrs(epochs=json.dumps(table))


def pool_units(
    rates: Sequence[ArrayLike],
    time: ArrayLike,
    labels: Sequence[Mapping[str, Any] | pd.DataFrame],
    *,
    trial_order: Sequence[ArrayLike] | None = None,
    **options: Any,
) -> xr.DataArray:
    """Activity from units that each have trials of their own.

    Parameters
    ----------
    rates : list of arrays (trial, time)
        One for each unit.
    time : array
        The bins' centres, in seconds.
    labels : list of mappings or DataFrames
        For each unit, its trials' labels, under the same names in all.
    trial_order : list of arrays (trial), optional
        For each unit, its trials' numbers or onsets in its session. By default they ran in the
        order given.
    **options
        `epochs`, `spikes`, `unit`, `sessions` and `name`, as for `make_activity`. Without
        `sessions`, each unit was recorded alone.
    """
    orders = [np.arange(len(np.atleast_1d(own))) for own in rates]
    orders = orders if trial_order is None else list(map(np.asarray, trial_order))
    if not len(rates) or not len(rates) == len(labels) == len(orders):
        counts = f"rates of {len(rates)} units, labels of {len(labels)} and orders of {len(orders)}"
        raise InputError(f"there are {counts}. Give a list of each, with one entry for each unit.")
    if not all(isinstance(named, Mapping | pd.DataFrame) for named in labels):
        raise InputError("must be a list with a mapping for each unit", ("labels",))
    keys = list(labels[0])
    slots: dict[tuple[str, int], tuple[int, tuple[Any, ...]]] = {}
    places = []
    for index, (own, named, order) in enumerate(zip(rates, labels, orders, strict=True)):
        sizes = {np.size(order), *(np.size(named[key]) for key in named)}
        if set(named) != set(keys) or {(size, np.size(time)) for size in sizes} != {np.shape(own)}:
            problem = f"has shape {np.shape(own)}. It needs a row for each trial in"
            mend = f"{', '.join(map(str, keys))}, and {np.size(time)} columns."
            raise InputError(f"{problem} {mend}", ("rates", index))
        seen: Counter[str] = Counter()
        place = []
        for row in zip(*(_plain(named[key]).tolist() for key in keys), strict=True):
            kind = repr(row)  # unlike the row itself, equal where a label is NaN
            place.append(slots.setdefault((kind, seen[kind]), (len(slots), row))[0])
            seen[kind] += 1
        places.append(place)
    pooled = np.full((len(rates), len(slots), np.size(time)), np.nan, dtype=np.float32)
    when = np.full(pooled.shape[:2], np.nan)
    for index, (own, place, order) in enumerate(zip(rates, places, orders, strict=True)):
        pooled[index, place], when[index, place] = own, order
    columns = {key: [row[i] for _, row in slots.values()] for i, key in enumerate(keys)}
    return make_activity(pooled, time, columns, simultaneous=False, trial_order=when, **options)


def check_activity(activity: xr.DataArray) -> xr.DataArray:
    """`activity` with its dimensions in order, or an `InputError` that says what it lacks."""
    if not isinstance(activity, xr.DataArray) or set(activity.dims) != set(DIMS):
        raise InputError(f"activity needs the dimensions {DIMS}. Build it with make_activity.")
    activity = activity.transpose(*DIMS)
    lacking = [key for key in ("time", ORDER) if key not in activity.coords]
    lacking += [key for key in ("units", "simultaneous", "epochs") if key not in activity.attrs]
    if lacking:
        raise InputError(f"activity lacks {', '.join(lacking)}. Build it with make_activity.")
    if not activity.size:
        raise InputError(f"activity is empty: {dict(activity.sizes)}")
    steps = np.diff(activity.time)
    if not len(steps) or not steps[0] > 0 or not np.allclose(steps, steps[0], rtol=1e-4, atol=0):
        raise InputError("must be two or more bin centres that rise in equal steps", ("time",))
    rates = activity.to_numpy()
    low, high = np.fmin.reduce(rates, axis=None), np.fmax.reduce(rates, axis=None)
    if np.isinf([low, high]).any():
        unit, trial, _ = np.argwhere(np.isinf(rates))[0]
        problem = "is infinite. Use NaN where a unit was not observed."
        raise InputError(problem, ("rates", int(unit), int(trial)))
    if activity.attrs["units"] == "Hz" and low < 0:
        raise InputError("spike rates cannot be negative. Pass spikes=False.", ("rates",))
    return activity


def epochs_of(data: xr.DataArray | xr.Dataset) -> dict[str, tuple[float, float]]:
    """Each epoch's start and stop in seconds, from activity or from an analysis of it."""
    return {name: tuple(bounds) for name, bounds in json.loads(data.attrs["epochs"]).items()}


def labels_of(activity: xr.DataArray) -> list[str]:
    """The names of the trials' labels."""
    by_trial = [str(key) for key, values in activity.coords.items() if values.dims == ("trial",)]
    return [key for key in by_trial if key not in RESERVED]


def bin_width(activity: xr.DataArray) -> float:
    """The width of the time bins, in seconds."""
    time = activity.time.to_numpy()
    return round(float(time[-1] - time[0]) / (len(time) - 1), 9)
