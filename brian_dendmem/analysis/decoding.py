"""Decoding of any label from pseudo-populations, across time and across another label."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from brian_dendmem.analysis.classifiers import Decoders, discriminants, support_vectors
from brian_dendmem.analysis.design import Design, Label, design_of
from brian_dendmem.analysis.parallel import Advance, repeated
from brian_dendmem.analysis.resampling import Pool, Seed
from brian_dendmem.analysis.selection import select
from brian_dendmem.analysis.windows import centres, sliding_windows
from brian_dendmem.errors import at_least

TIMES = ("train_time", "test_time")
Scores = dict[str, np.ndarray]


@dataclass(frozen=True)
class Split:
    """Training and test rates (time, cell, draw, unit), which share no trial.

    A question is a class for each cell, numbered from 0, or -1 for a cell that is passed over.
    """

    train: np.ndarray
    test: np.ndarray
    paper: bool

    @classmethod
    def of(cls, pool: Pool, rng: np.random.Generator) -> Self:
        """Halve every cell's trials, and only then draw pseudo-trials from each half."""
        train, test = (half.draw(rng) for half in pool.split(rng))
        if pool.drifts:  # a unit's level differs between the two stretches, whatever the labels
            test += train.mean(axis=(0, 1, 2)) - test.mean(axis=(0, 1, 2))
        return cls(train, test, pool.paper)

    def fit(self, question: np.ndarray) -> Decoders:
        """A classifier for each time."""
        return (support_vectors if self.paper else discriminants)(*_trials(self.train, question))

    def in_time(self, decoders: Decoders, question: np.ndarray) -> np.ndarray:
        """Accuracy (time)."""
        rates, answers = _trials(self.test, question)
        return (decoders.in_time(rates) == answers).mean(axis=-1)

    def across_time(self, decoders: Decoders, *questions: np.ndarray) -> list[np.ndarray]:
        """Accuracy (train time, test time) for each of several questions on the same cells."""
        said = decoders.across_time(_trials(self.test, questions[0])[0])
        answers = (
            each[each >= 0].astype(said.dtype).repeat(self.test.shape[2]) for each in questions
        )
        return [(said == each).mean(axis=-1) for each in answers]


