"""The beta space: each unit's rate as a lasso-fitted sum of effects of the two locations."""

import numpy as np
import xarray as xr

from brian_dendmem.analysis import subspaces
from brian_dendmem.analysis.geometry import DEGREES, EPOCH, STIMULUS_OF_EPOCH
from brian_dendmem.analysis.resampling import (
    LOCATIONS,
    Pool,
    centres,
    epoch_spans,
    sliding_windows,
)
from brian_dendmem.errors import InputError
from brian_dendmem.tasks import CONTEXTS, FIRST_LOCATIONS, SECOND_LOCATIONS, STIMULI

# Seven regressors: two for the first location and five for the second.
_STIMULUS = np.repeat([0, 1], [len(FIRST_LOCATIONS), len(SECOND_LOCATIONS)])
_LOCATION = np.array([*FIRST_LOCATIONS, *SECOND_LOCATIONS])
DESIGN = (LOCATIONS[_STIMULUS].T == _LOCATION).astype(float)  # (pair, regressor)


def lasso(means: np.ndarray, counts: np.ndarray, alpha: float) -> np.ndarray:
    """Lasso coefficients (..., regressor) of single trials, with an intercept.

    Means and trial counts (..., pair) are all that the fit depends on, so coordinate descent can
    solve every unit and window at once. `alpha` is as in scikit-learn, in the rates' units.
    """
    share = counts / counts.sum(axis=-1, keepdims=True)
    design = DESIGN - (share @ DESIGN)[..., None, :]
    weighted = (design * share[..., None]).swapaxes(-1, -2)
    gram, slope = weighted @ design, (weighted @ means[..., None])[..., 0]
    betas, enough = np.zeros_like(slope), 1e-9 * np.abs(slope).max()
    for _ in range(10_000):
        before = betas.copy()
        for j in range(DESIGN.shape[1]):
            pull = slope[..., j] + gram[..., j, j] * betas[..., j]
            betas[..., j] = (pull - np.clip(pull, -alpha, alpha)) / gram[..., j, j]
            slope -= gram[..., j] * (betas[..., j] - before[..., j])[..., None]
        if np.abs(betas - before).max() <= enough:
            break
    return betas


def _betas(activity: xr.DataArray, spans: np.ndarray, penalty: float, errors: bool) -> np.ndarray:
    """Coefficients (span, context, regressor, unit)."""
    if not 0 <= penalty < np.inf:
        raise InputError(f"must be 0 or more, not {penalty}", ("penalty",))
    means, counts = Pool.of(activity, spans, errors).summary()
    alpha = penalty * np.sqrt(means.var(axis=2).mean())
    betas = lasso(means.swapaxes(-1, -2), counts.swapaxes(-1, -2), alpha).swapaxes(-1, -2)
    # A stimulus's regressors sum to one, so only their differences are determined.
    parts = [subspaces.centred(betas[:, :, stimulus == _STIMULUS]) for stimulus in (0, 1)]
    return np.concatenate(parts, axis=2)


def beta_space(
    activity: xr.DataArray,
    *,
    penalty: float = 0.02,
    window: float = 0.4,
    step: float = 0.1,
    errors: bool = False,
) -> xr.Dataset:
    """The locations' effects through the second delay.

    Parameters
    ----------
    penalty : float
        The lasso's alpha, as a fraction of the rates' standard deviation across conditions, so
        that one value suits spikes and network units. The paper gives none.
    window, step : float
        The sliding windows' width and spacing, in seconds.

    Returns
    -------
    xarray.Dataset
        `beta` (context, delay_time, regressor, unit), centred within each stimulus, and
        `beta_trajectory`, the same on each context's first three principal components.
    """
    start, end = epoch_spans(activity, ("delay2",))[0]
    spans = sliding_windows(activity, window, step)
    spans = spans[(centres(spans) >= start) & (centres(spans) < end)]
    if not len(spans):
        raise InputError(f"has no window in the second delay, {start:g} to {end:g} s", ("time",))
    betas = _betas(activity, spans, penalty, errors).swapaxes(0, 1)
    scores = subspaces.principal_scores(betas.reshape(len(CONTEXTS), -1, betas.shape[-1]))[0]
    dims = ("context", "delay_time", "regressor")
    variables = {
        "beta": ((*dims, "unit"), betas, {"units": activity.attrs["units"]}),
        "beta_trajectory": ((*dims, "component"), scores.reshape(*betas.shape[:3], -1)),
    }
    coords = {
        "context": list(CONTEXTS),
        "delay_time": ("delay_time", centres(spans), {"units": "s"}),
        "regressor_stimulus": ("regressor", np.array(STIMULI)[_STIMULUS]),
        "regressor_location": ("regressor", _LOCATION, DEGREES),
    }
    return xr.Dataset(variables, coords)


def beta_rotation(
    activity: xr.DataArray, *, penalty: float = 0.02, errors: bool = False
) -> xr.DataArray:
    """The angle between the contexts in each epoch, in degrees, from betas in place of rates.

    Unlike `rotation`, it keeps the first location's effect out of the second's plane.
    """
    betas = _betas(activity, epoch_spans(activity), penalty, errors)
    angles = []
    for epoch, stimulus in zip(betas, STIMULUS_OF_EPOCH, strict=True):
        r1, r2 = epoch[:, stimulus == _STIMULUS]
        angles.append(subspaces.compare_clouds(r1, r2)["angle"])
    return xr.DataArray(np.array(angles), EPOCH, name="beta_rotation", attrs=DEGREES)
