"""The intervals in which a source, or its user, says that units were recorded."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brian_dendmem.errors import InputError, shorten, under
from brian_dendmem.recordings.columns import interval_columns
from brian_dendmem.recordings.delimited import named, read_table
from brian_dendmem.recordings.request import LIMITS, Request
from brian_dendmem.recordings.sessions import Session
from brian_dendmem.recordings.times import seconds


def intervals(values: Any, length: float) -> np.ndarray:
    """Checked starts and stops (interval, 2) in seconds, from a unit of this `length`."""
    try:
        bounds = seconds(values, length)
    except TypeError, ValueError:
        bounds = np.array(np.nan)
    if not bounds.size or bounds.shape == (2,):
        bounds = bounds.reshape(-1, 2)
    mend = "must be pairs of a start and a later stop, not"
    if bounds.shape[1:] != (2,):
        raise InputError(f"{mend} {shorten(values)}")
    for start, stop in bounds[~(bounds[:, 0] <= bounds[:, 1])]:
        raise InputError(f"{mend} {start:g} and {stop:g}")
    return bounds


def observe(sessions: list[Session], observed: Any, request: Request) -> None:
    """Take the user's word, over the source's, for when the units were recorded."""
    if observed is None:
        return
    with named(observed), under("observed"):
        if not all(session.one_clock for session in sessions):
            raise InputError("needs one clock that runs through all trials. Leave it out.")
        if isinstance(observed, Path | str | pd.DataFrame) and not _is_mask(observed):
            frame, row = read_table(observed, request)
            _by_table(sessions, interval_columns(frame, request, row), request)
        elif len(sessions) > 1:
            raise InputError("must be a table with a session column, as there are several")
        elif _is_mask(observed):
            _by_mask(sessions[0], np.asarray(observed))
        else:
            names = [unit.name for unit in sessions[0].units]
            given = observed if isinstance(observed, Mapping) else dict.fromkeys(names, observed)
            length = request.length("trials")
            _by_name(sessions, {key: intervals(own, length) for key, own in given.items()}, request)


def _is_mask(values: Any) -> bool:
    try:
        return np.asarray(values).dtype == bool
    except ValueError:
        return False


def _by_mask(session: Session, mask: np.ndarray) -> None:
    if mask.shape != (len(session.units), len(session.trials)):
        raise InputError("must be true or false for each unit and trial")
    for unit, row in zip(session.units, mask, strict=True):
        unit.spans = np.where(row[:, None], [-np.inf, np.inf], np.nan)
    session.vouched = True


def _by_table(sessions: list[Session], table: pd.DataFrame, request: Request) -> None:
    if len(sessions) > 1 and "session" not in table:
        raise InputError("needs a session column, as there are several")
    given: dict[Any, np.ndarray] = {}
    for session in sessions:
        rows = table[table.session == session.name] if "session" in table else table
        # Units are named after their session too, where a source has several.
        names = {
            str(unit.name).removeprefix(f"{session.name}/"): unit.name for unit in session.units
        }
        if "unit" in rows:
            parts = {
                names.get(str(key), key): own for key, own in rows.groupby("unit", observed=True)
            }
        else:
            parts = dict.fromkeys(names.values(), rows) if len(rows) else {}
        given |= {key: intervals(own[list(LIMITS)].to_numpy(), 1.0) for key, own in parts.items()}
    _by_name(sessions, given, request)


def _by_name(sessions: list[Session], given: dict[Any, np.ndarray], request: Request) -> None:
    left = {str(name): own for name, own in given.items()}
    for session in sessions:
        session.vouched = all(str(unit.name) in left for unit in session.units)
        for unit in session.units:
            unit.intervals = left.pop(str(unit.name), unit.intervals)
    if len(left) == len(given):
        raise InputError(f"names none of the units, which begin with {sessions[0].units[0].name}")
    if left:
        request.notes.append(f"Observed intervals of units not loaded: {', '.join(left)}")
