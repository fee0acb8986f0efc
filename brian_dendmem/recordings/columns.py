"""Finds the columns that describe spikes and trials, under the names that people give them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from brian_dendmem.errors import InputError, shorten, suggestion
from brian_dendmem.recordings import cells
from brian_dendmem.recordings.cells import plain
from brian_dendmem.recordings.request import IDENTITY, KNOWN, LIMITS, ONSETS, REMEMBER, Request

SYNONYMS = {
    "session": ("session_id",),
    "area": ("brain_area", "brain_region", "region"),
    "unit": ("unit_id", "cluster_id", "cluster", "neuron_id", "neuron", "cell_id", "cell"),
    "trial": ("trial_id", "trial_number"),
    "time": ("spike_time", "spike_times"),
    "correct": ("is_correct",),
    "first_onset": ("onset",),
    "start_time": ("start", "trial_start"),
    "stop_time": ("end_time", "trial_stop", "trial_end"),
}
_OUTCOME = re.compile(
    r"corr|outcome|success|error|accura|result|perform|rewarded|(^|_)(hit|ok)($|_)"
)


def spellings(name: str, request: Request) -> list[str]:
    """The plain headings that may stand for the column `name`, best first."""
    if name in request.columns:
        return [plain(request.columns[name])] if request.columns[name] else []
    taken = {*map(plain, (*request.labels, *request.columns.values()))}
    return [plain(name), *(each for each in SYNONYMS.get(name, ()) if each not in taken)]


def locate(headings: Sequence[Any], names: Iterable[str], request: Request) -> dict[str, int]:
    """The place among `headings` of each of the `names` that is there."""
    keys, places = list(map(plain, headings)), {}
    for name in names:
        known = spellings(name, request)
        # Without a start, a stop is more often a label than a time.
        if name == "stop_time" and "start" in keys and name not in request.columns:
            known += [key for key in ("stop", "end") if key not in map(plain, request.labels)]
        if key := next((key for key in known if key in keys), None):
            if keys.count(key) > 1:
                raise InputError("is the name of two columns. Remove one.", (name,))
            places[name] = keys.index(key)
    return places


def require(
    names: Iterable[str], places: dict[str, int], headings: Sequence[Any], request: Request
) -> None:
    """Raise unless each of the `names` has a place."""
    for name in names:
        if name not in places:
            mend = f" If it has another name, pass --column {name}=NAME." if name in KNOWN else ""
            if name in ("trial", "context") and "unit" in places:
                mend += " If the trials are in a table of their own, pass --trials."
            if name in REMEMBER:
                mend += " For a task other than Remember, name a label with --label."
            if theirs := request.columns.get(name):
                name, mend = theirs, f" {suggestion(theirs, map(str, headings))}".rstrip()
            has = ", ".join(map(shorten, headings[:30]))
            raise InputError(f"no such column, among: {has}.{mend}", (name,))


def spike_columns(frame: pd.DataFrame, request: Request, row: str) -> pd.DataFrame:
    """The checked `unit` and `time` of each spike, and its `session`, `area` and `trial`."""
    headings = list(frame.columns)
    places = locate(headings, (*IDENTITY, "time"), request)
    # Spikes between trials have no trial, and so must be on the session's clock.
    if "trial" in places and frame.iloc[:, places["trial"]].isna().any():
        del places["trial"]
    named = [name for name in ("session", "area") if request.columns.get(name)]
    require(("unit", "time", *named), places, headings, request)
    _note_unused(headings, places, request)
    return _parse(frame, places, request, row, remember=False)


def interval_columns(frame: pd.DataFrame, request: Request, row: str) -> pd.DataFrame:
    """The checked `start_time` and `stop_time` of each interval, and its `session` and `unit`."""
    own = replace(request, columns={})  # the user's names are for the spikes and trials
    places = locate(list(frame.columns), ("session", "unit", *LIMITS), own)
    require(LIMITS, places, list(frame.columns), own)
    return _parse(frame, places, request, row, remember=False)


def trial_columns(
    frame: pd.DataFrame, request: Request, row: str, *, with_spikes: bool = False
) -> pd.DataFrame:
    """The checked events and labels of each trial; `with_spikes`, a spike's columns too.

    The event that times count from is `first_onset`, in any task.
    """
    frame = _with_given_labels(frame, request)
    headings = list(frame.columns)
    held = locate(headings, REMEMBER, request)
    remember = request.is_remember(held)
    if not remember and not request.labels and len(held) < len(REMEMBER):
        has = ", ".join(map(shorten, headings[:30]))
        raise InputError(f"must name the columns that label trials, among: {has}", ("labels",))
    needed = [*(REMEMBER if remember or not request.labels else ()), *request.labels]
    optional = [*(ONSETS if remember else ONSETS[:1]), *LIMITS, "correct", "session", "trial"]
    if with_spikes:
        needed, optional = ["unit", "trial", "time", *needed], [*optional, "area"]
    places = locate(headings, [*needed, *optional], request)
    require([*needed, *filter(request.columns.get, optional)], places, headings, request)
    for name in request.columns.keys() & {*ONSETS, *REMEMBER} - {*needed, *optional}:
        raise InputError("is a column of the Remember task alone. Leave it out.", ("columns", name))
    if remember and "correct" not in (*places, *request.columns):
        _check_no_outcome(frame, places)
    _note_unused(headings, places, request)
    clean = _parse(frame, places, request, row, remember)
    return clean.assign(correct=1.0) if remember and "correct" not in clean else clean


def _with_given_labels(frame: pd.DataFrame, request: Request) -> pd.DataFrame:
    for name, values in request.values.items():
        if np.shape(values) != (len(frame),):
            raise InputError(f"must have a value for each of {len(frame)} rows", ("labels", name))
    return frame.assign(**{name: np.asarray(values) for name, values in request.values.items()})


def _check_no_outcome(frame: pd.DataFrame, places: dict[str, int]) -> None:
    """Without an outcome, errors would count as correct."""
    for place, heading in enumerate(frame.columns):
        suspect = place not in places.values() and _OUTCOME.search(plain(heading))
        if suspect and 1 < frame.iloc[:, place].astype(str).nunique() < 10:
            raise InputError(
                f"no such column, but '{shorten(heading)}' may hold the outcome. Pass --column "
                f"correct={heading} if so, or --column correct= to count every trial as correct.",
                ("correct",),
            )


def _note_unused(headings: Sequence[Any], places: dict[str, int], request: Request) -> None:
    unused = [str(name) for place, name in enumerate(headings) if place not in places.values()]
    if unused := [name for name in unused if name.strip() and not name.startswith("Unnamed:")]:
        request.notes.append(f"Columns that were not used: {', '.join(unused)}")


def _parse(
    frame: pd.DataFrame, places: dict[str, int], request: Request, row: str, remember: bool
) -> pd.DataFrame:
    def read(name: str, column: pd.Series) -> np.ndarray | pd.Categorical:
        if name in IDENTITY:
            return cells.names(column, row)
        if name in ("time", *ONSETS, *LIMITS):
            part = "spikes" if name == "time" else "trials"
            return cells.times(column, row, request.time_unit[part], request.length(part))
        if name == "correct":
            return cells.outcomes(column, row)
        if remember and name == "context":
            return cells.contexts(column, row)
        if remember and name in REMEMBER:
            return np.round(cells.numbers(column, row, "°"), 4) % 360
        return cells.labels(column, row)

    if not len(frame):
        raise InputError(f"has no {'trials' if row == 'trial' else 'rows'}")
    clean = {name: read(name, frame.iloc[:, place]) for name, place in places.items()}
    return pd.DataFrame(clean, frame.index, copy=False)
