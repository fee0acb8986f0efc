"""Parameters that differ between neurons, or between dendrites."""

from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Literal

import numpy as np
from brian2.units.fundamentalunits import Quantity, get_dimensions
from pydantic import Field

from brian_dendmem import limits
from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.arithmetic import Names, evaluate
from brian_dendmem.parameters.frozen import Frozen, plain
from brian_dendmem.parameters.units import as_text, require_dimension
from brian_dendmem.parameters.weights import Array, Matrix
from brian_dendmem.parameters.wiring import Wiring, leading, log_normal

THRESHOLDS = ("T_up", "T_down")
# Each draws from a stream of its own, which is not that of the weights' jitter. The thresholds
# share one, so that equal mappings give a dendrite no bistable range.
STREAMS = {"T_up": 1, "T_down": 1, "tau": 2, "beta": 3}

# A threshold's table starts with a mark that tells it from other tables, or 0 if a neuron's
# dendrites are alike, and with the variable's value at which it holds as written. Neuron j's k-th
# dendrite then has two numbers at FIRST + 2 (k n + j): its threshold, and what dendrites.h calls
# its outlook.
MARK, MEAN, FIRST = range(3)
_ALIKE = np.array([0.0, 1.0])


class Spread(Frozen):
    """Log-normal values with this `mean` and coefficient of variation, drawn once from `seed`."""

    mean: Any
    cv: float = Field(ge=0, le=10)
    per: Literal["neuron", "dendrite"] = "neuron"
    seed: int = Field(0, ge=0)

    def factors(self, name: str, count: int) -> Array:
        """What multiplies the mean of the parameter `name`."""
        return log_normal(self.cv, (self.seed, STREAMS[name]), count)


def parse(name: str, value: Any, like: Any, names: Names) -> Any:
    """One number, one for each neuron, a `Spread`, or for a threshold a `Matrix`."""
    if isinstance(value, int | float | str):
        return _numbers(value, like, names)
    value = plain(value) if isinstance(value, Spread) else value
    if is_matrix(value) and not isinstance(value, Mapping):
        value = Matrix.of(value)
    elif is_matrix(value):
        keys = {key: item for key, item in value.items() if (key, item) != ("kind", Matrix.kind)}
        for key in keys.keys() - set(Matrix.SOURCES):
            raise InputError("is no key of a matrix of thresholds. Give a file or values.", (key,))
        value = Matrix.from_keys(keys, names)
    elif isinstance(value, Mapping):
        with under("mean"):
            mean: Any = value.get("mean")
            mean = mean if mean is None else _numbers(mean, like, names)
            if np.ndim(mean):
                raise InputError("must be one value")
        value = Spread.parse({**value, "mean": mean}, names)
    if not isinstance(value, Spread | Matrix):
        return _numbers(value, like, names)
    if name not in THRESHOLDS and by_dendrite(value):
        raise InputError("belongs to a neuron, and not to a dendrite. Give one for each neuron.")
    return value


def is_matrix(value: Any) -> bool:
    """Whether it is an array of two dimensions, a list of lists, or the keys of a `Matrix`."""
    if isinstance(value, Mapping):
        return not value.keys().isdisjoint(["kind", *Matrix.SOURCES])
    if isinstance(value, list | tuple):
        return any(isinstance(row, list | tuple) or getattr(row, "ndim", 0) for row in value)
    return getattr(value, "ndim", 0) > 1


def by_dendrite(value: Any) -> bool:
    """Whether the dendrites of one neuron differ in this parsed value."""
    return isinstance(value, Matrix | tuple) or getattr(value, "per", "") == "dendrite"


def _numbers(value: Any, like: Any, names: Names) -> Any:
    value = value.tolist() if hasattr(value, "to_numpy") else value  # a pandas Series
    if isinstance(value, list | tuple | range):
        if not value:
            raise InputError("is empty. Give one value, or one for each neuron.")
        items = [float(require_dimension(evaluate(item, names), like)) for item in value]
        value = Quantity(items, dim=get_dimensions(like))
    value = require_dimension(evaluate(value, names), like)
    if type(value) in (int, float) and value >= 0:
        return float(value)
    if (least := np.asarray(value).min()) < 0:
        least = Quantity(least, dim=get_dimensions(like))
        raise InputError(f"cannot be negative, but is {as_text(least)}")
    if isinstance(like, Quantity):
        return Quantity(np.array(value, float).squeeze(), dim=like.dim)
    return np.array(value, float) if np.size(value) > 1 else float(np.asarray(value).item())


def by_neuron(name: str, value: Any, n: int) -> Any:
    """The variable's values in `n` neurons. Where a neuron's dendrites differ, it is their mean."""
    if isinstance(value, Spread):
        return value.mean if by_dendrite(value) else value.mean * value.factors(name, n)
    return _mean(value) if by_dendrite(value) else value


def _mean(value: Matrix | tuple[float, ...]) -> float:
    return float(np.mean(value) if isinstance(value, tuple) else value.entries().mean())


def threshold_table(name: str, value: Any, wiring: Wiring) -> Array:
    """The thresholds of a ring's dendrites, in the order in which the kernel reads them."""
    return _table(name, value, wiring) if by_dendrite(value) else _ALIKE


@lru_cache(maxsize=8)
def _table(name: str, value: Any, wiring: Wiring) -> Array:
    n, longest = len(wiring.row), int(wiring.counts.max())
    if n * longest > limits.SYNAPSES:
        raise InputError(
            f"would store over {limits.SYNAPSES:,} thresholds. Set the weights' max_distance, or "
            "give one for each neuron."
        )
    source, k = leading(wiring.counts)
    if not len(k):
        return _ALIKE
    entry, target = wiring.locate(source, k)
    if isinstance(value, Spread):
        each, mean = np.empty(len(k)), 1.0
        # In an order that the weights' jitter does not change.
        order = np.argsort(source * len(wiring.place) + wiring.place[entry], kind="stable")
        each[order] = value.factors(name, len(k))
    elif isinstance(value, Matrix):
        each, mean = value.entries().tocsr()[target, source], _mean(value)
    else:
        each, mean = np.array(value)[wiring.place[entry]], _mean(value)
    if not mean:
        return _ALIKE
    table = np.full(FIRST + 2 * n * longest, mean)
    thresholds, outlook = table[FIRST:].reshape(longest, n, 2).transpose(2, 0, 1)
    thresholds[k, source], outlook[:] = each, 0
    with np.errstate(divide="ignore", over="ignore"):
        outlook[k, source] = wiring.weight[entry] * (mean / each)
    # The search for a dendrite to turn on goes towards weaker ones, and the other the other way.
    rising = name == "T_up"
    ahead = outlook[::-1] if rising else outlook
    (np.maximum if rising else np.minimum).accumulate(ahead, out=ahead)
    table[MARK] = 1 + int.from_bytes(blake2b(table.tobytes(), digest_size=6).digest())
    return table


def thresholds_at(variable: Array, table: Array, n: int, source: Any, k: Any) -> Array:
    """Those of the k-th dendrite of each `source`, given the `variable` where each lies."""
    if not table[MARK]:
        return variable
    return table[FIRST + 2 * (k * n + source)] * (variable / table[MEAN])
