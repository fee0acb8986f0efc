"""Rates in time windows, sorted by unit and condition so that trials can be resampled quickly."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import sparse

from brian_dendmem.analysis.activity import bin_width, check_activity, timing_of, trials_of
from brian_dendmem.errors import InputError
from brian_dendmem.tasks import CONDITIONS, CONTEXTS, MEMORY_EPOCHS, PAIRS

Seed = int | np.random.SeedSequence | np.random.Generator | None

# Each of the sixteen conditions' context and pair of locations, as indices.
CONTEXT_OF, PAIR_OF = np.divmod(np.arange(len(CONDITIONS)), len(PAIRS))
# The first and the second location of each pair, in degrees.
LOCATIONS = np.array(PAIRS).T


def sliding_windows(activity: xr.DataArray, window: float, step: float) -> np.ndarray:
    """The start and end of each window, in seconds, up to the end of the second delay."""
    width = bin_width(activity)
    for name, span in (("window", window), ("step", step)):
        if not span > width / 2 or not np.isclose(span / width, np.round(span / width), atol=1e-3):
            raise InputError(f"{span} s is not a whole number of the {width} s bins", (name,))
    timing, time = timing_of(activity), activity.time.to_numpy()
    start = float(time[time >= -timing.fixation].min(initial=time[-1])) - width / 2
    start += width * (np.round(-start / width) % round(step / width))  # one starts at stimulus 1
    end = min(float(time[-1]) + width / 2, timing.bounds("delay2")[1])
    if end - start < window - width / 2:
        problem = f"{window} s does not fit between fixation and the response"
        raise InputError(f"{problem}. Are the times in seconds from stimulus 1?", ("window",))
    starts = np.arange(start, end - window + width / 2 + 1e-6, step)
    return np.round(np.stack([starts, starts + window], axis=1), 6) + 0.0


def centres(spans: np.ndarray) -> np.ndarray:
    """The middle of each span, in seconds."""
    return np.round(spans.mean(axis=1), 6) + 0.0


def epoch_spans(activity: xr.DataArray, epochs: tuple[str, ...] = MEMORY_EPOCHS) -> np.ndarray:
    """The start and end of each epoch, in seconds."""
    return np.array([timing_of(check_activity(activity)).bounds(epoch) for epoch in epochs])


def span_rates(activity: xr.DataArray, spans: np.ndarray) -> np.ndarray:
    """Mean rates (unit, trial, span) over the bins whose centres lie in each span."""
    time, width = np.round(activity.time.to_numpy(), 6), bin_width(activity)
    if spans.min() < time[0] - 1.001 * width or spans.max() > time[-1] + 1.001 * width:
        problem = f"runs from {time[0]:g} to {time[-1]:g} s, but this analysis needs"
        raise InputError(f"{problem} {spans.min():g} to {spans.max():g} s", ("time",))
    inside = (time[:, None] >= spans[:, 0]) & (time[:, None] < spans[:, 1])
    if not inside.any(axis=0).all():
        raise InputError(f"bins of {width} s are too wide for this analysis", ("time",))
    return (activity.to_numpy() @ inside.astype(activity.dtype)) / inside.sum(axis=0).astype(float)


def conditions_of(activity: xr.DataArray, errors: bool = False) -> np.ndarray:
    """Each trial's index in `CONDITIONS`, or -1 if the analyses pass it over."""
    return np.where(errors | activity.correct.to_numpy(), trials_of(activity).condition, -1)


def _present(activity: xr.DataArray) -> np.ndarray:
    return ~np.isnan(activity.to_numpy()[:, :, 0])


def _counts(present: np.ndarray, cells: np.ndarray, size: int = len(CONDITIONS)) -> np.ndarray:
    return present.astype(int) @ (cells[:, None] == np.arange(size))


def sample_sizes(activity: xr.DataArray, errors: bool = False) -> xr.Dataset:
    """How much data there is: what a virtual recording must match.

    Returns
    -------
    xarray.Dataset
        `trials` (unit, condition), the conditions being in the order of `CONDITIONS`, and `rate`
        (unit), the mean over those trials from the first stimulus to the second delay's end.
    """
    activity = check_activity(activity)
    cells, present = conditions_of(activity, errors), _present(activity)
    spans, counts = epoch_spans(activity), _counts(present, cells)
    rates = span_rates(activity, np.array([[spans.min(), spans.max()]]))[:, :, 0]
    with np.errstate(invalid="ignore"):
        rate = np.nansum(rates[:, cells >= 0], axis=1) / counts.sum(axis=1)
    variables = {
        "trials": (("unit", "condition"), counts),
        "rate": ("unit", rate, {"units": activity.attrs["units"]}),
    }
    return xr.Dataset(variables, {"unit": activity.unit.to_numpy(), **condition_labels()})


def condition_labels(dim: str = "condition", repeats: int = 1) -> dict[str, tuple[str, np.ndarray]]:
    """Coordinates that name the sixteen conditions along `dim`."""
    columns = zip(("context", "first", "second"), zip(*CONDITIONS, strict=True), strict=True)
    return {f"{dim}_{name}": (dim, np.tile(column, repeats)) for name, column in columns}


