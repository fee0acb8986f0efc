"""Reads a table with a row for each spike, alone or beside a table of trials."""

from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis.activity import ORDER, Epochs
from brian_dendmem.errors import InputError
from brian_dendmem.recordings.areas import choose_area, is_chosen
from brian_dendmem.recordings.cells import own_names
from brian_dendmem.recordings.columns import spike_columns, trial_columns
from brian_dendmem.recordings.counting import to_activity
from brian_dendmem.recordings.delimited import Table, named, read_table
from brian_dendmem.recordings.intervals import observe
from brian_dendmem.recordings.objects import trials_of
from brian_dendmem.recordings.request import Labels, Options, Request, make_request
from brian_dendmem.recordings.sessions import Session, Unit, listed_sessions, split, trial_numbers


def load_table(
    table: Table,
    area: str | None = None,
    *,
    trials: Any = None,
    labels: Labels = (),
    epochs: Epochs | None = None,
    observed: Any = None,
    **options: Unpack[Options],
) -> xr.DataArray:
    """Activity from a table of spikes: a UTF-8 CSV or TSV file, or a DataFrame.

    It needs the columns `unit` and `time`, and may have `session` and `area`.

    Parameters
    ----------
    area : str, optional
        Which to take, if the `area` column names several; or "all".
    trials : optional
        The trials, as for `from_spike_times`. Without them, each spike's row also holds its
        `trial` and that trial's columns, and a trial in which a unit was silent needs one row
        with an empty `time`.
    labels, epochs, observed, **options
        As for `from_spike_times`.
    """
    request = make_request(labels, epochs, options)
    if not isinstance(table, Path | str | pd.DataFrame):
        raise InputError("must be the name of a file, or a DataFrame", ("table",))
    stem = "" if isinstance(table, pd.DataFrame) else Path(table).stem
    with named(table):
        frame, row = read_table(table, request)
        if trials is None:
            frame = trial_columns(frame, request, row, with_spikes=True)
        else:
            frame = spike_columns(frame, request, row)
        areas = list(frame["area"].unique()) if "area" in frame else []
        title = choose_area(areas, area) or stem
        if others := [each for each in areas if not is_chosen(each, area)]:
            frame = frame[~frame["area"].isin(others)]
        if trials is None:
            sessions = _listed(frame, stem, row, request)
        else:
            sessions = _paired(frame, trials_of(trials, request), stem, row, request)
        observe(sessions, observed, request)
        units = [unit for session in sessions for unit in session.units]
        for unit, name in zip(units, own_names([unit.name for unit in units]), strict=True):
            unit.name = name
        return to_activity(sessions, request, title)


def _groups(frame: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group among those alike in `keys`, and each group's first row."""
    keys = [key for key in keys if key in frame]
    group = frame.groupby(keys, sort=False, observed=True).ngroup().to_numpy()
    return group, np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))


def _heads(frame: pd.DataFrame, heads: np.ndarray, stem: str) -> pd.DataFrame:
    """These rows without their spikes, and with units whose names tell them apart."""
    rows = frame.iloc[heads].drop(columns="time")
    name = rows["unit"].astype(str)
    place = [key for key in ("session", "unit") if key in rows]
    if "area" in rows and rows.drop_duplicates([*place, "area"]).duplicated(place).any():
        name = rows["area"].astype(str) + "/" + name
    if "session" not in rows:
        return rows.assign(unit=name, session=stem)
    return rows.assign(unit=rows["session"].astype(str) + "/" + name)


