"""Counts spikes in bins that follow each trial's own events. Every loader ends here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from brian_dendmem.analysis.activity import LABELS, make_activity, pool_units
from brian_dendmem.errors import InputError
from brian_dendmem.recordings.columns import ONSETS, REQUIRED, clean_columns, label_names
from brian_dendmem.tasks import TIMING, Timing

BIN = 0.05  # seconds
_SILENT = 0.05  # Hz; times in milliseconds bring a population under this
_JITTER = 0.1  # seconds by which a delay may be off without a note


def from_spike_times(
    spike_times: Sequence[ArrayLike] | Mapping[Any, ArrayLike],
    trials: Mapping[str, ArrayLike] | pd.DataFrame,
    *,
    observed: ArrayLike | None = None,
    labels: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    timing: Timing = TIMING,
    name: str = "",
) -> xr.DataArray:
    """Activity from one session, whose spikes and events share a clock.

    Parameters
    ----------
    spike_times : list or mapping of arrays
        Each unit's spike times, in seconds.
    trials : DataFrame or mapping of arrays
        `context`, `first`, `second` and `first_onset`; optionally `correct`, `second_onset` and
        `response_onset`.
    observed : array (unit, trial), optional
        Whether each unit was being recorded in each trial.
    labels : list of str
        Further columns to keep as labels of the trials.
    columns : mapping, optional
        Your own name for any column, as in ``{"first": "cue_angle"}``.
    """
    try:
        frame = pd.DataFrame(trials).reset_index(drop=True)
    except ValueError as error:
        raise InputError(f"must be columns of one length: {error}", ("trials",)) from None
    labels = label_names(labels)
    frame = clean_columns(frame, [*REQUIRED, "first_onset", *labels], columns, row="trial")
    named = spike_times if isinstance(spike_times, Mapping) else dict(enumerate(spike_times))
    if not len(named) or not len(frame):
        raise InputError(f"there are {len(named)} units and {len(frame)} trials")
    seen = np.ones((len(named), len(frame)), bool) if observed is None else np.asarray(observed)
    if seen.shape != (len(named), len(frame)) or seen.dtype != bool:
        raise InputError("must be true or false for each unit and trial", ("observed",))
    parts = []
    for (unit, times), recorded in zip(named.items(), seen, strict=True):
        train = np.asarray(times, dtype=float)
        if train.ndim != 1 or not np.isfinite(train).all():
            raise InputError("must be a list of times in seconds", ("spike_times", str(unit)))
        own = frame[recorded]
        spikes = pd.Series([np.sort(train)] * len(own), own.index, dtype=object)
        parts.append(own.assign(unit=unit, trial=own.index, spikes=spikes))
    notes = []
    if not seen.all():
        notes.append(f"Left out {(~seen).sum():,} trials in which a unit was not being recorded.")
    return bin_trials(pd.concat(parts), timing, name, labels, notes)


def bin_trials(
    rows: pd.DataFrame, timing: Timing, name: str, labels: Iterable[str], notes: list[str]
) -> xr.DataArray:
    """Activity from a row for each unit and trial, with sorted `spikes` and clean columns.

    Bins start at each stimulus's own onset. A delay that is too long loses its end, and one that
    is too short is stretched, so that no bin holds spikes from another epoch.
    """
    time, period = timing.times(BIN, "delay2"), timing.stimulus + timing.delay
    first = rows.get("first_onset", pd.Series(0.0, rows.index)).to_numpy(float)
    second, response = (
        rows[key].to_numpy(float) if key in rows else np.full(len(rows), np.nan)
        for key in ONSETS[1:]
    )
    if "second_onset" not in rows:
        second = first + period
    # A stimulus that was not shown needs no time.
    first = np.where(np.isnan(first) & rows["first"].isna(), second - period, first)
    second = np.where(np.isnan(second) & rows["second"].isna(), first + period, second)
    response = np.where(np.isnan(response), second + period, response)
    delays = np.stack([second - first, response - second], axis=1) - timing.stimulus

    untimed = np.isnan(delays).any(axis=1)
    kept = (delays >= timing.delay / 2).all(axis=1)
    uneven = kept & (np.abs(delays - timing.delay) > _JITTER).any(axis=1)
    remarks = {
        "Left out {} that lack a stimulus's onset": untimed,
        f"Left out {{}} with a delay under half of {timing.delay:g} s": ~kept & ~untimed,
        f"Cut or stretched {{}} with a delay over {_JITTER} s from {timing.delay:g} s": uneven,
    }
    for remark, where in remarks.items():
        if where.any():
            units = ", ".join(map(str, rows.unit[where].unique()))
            notes = [*notes, f"{remark.format(f'{where.sum():,} trials')}, in units: {units}"]
    if not kept.any():
        raise InputError(" ".join(["no trial is left.", *notes]))
    if np.abs(np.median(delays[kept], axis=0) - timing.delay).max() > 10 * timing.delay:
        raise InputError("the onsets are too far apart. Give all times in seconds.")

    rows = rows[kept]
    rates = _rates(rows.spikes, first[kept], second[kept], delays[kept], timing)
    if rates.mean() < _SILENT:
        raise InputError(
            "hardly a spike lies within a trial. Give spikes and onsets in seconds, on one clock."
        )
    if not rates[:, time < 0].any():
        notes = [*notes, "No spike precedes the first stimulus. Is first_onset right?"]
    keys = list(dict.fromkeys(key for key in (*LABELS, *labels) if key in rows))
    activity = _assemble(rows, rates, time, keys, spikes=True, timing=timing, name=name)
    return activity.assign_attrs(notes="\n".join(notes))


def _rates(
    spikes: Iterable[np.ndarray],
    first: np.ndarray,
    second: np.ndarray,
    delays: np.ndarray,
    timing: Timing,
) -> np.ndarray:
    """Rates (row, time), in Hz."""
    pieces = (  # each piece's start, its duration in the task, and its duration in the trial
        (first - timing.fixation, timing.fixation + timing.stimulus, np.inf),
        (first + timing.stimulus, timing.delay, delays[:, 0]),
        (second, timing.stimulus, np.inf),
        (second + timing.stimulus, timing.delay, delays[:, 1]),
    )
    edges = [
        start[:, None]
        + np.multiply.outer(np.minimum(own, usual), np.linspace(0, 1, round(usual / BIN) + 1))
        for start, usual, own in pieces
    ]
    # A spike on an edge belongs to the later bin, however the sum was rounded.
    flat = np.concatenate(edges, axis=1) - 1e-9
    before = np.array([train.searchsorted(own) for train, own in zip(spikes, flat, strict=True)])
    gaps = np.cumsum([piece.shape[1] for piece in edges[:-1]]) - 1
    counts, widths = (np.delete(np.diff(each, axis=1), gaps, axis=1) for each in (before, flat))
    return (counts / np.round(widths, 8)).astype(np.float32)


def _assemble(
    rows: pd.DataFrame, rates: np.ndarray, time: np.ndarray, keys: list[str], **options: Any
) -> xr.DataArray:
    """One population if all units list the same trials, and otherwise a pool of them."""
    members = list(rows.groupby("unit", sort=False).indices.values())
    members.sort(key=lambda member: member[0])
    columns = {key: np.asarray(rows[key].tolist()) for key in keys}
    options["unit"] = np.array(rows.unit.iloc[[member[0] for member in members]].tolist())
    identity = [key for key in ("session", "trial") if key in rows] + keys
    trial = rows.groupby(identity, sort=False, dropna=False).ngroup().to_numpy()
    if all(len(member) == trial.max() + 1 for member in members):
        members = [member[np.argsort(trial[member])] for member in members]
        shared = {key: values[members[0]] for key, values in columns.items()}
        return make_activity(rates[np.array(members)], time, **shared, **options)
    labels = [{key: values[member] for key, values in columns.items()} for member in members]
    return pool_units([rates[member] for member in members], time, labels, **options)
