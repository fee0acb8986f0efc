"""Decoding of the locations and the context from pseudo-populations."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from brian_dendmem.analysis.parallel import Advance, repeated
from brian_dendmem.analysis.resampling import (
    CONTEXT_OF,
    LOCATIONS,
    PAIR_OF,
    Pool,
    Seed,
    centres,
    sliding_windows,
    usable_units,
)
from brian_dendmem.analysis.svm import cross_temporal_accuracy, fit_decoders
from brian_dendmem.errors import at_least
from brian_dendmem.tasks import CONTEXTS, SHARED_LOCATIONS, STIMULI, decoding_floor

DRAWS = 10  # pseudo-trials for each condition, in training and in testing
# The four pairs in which the two locations are fully crossed, so neither predicts the other.
_CROSSED = np.isin(LOCATIONS, SHARED_LOCATIONS).all(axis=0)
_CASES = list(np.ndindex(len(CONTEXTS), len(STIMULI)))
_TIMES = ("train_time", "test_time")
_DIMS = {
    "decoding": ("context", "stimulus", *_TIMES),
    "shared_decoding": ("context", "stimulus", "time"),
    "cross_order": ("context", "stimulus", *_TIMES),
    "cross_context": ("context", "stimulus", "test_stimulus", *_TIMES),
    "context_decoding": ("time",),
    "temporal_null": ("context", "stimulus", "time"),
    "context_null": ("time",),
}
Scores = dict[str, np.ndarray]


def decode(
    activity: xr.DataArray,
    splits: int = 100,
    *,
    window: float = 0.4,
    step: float = 0.1,
    errors: bool = False,
    shuffle: bool = False,
    seed: Seed = 0,
    workers: int | None = None,
    advance: Advance | None = None,
) -> xr.Dataset:
    """All of the paper's decoding, by linear SVMs on unscaled rates.

    Each split halves every condition's trials, and only then draws ten pseudo-trials from each
    half, so no trial is in both training and test. Units with under two trials in a condition
    are left out.

    Parameters
    ----------
    splits : int
        How many random splits to average over.
    window, step : float
        The sliding windows' width and spacing, in seconds.
    errors : bool
        Whether to use error trials as well as correct ones.
    shuffle : bool
        Whether to shuffle the trials' locations, within contexts, anew for each split.
    workers : int, optional
        Threads; by default one for each core. The result does not depend on it.
    advance : callable, optional
        Called with 1 after each split.

    Returns
    -------
    xarray.Dataset
        Accuracies from 0 to 1. `context` and `stimulus` say what the decoder was trained on.

        - `decoding` (context, stimulus, train_time, test_time), and its diagonal `temporal`.
        - `cross_order`, tested on the other stimulus of the same context.
        - `cross_context`, tested on each `test_stimulus` of the other context.
        - `shared_decoding` (context, stimulus, time). It and the last two use only the two
          locations that both stimuli take, so their chance is 0.5.
        - `context_decoding` (time).
    """
    at_least(1, splits=splits)
    pool, labels = prepare(activity, window, step, errors)

    def task(rng: np.random.Generator) -> Scores:
        return split_scores(pool.shuffled(rng, CONTEXT_OF) if shuffle else pool, rng)

    total: Scores = {}
    for scores in repeated(task, splits, seed, workers, advance):
        total = {name: total.get(name, 0) + value for name, value in scores.items()}
    result = labelled({name: value / splits for name, value in total.items()}, labels)
    diagonal = np.diagonal(result.decoding.to_numpy(), axis1=2, axis2=3).copy()
    result["temporal"] = ("context", "stimulus", "time"), diagonal, {"units": "1"}
    return result.assign_attrs(splits=splits)


def shuffled_null(
    activity: xr.DataArray,
    shuffles: int = 40,
    splits: int = 5,
    *,
    window: float = 0.4,
    step: float = 0.1,
    errors: bool = False,
    seed: Seed = 0,
    workers: int | None = None,
    advance: Advance | None = None,
) -> xr.Dataset:
    """What temporal and context decoding give when the labels mean nothing.

    With few trials, accuracy strays from chance however many splits are averaged, since they all
    reuse the same trials. So each shuffle is kept for `splits` splits. Fewer splits than in
    `decode` widen the null a little, which errs on the safe side.

    Returns
    -------
    xarray.Dataset
        `temporal_null` (shuffle, context, stimulus, time), with locations shuffled within
        contexts, and `context_null` (shuffle, time), with contexts shuffled within locations.
    """
    at_least(1, shuffles=shuffles, splits=splits)
    pool, labels = prepare(activity, window, step, errors)
    nulls: dict[str, tuple[np.ndarray, Callable[..., np.ndarray]]] = {
        "temporal_null": (CONTEXT_OF, _temporal),
        "context_null": (PAIR_OF, _context),
    }

    def task(rng: np.random.Generator) -> Scores:
        scores = {}
        for name, (families, score) in nulls.items():
            halves = partial(_populations, pool.shuffled(rng, families), rng)
            scores[name] = np.mean([score(*halves()) for _ in range(splits)], axis=0)
        return scores

    found = [labelled(each, labels) for each in repeated(task, shuffles, seed, workers, advance)]
    return xr.concat(found, "shuffle", data_vars="all", coords="minimal", compat="override")


def prepare(
    activity: xr.DataArray, window: float, step: float, errors: bool
) -> tuple[Pool, xr.Dataset]:
    """The usable units' rates in sliding windows, and the labels of their decoding."""
    activity = usable_units(activity, errors)
    spans = sliding_windows(activity, window, step)
    pool = Pool.of(activity, spans, errors)
    coords: dict[str, Any] = {
        "context": list(CONTEXTS),
        "stimulus": list(STIMULI),
        "test_stimulus": list(STIMULI),
        **{name: (name, centres(spans), {"units": "s"}) for name in ("time", *_TIMES)},
        "chance": ("stimulus", [1 / len(set(locations)) for locations in LOCATIONS]),
        "floor": ("stimulus", [decoding_floor(stimulus) for stimulus in STIMULI]),
    }
    attrs = {"n_units": pool.units, "window": window, "epochs": activity.attrs["epochs"]}
    return pool, xr.Dataset(coords=coords, attrs=attrs)


