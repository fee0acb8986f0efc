"""Where each trial's bins lie: after one event in any task, and after two in the Remember task."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from brian_dendmem.errors import InputError, shorten
from brian_dendmem.recordings.request import ONSETS, Request
from brian_dendmem.recordings.sessions import Session
from brian_dendmem.tasks import TIMING

JITTER = 0.1  # seconds by which a time may be off without a word
_MOST_BINS = 20_000
_LONGEST = 30.0  # seconds that a trial may last, unless its epochs are named
_LASTING = 0.75  # quantile; an epoch belongs to the task if a quarter of the trials complete it


@dataclass
class Bins:
    """The bins of all sessions' trials.

    Attributes
    ----------
    time : array
        The bins' centres in the activity.
    edges : array (trial, edge)
        On each trial's clock; NaN for a trial that is left out.
    lower : array
        Which edges start a bin. The next edge ends it.
    until : array (trial)
        When a trial was aborted; NaN if it was not.
    needed : tuple
        From when to when some trial must have been observed.
    mend : str
        What to do if none was.
    """

    time: np.ndarray
    epochs: dict[str, tuple[float, float]]
    edges: np.ndarray
    lower: np.ndarray
    until: np.ndarray
    needed: tuple[float, float]
    mend: str


def _column(trials: pd.DataFrame, name: str) -> np.ndarray:
    return trials[name].to_numpy(float) if name in trials else np.full(len(trials), np.nan)


def _typical(values: np.ndarray, quantile: float = 0.5) -> float:
    return float(pd.Series(values).quantile(quantile))


def _next_onsets(sessions: list[Session]) -> np.ndarray:
    """When the trial after each one has its onset, where one clock runs through them."""
    parts = []
    for session in sessions:
        onsets = session.trials.first_onset.to_numpy()
        later = np.append(np.sort(onsets) if session.one_clock else [], np.nan)
        parts.append(later[later[:-1].searchsorted(onsets, "right")])
    return np.concatenate(parts)


def _note(request: Request, remark: str, where: np.ndarray, sessions: list[Session]) -> None:
    if where.any():
        homes = np.repeat(np.arange(len(sessions)), [len(each.trials) for each in sessions])
        units = ", ".join(str(u.name) for at in np.unique(homes[where]) for u in sessions[at].units)
        listed = units if len(sessions) > 1 else shorten(units)
        request.notes.append(f"{remark.format(f'{where.sum():,} trials')}, in units: {listed}")


def _unlabelled(trials: pd.DataFrame, keys: list[str], request: Request) -> np.ndarray:
    blank = trials[[key for key in keys if key in trials]].isna()
    for key, count in blank.sum().items():
        if count:
            request.notes.append(f"Left out {count:,} trials whose {key} is empty.")
    return blank.any(axis=1).to_numpy()


def plain_bins(sessions: list[Session], trials: pd.DataFrame, request: Request) -> Bins:
    """Equal bins that span the epochs, around each trial's `first_onset`."""
    if request.timing is not None:
        raise InputError("applies to the Remember task alone. Leave it out.", ("timing (--delay)",))
    onset, width = _column(trials, "first_onset"), request.bin_width
    _note(request, "Left out {} that lack an onset", np.isnan(onset), sessions)
    onset = np.where(_unlabelled(trials, ["correct"], request), np.nan, onset)
    if np.isnan(onset).all():
        raise InputError(" ".join(["no trial is left.", *request.notes]))
    epochs = request.epochs or {"trial": _usual_span(sessions, trials, width)}
    starts, stops = np.transpose(list(epochs.values()))
    first, last = round(starts.min() / width), round(stops.max() / width)
    if not 2 <= last - first <= _MOST_BINS:
        raise InputError(
            f"from {starts.min():g} to {stops.max():g} s there are {last - first:,} bins of "
            f"{width:g} s, not 2 to {_MOST_BINS:,}. Give epochs in seconds, or change --bin-width.",
            ("epochs",),
        )
    steps = np.arange(first, last + 1) * width
    # An epoch that outlasts nearly all trials is meant to, so only the others can be cut short.
    stop = _column(trials, "stop_time")
    lasting = stops[stops <= _typical(stop - onset, _LASTING) + width].max(initial=-np.inf)
    aborted = stop - onset < lasting - width
    _note(request, "Left out the time after the stop of {} that ended early", aborted, sessions)
    return Bins(
        np.round(steps[1:] - width / 2, 9),
        epochs,
        onset[:, None] + steps,
        np.arange(last - first),
        np.where(aborted, stop, np.nan),
        (steps[0], steps[-1]) if request.epochs else (np.inf, -np.inf),
        "Keep the epochs, such as a delay, within what was recorded.",
    )


