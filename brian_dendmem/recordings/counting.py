"""Counts sessions' spikes in the bins that were observed. Every loader ends here."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis.activity import ORDER, make_activity, pool_units
from brian_dendmem.errors import InputError
from brian_dendmem.recordings import observed
from brian_dendmem.recordings.bins import JITTER, Bins, plain_bins, remember_bins
from brian_dendmem.recordings.clocks import check_clocks
from brian_dendmem.recordings.request import REMEMBER, Request
from brian_dendmem.recordings.sessions import Session

_SEVERAL = 3  # units; fewer may truly be silent at one end of every trial
_MOSTLY = 0.9  # an outage of a greater share of a session is rather a mistake


def to_activity(sessions: list[Session], request: Request, name: str) -> xr.DataArray:
    """One population from one session, and a pool of units from several."""
    names = Counter(unit.name for session in sessions for unit in session.units)
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"two units are named {twice[0]}. Rename one.")
    sessions = [_with_onsets(session, request) for session in sessions]
    for session in sessions:
        try:
            check_clocks(session, request)
        except InputError as error:
            which = f"in session {session.name}, " if len(sessions) > 1 else ""
            raise InputError(which + error.problem, error.key) from None
    trials = pd.concat([session.trials for session in sessions])
    remember = request.is_remember(trials)
    bins = (remember_bins if remember else plain_bins)(sessions, trials, request)
    keys = [*(REMEMBER if remember or not request.labels else ()), "correct", *request.labels]

    rates, labels, orders = [], [], []
    limits = np.cumsum([0] + [len(session.trials) for session in sessions])
    for session, (start, stop) in zip(sessions, pairwise(limits), strict=True):
        rows = np.flatnonzero(~np.isnan(bins.edges[start:stop, 0]))
        kept = trials.iloc[start + rows]
        orders.append(kept[ORDER].to_numpy(float))
        labels.append({key: np.asarray(kept[key]) for key in keys if key in kept})
        here = replace(bins, edges=bins.edges[start + rows], until=bins.until[start + rows])
        rates.append(_rates(session, rows, here, request))
        _drop_outages(session, rows, rates[-1], np.argsort(orders[-1]), request)
    for session, own in zip(sessions, rates, strict=True):
        # The other sessions would hide one whose trials were cut shorter.
        if len(sessions) > 1 and len(own) >= _SEVERAL and (own > 0).any():
            part = _recorded_part([own], bins, request, _of(session))
            own[..., : part.start] = own[..., part.stop :] = np.nan
    part = _recorded_part(rates, bins, request)
    members = [
        (unit, home, own[:, part])
        for home, session in enumerate(sessions)
        for unit, own in zip(session.units, rates[home], strict=True)
    ]
    units, homes, pieces = zip(*sorted(members, key=lambda member: member[0].place), strict=True)
    options: dict[str, Any] = {
        "time": bins.time[part],
        "epochs": bins.epochs,
        "spikes": True,
        "unit": [unit.name for unit in units],
        "sessions": [sessions[home].name for home in homes],
        "name": name,
    }
    if len(sessions) == 1:
        options |= {"labels": labels[0], "trial_order": orders[0]}
        activity = make_activity(rates[0][..., part], **options)
    else:
        options |= {"labels": [labels[h] for h in homes], "trial_order": [orders[h] for h in homes]}
        activity = pool_units(pieces, **options)
    if any(unit.area for unit in units):
        activity = activity.assign_coords(area=("unit", [unit.area for unit in units]))
    return activity.assign_attrs(notes="\n".join(dict.fromkeys(request.notes)))


def _with_onsets(session: Session, request: Request) -> Session:
    """The session with each trial's `first_onset` and its order."""
    trials = session.trials
    if "first_onset" not in trials:
        if not session.one_clock:
            trials = trials.assign(first_onset=0.0)
        elif "start_time" in trials and not request.is_remember(trials):
            request.notes.append(
                "Times count from each trial's start. --align names another event."
            )
            trials = trials.assign(first_onset=trials.start_time)
        else:
            mend = "Name the event that times count from with --align."
            raise InputError(f"no such column. {mend}", ("first_onset",))
    if session.one_clock:
        when = trials.first_onset.fillna(trials.get("second_onset", np.nan))
        trials = trials.assign(**{ORDER: when.rank(method="first") - 1})
    elif ORDER not in trials:
        trials = trials.assign(**{ORDER: np.arange(len(trials))})
    return replace(session, trials=trials)


