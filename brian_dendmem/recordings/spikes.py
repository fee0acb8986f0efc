"""Reads one session from arrays, or from pandas, pynapple or Neo objects."""

from typing import Any, Unpack

import pandas as pd
import xarray as xr

from brian_dendmem.analysis.activity import Epochs
from brian_dendmem.errors import InputError
from brian_dendmem.recordings.areas import choose_area, is_chosen
from brian_dendmem.recordings.counting import to_activity
from brian_dendmem.recordings.intervals import observe
from brian_dendmem.recordings.objects import trials_of, units_of
from brian_dendmem.recordings.request import Labels, Options, Request, make_request
from brian_dendmem.recordings.sessions import Session, Unit
from brian_dendmem.recordings.table import load_table


def from_spike_times(
    spike_times: Any,
    trials: Any,
    *,
    labels: Labels = (),
    epochs: Epochs | None = None,
    observed: Any = None,
    area: str | None = None,
    name: str = "",
    **options: Unpack[Options],
) -> xr.DataArray:
    """Activity from one session, whose spikes and events share a clock.

    Parameters
    ----------
    spike_times
        Each unit's spike times: a list, mapping or Series of arrays, a pynapple TsGroup, Neo
        SpikeTrains, a Segment, or a Block with a Segment for each trial.
    trials
        A row for each trial: a DataFrame, a mapping of arrays, a CSV file, a pynapple IntervalSet
        with metadata, or a Neo Epoch or Event with array annotations.
    labels : list of str, or mapping of arrays
        The columns that label the trials, or the labels themselves.
    epochs : mapping, optional
        Each epoch's start and stop, in seconds from the event that `align` names. Without epochs,
        trials with `context`, `first` and `second` are those of the Remember task.
    observed : optional
        When the units were recorded: pairs of a start and a stop, a mapping of them by unit, a
        table with `start_time` and `stop_time`, or true and false by (unit, trial).
    area : str, optional
        Which to take, if the units name several; or "all".
    name : str
        What to call the activity and its session.
    **options
        `align`, `bin_width`, `columns`, `time_unit` and `timing`; see `Options`.
    """
    if isinstance(spike_times, pd.DataFrame) and not _holds_trains(spike_times):
        activity = load_table(
            spike_times,
            area,
            trials=trials,
            labels=labels,
            epochs=epochs,
            observed=observed,
            **options,
        )
        return activity.assign_attrs(source=name or activity.source)
    request = make_request(labels, epochs, options)
    return one_session(units_of(spike_times, request), trials, observed, area, name, request)


def _holds_trains(table: pd.DataFrame) -> bool:
    """Whether a row is a unit, not a spike."""
    return any(map(pd.api.types.is_list_like, table.head(1).to_numpy().ravel()))


def one_session(
    units: list[Unit], trials: Any, observed: Any, area: str | None, name: str, request: Request
) -> xr.DataArray:
    """Activity from the `units` of `area`, in trials that are still to be read."""
    if not units:
        raise InputError("there are no units")
    title = choose_area([unit.area for unit in units], area) or name
    units = [unit for unit in units if is_chosen(unit.area, area)]
    table = trials_of(trials, request)
    if "session" in table and len(names := table.session.unique()) > 1:
        raise InputError(
            f"the trials are of {len(names)} sessions, the spikes of one. Keep only its trials.",
            ("session",),
        )
    session = Session(table.session.iat[0] if "session" in table else name, units, table)
    if (spans := units[0].spans) is not None and len(spans) != len(table):
        raise InputError(f"there are {len(spans)} segments, but {len(table)} trials")
    observe([session], observed, request)
    return to_activity([session], request, title)
