"""Permutation tests between two groups of trials.

Each permutation deals a condition's trials anew between the groups, keeping their sizes. Fewer
trials make angles and dimensions larger, so the null of a difference need not be centred on zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from brian_dendmem.analysis.activity import LABELS, check_activity
from brian_dendmem.analysis.geometry import (
    EPOCH,
    PERIODS,
    compare_contexts,
    dimensions,
    permutation_p,
)
from brian_dendmem.analysis.parallel import Advance
from brian_dendmem.analysis.resampling import (
    Pool,
    Seed,
    conditions_of,
    epoch_spans,
    sample_sizes,
    usable_units,
)
from brian_dendmem.analysis.single_units import target_information
from brian_dendmem.errors import InputError, at_least, shorten, unknown
from brian_dendmem.tasks import CONDITIONS, CONTEXTS

# Cells come in twos: one condition's trials in each group.
_CONDITION_OF, _GROUP_OF = np.divmod(np.arange(2 * len(CONDITIONS)), 2)
_MEASURES = {
    "rotation": ("epoch", "degree"),
    "dimension": ("period", "1"),
    "information": ("context", "bit/spike"),
}
Measures = dict[str, np.ndarray]  # each with the two groups along its first axis


def compare_errors(
    activity: xr.DataArray,
    permutations: int = 1000,
    *,
    centring: str = "each",
    seed: Seed = 0,
    advance: Advance | None = None,
) -> xr.Dataset:
    """Correct trials against correct and error trials together, in the same units.

    Returns
    -------
    xarray.Dataset
        `rotation` (group, epoch) and `dimension` (group, period). Each has a `_change`, the second
        group less the first; that change's `_null` (permutation); and its two-sided `_p`.
    """
    activity = usable_units(activity)
    wrong = ~activity.correct.to_numpy()
    if not has_errors(activity):
        raise InputError("there are no error trials to compare with")
    pool = _paired(activity, conditions_of(activity, errors=True), wrong)

    def measure(dealt: Pool) -> Measures:
        return _geometry([dealt.cells(_GROUP_OF == 0), dealt.merged(2)], centring)

    return _test(pool, measure, ["correct", "correct + error"], permutations, seed, advance)


def has_errors(activity: xr.DataArray) -> bool:
    """Whether any unit has an error trial in one of the sixteen conditions."""
    wrong = (conditions_of(activity, errors=True) >= 0) & ~activity.correct.to_numpy()
    return bool(activity.isel(trial=wrong, time=0).notnull().any())


def compare_groups(
    activity: xr.DataArray,
    label: str,
    permutations: int = 1000,
    *,
    centring: str = "each",
    errors: bool = False,
    seed: Seed = 0,
    advance: Advance | None = None,
) -> xr.Dataset:
    """Two groups of trials, such as control and stimulation, in the units usable in both.

    Parameters
    ----------
    label : str
        A label of the trials that takes two values. The groups are in their sorted order.

    Returns
    -------
    xarray.Dataset
        As from `compare_errors`. For spikes there is also `information` (group, context), the mean
        bits per spike of the units that, over all trials, beat their shuffled mean.
    """
    activity, names, groups = split_groups(activity, label, errors)
    pool = _paired(activity, conditions_of(activity, errors), groups)
    seconds = float(np.ptp(epoch_spans(activity, ("delay2",))))
    spikes = activity.attrs["units"] == "Hz"
    if spikes:
        # Chosen blind to the groups, so that the choice is the same under every permutation.
        bits, bias, _ = target_information(pool.merged(2), seconds)
        selective = bits > bias + 1e-12

    def measure(dealt: Pool) -> Measures:
        parts = [dealt.cells(np.equal(_GROUP_OF, group)) for group in (0, 1)]
        found = _geometry(parts, centring)
        if spikes:
            per_spike = np.array([target_information(part, seconds)[2] for part in parts])
            counted = selective & np.isfinite(per_spike).all(axis=0)
            with np.errstate(invalid="ignore"):
                found["information"] = per_spike.sum(axis=2, where=counted) / counted.sum(axis=1)
        return found

    return _test(pool, measure, list(map(str, names)), permutations, seed, advance)


def split_groups(
    activity: xr.DataArray, label: str, errors: bool = False
) -> tuple[xr.DataArray, np.ndarray, np.ndarray]:
    """The units usable in both groups, the two values of `label`, and each trial's group."""
    activity = check_activity(activity)
    own = [
        str(key) for key in activity.trial.coords if key not in (*LABELS, "trial", "trial_order")
    ]
    if label not in own:
        raise unknown("label of the trials", label, own)
    names, groups = np.unique(activity[label], return_inverse=True)
    if len(names) != 2:
        raise InputError(f"must take two values, not {shorten(names.tolist())}", (label,))
    trials = [sample_sizes(activity.isel(trial=groups == i), errors).trials for i in (0, 1)]
    usable = np.min(trials, axis=(0, 2)) >= 2
    if not usable.any():
        raise InputError("no unit has two trials in each condition of both groups", (label,))
    return activity.isel(unit=usable), names, groups


def _paired(activity: xr.DataArray, conditions: np.ndarray, groups: np.ndarray) -> Pool:
    cells = np.where(conditions < 0, -1, 2 * conditions + groups)
    return Pool.by_cell(activity, epoch_spans(activity), cells, len(_GROUP_OF))


def _geometry(pools: list[Pool], centring: str) -> Measures:
    found = [pool.summary() for pool in pools]
    return {
        "rotation": np.array([compare_contexts(*each, centring)["angle"] for each in found]),
        "dimension": np.array([dimensions(means) for means, _ in found]),
    }


def _test(
    pool: Pool,
    measure: Callable[[Pool], Measures],
    groups: list[str],
    permutations: int,
    seed: Seed,
    advance: Advance | None,
) -> xr.Dataset:
    at_least(1, permutations=permutations)
    rng, observed, nulls = np.random.default_rng(seed), measure(pool), []
    for _ in range(permutations):
        nulls.append(measure(pool.shuffled(rng, _CONDITION_OF)))
        if advance:
            advance(1)
    variables: dict[str, Any] = {}
    for name, (first, second) in observed.items():
        dim, units = _MEASURES[name]
        change, null = second - first, np.array([each[name][1] - each[name][0] for each in nulls])
        one_sided = np.minimum(permutation_p(change, null), permutation_p(-change, -null))
        variables[name] = ("group", dim), observed[name], {"units": units}
        variables[f"{name}_change"] = dim, change, {"units": units}
        variables[f"{name}_null"] = ("permutation", dim), null, {"units": units}
        variables[f"{name}_p"] = dim, np.minimum(2 * one_sided, 1)
    coords = {"group": groups, **EPOCH, "period": list(PERIODS), "context": list(CONTEXTS)}
    return xr.Dataset(variables, coords, {"n_units": pool.units})