def _listed(frame: pd.DataFrame, stem: str, row: str, request: Request) -> list[Session]:
    """The sessions of one table, whose rows repeat their trial's columns."""
    identity = ["session", "area", "unit", "trial"]
    group, heads = _groups(frame, identity)
    for key in frame.columns.difference([*identity, "time"]):
        codes = pd.factorize(frame[key])[0]
        if (differs := codes != codes[heads][group]).any():
            here = int(differs.argmax())
            lines = frame.index[[heads[group[here]], here]]
            if codes[here] < 0:
                raise InputError(f"{row} {lines[1]} is empty. Fill it in every row.", (key,))
            raise InputError(
                f"{row}s {lines[0]} and {lines[1]} differ, yet have the same unit and trial. "
                "Correct one, or add a session column if numbers repeat between sessions.",
                (key,),
            )
    time = frame["time"].to_numpy()
    timed = ~np.isnan(time)
    trains = split(time[timed], group[timed], len(heads))
    if stray := (np.bincount(group[timed], minlength=len(heads))[group[~timed]] > 0).sum():
        note = f"Left out {stray:,} {row}s without a time, in trials that have other {row}s."
        request.notes.append(note)
    rows = _heads(frame, heads, stem)
    sessions = list(listed_sessions(rows, trains))
    if timed.all() and len({session.name for session in sessions}) < len(sessions):
        request.notes.append(
            "Units differ in their trials. A trial without a row counts as not recorded; if the "
            "unit was silent, give it one row with an empty time."
        )
    return sessions


def _paired(
    spikes: pd.DataFrame, trials: pd.DataFrame, stem: str, row: str, request: Request
) -> list[Session]:
    """The sessions of a table of spikes and a table of trials."""
    if ("session" in spikes) != ("session" in trials):
        which, table = ("spikes", spikes) if "session" in spikes else ("trials", trials)
        if table.session.nunique() > 1:
            raise InputError(f"only the {which} have this column. Add it to both.", ("session",))
    if (untimed := spikes["time"].isna()).all():
        raise InputError("is empty in every row", ("time",))
    if untimed.any():
        request.notes.append(f"Left out {untimed.sum():,} {row}s without a time.")
        spikes = spikes[~untimed]
    if "session" not in spikes:
        return [
            _session(trials.session.iat[0] if "session" in trials else stem, spikes, trials, row)
        ]
    sessions = []
    for name, own in spikes.groupby("session", sort=False, observed=True):
        listed = trials[trials.session == name] if "session" in trials else trials
        if not len(listed):
            raise InputError(f"there are spikes of '{name}', but no trials", ("session",))
        sessions.append(_session(str(name), own, listed, row))
    return sessions


def _session(name: str, spikes: pd.DataFrame, trials: pd.DataFrame, row: str) -> Session:
    group, heads = _groups(spikes, ["area", "unit"])
    rows = _heads(spikes, heads, name)
    trains = split(spikes["time"].to_numpy(), group, len(heads))
    units = list(map(Unit, rows.unit, trains, rows.get("area", [""] * len(rows)), strict=False))
    if "trial" not in spikes or ({"first_onset", "start_time"} & {*trials} and _one_clock(spikes)):
        return Session(name, units, trials)
    if "trial" not in trials:
        raise InputError("only the spikes have this column. Add it to the trials.", ("trial",))
    names = pd.Index(trials.trial.astype(str))
    if names.has_duplicates:
        twice = names[names.duplicated()][0]
        mend = "Add a session column if numbers repeat between sessions."
        raise InputError(f"the trials list {twice} twice. {mend}", ("trial",))
    place = names.get_indexer(spikes.trial.cat.categories)[spikes.trial.cat.codes]
    if (place < 0).any():
        stray = spikes.trial[place < 0]
        problem = f"{row} {stray.index[0]} has '{stray.iat[0]}', which the trials do not list."
        raise InputError(f"{problem} Number both tables alike, or drop such spikes.", ("trial",))
    for unit, own in zip(units, split(place, group, len(heads)), strict=True):
        unit.trial = own
    return Session(name, units, trials.assign(**{ORDER: trial_numbers(trials.trial)}))


def _one_clock(spikes: pd.DataFrame) -> bool:
    """Whether times run on from trial to trial, so that a spike's trial adds nothing."""
    times = spikes.groupby("trial", observed=True)["time"]
    extents = pd.concat([times.min(), times.max()], axis=1).to_numpy()
    first, last = extents[np.argsort(extents[:, 0])].T
    return len(first) > 1 and bool(np.mean(last[:-1] <= first[1:]) > 0.9)
