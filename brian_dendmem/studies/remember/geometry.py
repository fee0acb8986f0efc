"""The task's design, and the general analyses as the paper puts them to it.

The conditions are the pairs of locations that both contexts have, whichever those are.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis import (
    alignment,
    comparisons,
    geometry,
    regression,
    selection,
    single_units,
)
from brian_dendmem.analysis.activity import check_activity, epochs_of, labels_of, with_epochs
from brian_dendmem.analysis.design import Design, Target
from brian_dendmem.analysis.windows import centres
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.studies.remember.activity import LABELS
from brian_dendmem.tasks import CONTEXTS, MEMORY_EPOCHS, STIMULI, angular_difference

WINDOWS = {"window": 0.4, "step": 0.1}  # seconds


def _nearest_first(conditions: pd.DataFrame) -> pd.DataFrame:
    """The paper's order: by the first location, and then by the second's distance from it."""
    first, second = (conditions[key].to_numpy(float) for key in STIMULI)
    return conditions.iloc[np.lexsort((np.abs(angular_difference(second, first)), first))]


DESIGN = Design(
    STIMULI,
    between="context",
    focus=dict(zip(MEMORY_EPOCHS, np.repeat(STIMULI, 2).tolist(), strict=True)),
    periods={"stimuli": MEMORY_EPOCHS[::2], "delays": MEMORY_EPOCHS[1::2], "all": MEMORY_EPOCHS},
    targets={c: Target("delay2", each, c) for c, each in zip(CONTEXTS, STIMULI, strict=True)},
    target_dim="context",
    order=_nearest_first,
)


def of_the_task(activity: xr.DataArray) -> xr.DataArray:
    """`activity` from the fixation to the end of the second delay, if it is of this task."""
    activity = check_activity(activity)
    labels, epochs = labels_of(activity), epochs_of(activity)
    lacking = [key for key in (*LABELS, *MEMORY_EPOCHS) if key not in (*labels, *epochs)]
    if lacking:
        problem = f"this activity lacks the Remember task's {', '.join(lacking)}"
        raise InputError(f"{problem}. Name one of its labels: {', '.join(labels)}.", ("label",))
    for context in set(activity["context"].to_numpy().tolist()) - {*CONTEXTS, ""}:
        raise unknown("context", context, CONTEXTS, ("context",))
    start, end = epochs.get("fixation", (-np.inf,))[0], epochs["delay2"][1]
    if (kept := activity.sel(time=slice(start, end))).sizes["time"] < 2:
        problem = "does not fit between fixation and the response"
        raise InputError(f"{problem}. Are the times in seconds from stimulus 1?", ("time",))
    return kept


def _for_the_task[T](function: Callable[..., T], **fixed: Any) -> Callable[..., T]:
    @wraps(function)
    def applied(activity: xr.DataArray, *arguments: Any, **options: Any) -> T:
        return function(of_the_task(activity), *arguments, label=DESIGN, **fixed | options)

    return applied


beta_rotation = _for_the_task(regression.beta_rotation)
canonical_correlation = _for_the_task(alignment.canonical_correlation)
compare_areas = _for_the_task(comparisons.compare_areas)
compare_errors = _for_the_task(comparisons.compare_errors)
compare_groups = _for_the_task(comparisons.compare_groups)
information = _for_the_task(single_units.information)
participation_ratio = _for_the_task(geometry.participation_ratio)
rdm = _for_the_task(geometry.rdm, epochs=DESIGN.periods["delays"])
rotation = _for_the_task(alignment.rotation)
sample_sizes = _for_the_task(selection.sample_sizes)


def usable_units(activity: xr.DataArray, errors: bool = False, least: int = 2) -> xr.DataArray:
    """The whole activity of the units that have `least` trials or more in each condition."""
    of_the_task(activity)
    return selection.usable_units(activity, errors, least, label=DESIGN)


def selectivity(activity: xr.DataArray, epoch: str = "delay1", **options: Any) -> xr.DataArray:
    """For the first location, by `context` and `unit`: (r0 - r180) / (r0 + r180) in the paper."""
    found = single_units.selectivity(of_the_task(activity), epoch, label=DESIGN, **options)
    return found.rename(group="context")


def beta_space(activity: xr.DataArray, **options: Any) -> xr.Dataset:
    """The locations' effects through the second delay, by `context` and `delay_time`."""
    how: dict[str, Any] = {"epoch": "delay2", **WINDOWS, **options}
    found = regression.beta_space(of_the_task(activity), label=DESIGN, **how)
    found.regressor_value.attrs.update(alignment.DEGREES)
    names = {"regressor_label": "regressor_stimulus", "regressor_value": "regressor_location"}
    return found.rename(names).rename(group="context", time="delay_time")


def separability(activity: xr.DataArray, resamples: int = 100, **options: Any) -> xr.Dataset:
    """How well the pairs cluster by each location, early and late in the second delay.

    The 400 ms windows are centred 250 ms from the delay's ends.

    Returns
    -------
    xarray.Dataset
        `separability` (resample, context, stimulus, phase), the silhouette score from half of the
        trials; and `delay_states` (context, phase, pair, component), the clouds from all trials.
    """
    activity = of_the_task(activity)
    start, end = epochs_of(activity)["delay2"]
    spans = np.array([[start + 0.25], [end - 0.25]]) + np.array([-0.2, 0.2])
    phases = dict(zip(("early", "late"), spans.round(6).tolist(), strict=True))
    design = replace(DESIGN, focus=dict.fromkeys(phases, "first"))
    found = geometry.separability(with_epochs(activity, phases), resamples, label=design, **options)
    points = [f"point_{stimulus}" for stimulus in STIMULI]
    coords = {
        "phase_time": ("phase", centres(spans), {"units": "s"}),
        "pair_location": (("stimulus", "pair"), [found[name].to_numpy() for name in points]),
    }
    names = {"group": "context", "label": "stimulus", "epoch": "phase", "point": "pair"}
    found = found.drop_vars(points).rename(names).rename(states="delay_states")
    return found.assign_coords(coords).assign_attrs(epochs=activity.attrs["epochs"])
