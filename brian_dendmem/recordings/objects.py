"""Units, trials and observed time from arrays and from pandas, pynapple and Neo objects.

Each library is known by its objects' attributes, so none is imported.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brian_dendmem.errors import InputError, under
from brian_dendmem.recordings.cells import Cells
from brian_dendmem.recordings.columns import locate, require, trial_columns
from brian_dendmem.recordings.delimited import named, read_table
from brian_dendmem.recordings.intervals import intervals
from brian_dendmem.recordings.request import LIMITS, Request
from brian_dendmem.recordings.sessions import Unit
from brian_dendmem.recordings.times import has_unit, seconds


def trials_of(trials: Any, request: Request) -> pd.DataFrame:
    """The checked columns of a file, a table, an IntervalSet, an Epoch, an Event, or onsets."""
    with named(trials):
        if isinstance(trials, Path | str):
            return trial_columns(read_table(trials, request)[0], request, "line")
        return trial_columns(read_table(_frame(trials), request)[0], request, "trial")


def _frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if getattr(table, "nap_class", "") == "IntervalSet":
        limits = pd.to_timedelta(seconds(table).ravel(), unit="s").to_numpy().reshape(-1, 2)
        table = dict(zip(LIMITS, limits.T, strict=True)) | dict(table.metadata)
    elif hasattr(table, "array_annotations"):
        columns = {"start_time": table.times}
        if hasattr(table, "durations"):
            columns["stop_time"] = table.times + table.durations
        if len(table.labels):
            columns["label"] = table.labels
        table = columns | dict(table.array_annotations)
    elif hasattr(table, "_asdict"):
        table = table._asdict()
    elif has_unit(table) or (isinstance(table, np.ndarray | pd.Series) and not table.dtype.names):
        table = {"first_onset": table}
    try:
        if isinstance(table, Mapping):
            table = {name: _column(values) for name, values in table.items()}
        return pd.DataFrame(table)
    except (TypeError, ValueError) as error:
        raise InputError(f"must be columns of one length: {error}", ("trials",)) from None


def _column(values: Any) -> Any:
    """A DataFrame would drop the unit of a quantity, but keeps that of a timedelta."""
    first = values[0] if isinstance(values, list | tuple) and len(values) else values
    if isinstance(values, pd.Series) or not has_unit(first):
        return values
    try:
        return pd.to_timedelta(seconds(values), unit="s")
    except ValueError:  # a quantity, but not a time
        return np.asarray(values)


def units_of(spikes: Any, request: Request) -> list[Unit]:
    """The units in a list, mapping, Series or DataFrame of trains, a TsGroup or a Segment."""
    if hasattr(spikes, "segments"):
        return _units_by_segment(list(spikes.segments), request)
    if isinstance(spikes, pd.DataFrame):
        return units_in_rows(spikes, request)
    spikes = getattr(spikes, "spiketrains", spikes)
    if isinstance(spikes, Mapping | pd.Series):
        names, trains = list(spikes.keys()), [train for _, train in spikes.items()]
    elif isinstance(spikes, Iterable) and not isinstance(spikes, str):
        trains = list(spikes)
        names = [getattr(train, "name", None) for train in trains]
        if None in names or len({*names}) < len(names):
            names = list(range(len(trains)))
    else:
        raise InputError("must hold a list of times for each unit", ("spike_times",))
    units = [_unit(name, train, request) for name, train in zip(names, trains, strict=True)]
    if hasattr(spikes, "nap_class"):
        support = _support(spikes, [unit.spikes for unit in units])
        areas = areas_of(spikes.metadata, request)
        return [replace(u, area=a, intervals=support) for u, a in zip(units, areas, strict=True)]
    notes = pd.DataFrame([getattr(train, "annotations", {}) for train in trains])
    return [replace(u, area=a) for u, a in zip(units, areas_of(notes, request), strict=True)]


def areas_of(table: pd.DataFrame, request: Request) -> list[str]:
    """The area in each row of a table of units; "" where it names none."""
    places = locate(list(table.columns), ["area"], request)
    require(filter(request.columns.get, ["area"]), places, list(table.columns), request)
    if not places:
        return [""] * len(table)
    areas = Cells(table.iloc[:, places["area"]], "unit")
    return list(areas.spread(areas.text))


def _unit(name: Any, train: Any, request: Request) -> Unit:
    length = request.length("spikes")
    try:
        spikes = seconds(train, length)
    except TypeError, ValueError:
        spikes = np.array(np.nan)
    # MATLAB's vectors come as columns or rows.
    if not spikes.ndim or max(spikes.shape) < spikes.size or not np.isfinite(spikes).all():
        raise InputError("must be a list of times", ("spike_times", str(name)))
    unit = Unit("/".join(map(str, name)) if isinstance(name, tuple) else name, spikes.ravel())
    if hasattr(train, "t_stop"):
        start, stop = seconds([train.t_start, train.t_stop])
        # Neo demands a t_stop, so people who know none give the last spike.
        unit.intervals = np.array([[start, np.inf if stop in spikes[-1:] else stop]])
    elif hasattr(train, "time_support"):
        unit.intervals = _support(train, [spikes])
    return unit


def _support(data: Any, trains: list[np.ndarray]) -> np.ndarray | None:
    """Pynapple's time support, unless it is the default: from a first spike to a last."""
    support = seconds(data.time_support)
    ends = [end for train in trains if len(train) for end in (train[0], train[-1])]
    return None if np.isclose(support[..., None], ends, 0, 2e-6).any(axis=-1).all() else support


def units_in_rows(table: pd.DataFrame, request: Request) -> list[Unit]:
    """The units of a table such as NWB's: a row for each, with its `spike_times`."""
    headings = list(table.columns)
    places = locate(headings, ["time", "unit"], request)
    require(["time"], places, headings, request)
    names = table.iloc[:, places["unit"]] if "unit" in places else table.index
    rows = zip(names, table.iloc[:, places["time"]], areas_of(table, request), strict=True)
    units = [replace(_unit(name, train, request), area=area) for name, train, area in rows]
    for unit, stated in zip(units, table.get("obs_intervals", ()), strict=False):
        # An empty list beside spikes is a placeholder.
        if np.size(stated) or not len(unit.spikes):
            with under("obs_intervals", str(unit.name)):
                unit.intervals = intervals(stated, request.length("spikes"))
    return units


def _units_by_segment(segments: list[Any], request: Request) -> list[Unit]:
    """A Block's units. Each of several segments is a trial, with a clock of its own."""
    parts = [units_of(segment, request) for segment in segments]
    if len(parts) == 1:
        return parts[0]
    if len({len(part) for part in parts}) != 1:
        raise InputError("needs the same spike trains in every segment", ("spike_times",))
    if len({frozenset(unit.name for unit in part) for part in parts}) == 1:
        places = {unit.name: place for place, unit in enumerate(parts[0])}
        parts = [sorted(part, key=lambda unit: places[unit.name]) for part in parts]
    return [
        Unit(
            own[0].name,
            np.concatenate([each.spikes for each in own]),
            own[0].area,
            np.repeat(np.arange(len(own)), [len(each.spikes) for each in own]),
            spans=np.concatenate([np.asarray(each.intervals) for each in own]),
        )
        for own in zip(*parts, strict=True)
    ]
