"""How a label's code turns between the two values of another label."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis import subspaces
from brian_dendmem.analysis.design import Design, Label, design_of, epoch_spans
from brian_dendmem.analysis.parallel import stacked
from brian_dendmem.analysis.resampling import Pool, Seed
from brian_dendmem.analysis.selection import select
from brian_dendmem.analysis.significance import p_variable
from brian_dendmem.errors import InputError, shorten

DEGREES = {"units": "degree"}
_KEPT = 0.8  # the share of trials in a resample
_CUTS = (0, 1 / 3, 2 / 3)  # where halves begin; a single cut leaves much to luck
_BY_RESAMPLE = ("resample", "epoch")


def one_side(pool: Pool, design: Design) -> pd.DataFrame:
    """The conditions that each of the two values of `between` has."""
    if design.between is None:
        raise InputError("must name the label whose two values are compared", ("between",))
    if len(values := pool.conditions[design.between].unique().tolist()) != 2:
        problem = f"must take two values, not {shorten(values)}. Select the trials of two."
        raise InputError(problem, (design.between,))
    return pool.conditions[: len(pool.conditions) // 2][list(design.labels)]


def regressors(conditions: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Which conditions have each value of each label (condition, regressor), and those values."""
    names = [(key, value) for key in conditions for value in np.unique(conditions[key]).tolist()]
    matrix = np.stack([conditions[key] == value for key, value in names], axis=1)
    return matrix.astype(float), pd.DataFrame(names, columns=["label", "value"], dtype=object)


def _effects(conditions: pd.DataFrame, label: str) -> np.ndarray:
    """The matrix (value, condition) that gives a label's effects, with the others regressed out."""
    matrix, names = regressors(conditions)
    own, inverse = (names["label"] == label).to_numpy(), np.linalg.pinv(matrix)
    effects = subspaces.centred(inverse[own])
    if not np.allclose(effects @ matrix, subspaces.centred(np.eye(len(own))[own])):
        others = ", ".join(key for key in conditions if key != label)
        raise InputError(f"cannot be told apart from {others}. Leave one of them out.", (label,))
    return effects