def usable_units(activity: xr.DataArray, errors: bool = False, least: int = 2) -> xr.DataArray:
    """The activity of the units that have `least` trials or more in each condition.

    Only correct trials count, unless `errors` is true.
    """
    activity = check_activity(activity)
    counts = _counts(_present(activity), conditions_of(activity, errors))
    usable = counts.min(axis=1) >= least
    if not usable.any():
        best = counts[counts.min(axis=1).argmax()]
        context, first, second = CONDITIONS[best.argmin()]
        raise InputError(
            f"no unit has {least} {'' if errors else 'correct '}trials in each of the task's 16 "
            f"conditions: the best has {best.min()} of {context} with first {first} and second "
            f"{second}. Each context needs the pairs of locations {PAIRS}, in degrees."
        )
    return activity if usable.all() else activity.isel(unit=usable)


@dataclass(frozen=True)
class Pool:
    """Trials sorted into cells, such as conditions, for each block of units recorded together.

    A block is the whole population if it is simultaneous, and otherwise a single unit.
    """

    values: np.ndarray  # (trial, unit of the block, span)
    order: np.ndarray  # rows of `values`, sorted by block and then by cell
    counts: np.ndarray  # (block, cell)

    @classmethod
    def of(cls, activity: xr.DataArray, spans: np.ndarray, errors: bool = False) -> Self:
        """The sixteen conditions, in the usable units. A single trial serves if no unit has two."""
        cells = conditions_of(activity, errors)
        most = _counts(_present(activity), cells).min(axis=1).max()
        activity = usable_units(activity, errors, least=int(np.clip(most, 1, 2)))
        return cls.by_cell(activity, spans, cells, len(CONDITIONS))

    @classmethod
    def by_cell(
        cls, activity: xr.DataArray, spans: np.ndarray, cells: np.ndarray, size: int
    ) -> Self:
        """All units, with each trial in its cell, from 0 to ``size - 1``, or left out if -1."""
        kept = np.flatnonzero(cells >= 0)
        kept = kept[np.argsort(cells[kept], kind="stable")]
        rates, present = span_rates(activity, spans)[:, kept], _present(activity)[:, kept]
        if activity.attrs["simultaneous"] and present.all():
            values, present = np.ascontiguousarray(rates.swapaxes(0, 1)), present[:1]
        else:
            values = rates[present][:, None]
        return cls(values, np.arange(len(values)), _counts(present, cells[kept], size))

    @property
    def units(self) -> int:
        """The number of units."""
        return len(self.counts) * self.values.shape[1]

    @property
    def starts(self) -> np.ndarray:
        """Where each block's cells begin in `order`."""
        return self.counts.cumsum().reshape(self.counts.shape) - self.counts

    def spread(self, by_cell: ArrayLike) -> np.ndarray:
        """A value for each block and cell, repeated for each of its trials."""
        return np.repeat(np.broadcast_to(by_cell, self.counts.shape).ravel(), self.counts.ravel())

    def shuffled(self, rng: np.random.Generator, families: np.ndarray | None = None) -> Self:
        """Trials dealt anew among the cells of each family. By default each cell is its own."""
        blocks, cells = self.counts.shape
        families = np.arange(cells) if families is None else families
        key = self.spread(np.arange(blocks)[:, None] * cells + families)
        order = np.empty_like(self.order)
        order[np.argsort(key, kind="stable")] = self.order[np.argsort(key + rng.random(key.size))]
        return replace(self, order=order)

    def split(self, rng: np.random.Generator, fraction: float = 0.5) -> tuple[Self, Self]:
        """A random `fraction` of each cell's trials, rounded down but at least 1, and the rest."""
        taken = np.clip((self.counts * fraction + 1e-9).astype(int), 1, self.counts)
        order = self.shuffled(rng).order
        inside = np.arange(len(order)) < self.spread(self.starts + taken)
        return (
            replace(self, order=order[inside], counts=taken),
            replace(self, order=order[~inside], counts=self.counts - taken),
        )

    def cells(self, chosen: np.ndarray) -> Self:
        """Only the cells where `chosen` is true."""
        return replace(self, order=self.order[self.spread(chosen)], counts=self.counts[:, chosen])

    def merged(self, size: int) -> Self:
        """Each run of `size` neighbouring cells as one cell."""
        return replace(self, counts=self.counts.reshape(len(self.counts), -1, size).sum(axis=2))

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """A pseudo-population (span, cell, draw, unit), drawn with replacement in each block."""
        blocks, cells = self.counts.shape
        picks = rng.integers(self.counts.T[:, None], size=(cells, count, blocks))
        drawn = self.values[self.order[self.starts.T[:, None] + picks]]
        return np.ascontiguousarray(np.moveaxis(drawn, -1, 0)).reshape(
            drawn.shape[-1], -1, count, self.units
        )

    def means(self) -> np.ndarray:
        """Mean rates (span, context, pair, unit) of a pool of the sixteen conditions."""
        weights = 1 / self.spread(self.counts)
        pointers = np.append(self.starts, len(self.order))
        averaging = sparse.csr_array(
            (weights, self.order, pointers), (self.counts.size, len(self.values))
        )
        means = averaging @ self.values.reshape(len(self.values), -1)
        means = means.reshape(*self.counts.shape, *self.values.shape[1:]).transpose(3, 1, 0, 2)
        return means.reshape(-1, len(CONTEXTS), len(PAIRS), self.units)

    def summary(self) -> tuple[np.ndarray, np.ndarray]:
        """`means`, and the number of trials (context, pair, unit) in each."""
        counts = np.repeat(self.counts.T, self.values.shape[1], axis=1)
        return self.means(), counts.reshape(len(CONTEXTS), len(PAIRS), -1)
