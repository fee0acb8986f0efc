"""Rotation between the contexts, dimension, dissimilarity and separability.

Each function uses correct trials unless `errors` is true, and leaves out units with under two
trials in a condition.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from scipy.spatial.distance import pdist, squareform

from brian_dendmem.analysis import subspaces
from brian_dendmem.analysis.resampling import (
    CONTEXT_OF,
    LOCATIONS,
    PAIR_OF,
    Pool,
    Seed,
    centres,
    condition_labels,
    epoch_spans,
)
from brian_dendmem.errors import InputError, at_least
from brian_dendmem.tasks import CONDITIONS, CONTEXTS, MEMORY_EPOCHS, PAIRS, STIMULI

DEGREES = {"units": "degree"}
EPOCH = {"epoch": list(MEMORY_EPOCHS)}
STIMULUS_OF_EPOCH = (0, 0, 1, 1)  # whose locations span each epoch's subspace
PERIODS = {"stimuli": [0, 2], "delays": [1, 3], "all": [0, 1, 2, 3]}
_KEPT = 0.8  # the share of trials in a resample
_DELAYS = ("delay1", "delay2")


def location_means(means: np.ndarray, counts: np.ndarray, stimulus: int) -> np.ndarray:
    """The mean of all trials at each location of a stimulus, from (..., pair, unit) arrays."""
    member = np.unique(LOCATIONS[stimulus])[:, None] == LOCATIONS[stimulus]
    return member @ (means * counts) / (member @ counts)


def compare_contexts(
    means: np.ndarray, counts: np.ndarray, centring: str, components: int = 3
) -> dict[str, np.ndarray]:
    """`compare_clouds` in each epoch, for rates (epoch, context, pair, unit)."""
    halves = [location_means(part, counts, i) for i, part in enumerate(np.split(means, 2))]
    found = [
        subspaces.compare_clouds(half[:, 0], half[:, 1], centring, components) for half in halves
    ]
    return {name: np.concatenate([each[name] for each in found]) for name in found[0]}


def dimensions(means: np.ndarray) -> np.ndarray:
    """The participation ratio in each of `PERIODS`, for rates (epoch, context, pair, unit)."""
    clouds = [means[epochs].reshape(-1, means.shape[-1]) for epochs in PERIODS.values()]
    return np.array([subspaces.effective_dimension(cloud) for cloud in clouds])


def permutation_p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """One-sided: (1 + how many along null's first axis are as large) / (1 + how many there are)."""
    as_large = ~(null < observed - 1e-9 * np.abs(observed))
    return np.where(np.isnan(observed), np.nan, (1 + as_large.sum(axis=0)) / (1 + len(null)))


def _repeat(count: int, shape: tuple[int, ...], draw: Callable[[], Any]) -> np.ndarray:
    at_least(0, resamples=count)
    return np.reshape([draw() for _ in range(count)], (count, *shape))


def rotation(
    activity: xr.DataArray,
    resamples: int = 100,
    *,
    centring: str = "each",
    errors: bool = False,
    seed: Seed = 0,
) -> xr.Dataset:
    """The angle between the two contexts' location subspaces, in each epoch.

    The first stimulus's two locations span a line, and the second's five a best-fit plane. Noise
    alone gives angles near 90 degrees, so read an angle beside its controls.

    Parameters
    ----------
    resamples : int
        Repeats of the bootstrap and of each control. With 0 there are only the angles.
    centring : {"each", "together"}
        Whether each context loses its own mean before PCA or, as in the paper, the common mean.
        An offset between contexts then takes up one of the three components.

    Returns
    -------
    xarray.Dataset
        By `epoch`: `rotation_angle` in degrees, `vaf` and `variance_explained`, from all trials;
        and `rotation_full`, the largest principal angle without the cut to three components,
        which can make two distinct planes coincide.
        By `resample` too: `rotation_resampled`, from 80% of trials; `rotation_shuffled`, with
        the trials' contexts shuffled, and its `rotation_p`; and, for spikes, `rotation_poisson`,
        between two Poisson copies of one context.
    """
    spans, rng = epoch_spans(activity), np.random.default_rng(seed)
    pool = Pool.of(activity, spans, errors)
    means, counts = pool.summary()
    found = compare_contexts(means, counts, centring)
    full = compare_contexts(means, counts, centring, components=len(CONDITIONS))
    variables: dict[str, Any] = {
        "rotation_angle": ("epoch", found["angle"], DEGREES),
        "rotation_full": ("epoch", full["angle"], DEGREES),
        "vaf": ("epoch", found["vaf"]),
        "variance_explained": ("epoch", found["explained"]),
    }
    # A mean of n Poisson counts is one Poisson count over n times as long.
    seconds = np.diff(spans)[..., None, None] * counts

    def poisson_copies() -> tuple[np.ndarray, np.ndarray]:
        return rng.poisson(means[:, rng.integers(2), None] * seconds) / seconds, counts

    def angles(draw: Callable[[], tuple[np.ndarray, np.ndarray]]) -> tuple[Any, ...]:
        drawn = _repeat(resamples, (4,), lambda: compare_contexts(*draw(), centring)["angle"])
        return ("resample", "epoch"), drawn, DEGREES

    if resamples:
        variables["rotation_resampled"] = angles(lambda: pool.split(rng, _KEPT)[0].summary())
        variables["rotation_shuffled"] = angles(lambda: pool.shuffled(rng, PAIR_OF).summary())
        variables["rotation_p"] = (
            "epoch",
            permutation_p(found["angle"], variables["rotation_shuffled"][1]),
        )
        if activity.attrs["units"] == "Hz":
            variables["rotation_poisson"] = angles(poisson_copies)
    return xr.Dataset(variables, EPOCH, {"centring": centring, "n_units": pool.units})


def canonical_correlation(
    activity: xr.DataArray, resamples: int = 100, *, errors: bool = False, seed: Seed = 0
) -> xr.Dataset:
    """How alike the two contexts arrange the eight pairs of locations, whatever their rotation.

    Each context is first cut to as many principal components as its subspace has: one until the
    second stimulus, and two from then on. Without that, any data would correlate perfectly.

    Returns
    -------
    xarray.Dataset
        The mean canonical correlation: `cca` (epoch) from all trials, and (resample, epoch)
        `cca_resampled` from 80% of trials and `cca_shuffled` with shuffled locations.
    """
    pool, rng = Pool.of(activity, epoch_spans(activity), errors), np.random.default_rng(seed)

    def correlate(trials: Pool) -> list[np.ndarray]:
        return [
            subspaces.mean_canonical_correlation(r1, r2, stimulus + 1)
            for (r1, r2), stimulus in zip(trials.means(), STIMULUS_OF_EPOCH, strict=True)
        ]

    dims = ("resample", "epoch")
    variables = {
        "cca": ("epoch", correlate(pool)),
        "cca_resampled": (
            dims,
            _repeat(resamples, (4,), lambda: correlate(pool.split(rng, _KEPT)[0])),
        ),
        "cca_shuffled": (
            dims,
            _repeat(resamples, (4,), lambda: correlate(pool.shuffled(rng, CONTEXT_OF))),
        ),
    }
    return xr.Dataset(variables, EPOCH)


def participation_ratio(activity: xr.DataArray, *, errors: bool = False) -> xr.DataArray:
    """The dimension of the condition means, pooled over the epochs of each `period`.

    The periods are "stimuli", "delays" and "all". Noise in the means adds dimensions, so compare
    only data with like numbers of trials, or use `compare_groups`.
    """
    means = Pool.of(activity, epoch_spans(activity), errors).means()
    return xr.DataArray(dimensions(means), {"period": list(PERIODS)}, name="dimension")


def rdm(activity: xr.DataArray, *, errors: bool = False) -> xr.DataArray:
    """Euclidean distances (row, column) between the sixteen conditions' means in both delays."""
    means = Pool.of(activity, epoch_spans(activity, _DELAYS), errors).means()
    distances = squareform(pdist(means.reshape(-1, means.shape[-1])))
    labels = {
        "row_epoch": ("row", np.repeat(_DELAYS, len(CONDITIONS))),
        **condition_labels("row", len(_DELAYS)),
    }
    attrs = {"units": activity.attrs["units"]}
    return xr.DataArray(distances, labels, ("row", "column"), "rdm", attrs)


def rdm_correlation(a: xr.DataArray, b: xr.DataArray) -> float:
    """Pearson's r between two RDMs, above their diagonals."""
    if a.shape != b.shape or a.ndim != 2:
        raise InputError(f"RDMs of shapes {a.shape} and {b.shape} cannot be compared")
    upper = np.triu_indices(len(a), 1)
    return float(np.corrcoef(np.asarray(a)[upper], np.asarray(b)[upper])[0, 1])


def separability(
    activity: xr.DataArray, resamples: int = 100, *, errors: bool = False, seed: Seed = 0
) -> xr.Dataset:
    """How well the eight pairs cluster by each location, early and late in the second delay.

    The 400 ms windows are centred 250 ms from the delay's ends. Each context's two clouds, each
    centred, share three principal components.

    Returns
    -------
    xarray.Dataset
        `separability` (resample, context, stimulus, phase), the silhouette score from half of the
        trials; and `delay_states` (context, phase, pair, component), the clouds from all trials.
    """
    start, end = epoch_spans(activity, ("delay2",))[0]
    spans = np.round(np.array([[start + 0.25], [end - 0.25]]) + np.array([-0.2, 0.2]), 6)
    pool, rng = Pool.of(activity, spans, errors), np.random.default_rng(seed)

    def states(trials: Pool) -> np.ndarray:
        early, late = trials.means()
        return np.stack(subspaces.joint_scores(early, late)[:2], axis=1)

    clouds = _repeat(resamples, (2, 2, len(PAIRS), 3), lambda: states(pool.split(rng)[0]))
    scores = np.stack([subspaces.silhouette(clouds, labels) for labels in LOCATIONS], axis=2)
    variables = {
        "separability": (("resample", "context", "stimulus", "phase"), scores),
        "delay_states": (("context", "phase", "pair", "component"), states(pool)),
    }
    coords = {
        "context": list(CONTEXTS),
        "stimulus": list(STIMULI),
        "phase": ["early", "late"],
        "phase_time": ("phase", centres(spans), {"units": "s"}),
        "pair_location": (("stimulus", "pair"), LOCATIONS),
    }
    return xr.Dataset(variables, coords)