@dataclass(frozen=True)
class Angles:
    """Measures the angle in each epoch, from the `folds` of a pool."""

    maps: list[np.ndarray]  # for each epoch, (value, condition)
    centring: str | None  # of the paper's method; None is the cross-validated one

    @classmethod
    def of(cls, pool: Pool, design: Design, centring: str | None = None) -> Self:
        """For this pool, and any with the same conditions."""
        conditions = one_side(pool, design)
        centring = centring or ("together" if pool.paper else None)
        labels = design.focus.values()
        if centring:
            return cls([regressors(conditions[[label]])[0].T for label in labels], centring)
        return cls([_effects(conditions, label) for label in labels], None)

    def folds(self, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
        """The paper's one fold, or several pairs of halves. Single trials are taken as exact."""
        if self.centring or pool.counts.min() < 2:
            return pool.folds(1)
        means, counts = zip(*(pool.folds(2, start) for start in _CUTS), strict=True)
        return np.concatenate(means), np.concatenate(counts)

    def clouds(self, means: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
        """For each epoch, the points (fold, side, value, unit) of its label."""
        means = means.reshape(*means.shape[:2], 2, -1, means.shape[-1]).swapaxes(0, 1)
        counts = counts.reshape(means.shape[1:])
        pairs = zip(self.maps, means, strict=True)
        if self.centring:  # the mean of all trials at each value
            return [member @ (rates * counts) / (member @ counts) for member, rates in pairs]
        return [effects @ subspaces.centred(rates) for effects, rates in pairs]

    def __call__(self, means: np.ndarray, counts: np.ndarray) -> np.ndarray:
        clouds = self.clouds(means, counts)
        if self.centring:
            found = [subspaces.compare_clouds(a, b, self.centring)["angle"] for ((a, b),) in clouds]
            return np.array(found)
        return np.array([subspaces.crossvalidated_angle(each)[0] for each in clouds])


def rotation(
    activity: xr.DataArray,
    resamples: int = 100,
    *,
    label: Label,
    between: str | None = None,
    centring: str | None = None,
    errors: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
) -> xr.Dataset:
    """The angle between a label's subspaces at the two values of `between`, in each epoch.

    A subspace is the line or plane that best fits the label's effects, with any further labels
    regressed out. The angle is cross-validated, so noise does not widen it. It is NaN where one
    side has no code that stands out of the noise.

    Parameters
    ----------
    resamples : int
        Repeats of the bootstrap and of each control. With 0 there are only the angles.
    centring : {"each", "together"}, optional
        Asks for the paper's angle: between plain means, cut to three principal components. Each
        side loses its own mean or, as in the paper and its recipe, the common mean.

    Returns
    -------
    xarray.Dataset
        By `epoch`: `rotation_angle` in degrees, and the `rotation_rank` of the subspaces compared.
        Without cross-validation: `rotation_full`, the angle with no cut to three components; `vaf`;
        and the `variance_explained` by three components.
        By `resample` too: `rotation_resampled`, from 80% of trials; `rotation_shuffled`, with
        `between` shuffled, and its `rotation_p`; and, for spikes, `rotation_poisson`, between two
        Poisson copies of one side.
    """
    design, rng = design_of(activity, label, between), np.random.default_rng(seed)
    chosen = select(activity, design, None, errors)
    pool = Pool.of(chosen, recipe)
    angles = Angles.of(pool, design, centring)
    means, counts = angles.folds(pool)
    found, plain = angles(means, counts), [each[0] for each in angles.clouds(*pool.folds(1))]
    cut, full = (
        pd.DataFrame(subspaces.compare_clouds(a, b, angles.centring or "each", n) for a, b in plain)
        for n in (3, 2 * len(pool.conditions))
    )
    ranks = [
        min(2, each.shape[2] - 1) if angles.centring else subspaces.crossvalidated_angle(each)[1]
        for each in angles.clouds(means, counts)
    ]
    variables: dict[str, Any] = {
        "rotation_angle": ("epoch", found, DEGREES),
        "rotation_rank": ("epoch", ranks),
        "rotation_full": ("epoch", full["angle"].to_numpy(float), DEGREES),
        "vaf": ("epoch", (cut if angles.centring else full)["vaf"].to_numpy(float)),
        "variance_explained": ("epoch", cut["explained"].to_numpy(float)),
    }
    # A mean of n Poisson counts is one Poisson count over n times as long.
    seconds = np.diff(epoch_spans(activity, design.focus))[..., None] * counts[:2, None]
    sides, side = np.split(pool.means(), 2, axis=1), str(design.between)
    shuffled = (pool if angles.centring else pool.levelled(side, by_span=True)).shuffler([side])

    def poisson_copies() -> tuple[np.ndarray, np.ndarray]:
        return rng.poisson(np.tile(sides[rng.integers(2)], (2, 1)) * seconds) / seconds, counts[:2]

    def control(draw: Callable[[], tuple[np.ndarray, np.ndarray]]) -> tuple[Any, ...]:
        return _BY_RESAMPLE, stacked(lambda: angles(*draw()), resamples, found.shape), DEGREES

    if resamples:
        fewer = control(lambda: angles.folds(pool.split(rng, _KEPT, len(means[:2]))[0]))
        null = control(lambda: angles.folds(shuffled(rng)))
        variables |= {"rotation_resampled": fewer, "rotation_shuffled": null}
        variables["rotation_p"] = p_variable("epoch", found, null[1])
        if activity.attrs["units"] == "Hz":
            variables["rotation_poisson"] = control(poisson_copies)
    chosen = chosen.noting(pool.shuffling_notes(side))
    attrs = chosen.attrs | {"centring": angles.centring or "each", "between": design.between}
    return xr.Dataset(variables, {"epoch": design.epochs}, attrs)


def canonical_correlation(
    activity: xr.DataArray,
    resamples: int = 100,
    *,
    label: Label,
    between: str | None = None,
    errors: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
) -> xr.Dataset:
    """How alike the two values of `between` arrange the conditions, whatever their rotation.

    Each side is first cut to as many principal components as its subspace has, one or two.
    Without that, any data would correlate perfectly.

    Returns
    -------
    xarray.Dataset
        The mean canonical correlation: `cca` (epoch) from all trials, and (resample, epoch)
        `cca_resampled` from 80% of trials and `cca_shuffled` with shuffled conditions.
    """
    design, rng = design_of(activity, label, between), np.random.default_rng(seed)
    chosen = select(activity, design, None, errors)
    pool = Pool.of(chosen, recipe)
    conditions, shuffled = one_side(pool, design), pool.shuffler(design.labels)
    if len(conditions) < 3:
        raise InputError("needs three or more values, since two always correlate", design.labels)
    ranks = [
        min(2, conditions[key].nunique() - 1, len(conditions) - 2) for key in design.focus.values()
    ]

    def correlate(trials: Pool) -> list[np.ndarray]:
        return [
            subspaces.mean_canonical_correlation(a, b, rank)
            for a, b, rank in zip(*np.split(trials.means(), 2, axis=1), ranks, strict=True)
        ]

    def control(draw: Callable[[], Pool]) -> tuple[Any, ...]:
        return _BY_RESAMPLE, stacked(lambda: correlate(draw()), resamples, (len(ranks),))

    variables = {
        "cca": ("epoch", correlate(pool)),
        "cca_resampled": control(lambda: pool.split(rng, _KEPT)[0]),
        "cca_shuffled": control(lambda: shuffled(rng)),
    }
    return xr.Dataset(variables, {"epoch": design.epochs}, chosen.attrs)