def labelled(scores: Scores, labels: xr.Dataset) -> xr.Dataset:
    """Scores as variables beside their labels."""
    return labels.assign({name: (_DIMS[name], scores[name], {"units": "1"}) for name in scores})


def split_scores(pool: Pool, rng: np.random.Generator) -> Scores:
    """Every accuracy, on one random split."""
    train, test = _populations(pool, rng)
    times = len(train)
    within = np.empty((2, 2, times, times))
    across = np.empty((2, 2, 2, 2, times, times))  # trained on (context, stimulus), tested on
    crossed = _rows(test[:, :, _CROSSED])
    answers = LOCATIONS[:, _CROSSED].repeat(DRAWS, axis=1).astype(np.int16)
    for context, stimulus in _CASES:
        labels = LOCATIONS[stimulus].repeat(DRAWS).astype(np.int16)
        within[context, stimulus] = cross_temporal_accuracy(
            _rows(train[:, context]), labels, _rows(test[:, context]), labels
        )
        decoders = fit_decoders(_rows(train[:, context, _CROSSED]), answers[stimulus])
        said = decoders.across_time(crossed).reshape(times, times, len(CONTEXTS), 1, -1)
        across[context, stimulus] = (said == answers).mean(axis=-1).transpose(2, 3, 0, 1)
    context, stimulus = np.ogrid[:2, :2]
    return {
        "decoding": within,
        "shared_decoding": across[context, stimulus, context, stimulus].diagonal(0, 2, 3),
        "cross_order": across[context, stimulus, context, 1 - stimulus],
        "cross_context": across[context, stimulus, 1 - context],
        "context_decoding": _context(train, test),
    }


def _populations(pool: Pool, rng: np.random.Generator) -> list[np.ndarray]:
    """Training and test rates (time, context, pair, draw, unit)."""
    drawn = [half.draw(rng, DRAWS) for half in pool.split(rng)]
    return [rates.reshape(len(rates), len(CONTEXTS), -1, DRAWS, pool.units) for rates in drawn]


def _rows(rates: np.ndarray) -> np.ndarray:
    return rates.reshape(len(rates), -1, rates.shape[-1])


def _in_time(train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> np.ndarray:
    labels = labels.repeat(DRAWS)
    return (fit_decoders(_rows(train), labels).in_time(_rows(test)) == labels).mean(axis=1)


def _context(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    return _in_time(train, test, CONTEXT_OF)


def _temporal(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    found = [_in_time(train[:, c], test[:, c], LOCATIONS[s]) for c, s in _CASES]
    return np.reshape(found, (len(CONTEXTS), len(STIMULI), -1))
