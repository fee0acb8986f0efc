"""The paper's maps: decoding across time, across the stimuli's order and across the contexts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from brian_dendmem.analysis import decoding
from brian_dendmem.analysis.decoding import TIMES, Scores, Split
from brian_dendmem.analysis.parallel import Advance
from brian_dendmem.analysis.resampling import Pool, Seed
from brian_dendmem.errors import InputError
from brian_dendmem.studies.remember.geometry import DESIGN, WINDOWS, of_the_task
from brian_dendmem.tasks import CONTEXTS, STIMULI, decoding_floor

_CASES = list(np.ndindex(len(CONTEXTS), len(STIMULI)))
_DIMS = {
    "decoding": ("context", "stimulus", *TIMES),
    "shared_decoding": ("context", "stimulus", "time"),
    "cross_order": ("context", "stimulus", *TIMES),
    "cross_context": ("context", "stimulus", "test_stimulus", *TIMES),
    "context_decoding": ("time",),
    "temporal_null": ("shuffle", "context", "stimulus", "time"),
    "context_null": ("shuffle", "time"),
}


@dataclass(frozen=True)
class Questions:
    """A population, and the questions that its decoders answer. See `Split`."""

    pool: Pool
    empty: xr.Dataset  # a result without its variables
    locations: np.ndarray  # (context, stimulus, cell)
    shared: np.ndarray  # the same, among the pairs made of locations that both stimuli take
    contexts: np.ndarray  # (cell)

    @classmethod
    def of(
        cls, activity: xr.DataArray, window: float, step: float, errors: bool, recipe: str
    ) -> Self:
        """For sliding windows."""
        pool, empty = decoding.prepare(of_the_task(activity), DESIGN, window, step, errors, recipe)
        angles = pool.conditions[list(STIMULI)].to_numpy(float).T
        among = np.ones(angles.shape[1], bool)
        for _ in range(len(among)):  # leaving out one pair may leave another location unshared
            both = np.intersect1d(*angles[:, among])
            among = np.logical_and(*np.isin(angles, both))
        if len(both) < 2 or decoding_floor("first", angles[:, among].T.tolist()) == 1:
            problem = "need two locations in common, neither of which gives the other away"
            mend = "Decode one of them alone, with label='first'."
            raise InputError(f"the first and second stimuli {problem}. {mend}")
        contexts = pool.codes(["context"])
        own = (contexts == np.arange(len(CONTEXTS))[:, None])[:, None]
        locations = np.array([pool.codes([stimulus]) for stimulus in STIMULI])
        coords: dict[str, Any] = {
            "context": list(CONTEXTS),
            "stimulus": list(STIMULI),
            "test_stimulus": list(STIMULI),
            "chance": ("stimulus", 1 / (locations.max(axis=1) + 1)),
            "commonest": ("stimulus", [np.bincount(each).max() / len(each) for each in locations]),
            "floor": ("stimulus", [decoding_floor(each, angles.T.tolist()) for each in STIMULI]),
        }
        empty = empty.assign_coords(coords).assign_attrs(shared_chance=1 / len(both))
        shared = np.where(own & among, np.searchsorted(both, angles), -1)
        return cls(pool, empty, np.where(own, locations, -1), shared, contexts)

    def labelled(self, scores: Scores) -> xr.Dataset:
        """Scores as a result."""
        return decoding.labelled(scores, _DIMS, self.empty)

    def maps(self, split: Split) -> Scores:
        """Every accuracy about the locations."""
        times = len(split.train)
        within = np.empty((2, 2, times, times))
        across = np.empty((2, 2, 2, 2, times, times))  # trained on (context, stimulus), tested on
        for case in _CASES:
            within[case] = split.across_time(split.fit(self.locations[case]), self.locations[case])[
                0
            ]
            decoders = split.fit(self.shared[case])
            across[case] = [split.across_time(decoders, *questions) for questions in self.shared]
        context, stimulus = np.ogrid[:2, :2]
        return {
            "decoding": within,
            "shared_decoding": across[context, stimulus, context, stimulus].diagonal(0, 2, 3),
            "cross_order": across[context, stimulus, context, 1 - stimulus],
            "cross_context": across[context, stimulus, 1 - context],
        }

    def temporal(self, split: Split) -> np.ndarray:
        """Accuracy (context, stimulus, time)."""
        rows = self.locations
        return np.array([[split.in_time(split.fit(each), each) for each in row] for row in rows])

    def context(self, split: Split) -> np.ndarray:
        """Accuracy (time)."""
        return split.in_time(split.fit(self.contexts), self.contexts)


def decode(
    activity: xr.DataArray,
    splits: int = 100,
    *,
    window: float = WINDOWS["window"],
    step: float = WINDOWS["step"],
    errors: bool = False,
    shuffle: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
    workers: int | None = None,
    advance: Advance | None = None,
) -> xr.Dataset:
    """All of the paper's decoding. The parameters are those of `analysis.decode`.

    Returns
    -------
    xarray.Dataset
        Accuracies from 0 to 1. `context` and `stimulus` say what the decoder was trained on.

        - `decoding` (context, stimulus, train_time, test_time), and its diagonal `temporal`.
        - `cross_order`, tested on the other stimulus of the same context.
        - `cross_context`, tested on each `test_stimulus` of the other context.
        - `shared_decoding` (context, stimulus, time). It and the last two use only the locations
          that both stimuli take, so their chance is the attribute `shared_chance`.
        - `context_decoding` (time).
    """
    asked = Questions.of(activity, window, step, errors, recipe)

    def score(split: Split) -> Scores:
        return asked.maps(split) | {"context_decoding": asked.context(split)}

    shuffled = STIMULI if shuffle else ()
    scores = decoding.averaged(score, asked.pool, splits, seed, workers, advance, shuffled)
    return asked.labelled(scores).assign_attrs(splits=splits)


def shuffled_null(
    activity: xr.DataArray,
    shuffles: int = 40,
    splits: int = 5,
    *,
    window: float = WINDOWS["window"],
    step: float = WINDOWS["step"],
    errors: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
    workers: int | None = None,
    advance: Advance | None = None,
) -> xr.Dataset:
    """What decoding gives when the labels mean nothing. See `analysis.shuffled_null`.

    Returns
    -------
    xarray.Dataset
        `temporal_null` (shuffle, context, stimulus, time), with locations shuffled within
        contexts, and `context_null` (shuffle, time), with contexts shuffled within locations.
    """
    asked = Questions.of(activity, window, step, errors, recipe)
    how = shuffles, splits, seed, workers
    return asked.labelled(
        {
            "temporal_null": decoding.under_shuffles(
                asked.temporal, asked.pool, STIMULI, *how, advance
            ),
            "context_null": decoding.under_shuffles(asked.context, asked.pool, ["context"], *how),
        }
    )