def _trials(rates: np.ndarray, question: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells = np.flatnonzero(question >= 0)
    own = rates[:, cells[0] : cells[-1] + 1] if np.ptp(cells) < len(cells) else rates[:, cells]
    return own.reshape(len(own), -1, own.shape[-1]), question[cells].repeat(own.shape[2])


def prepare(
    activity: xr.DataArray,
    design: Design,
    window: float | None,
    step: float | None,
    errors: bool,
    recipe: str,
) -> tuple[Pool, xr.Dataset]:
    """The usable units' rates in sliding windows, and a result that lacks only its variables."""
    spans = sliding_windows(activity, window, step)
    chosen = select(activity, design, spans, errors, least=2)
    pool = Pool.of(chosen, recipe)
    chosen = chosen.noting(pool.shuffling_notes(design.labels[0]))
    coords = {name: (name, centres(spans), {"units": "s"}) for name in ("time", *TIMES)}
    attrs = {
        "window": round(float(np.ptp(spans[0])), 6),
        "recipe": recipe,
        "drifts": int(pool.drifts),
    }
    return pool, xr.Dataset(coords=coords, attrs=chosen.attrs | attrs)


def averaged(
    score: Callable[[Split], Scores],
    pool: Pool,
    splits: int,
    seed: Seed,
    workers: int | None,
    advance: Advance | None = None,
    shuffle: Sequence[str] = (),
) -> Scores:
    """Mean scores over random splits, for each of which any labels in `shuffle` are dealt anew."""
    at_least(1, splits=splits)
    dealt = pool.shuffler(shuffle) if shuffle else lambda _: pool
    total: Scores = {}
    for scores in repeated(
        lambda rng: score(Split.of(dealt(rng), rng)), splits, seed, workers, advance
    ):
        total = {name: total.get(name, 0) + value for name, value in scores.items()}
    return {name: value / splits for name, value in total.items()}


def under_shuffles(
    score: Callable[[Split], np.ndarray],
    pool: Pool,
    labels: Sequence[str],
    shuffles: int,
    splits: int,
    seed: Seed,
    workers: int | None,
    advance: Advance | None = None,
) -> np.ndarray:
    """A score (shuffle, ...) with these labels shuffled, each time averaged over `splits`."""
    at_least(1, shuffles=shuffles, splits=splits)
    # Drift alone could then give all of the accuracy. Blocks of unequal sizes would not swap whole.
    shuffled = (lambda _: pool) if pool.confounded(labels) else pool.shuffler(labels)

    def task(rng: np.random.Generator) -> np.ndarray:
        dealt = shuffled(rng)
        return np.mean([score(Split.of(dealt, rng)) for _ in range(splits)], axis=0)

    return np.array(list(repeated(task, shuffles, seed, workers, advance)))


def labelled(scores: Scores, dims: Mapping[str, Sequence[str]], empty: xr.Dataset) -> xr.Dataset:
    """Scores as variables, with the diagonal of any `decoding` as `temporal`."""
    attrs = {"units": "1", "epochs": empty.attrs["epochs"]}
    variables: dict[str, Any] = {name: (dims[name], scores[name], attrs) for name in scores}
    if "decoding" in scores:
        diagonal = scores["decoding"].diagonal(0, -2, -1).copy()
        variables["temporal"] = (*dims["decoding"][:-2], "time"), diagonal, attrs
    return empty.assign(variables)


def _question(
    activity: xr.DataArray, design: Design, *how: Any
) -> tuple[Pool, xr.Dataset, np.ndarray]:
    pool, empty = prepare(activity, design, *how)
    question = pool.codes(design.labels[:1])
    empty = empty.assign_coords(chance=1 / (question.max() + 1))
    return pool, empty.assign_attrs(label=design.labels[0]), question


def decode(
    activity: xr.DataArray,
    splits: int = 100,
    *,
    label: Label,
    across: str | None = None,
    window: float | None = None,
    step: float | None = None,
    errors: bool = False,
    shuffle: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
    workers: int | None = None,
    advance: Advance | None = None,
) -> xr.Dataset:
    """How well a linear classifier reads a label from trials that it has not seen.

    Parameters
    ----------
    splits : int
        How many random splits to average over.
    label : str or list of str
        The label to read. Any further ones are balanced: all their conditions count equally.
    across : str, optional
        Another label, to train at each of its values and test at each.
    window, step : float, optional
        The sliding windows' width and spacing, in seconds.
    errors : bool
        Whether to use error trials as well as correct ones.
    shuffle : bool
        Whether to shuffle the label anew for each split.
    recipe : {"default", "paper"}
        A shrinkage discriminant on z-scored rates, or the paper's SVM on unscaled ones.
    workers : int, optional
        Threads; by default one for each core. The result does not depend on it.
    advance : callable, optional
        Called with 1 after each split.

    Returns
    -------
    xarray.Dataset
        Accuracies from 0 to 1, beside their `chance`: `decoding` (train_time, test_time) and its
        diagonal `temporal` (time). With ``across="rule"``, `cross` (train_rule, test_rule, time).
    """
    design = design_of(activity, label, across)
    pool, empty, question = _question(activity, design, window, step, errors, recipe)
    dims: dict[str, Sequence[str]] = {"decoding": TIMES}
    parts = []
    if across := design.between:
        groups, values = pool.codes([across]), pool.conditions[across].unique().tolist()
        parts = [np.where(groups == group, question, -1) for group in range(len(values))]
        dims["cross"] = (f"train_{across}", f"test_{across}", "time")
        empty = empty.assign_coords(dict.fromkeys(dims["cross"][:2], values))

    def score(split: Split) -> Scores:
        scores = {"decoding": split.across_time(split.fit(question), question)[0]}
        if parts:
            fitted = map(split.fit, parts)
            scores["cross"] = np.array([[split.in_time(f, part) for part in parts] for f in fitted])
        return scores

    shuffled = design.labels[:1] if shuffle else ()
    scores = averaged(score, pool, splits, seed, workers, advance, shuffled)
    return labelled(scores, dims, empty).assign_attrs(splits=splits)


def shuffled_null(
    activity: xr.DataArray,
    shuffles: int = 40,
    splits: int = 5,
    *,
    label: Label,
    across: str | None = None,
    window: float | None = None,
    step: float | None = None,
    errors: bool = False,
    recipe: str = "default",
    seed: Seed = 0,
    workers: int | None = None,
    advance: Advance | None = None,
) -> xr.Dataset:
    """`temporal_null` (shuffle, time): what `decode` gives when the label means nothing.

    With few trials, accuracy strays from chance however many splits are averaged, since they all
    reuse the same trials. So each shuffle is kept for `splits` splits. Fewer splits than in
    `decode` widen the null a little, which errs on the safe side.
    """
    design = design_of(activity, label, across)
    pool, empty, question = _question(activity, design, window, step, errors, recipe)

    def score(split: Split) -> np.ndarray:
        return split.in_time(split.fit(question), question)

    null = under_shuffles(score, pool, design.labels[:1], shuffles, splits, seed, workers, advance)
    return labelled({"temporal_null": null}, {"temporal_null": ("shuffle", "time")}, empty)
