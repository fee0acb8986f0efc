"""Refuses spikes and trials that are not in one unit of time, or not on one clock."""

import numpy as np
import pandas as pd

from brian_dendmem.errors import InputError
from brian_dendmem.recordings.request import LIMITS, Request
from brian_dendmem.recordings.sessions import Session

_UNIT = "Give all times in seconds, or name their unit, as in --time-unit"
_FEW = 4  # trials; fewer say nothing about a clock
_FAR = 60.0  # seconds by which an event or a typical spike may miss its trial
_SLOW = 1.0  # Hz; milliseconds that are taken for seconds bring every unit under this
_FOLD = 100  # a mismatch so large is one of units


def check_clocks(session: Session, request: Request) -> None:
    """Raise, with the cause, if the session's times cannot be what they claim."""
    bounds = np.ravel(list((request.epochs or {"": (0, 0)}).values()))
    onsets = session.trials.first_onset.to_numpy()
    if session.one_clock:
        onsets = np.sort(onsets[~np.isnan(onsets)])
        if len(onsets) >= _FEW:
            _check_onsets(onsets, np.ptp(bounds))
            _check_overlap(session, onsets, request)
        for onset in onsets[1:][np.diff(onsets) == 0]:
            mend = "List each trial once, and leave an onset empty if there was none."
            raise InputError(f"two trials have theirs at {onset:g} s. {mend}", ("first_onset",))
        _check_limits(session.trials)
    else:
        _check_offsets(session, onsets, np.abs(bounds).max())


def _check_onsets(onsets: np.ndarray, window: float) -> None:
    # Onsets that count from each trial's start crowd into the length of one trial.
    if np.median(np.diff(onsets)) < (window or 2.0) / 25 or np.ptp(onsets) < window:
        raise InputError(
            f"the trials all lie between {onsets[0]:g} and {onsets[-1]:g} s, on top of each "
            "other. Give onsets on the clock of the spikes, not from each trial's start. "
            "Give epochs in seconds. Check --time-unit.",
            ("first_onset",),
        )


def _check_overlap(session: Session, onsets: np.ndarray, request: Request) -> None:
    trains = [unit.spikes for unit in session.units if len(unit.spikes)]
    if not trains:
        return
    first, last = min(map(np.min, trains)), max(map(np.max, trains))
    recorded, task = last - first, np.ptp(onsets)
    where = (
        f"the spikes run from {first:,.1f} to {last:,.1f} s, and the trials from "
        f"{onsets[0]:,.1f} to {onsets[-1]:,.1f} s."
    )
    slow = max(map(len, trains)) < _SLOW * recorded
    thousandfold = 900 < recorded / task < 1500
    if (thousandfold or (slow and recorded > _FOLD * task)) and request.time_unit["spikes"] != "s":
        raise InputError(f"{where} {_UNIT} spikes=ms.")
    if slow and np.median(np.diff(onsets)) > _FOLD and request.time_unit["trials"] != "s":
        raise InputError(f"{where} {_UNIT} ms.")
    if session.vouched or sum(map(len, trains)) < len(onsets):
        return
    covered = np.mean((onsets > first - task / len(onsets)) & (onsets < last))
    if covered < 0.1 and task > _FOLD * recorded:
        raise InputError(f"{where} {_UNIT} trials=ms, and put them on one clock.")
    # A recording that ended early is shorter than its task; one on another clock is as long.
    if covered < 0.1 or (covered < 0.8 and 0.9 < recorded / task < 1.2):
        raise InputError(
            f"{where} Give both in seconds on one clock, or say with --observed when the units "
            "were recorded."
        )


def _check_offsets(session: Session, onsets: np.ndarray, reach: float) -> None:
    offsets = np.concatenate([unit.spikes - onsets[unit.trial] for unit in session.units])
    offsets = np.abs(offsets[~np.isnan(offsets)])
    if len(offsets) and (offsets > _FAR + reach).mean() > 0.5:
        raise InputError(
            f"a typical spike lies {np.median(offsets):,.0f} s from its trial's onset. {_UNIT} "
            "ms. Spikes and the onset, which --align names, must be on one clock.",
            ("time",),
        )
    if len(offsets) > 1000 and 0 < offsets.max() < 0.02:
        problem = f"every spike lies within {offsets.max():.2g} s of its trial's onset."
        raise InputError(f"{problem} Check --time-unit.", ("time",))


def _check_limits(trials: pd.DataFrame) -> None:
    """A trial's onset must share a clock with its start and stop."""
    onset, (start, stop) = trials.first_onset, (trials.get(key, np.nan) for key in LIMITS)
    misses = np.fmax(start - onset, onset - stop) > np.fmin(np.abs(stop - start), _FAR)
    endless = stop - onset > _FOLD * onset.sort_values().diff().median() + _FAR
    if (misses | endless).mean() > 0.5:
        raise InputError(
            "does not fit start_time and stop_time in most trials. Give all three in seconds "
            "on the clock of the spikes, not from each trial's start.",
            ("first_onset",),
        )
