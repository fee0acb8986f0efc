"""The functions that the spiking cell's step calls, in NumPy. ``cell.h`` has the same in C++."""

from typing import Any

import numpy as np

from brian_dendmem.codegen import noise
from brian_dendmem.codegen.trials import header_function


def _gate2(c: Any, y: Any) -> Any:
    return 1 / (1 + c * np.exp2(np.minimum(y, 120.0)))


def _relaxed(z: Any) -> Any:
    p = 1 + z * (z / 6 - 0.5)
    return p / (1 - z * p)


def _mean_growth(z: Any) -> Any:
    small = np.abs(z) < 1e-3
    return np.where(small, _relaxed(z), np.expm1(z) / np.where(small, 1, z))


def _interval(key: Any, stream: Any, tick: Any) -> Any:
    tick = np.asarray(tick).astype(np.int64)
    return -np.log(noise.uniform(key + (tick >> 32), stream, tick))


def _by_dendrite(x: Any, cells: Any) -> Any:
    return np.reshape(x, (-1, len(cells)))


_IN_NUMPY = {
    "gate2": (_gate2, 2),
    "gate_slope": (lambda gate: gate * (gate - 1), 1),
    "relaxed": (_relaxed, 1),
    "mean_growth": (_mean_growth, 1),
    "multiply_add": (lambda a, b, c: a * b + c, 3),
    "square": (lambda x: x * x, 1),
    "larger": (lambda a, b: np.maximum(a, b), 2),
    "flushed": (lambda x: x, 1),
    "summed": (lambda total, x: total + _by_dendrite(x, total).sum(axis=0), 2),
    "worst": (lambda worst, x: np.maximum(worst, _by_dendrite(x, worst).max(axis=0)), 2),
}
FUNCTIONS = {
    **{f"_{n}": header_function(n, f, ["any"] * count) for n, (f, count) in _IN_NUMPY.items()},
    "_interval": header_function("interval", _interval, ["integer", "integer", "any"]),
}
