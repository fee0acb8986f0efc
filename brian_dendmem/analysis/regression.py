"""The beta space: each unit's rate as a lasso-fitted sum of the effects of some labels."""

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis import subspaces
from brian_dendmem.analysis.alignment import DEGREES, one_side, regressors
from brian_dendmem.analysis.design import Design, Label, design_of, epoch_spans
from brian_dendmem.analysis.geometry import sides
from brian_dendmem.analysis.resampling import Pool
from brian_dendmem.analysis.selection import select
from brian_dendmem.analysis.windows import centres, sliding_windows
from brian_dendmem.errors import InputError


def lasso(matrix: np.ndarray, means: np.ndarray, counts: np.ndarray, alpha: float) -> np.ndarray:
    """Lasso coefficients (..., regressor) of single trials, with an intercept.

    The design `matrix` (condition, regressor), means and trial counts (..., condition) are all that
    the fit depends on, so coordinate descent can solve every unit and window at once. `alpha` is
    as in scikit-learn, in the rates' units.
    """
    share = counts / counts.sum(axis=-1, keepdims=True)
    design = matrix - (share @ matrix)[..., None, :]
    weighted = (design * share[..., None]).swapaxes(-1, -2)
    gram, slope = weighted @ design, (weighted @ means[..., None])[..., 0]
    betas, enough = np.zeros_like(slope), 1e-9 * np.abs(slope).max()
    for _ in range(10_000):
        before = betas.copy()
        for j in range(matrix.shape[1]):
            pull = slope[..., j] + gram[..., j, j] * betas[..., j]
            betas[..., j] = (pull - np.clip(pull, -alpha, alpha)) / gram[..., j, j]
            slope -= gram[..., j] * (betas[..., j] - before[..., j])[..., None]
        if np.abs(betas - before).max() <= enough:
            break
    return betas


def _betas(pool: Pool, design: Design, penalty: float) -> tuple[np.ndarray, pd.DataFrame]:
    """Coefficients (span, side, regressor, unit), and the regressors' labels and values."""
    if not 0 <= penalty < np.inf:
        raise InputError(f"must be 0 or more, not {penalty}", ("penalty",))
    matrix, names = regressors(sides(pool, design)[1])
    means, counts = (
        each.reshape(*each.shape[1:-2], -1, len(matrix), pool.units).swapaxes(-1, -2)
        for each in pool.folds(1)
    )
    alpha = penalty * np.sqrt(means.var(axis=-1).mean())
    betas = lasso(matrix, means, counts, alpha).swapaxes(-1, -2)
    # A label's regressors sum to one, so only their differences are determined.
    parts = [subspaces.centred(betas[:, :, names["label"] == key]) for key in design.labels]
    return np.concatenate(parts, axis=2), names


def beta_space(
    activity: xr.DataArray,
    *,
    label: Label,
    between: str | None = None,
    epoch: str | None = None,
    penalty: float = 0.02,
    window: float | None = None,
    step: float | None = None,
    errors: bool = False,
    recipe: str = "default",
) -> xr.Dataset:
    """The effect of each value of each label through time. Both recipes give the same.

    Parameters
    ----------
    between : str, optional
        A label at each of whose values, each a `group`, the effects are fitted apart.
    epoch : str, optional
        Only the windows centred in this epoch.
    penalty : float
        The lasso's alpha, as a fraction of the rates' standard deviation across conditions, so
        that one value suits spikes and network units.
    window, step : float, optional
        The sliding windows' width and spacing, in seconds.

    Returns
    -------
    xarray.Dataset
        `beta` (time, regressor, unit), centred within each label, and `beta_trajectory`, the same
        on its first three principal components.
    """
    design, spans = design_of(activity, label, between), sliding_windows(activity, window, step)
    if epoch is not None:
        start, end = epoch_spans(activity, [epoch])[0]
        if not len(spans := spans[(centres(spans) >= start) & (centres(spans) < end)]):
            raise InputError(f"has no window in {epoch}, {start:g} to {end:g} s", ("time",))
    chosen = select(activity, design, spans, errors)
    pool = Pool.of(chosen, recipe)
    betas, names = _betas(pool, design, penalty)
    betas = betas.swapaxes(0, 1)
    scores = subspaces.principal_scores(betas.reshape(len(betas), -1, pool.units))[0]
    dims = ("group", "time", "regressor")
    variables = {
        "beta": ((*dims, "unit"), betas, {"units": activity.attrs["units"]}),
        "beta_trajectory": ((*dims, "component"), scores.reshape(*betas.shape[:3], -1)),
    }
    coords = {
        "group": sides(pool, design)[0],
        "time": ("time", centres(spans), {"units": "s"}),
        "unit": chosen.activity.unit.to_numpy(),
        **{f"regressor_{key}": ("regressor", np.array(names[key].tolist())) for key in names},
    }
    result = xr.Dataset(variables, coords, chosen.attrs)
    return result if design.between else result.squeeze("group", drop=True)


def beta_rotation(
    activity: xr.DataArray,
    *,
    label: Label,
    between: str | None = None,
    penalty: float = 0.02,
    errors: bool = False,
    recipe: str = "default",
) -> xr.DataArray:
    """The paper's angle in each epoch, in degrees, from betas in place of rates.

    The paper's recipe cuts the betas to three principal components, which can hide an angle, and
    the default does not. Noise widens both, which it does not in `rotation`.
    """
    design = design_of(activity, label, between)
    chosen = select(activity, design, None, errors)
    pool = Pool.of(chosen, recipe)
    one_side(pool, design)
    betas, names = _betas(pool, design, penalty)
    count, angles = 3 if pool.paper else 2 * len(names), []
    for epoch, key in zip(betas, design.focus.values(), strict=True):
        a, b = epoch[:, names["label"] == key]
        angles.append(subspaces.compare_clouds(a, b, count=count)["angle"])
    attrs = chosen.attrs | DEGREES
    return xr.DataArray(
        np.array(angles), {"epoch": design.epochs}, name="beta_rotation", attrs=attrs
    )