def _rates(session: Session, rows: np.ndarray, bins: Bins, request: Request) -> np.ndarray:
    """Rates (unit, trial, time) in Hz in the trials at `rows`, NaN where not observed."""
    starts, stops = bins.edges[:, bins.lower], bins.edges[:, bins.lower + 1]
    widths = stops - starts
    widths = np.where(np.abs(widths - request.bin_width) < 1e-6, request.bin_width, widths)
    in_trial = ~(stops > bins.until[:, None] + 1e-6)
    valid = observed.outside(session.invalid, starts, stops)
    # A spike on an edge belongs to the later bin, however the sum was rounded.
    edges = bins.edges - 1e-9 - 2 * np.spacing(np.abs(bins.edges))
    # Complex numbers sort by their real part first: here, by trial and then by time.
    edges = edges if session.one_clock else rows[:, None] + 1j * edges
    rates, missed = np.empty((len(session.units), *starts.shape), np.float32), 0
    for own, unit in zip(rates, session.units, strict=True):
        spikes = unit.spikes if unit.trial is None else unit.trial + 1j * unit.spikes
        before = np.sort(spikes, kind="stable").searchsorted(edges)
        seen = valid
        if unit.intervals is not None:
            seen = seen & observed.within(unit.intervals, starts, stops)
        if unit.spans is not None:
            first, last = unit.spans[rows].T[:, :, None]
            seen = seen & (starts >= first - 1e-6) & (stops <= last + 1e-6)
        own[:] = np.where(seen & in_trial, np.diff(before)[:, bins.lower] / widths, np.nan)
        missed += (in_trial & ~seen).any(axis=1).sum()
    if missed:
        request.notes.append(
            f"Left out {missed:,} trials{_of(session)}, whole or in part and counted unit by unit, "
            "in which a unit was not being recorded."
        )
    return rates


def _of(session: Session) -> str:
    return f" of {session.name}" if session.name else ""


def _drop_outages(
    session: Session, rows: np.ndarray, rates: np.ndarray, order: np.ndarray, request: Request
) -> None:
    if session.vouched or not len(rows):
        return
    listed = np.zeros(len(rows), bool) if session.listed is None else session.listed[rows]
    lost = observed.outages(rates, order, listed, request.bin_width)
    lost &= ~np.isnan(np.fmax.reduce(rates, axis=0))
    if lost.mean() > _MOSTLY:
        raise InputError(
            f"nearly all trials{_of(session)} are without a spike. Give spikes and onsets in "
            "seconds on one clock, and name the onsets' column with --align."
        )
    rates[:, lost] = np.nan
    if lost.any():
        request.notes.append(
            f"Left out {lost.sum() * request.bin_width:,.1f} s in {lost.any(axis=1).sum():,} "
            f"trials{_of(session)}, where all units are silent as if nothing was recorded."
        )
    units = zip(session.units, rates, strict=True) if session.one_clock else ()
    if gone := [str(u.name) for u, own in units if observed.absent(own, order, request.bin_width)]:
        request.notes.append(
            "These units start late or stop early, which counts as silence. If they were lost, "
            f"say when with --observed: {', '.join(gone)}"
        )


def _recorded_part(rates: list[np.ndarray], bins: Bins, request: Request, of: str = "") -> slice:
    """The bins that some trial recorded, if they are all that the epochs need."""
    units = [own for together in rates for own in together]
    totals = sum(np.nansum(own, axis=0, dtype=float) for own in units) * request.bin_width
    seen = np.any([~np.isnan(own).all(axis=0) for own in units], axis=0)
    if not np.any(totals):
        raise InputError(
            "no spike lies in the observed part of a trial. Give spikes, onsets and observed "
            "intervals in seconds, on one clock."
        )
    part = observed.recorded_part(np.asarray(totals), seen)
    start, stop = np.round(bins.time[part][[0, -1]] + np.array([-1, 1]) * request.bin_width / 2, 9)
    span = f"the trials{of} were recorded only from {start + 0:g} to {stop:g} s"
    if start > bins.needed[0] + JITTER + 1e-6 or stop < bins.needed[1] - JITTER - 1e-6:
        needed = f"{bins.needed[0]:g} to {bins.needed[1]:g} s"
        raise InputError(f"{span}, but the epochs need {needed}. {bins.mend}")
    if len(bins.time[part]) < len(bins.time):
        request.notes.append(f"Left out the outer bins, as {span}.")
    return part
