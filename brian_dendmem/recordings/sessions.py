"""Spikes, trials and observed time: the one form that every source is read into."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from brian_dendmem.analysis.activity import ORDER
from brian_dendmem.recordings.request import IDENTITY, LIMITS, ONSETS


@dataclass
class Unit:
    """One unit's spikes, in seconds and in any order.

    Attributes
    ----------
    trial : array, optional
        Each spike's row among the trials, if each trial has a clock of its own.
    intervals : array (interval, 2), optional
        When the unit was observed, on the session's clock.
    spans : array (trial, 2), optional
        When the unit was observed in each trial; NaN for never.
    place : int
        Where the source lists the unit, if it mixes the units of its sessions.
    """

    name: Any
    spikes: np.ndarray
    area: str = ""
    trial: np.ndarray | None = None
    intervals: np.ndarray | None = None
    spans: np.ndarray | None = None
    place: int = 0


@dataclass
class Session:
    """Units that saw the same trials.

    Attributes
    ----------
    trials : DataFrame
        As `trial_columns` gives them.
    invalid : array (interval, 2)
        When no unit was observed.
    vouched : bool
        Whether the user said when each unit was observed, so that no silence is in doubt.
    listed : array (trial), optional
        The trials that the source lists as recorded, however silent they are.
    """

    name: str
    units: list[Unit]
    trials: pd.DataFrame
    invalid: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    vouched: bool = False
    listed: np.ndarray | None = None

    @property
    def one_clock(self) -> bool:
        """Whether one clock runs through all trials."""
        return self.units[0].trial is None


def split(values: np.ndarray, group: np.ndarray, count: int) -> list[np.ndarray]:
    """The `values` in each of `count` groups, in their order."""
    ends = np.bincount(group, minlength=count).cumsum()
    # NumPy sorts small integers in linear time.
    order = np.argsort(group.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(values[order], ends[:-1])


def trial_numbers(names: pd.Series) -> np.ndarray:
    """The order of named trials: their numbers, as in 7 or "trial 7", or else as they appear."""
    codes, distinct = pd.factorize(names)
    found = [re.findall(r"(?:^-)?\d+(?:\.\d+)?", str(name)) for name in distinct]
    numbers = [tuple(map(float, each)) for each in found]
    if not all(numbers) or len({*numbers}) < len(numbers):
        return codes.astype(float)
    if all(len(each) == 1 for each in numbers):
        return np.ravel(numbers)[codes]
    ranks = {each: float(rank) for rank, each in enumerate(sorted(numbers))}
    return np.array([ranks[each] for each in numbers])[codes]


def listed_sessions(rows: pd.DataFrame, trains: Sequence[np.ndarray]) -> Iterator[Session]:
    """Sessions from a row, with its spikes, for each `session`, `unit` and `trial`."""
    rows, silent = rows.reset_index(drop=True), np.array([not len(each) for each in trains])
    described = [name for name in rows if name not in IDENTITY]
    labels = [name for name in described if name not in (*ONSETS, *LIMITS)]
    for session, part in rows.groupby("session", sort=False, observed=True):
        units = part.unit.unique()
        part = part.assign(trial_order=trial_numbers(part.trial)).sort_values(ORDER, kind="stable")
        # Units whose trial 7 has other labels cannot have been recorded together.
        together = not part.drop_duplicates(["trial", *labels]).trial.duplicated().any()
        kinds = pd.util.hash_pandas_object(part[[ORDER, *described]], index=False).to_numpy()
        places = part.groupby("unit", observed=True).indices
        alike: dict[bytes, list[Any]] = {}
        for unit in units:
            alike.setdefault(kinds[places[unit]].tobytes(), []).append(unit)
        for members in alike.values():
            lines = np.array([part.index[places[unit]] for unit in members])
            yield Session(
                str(session if together else members[0]),
                [_listed_unit(rows, own, trains) for own in lines],
                part.iloc[places[members[0]]][[ORDER, *described]],
                listed=silent[lines].all(axis=0),
            )


def _listed_unit(rows: pd.DataFrame, lines: np.ndarray, trains: Sequence[np.ndarray]) -> Unit:
    own = [trains[line] for line in lines]
    trial = np.repeat(np.arange(len(own), dtype=np.int32), list(map(len, own)))
    area = rows["area"].iat[lines[0]] if "area" in rows else ""
    return Unit(rows["unit"].iat[lines[0]], np.concatenate(own), area, trial, place=lines.min())