def _usual_span(sessions: list[Session], trials: pd.DataFrame, width: float) -> tuple[float, float]:
    """The stretch around the onset that gives the most time in trials that hold all of it."""
    onset = _column(trials, "first_onset")
    if sessions[0].one_clock:
        start = np.nan_to_num(_column(trials, "start_time") - onset)
        stop = _column(trials, "stop_time") if "stop_time" in trials else _next_onsets(sessions)
        before, after = (np.floor(each / width + 1e-3) for each in (-start, stop - onset))
    else:
        first, last = np.concatenate([_extents(session) for session in sessions], axis=1) - onset
        before, after = np.ceil(-first / width - 1e-3), np.floor(last / width + 1e-3) + 1

    def reach(bins: np.ndarray) -> float:
        longest = np.sort(np.append(bins[np.isfinite(bins)], 0))[::-1]
        best = np.argmax(longest * np.arange(1, len(longest) + 1))
        # One long pause between trials must not set the length of all.
        return round(float(min(longest[best], 2 * np.median(longest))) * width, 9)

    start, end = 0.0 - reach(before), reach(after)
    if end - start > _LONGEST:
        raise InputError(
            f"a trial seems to run from {start:g} to {end:g} s. If so, name its epochs with "
            "--epoch. If not, name the unit of time with --time-unit, or the onset with --align."
        )
    return start, end


def _extents(session: Session) -> np.ndarray:
    """The first and last spike (2, trial)."""
    first, last = extents = np.full((2, len(session.trials)), np.nan)
    for unit in session.units:
        np.fmin.at(first, np.asarray(unit.trial), unit.spikes)
        np.fmax.at(last, np.asarray(unit.trial), unit.spikes)
    return extents


def remember_bins(sessions: list[Session], trials: pd.DataFrame, request: Request) -> Bins:
    """Bins that start afresh at each stimulus's own onset.

    A delay that is too long loses its end, and one that is too short is stretched, so that no bin
    holds spikes from another epoch.
    """
    timing, width = request.timing or TIMING, request.bin_width
    time, period = timing.times(width, "delay2"), timing.stimulus + timing.delay
    first, second, response = (_column(trials, key) for key in ONSETS)
    stop = np.fmin(_column(trials, "stop_time"), _next_onsets(sessions))
    if np.isnan(second).all():
        second = first + period
    # A stimulus that was not shown needs no time.
    first = np.where(np.isnan(first) & trials["first"].isna(), second - period, first)
    second = np.where(np.isnan(second) & trials["second"].isna(), first + period, second)
    if timed := not np.isnan(response).all():
        # A trial that never reached its response ended at some time after the second stimulus.
        known = _column(trials, "stop_time")
        stop = np.where(np.isnan(response) & np.isnan(known), np.fmin(stop, second), stop)
    response = np.where(np.isnan(response), second + period, response)
    delays = np.stack([second - first, response - second], axis=1) - timing.stimulus
    end = second + timing.stimulus + np.minimum(delays[:, 1], timing.delay)

    mend = f"If the delays are not {timing.delay:g} s long, pass --delay."
    usual, short = _typical(delays[:, 0]), -_typical(stop - end, _LASTING)
    for key, delay in zip(ONSETS[1:], map(_typical, delays.T), strict=True):
        if delay < -timing.stimulus or delay > 11 * timing.delay:
            problem = f"follows a delay of {delay:,.1f} s. Give all times in seconds, on one clock."
            raise InputError(f"{problem} {mend}", (key,))
    if not timed and usual < timing.delay - JITTER:
        problem = f"the first delay lasts {usual:.2f} s, and no response_onset ends the second."
        raise InputError(f"{problem} {mend}")
    if short > JITTER and (not timed or "stop_time" in trials):
        raise InputError(f"most trials end {short:.2f} s before their second delay does. {mend}")

    untimed = np.isnan(delays).any(axis=1)
    brief = (delays < timing.delay / 2).any(axis=1) & ~untimed
    kept = ~(untimed | brief | _unlabelled(trials, ["context", "correct"], request))
    uneven = kept & (np.abs(delays - timing.delay) > JITTER).any(axis=1)
    aborted = kept & (stop < end - width)
    for remark, where in {
        "Left out {} that lack a stimulus's onset": untimed,
        f"Left out {{}} with a delay under half of {timing.delay:g} s": brief,
        f"Cut or stretched {{}} with a delay over {JITTER} s from {timing.delay:g} s": uneven,
        "Left out the time after the stop of {} that ended early": aborted,
    }.items():
        _note(request, remark, where, sessions)
    if not kept.any():
        raise InputError(" ".join(["no trial is left.", *request.notes, mend]))

    pieces = (  # each piece's start, its duration in the task, and its duration in the trial
        (first - timing.fixation, timing.fixation + timing.stimulus, np.inf),
        (first + timing.stimulus, timing.delay, delays[:, 0]),
        (second, timing.stimulus, np.inf),
        (second + timing.stimulus, timing.delay, delays[:, 1]),
    )
    parts = [
        np.where(kept, start, np.nan)[:, None]
        + np.multiply.outer(np.minimum(own, full), np.linspace(0, 1, round(full / width) + 1))
        for start, full, own in pieces
    ]
    ends = np.cumsum([part.shape[1] for part in parts]) - 1
    return Bins(
        time,
        timing.epochs,
        np.concatenate(parts, axis=1),
        np.delete(np.arange(ends[-1] + 1), ends),
        np.where(aborted, stop, np.nan),
        (0.0, 2 * period),
        mend,
    )
