"""The table of a protocol's runs. Sweeps, draws and tasks fill it, and no row is made unasked."""

import itertools
import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from brian2.units.fundamentalunits import Quantity, get_dimensions
from numpy.typing import NDArray

from brian_dendmem import limits
from brian_dendmem.codegen import noise
from brian_dendmem.errors import InputError, Key, under
from brian_dendmem.protocols.ranges import check_name, series_values

Row = dict[str, Any]  # the value of each swept and drawn name in one run

_CHECKED = 500  # conditions tried before a run, for each part of a protocol
_BLOCK = 2**16


class Axis(NamedTuple):
    """One dimension of the table.

    Its `columns` are further names with a value at each place, in `unit`, which then stand for
    it. Its `labels` replace its values in a result.
    """

    values: Any
    columns: Mapping[str, Any] = {}
    unit: str = ""
    labels: Sequence[str] = ()


class Schedule(NamedTuple):
    """What each run does and keeps, and what a task adds: axes, and scores for each trial.

    `score` takes the rows, the arrays recorded for them, and the samples taken by each epoch's
    end. `key` gives the place in the protocol behind a place in `epochs`.
    """

    epochs: Any
    record: Any
    axes: Mapping[str, Axis] = {}
    scores: Mapping[str, str] = {}  # their units
    score: Callable[..., dict[str, np.ndarray]] | None = None
    key: Callable[[Key], Key] = tuple


