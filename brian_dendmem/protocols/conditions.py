"""The grid of a sweep, and what is random in each of its trials."""

import itertools
import math
import zlib
from collections.abc import Iterable, Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
from brian2.units.fundamentalunits import Quantity, get_dimensions
from numpy.typing import NDArray

from brian_dendmem import limits
from brian_dendmem.codegen import noise
from brian_dendmem.errors import InputError, under
from brian_dendmem.protocols.description import Description
from brian_dendmem.protocols.ranges import check_name, series_values
from brian_dendmem.protocols.task import FIRST

_CHECKED = 500  # conditions tried before a run, for each part of a protocol


class Conditions:
    """Runs are numbered through the sweep's axes in order, and through the trials fastest."""

    def __init__(self, description: Description, seed: int) -> None:
        self.trials, self.seed = description.trials, seed
        self.share_noise = description.share_noise
        self.axes: dict[str, Any] = {}
        self.draws: dict[str, tuple[str, Any]] = {}
        for name, series in description.sweep.items():
            with under("sweep", name):
                check_name(name)
                self.axes[name] = values = series_values(series)
                if len(np.unique(np.asarray(values))) < len(values):
                    raise InputError(
                        "has a value twice. A sweep's runs are independent: use trials for more "
                        "of the same, or a repeat to go there and back."
                    )
                if self.trials * math.prod(map(len, self.axes.values())) > limits.RUNS:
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
        self.by_pair = description.task.locations() if description.task else {}
        if self.by_pair:
            for name in {"context", "pair", *self.by_pair} & {*self.axes, *self.draws}:
                raise InputError("is set by the task. Choose another name.", ("sweep", name))
            self.axes.update(context=np.array([1.0, 2.0]), pair=np.arange(len(self.by_pair[FIRST])))
        self.shape = tuple(map(len, self.axes.values()))
        self.count = math.prod(self.shape)
        self.runs = self.count * self.trials

    def names(self, condition: int) -> dict[str, Any]:
        """The swept values of one condition."""
        return self._at(self.axes, np.unravel_index(condition, self.shape))

    def _at(self, options: dict[str, Any], index: Any) -> dict[str, Any]:
        names = {
            name: values[at] for (name, values), at in zip(options.items(), index, strict=True)
        }
        if "pair" in names:
            names.update(
                {name: column[int(names["pair"])] for name, column in self.by_pair.items()}
            )
        return names

    def grid(self) -> dict[str, Any]:
        """Each axis's values, shaped to broadcast over the sweep."""
        return {
            name: values.reshape([-1 if other == name else 1 for other in self.axes])
            for name, values in self.axes.items()
        }

    def trial_names(self, runs: range) -> tuple[NDArray[np.int64], list[dict[str, Any]]]:
        """Each run's noise key, and its swept and drawn values."""
        conditions, trials = np.divmod(np.arange(runs.start, runs.stop), self.trials)
        distinct, which = np.unique(conditions, return_inverse=True)
        swept = [self.names(condition) for condition in distinct]
        parents = np.array([noise.stream_key(self.seed, self._label(each)) for each in swept])
        keys = noise.trial_keys(parents[which], trials)
        names = [swept[index] for index in which]
        for name in self.draws:
            stream = zlib.crc32(name.encode()) | 2**30  # above the models' own streams
            drawn = self._drawn(name, noise.uniform(keys, stream, 0))
            names = [{**each, name: value} for each, value in zip(names, drawn, strict=True)]
        return keys, names

    def probes(self, used: Iterable[str]) -> Iterator[dict[str, Any]]:
        """Values of the `used` names to check: all, or the corners and a spread of a large grid."""
        used = {*used, *(["pair"] if self.by_pair.keys() & set(used) else [])}
        options = {name: values for name, values in self.axes.items() if name in used}
        for name in self.draws.keys() & set(used):
            options[name] = self._drawn(name, np.array([0.5, 2.0**-33, 1 - 2.0**-33]))
        shape = [len(values) for values in options.values()]
        picks: Iterable[Any] = itertools.product(*map(range, shape))
        if math.prod(shape) > _CHECKED:
            corners = itertools.product(*({0, size - 1} for size in shape))
            spread = np.random.default_rng(0).integers(shape, size=(_CHECKED // 2, len(shape)))
            picks = itertools.chain(itertools.islice(corners, _CHECKED), spread)
        for pick in picks:
            yield self._at(options, pick)

    def _label(self, names: dict[str, Any]) -> str:
        if self.share_noise:
            return ""
        # A pair's locations stand for it.
        labelled = names.keys() - ({"pair"} if self.by_pair else set())
        return ",".join(f"{name}={float(names[name]) + 0.0:.12g}" for name in sorted(labelled))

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
