"""The dimension, dissimilarity and separability of the conditions' mean rates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial.distance import pdist, squareform

from brian_dendmem.analysis import subspaces
from brian_dendmem.analysis.design import Design, Label, design_of, epoch_spans
from brian_dendmem.analysis.parallel import stacked
from brian_dendmem.analysis.resampling import Pool, Seed
from brian_dendmem.analysis.selection import condition_labels, select
from brian_dendmem.errors import InputError

FOLDS = 4


@dataclass(frozen=True)
class Dimensions:
    """Measures the participation ratio in each period, from the `folds` of a pool."""

    periods: list[list[int]]  # of epochs
    count: int  # of folds; 1 is the plain ratio
    units: np.ndarray  # whether each has a trial for every fold

    @classmethod
    def of(cls, pool: Pool, design: Design) -> Self:
        """For this pool, and any with as many trials. Data without noise need no folds."""
        periods = [list(map(design.epochs.index, each)) for each in design.periods.values()]
        units = pool.by_unit(pool.counts.min(axis=1) >= FOLDS)
        if pool.paper or not (units.all() or pool.residuals().any()):
            return cls(periods, 1, np.ones_like(units))
        return cls(periods, FOLDS, units)

    @property
    def notes(self) -> list[str]:
        """Which units do not count."""
        few = f"{(~self.units).sum()} of {len(self.units)} units"
        said = f"The dimension leaves out {few}, which have under {FOLDS} trials in some condition."
        return [] if self.units.all() else [said]

    def folds(self, pool: Pool) -> np.ndarray:
        """Mean rates (fold, epoch, cell, unit), which are 0 in the units that do not count."""
        return pool.folds(self.count)[0] * self.units

    def __call__(self, folds: np.ndarray) -> np.ndarray:
        clouds = [folds[:, each].reshape(len(folds), -1, folds.shape[-1]) for each in self.periods]
        if len(folds) == 1:
            return np.array([subspaces.effective_dimension(cloud[0]) for cloud in clouds])
        return np.array([subspaces.crossvalidated_dimension(cloud) for cloud in clouds])


class TooFewTrialsError(InputError):
    """No unit has the trials that cross-validation needs."""


def participation_ratio(
    activity: xr.DataArray,
    *,
    label: Label,
    between: str | None = None,
    errors: bool = False,
    recipe: str = "default",
) -> xr.DataArray:
    """The dimension of the conditions' means, in each `period`: each epoch, and "all" pooled.

    It is cross-validated, so noise adds no dimensions. That takes four trials of each condition,
    and gives NaN where no signal stands out. The paper's recipe takes the plain means.
    """
    design = design_of(activity, label, between)
    chosen = select(activity, design, None, errors)
    pool = Pool.of(chosen, recipe)
    measure = Dimensions.of(pool, design)
    if not measure.units.any():
        problem = f"the dimension needs {FOLDS} trials of each condition, to tell signal from noise"
        raise TooFewTrialsError(f"{problem}. The paper's recipe counts both, from any number.")
    attrs = chosen.noting(measure.notes).attrs | {"n_units": int(measure.units.sum())}
    periods = {"period": list(design.periods)}
    return xr.DataArray(measure(measure.folds(pool)), periods, name="dimension", attrs=attrs)


def rdm(
    activity: xr.DataArray,
    *,
    label: Label,
    between: str | None = None,
    epochs: Sequence[str] | None = None,
    errors: bool = False,
    recipe: str = "default",
) -> xr.DataArray:
    """Euclidean distances (row, column) between the conditions' means in some `epochs`, or all.

    Both recipes give the same.
    """
    design = design_of(activity, label, between)
    epochs = [epochs] if isinstance(epochs, str) else list(epochs or design.focus)
    chosen = select(activity, design, epoch_spans(activity, epochs), errors)
    means = Pool.of(chosen, recipe).means()
    distances = squareform(pdist(means.reshape(-1, means.shape[-1])))
    labels = condition_labels(pd.concat([chosen.conditions] * len(epochs)), "row")
    labels["row_epoch"] = "row", np.repeat(epochs, len(chosen.conditions))
    attrs = chosen.attrs | {"units": activity.attrs["units"]}
    return xr.DataArray(distances, labels, ("row", "column"), "rdm", attrs)


def rdm_correlation(a: xr.DataArray, b: xr.DataArray) -> float:
    """Pearson's r between two RDMs, above their diagonals."""
    if a.shape != b.shape or a.ndim != 2:
        raise InputError(f"RDMs of shapes {a.shape} and {b.shape} cannot be compared")
    upper = np.triu_indices(len(a), 1)
    return float(np.corrcoef(np.asarray(a)[upper], np.asarray(b)[upper])[0, 1])


def sides(pool: Pool, design: Design) -> tuple[list[str], pd.DataFrame]:
    """The values of `between`, or "all" without it, and the conditions that each has."""
    groups = pool.conditions[design.between].unique().tolist() if design.between else ["all"]
    return groups, pool.conditions[: len(pool.conditions) // len(groups)][list(design.labels)]


def separability(
    activity: xr.DataArray,
    resamples: int = 100,
    *,
    label: Label,
    between: str | None = None,
    errors: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
) -> xr.Dataset:
    """How well the conditions cluster by each label, on three principal components.

    With several labels, each point is a condition's mean over half of its trials. With one, a
    condition gives two points, one from each half. The epochs' clouds, each centred, share the
    components.

    Returns
    -------
    xarray.Dataset
        `separability` (resample, label, epoch), the silhouette score; and `states` (epoch, point,
        component), the clouds from all trials. With `between`, both have a `group` for each value.
    """
    design, rng = design_of(activity, label, between), np.random.default_rng(seed)
    alone = len(design.labels) == 1
    chosen = select(activity, design, None, errors, least=2 if alone else None)
    pool = Pool.of(chosen, recipe)
    groups, conditions = sides(pool, design)

    def states(*parts: Pool) -> np.ndarray:
        shape = (len(design.focus), len(groups), -1, pool.units)
        clouds = np.concatenate([part.means().reshape(shape) for part in parts], axis=2)
        clouds = subspaces.centred(clouds).swapaxes(0, 1)
        scores = subspaces.principal_scores(clouds.reshape(len(groups), -1, pool.units))[0]
        return scores.reshape(*clouds.shape[:3], -1)

    def resampled() -> np.ndarray:
        clouds = states(*pool.split(rng)[: 1 + alone])
        by_label = [np.tile(pool.codes([key])[: len(conditions)], 1 + alone) for key in conditions]
        return np.stack([subspaces.silhouette(clouds, each) for each in by_label], axis=1)

    scores = stacked(resampled, resamples, (len(groups), len(design.labels), len(design.focus)))
    variables = {
        "separability": (("resample", "group", "label", "epoch"), scores),
        "states": (("group", "epoch", "point", "component"), states(pool)),
    }
    coords = {"group": groups, "label": list(design.labels), "epoch": design.epochs}
    result = xr.Dataset(variables, coords | condition_labels(conditions, "point"), chosen.attrs)
    return result if design.between else result.squeeze("group", drop=True)
