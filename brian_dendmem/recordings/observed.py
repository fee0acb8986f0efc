"""Which bins were observed: by what a source says, and by silences too long to be real."""

import numpy as np

_SLACK = 1e-3  # seconds; NWB may hold a trial's times in single precision
_LONG = 1.0  # seconds; a population may well pause for less
_SEVERAL = 4  # trials
_SURE = 20.0  # a silence is no chance if its probability is below exp(-20)


def within(intervals: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Whether each bin lies wholly in `intervals`, which may overlap, touch, or be in any order."""
    if not len(intervals):
        return np.zeros(starts.shape, bool)
    opens, closes = _merged(intervals)
    last = np.maximum(opens.searchsorted(starts + _SLACK, "right") - 1, 0)
    return (opens[last] <= starts + _SLACK) & (stops - _SLACK <= closes[last])


def outside(intervals: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Whether each bin lies wholly outside `intervals`."""
    opens, closes = _merged(intervals)
    following = closes.searchsorted(starts + 1e-9)
    return stops - 1e-9 <= np.append(opens, np.inf)[following]


def _merged(intervals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    opens, closes = intervals[np.argsort(intervals[:, 0])].T
    closes = np.maximum.accumulate(closes)
    apart = opens[1:] > closes[:-1] + _SLACK
    return np.append(opens[:1], opens[1:][apart]), np.append(closes[:-1][apart], closes[-1:])


def outages(rates: np.ndarray, order: np.ndarray, listed: np.ndarray, width: float) -> np.ndarray:
    """Where (trial, time) all units fall silent for longer than chance or their tuning explains.

    `rates` is (unit, trial, time), and `order` lists the trials as they ran. Each unit weighs each
    trial of a silence by the spikes that it usually fires there, but by no more than the rarity
    of its silent trials elsewhere. So a sharply tuned unit's silences never add up to an outage.
    In trials that the source has `listed` as recorded, a silence must last through several.
    """
    quiet = ~(np.fmax.reduce(rates, axis=0) > 0)[order].ravel()
    starts, stops = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2).T
    long = (stops - starts) * width >= _LONG
    so_far = np.append(0, np.repeat(listed[order], rates.shape[2]).cumsum())
    long &= (so_far[stops] == so_far[starts]) | (stops - starts >= _SEVERAL * rates.shape[2])
    starts, stops = starts[long], stops[long]
    found = np.zeros(rates.shape[1:], bool)
    if not len(starts):
        return found
    run = np.repeat(np.arange(len(starts)), stops - starts)
    rank, time = np.divmod(
        np.concatenate(list(map(np.arange, starts, stops, strict=False))), rates.shape[2]
    )
    trial = order[rank]
    # A piece is the part of a run that lies in one trial.
    heads = np.flatnonzero(np.diff(run + rank, prepend=-1))
    # Recordings start late and end early far more often than they pause.
    prior = np.where((starts == 0) | (stops == len(quiet)), np.exp(-_SURE), 0.5)
    evidence = np.zeros(len(starts))
    for own in rates:
        seen = ~np.isnan(own)
        usual = np.nansum(own, axis=0) / np.maximum(seen.sum(axis=0), 1) * width
        expected = np.add.reduceat(usual[time] * seen[trial, time], heads)
        silent = seen.any(axis=1) & ~(own > 0).any(axis=1)
        here = np.bincount(run[heads], silent[trial[heads]])
        share = (silent.sum() - here + prior) / (seen.any(axis=1).sum() - here + prior)
        evidence += np.bincount(run[heads], np.minimum(expected, -np.log(share)[run[heads]]))
    lost = (evidence > _SURE)[run]
    found[trial[lost], time[lost]] = True
    return found


def absent(rates: np.ndarray, order: np.ndarray, width: float) -> bool:
    """Whether a unit, with `rates` (trial, time), fires in trial after trial, then never again.

    Or the reverse. The others go on, so this may be a real silence.
    """
    counts = np.nansum(rates, axis=1)[order][~np.isnan(rates).all(axis=1)[order]] * width
    live = np.flatnonzero(counts)
    if not len(live):
        return False
    silent = 1 - len(live) / (np.ptp(live) + 2)
    return bool(-np.log(silent) * (len(counts) - np.ptp(live) - 1) > _SURE)


def recorded_part(totals: np.ndarray, seen: np.ndarray) -> slice:
    """The bins between the ends that no trial recorded.

    `totals` counts each bin's spikes in all units and trials, and `seen` says whether any was
    observed. An empty end was not recorded if steady firing breaks off there.
    """
    (first, last), live = np.flatnonzero(seen)[[0, -1]], np.flatnonzero(totals)[[0, -1]]
    level = np.quantile(totals[live[0] : live[1] + 1], 0.25)
    if np.ptp(live) >= len(totals) / 4:
        first = live[0] if level * (live[0] - first) > _SURE else first
        last = live[1] if level * (last - live[1]) > _SURE else last
    return slice(first, last + 1)