class Runs:
    """Runs are numbered through the axes in order, and through the trials fastest."""

    def __init__(self, description: Any, schedule: Schedule, seed: int) -> None:
        self.trials, self.seed = description.trials, seed
        self.share_noise = description.share_noise
        self.axes: dict[str, Axis] = {}
        self.draws: dict[str, tuple[str, Any]] = {}
        for name, series in description.sweep.items():
            with under("sweep", name):
                check_name(name)
                self.axes[name] = Axis(values := series_values(series))
                if len(np.unique(np.asarray(values))) < len(values):
                    raise InputError(
                        "has a value twice. A sweep's runs are independent: use trials for more "
                        "of the same, or a repeat to go there and back."
                    )
                if self.trials * math.prod(len(a.values) for a in self.axes.values()) > limits.RUNS:
                    raise InputError(
                        f"makes over {limits.RUNS:,} runs. Use fewer values or trials."
                    )
        for name, draw in description.draw.items():
            with under("draw", name):
                check_name(name)
                if name in self.axes:
                    raise InputError("is also swept. Choose another name.")
                (kind,) = draw.model_fields_set
                with under(kind):
                    self.draws[name] = kind, series_values(getattr(draw, kind))
        added = {name for key, axis in schedule.axes.items() for name in (key, *axis.columns)}
        for name in added & {*self.axes, *self.draws}:
            raise InputError("is set by the task. Choose another name.", ("sweep", name))
        self.axes.update(schedule.axes)
        self.shape = tuple(len(axis.values) for axis in self.axes.values())
        self._keyed = sorted(name for key, a in self.axes.items() for name in a.columns or [key])
        self.conditions = math.prod(self.shape)
        self.count = self.conditions * self.trials

    def condition(self, number: int) -> Row:
        """The swept values of one condition."""
        return _at(self.axes, np.unravel_index(number, self.shape))

    def grid(self) -> dict[str, Any]:
        """Each axis's values, shaped to broadcast over the sweep."""
        return {
            name: axis.values.reshape([-1 if other == name else 1 for other in self.axes])
            for name, axis in self.axes.items()
        }

    def rows(self, runs: range) -> tuple[NDArray[np.int64], list[Row]]:
        """Each run's noise key, and its swept and drawn values."""
        keys, rows = self._swept(runs)
        for name in self.draws:
            drawn = self._drawn(name, _quantiles(name, keys))
            rows = [{**row, name: value} for row, value in zip(rows, drawn, strict=True)]
        return keys, rows

    def first(self) -> Row:
        """The first condition, with middling draws. It does not depend on the seed."""
        return next(self.probes([*self.axes, *self.draws]))

    def probes(self, used: Iterable[str]) -> Iterator[Row]:
        """Values of the `used` names to check: all, or the corners and a spread of a large grid.

        The first and the last come first. A normal draw is tried only at its mean: see `extremes`.
        """
        used = set(used)
        options = {name: axis for name, axis in self.axes.items() if used & {name, *axis.columns}}
        for name in sorted(self.draws.keys() & used):
            ends = [] if self.draws[name][0] == "normal" else [2.0**-33, 1 - 2.0**-33]
            options[name] = Axis(self._drawn(name, np.array([0.5, *ends])))
        shape = [len(axis.values) for axis in options.values()]
        picks: Iterable[Any] = itertools.product(*map(range, shape))
        if math.prod(shape) > _CHECKED:
            corners = itertools.product(*(sorted({0, size - 1}) for size in shape))
            spread = np.random.default_rng(0).integers(shape, size=(_CHECKED // 2, len(shape)))
            picks = itertools.chain(itertools.islice(corners, _CHECKED), map(tuple, spread))
        outer = dict.fromkeys([(0,) * len(shape), tuple(size - 1 for size in shape)])
        for pick in itertools.chain(outer, (pick for pick in picks if pick not in outer)):
            yield _at(options, pick)

    def extremes(self) -> list[Row]:
        """The runs in which each normal draw is least and greatest, under this seed."""
        normal = [name for name, (kind, _) in self.draws.items() if kind == "normal"]
        found: dict[tuple[str, int], tuple[float, int]] = {}
        for start in range(0, self.count if normal else 0, _BLOCK):
            keys, _ = self._swept(range(start, min(start + _BLOCK, self.count)))
            for name, sign in itertools.product(normal, (1, -1)):
                signed = sign * _quantiles(name, keys)
                least = signed.min(), start + int(signed.argmin())
                found[name, sign] = min(found.get((name, sign), least), least)
        return [self.rows(range(run, run + 1))[1][0] for _, run in found.values()]

    def _swept(self, runs: range) -> tuple[NDArray[np.int64], list[Row]]:
        first = runs.start // self.trials
        which, trials = np.divmod(np.arange(runs.start, runs.stop), self.trials)
        numbers = np.arange(first, which[-1] + 1)
        places = (
            np.transpose(np.unravel_index(numbers, self.shape)).tolist() if self.shape else [[]]
        )
        swept = [_at(self.axes, place) for place in places]
        parents = np.array([noise.stream_key(self.seed, self._label(each)) for each in swept])
        which -= first
        return noise.trial_keys(parents[which], trials), [swept[index] for index in which.tolist()]

    def _label(self, row: Row) -> str:
        if self.share_noise:
            return ""
        return ",".join(f"{name}={float(row[name]) + 0.0:.12g}" for name in self._keyed)

    def _drawn(self, name: str, quantiles: NDArray[np.float64]) -> Any:
        kind, given = self.draws[name]
        values = np.asarray(given)
        if kind == "choice":
            drawn = values[(quantiles * len(values)).astype(int)]
        elif kind == "uniform":
            drawn = values[0] + quantiles * (values[1] - values[0])
        else:
            drawn = values[0] + values[1] * np.array([NormalDist().inv_cdf(q) for q in quantiles])
        return Quantity(drawn, dim=get_dimensions(given))


def _at(axes: Mapping[str, Axis], index: Any) -> Row:
    row = {}
    for (name, axis), at in zip(axes.items(), index, strict=True):
        row[name] = axis.values[at]
        for key, column in axis.columns.items():
            row[key] = column[at]
    return row


def _quantiles(name: str, keys: NDArray[np.int64]) -> NDArray[np.float64]:
    return noise.uniform(keys, zlib.crc32(name.encode()) | 2**30, 0)  # above the models' streams
