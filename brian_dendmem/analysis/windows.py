"""Spans of time, and the mean rates in them. A span is a start and a stop, in seconds."""

import numpy as np
import xarray as xr

from brian_dendmem.analysis.activity import bin_width
from brian_dendmem.errors import InputError

_WINDOW = 0.4  # seconds
_MOSTLY = 0.75  # of the trials must have observed a span


def sliding_windows(
    activity: xr.DataArray, window: float | None = None, step: float | None = None
) -> np.ndarray:
    """The windows that most trials observed. One would start at time 0.

    By default they last about 0.4 s, or a fifth of a short trial, and four overlap.
    """
    width, size = bin_width(activity), activity.sizes["time"]
    for name, span in (("window", window), ("step", step)):
        if span is not None and not (
            span > width / 2 and abs((span / width + 0.5) % 1 - 0.5) < 1e-3
        ):
            raise InputError(f"{span} s is not a whole number of the {width} s bins", (name,))
    fewest = -(-size // 100)  # bins, which keeps a long trial's maps to a hundred windows
    bins = round(window / width) if window else max(min(round(_WINDOW / width), size // 5), fewest)
    stride = round(step / width) if step else max(bins // 4, fewest)
    start = float(activity.time[0]) - width / 2
    first = np.arange(round(-start / width) % stride, size - bins + 1, stride)
    spans = np.round(start + width * np.stack([first, first + bins], axis=1), 6) + 0.0
    if not len(spans) or not (seen := observed(activity, spans)).any():
        problem = f"{bins * width:g} s does not fit in the time that most trials observed"
        raise InputError(f"{problem}. Choose a shorter one.", ("window",))
    return spans[seen]


def centres(spans: np.ndarray) -> np.ndarray:
    """The middle of each span."""
    return np.round(spans.mean(axis=1), 6) + 0.0


def _bins(activity: xr.DataArray, spans: np.ndarray) -> np.ndarray:
    """1 where a bin's centre lies in a span (time, span), and otherwise 0."""
    time = np.round(activity.time.to_numpy(), 6)[:, None]
    return ((time >= spans[:, 0]) & (time < spans[:, 1])).astype(np.float32)


def recorded_share(activity: xr.DataArray, spans: np.ndarray) -> np.ndarray:
    """How much of each span the time axis covers, to within a bin."""
    time, width = activity.time.to_numpy(), bin_width(activity)
    covered = np.clip(spans, time[0] - 1.001 * width, time[-1] + 1.001 * width)
    return np.ptp(covered, axis=1) / np.ptp(spans, axis=1)


def observed(activity: xr.DataArray, spans: np.ndarray) -> np.ndarray:
    """Whether most trials observed half of each span or more."""
    seen, inside = ~np.isnan(activity.to_numpy()), _bins(activity, spans)
    enough = 2 * (seen[seen.any(axis=2)] @ inside) >= np.maximum(inside.sum(axis=0), 1)
    mostly = enough.sum(axis=0) >= max(_MOSTLY * len(enough), 1)
    return mostly & (recorded_share(activity, spans) >= 0.5)


def span_rates(activity: xr.DataArray, spans: np.ndarray) -> np.ndarray:
    """Mean rates (unit, trial, span) over the observed bins; NaN if under half were observed."""
    time, width = activity.time.to_numpy(), bin_width(activity)
    if recorded_share(activity, spans).min() < 0.5:
        problem = f"runs from {time[0]:g} to {time[-1]:g} s, but this analysis needs"
        mend = "Give half of each epoch or more."
        raise InputError(f"{problem} {spans.min():g} to {spans.max():g} s. {mend}", ("time",))
    rates, inside = activity.to_numpy(), _bins(activity, spans)
    if not inside.any(axis=0).all():
        raise InputError(f"bins of {width} s are too wide for this analysis", ("time",))
    seen = ~np.isnan(rates)
    bins = (seen @ inside).astype(float)
    return (
        np.where(seen, rates, 0) @ inside / np.where(2 * bins >= inside.sum(axis=0), bins, np.nan)
    )
