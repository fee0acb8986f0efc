"""Activity with the Remember task's labels and epochs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from brian_dendmem.analysis import activity as any_task
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.tasks import CONTEXTS, STIMULI, TIMING, Timing

LABELS = ("context", *STIMULI)
_OPTIONS = ("epochs", "simultaneous", "spikes", "unit", "sessions", "trial_order", "name")


def make_activity(
    rates: ArrayLike,
    time: ArrayLike,
    context: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    correct: ArrayLike = True,
    *,
    timing: Timing = TIMING,
    **more: Any,
) -> xr.DataArray:
    """Label rates (unit, trial, time), whose `time` counts from the first stimulus's onset.

    Parameters
    ----------
    context, first, second, correct : array (trial)
        "R1" or "R2"; the locations in degrees, NaN where none was shown; and the outcome.
    **more
        The options of `analysis.make_activity`, and further labels such as ``stimulated``.
    """
    options = {key: more.pop(key) for key in _OPTIONS if key in more}
    options.setdefault("epochs", timing.epochs)
    labels = {"context": context, "first": first, "second": second, "correct": correct}
    labels |= more.pop("labels", {})
    return _tidied(any_task.make_activity(rates, time, labels | more, **options))


def pool_units(
    rates: Sequence[ArrayLike],
    time: ArrayLike,
    labels: Sequence[Mapping[str, Any]],
    *,
    timing: Timing = TIMING,
    **options: Any,
) -> xr.DataArray:
    """As `analysis.pool_units`, for units whose labels include `context`, `first` and `second`."""
    options = {"epochs": timing.epochs} | options
    return _tidied(any_task.pool_units(rates, time, labels, **options))


def _tidied(activity: xr.DataArray) -> xr.DataArray:
    """With known contexts, locations from 0 up to 360, and an outcome for every trial."""
    for context in set(activity["context"].to_numpy().tolist()) - set(CONTEXTS):
        raise unknown("context", context, CONTEXTS, ("context",))
    labels = {"correct": activity.coords.get("correct", np.ones(activity.sizes["trial"], bool))}
    for key in STIMULI:
        try:
            labels[key] = np.round(activity[key].to_numpy().astype(float), 4) % 360
        except ValueError:
            raise InputError("must be degrees, or NaN where none was shown", (key,)) from None
    return activity.assign_coords({key: ("trial", np.asarray(labels[key])) for key in labels})
