"""Permutation tests between two groups of trials, or between two areas.

Each permutation deals the trials, or the units, anew between the groups, keeping their sizes.
A measure may depend on those sizes, so the null of a difference need not be centred on zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from brian_dendmem.analysis.alignment import Angles
from brian_dendmem.analysis.design import Design, Label, check_labels, design_of
from brian_dendmem.analysis.geometry import Dimensions
from brian_dendmem.analysis.parallel import Advance
from brian_dendmem.analysis.resampling import Pool, Seed
from brian_dendmem.analysis.selection import Selection, select
from brian_dendmem.analysis.significance import p_variable
from brian_dendmem.analysis.single_units import target_information
from brian_dendmem.errors import InputError, at_least, shorten

# What each measure is computed from: arrays whose last axis is the units.
Summary = dict[str, Sequence[np.ndarray]]
Found = dict[str, np.ndarray]


@dataclass(frozen=True)
class _Measures:
    """The dimension, any angle between two sides, and for spikes perhaps the information."""

    design: Design
    dimensions: Dimensions
    angles: Angles | None
    spiking: xr.DataArray | None

    @classmethod
    def of(
        cls,
        pool: Pool,
        design: Design,
        centring: str | None,
        spiking: xr.DataArray | None,
        part: Pool | None = None,
    ) -> Self:
        """For a pool, or for each of its parts if one `part` is given."""
        two_sided = design.between and pool.conditions[design.between].nunique() == 2
        angles = Angles.of(part or pool, design, centring) if two_sided or centring else None
        spikes = spiking is not None and spiking.attrs["units"] == "Hz"
        return cls(design, Dimensions.of(pool, design), angles, spiking if spikes else None)

    def summary(self, pool: Pool, level: Pool | None = None) -> Summary:
        shapes = pool if level is None or pool.paper else replace(pool, values=level.values)
        found: Summary = {"dimension": [self.dimensions.folds(shapes)]}
        if self.angles:
            found["rotation"] = self.angles.folds(shapes)
        if self.spiking is not None:
            found["information"] = [target_information(pool, self.design, self.spiking)[2]]
        return found

    def __call__(self, summary: Summary) -> Found:
        found = {"dimension": self.dimensions(*summary["dimension"])}
        if self.angles:
            found["rotation"] = self.angles(*summary["rotation"])
        if self.spiking is not None:
            found["information"] = _mean(*summary["information"])
        return found

    def test(
        self,
        observed: Sequence[Summary],
        permuted: Callable[[np.random.Generator], Sequence[Summary]],
        groups: list[str],
        permutations: int,
        seed: Seed,
        advance: Advance | None,
    ) -> xr.Dataset:
        at_least(1, permutations=permutations)
        rng, (first, second), nulls = np.random.default_rng(seed), map(self, observed), []
        for _ in range(permutations):
            nulls.append(list(map(self, permuted(rng))))
            if advance:
                advance(1)
        design = self.design
        axes = {
            "rotation": ("epoch", design.epochs, "degree"),
            "dimension": ("period", list(design.periods), "1"),
            "information": (design.target_dim, list(design.targets), "bit/spike"),
        }
        variables: dict[str, Any] = {"group": groups}
        for name in first:
            dim, variables[dim], units = axes[name]
            change, null = (
                second[name] - first[name],
                np.array([b[name] - a[name] for a, b in nulls]),
            )
            variables[name] = ("group", dim), [first[name], second[name]], {"units": units}
            variables[f"{name}_change"] = dim, change, {"units": units}
            variables[f"{name}_null"] = ("permutation", dim), null, {"units": units}
            variables[f"{name}_p"] = p_variable(dim, change, null, sides=2)
        return xr.Dataset(variables)


def _mean(per_spike: np.ndarray) -> np.ndarray:
    counted = np.isfinite(per_spike)
    with np.errstate(invalid="ignore"):
        return per_spike.sum(axis=-1, where=counted) / counted.sum(axis=-1)


def compare_errors(
    activity: xr.DataArray,
    permutations: int = 1000,
    *,
    label: Label,
    between: str | None = None,
    centring: str | None = None,
    recipe: str = "default",
    seed: Seed = 0,
    advance: Advance | None = None,
) -> xr.Dataset:
    """Correct trials against correct and error trials together, in the same units.

    Returns
    -------
    xarray.Dataset
        `dimension` (group, period) and, with a `between` of two values, `rotation` (group, epoch).
        Each has a `_change`, the second group less the first; that change's `_null` (permutation);
        and its two-sided `_p`.
    """
    design = design_of(activity, label, between)
    chosen = select(activity, design, least=2)
    if not has_errors(chosen):
        raise InputError("there are no error trials to compare with")
    pool = Pool.of(chosen := chosen.with_errors(), recipe)
    measures = _Measures.of(pool.parts("correct")[0], design, centring, None)
    shuffled = pool.shuffler(["correct"])

    def summaries(dealt: Pool) -> list[Summary]:
        right, wrong = dealt.parts("correct")
        return [measures.summary(right), measures.summary(right.joined(wrong))]

    groups = ["correct", "correct + error"]
    result = measures.test(
        summaries(pool), lambda rng: summaries(shuffled(rng)), groups, permutations, seed, advance
    )
    return result.assign_attrs(chosen.noting(measures.dimensions.notes).attrs)


def has_errors(chosen: Selection) -> bool:
    """Whether error trials were left out of the selected conditions."""
    return bool(chosen.with_errors().used.sum() > chosen.used.sum())


def select_groups(activity: xr.DataArray, design: Design, groups: str, errors: bool) -> Selection:
    """The conditions and units that both values of the label `groups` have."""
    check_labels(activity, [groups, *design.columns])
    chosen = select(activity, design, None, errors, groups=groups, least=2)
    if len(values := chosen.conditions[groups].unique().tolist()) != 2:
        raise InputError(f"must take two values, not {shorten(values)}", (groups,))
    return chosen


def compare_groups(
    activity: xr.DataArray,
    groups: str,
    permutations: int = 1000,
    *,
    label: Label,
    between: str | None = None,
    centring: str | None = None,
    errors: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
    advance: Advance | None = None,
) -> xr.Dataset:
    """Two groups of trials, such as control and stimulation, in the units usable in both.

    Parameters
    ----------
    groups : str
        A label of the trials that takes two values. The groups are in their sorted order.

    Returns
    -------
    xarray.Dataset
        As from `compare_errors`. For spikes there is also `information` (group, epoch), the mean
        bits per spike of the units that, over all trials, beat their shuffled mean.
    """
    design = design_of(activity, label, between)
    chosen = select_groups(activity, design, groups, errors)
    pool = Pool.of(chosen, recipe)
    first, second = pool.parts(groups)
    measures = _Measures.of(pool, design, centring, activity, first)
    shuffled, selective, level = pool.shuffler([groups]), np.True_, pool.levelled(groups)
    if measures.spiking is not None:
        # Chosen blind to the groups, so that the choice is the same under every permutation.
        bits, bias, _ = target_information(first.joined(second), design, activity)
        selective = bits > bias + 1e-12

    def summaries(dealt: Pool) -> list[Summary]:
        both = [measures.summary(part, level) for part in dealt.parts(groups)]
        if measures.spiking is not None:
            counted = selective & np.isfinite([each["information"][0] for each in both]).all(axis=0)
            for each in both:
                each["information"] = [np.where(counted, each["information"][0], np.nan)]
        return both

    names = list(map(str, chosen.conditions[groups].unique()))
    result = measures.test(
        summaries(pool), lambda rng: summaries(shuffled(rng)), names, permutations, seed, advance
    )
    notes = *measures.dimensions.notes, *pool.shuffling_notes(groups)
    return result.assign_attrs(chosen.noting(notes).attrs)


def compare_areas(
    activity: xr.DataArray,
    other: xr.DataArray,
    permutations: int = 1000,
    *,
    label: Label,
    between: str | None = None,
    centring: str | None = None,
    errors: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
    advance: Advance | None = None,
) -> xr.Dataset:
    """Two populations that did the same task, such as two brain areas.

    Units are dealt anew between the two. Where each has several sessions, a session's units move
    together, since they are more alike than others.

    Returns
    -------
    xarray.Dataset
        As from `compare_groups`.
    """
    design = design_of(activity, label, between)
    both = [
        select(each, design_of(each, design), None, errors, least=2) for each in (activity, other)
    ]
    if not both[0].conditions.astype(object).equals(both[1].conditions.astype(object)):
        sizes = " and ".join(str(len(each.conditions)) for each in both)
        problem = f"the two populations have different conditions, {sizes} of them"
        raise InputError(f"{problem}. Select the trials of those that both have.")
    if activity.attrs["units"] != other.attrs["units"]:
        raise InputError("only one of the two populations is of spikes, so their units cannot mix")
    summaries, notes, clusters = [], [], []
    names = [each.attrs.get("source", "") for each in (activity, other)]
    names = names if all(names) and names[0] != names[1] else ["first", "second"]
    pools = [Pool.of(chosen, recipe) for chosen in both]
    for name, chosen, own in zip(names, both, pools, strict=True):
        pool = replace(own, drifts=any(each.drifts for each in pools))  # both are measured alike
        measures = _Measures.of(pool, design, centring, chosen.activity)
        summaries.append(summary := measures.summary(pool))
        if "information" in summary:
            summary["information"] = [np.where(x > 0, x, np.nan) for x in summary["information"]]
        said = (*chosen.notes, *measures.dimensions.notes)
        notes += [f"{name}: {note}" if name == names[1] else note for note in said]
        clusters.append(pool.by_unit(pool.sessions))
    if min(len(set(each)) for each in clusters) == 1:
        clusters = [np.arange(len(each)) for each in clusters]
    first, second = (np.unique(each, return_inverse=True)[1] for each in clusters)
    cluster = np.append(first, first.max() + 1 + second)
    joint = {
        name: [_side_by_side(a, b) for a, b in zip(parts, summaries[1][name], strict=True)]
        for name, parts in summaries[0].items()
    }

    def permuted(rng: np.random.Generator) -> list[Summary]:
        later = (rng.permutation(cluster.max() + 1) > first.max())[cluster]
        return [
            {name: [part[..., own] for part in parts] for name, parts in joint.items()}
            for own in (~later, later)
        ]

    result = measures.test(summaries, permuted, names, permutations, seed, advance)
    return result.assign_attrs(n_units=[len(first), len(second)], notes="\n".join(notes))


def _side_by_side(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The units of both. Data without noise have one fold, which stands for all."""
    leading = np.broadcast_shapes(a.shape[:-1], b.shape[:-1])
    return np.concatenate([np.broadcast_to(x, (*leading, x.shape[-1])) for x in (a, b)], axis=-1)
