"""A network's weights, in the paper's symbols, and how they start."""

from typing import Any, NamedTuple

import numpy as np

from brian_dendmem.rnn.settings import HEADS, Settings
from brian_dendmem.rnn.signals import INPUTS, OUTPUTS, RING, random_stream


class Weights(NamedTuple):
    """Arrays with the axes in `AXES`. The three gates are in the order u, r, h."""

    W_rec: Any
    W_in: Any
    b: Any
    W_out: Any
    b_out: Any
    W_head: Any
    b_head: Any


AXES = Weights(
    W_rec=("gate", "unit", "source"),
    W_in=("gate", "unit", "input"),
    b=("gate", "unit"),
    W_out=("output", "source"),
    b_out=("output",),
    W_head=("head", "ring", "source"),
    b_head=("head", "ring"),
)


def shapes(settings: Settings) -> Weights:
    """The shape of each array."""
    sizes = {"gate": 3, "input": INPUTS, "output": OUTPUTS, "ring": RING}
    sizes.update(unit=settings.units, source=settings.units, head=len(HEADS[settings.architecture]))
    return Weights(*(tuple(sizes[axis] for axis in axes) for axes in AXES))


def initial_weights(settings: Settings) -> Weights:
    """Normal weights and zero biases. One seed gives every gain and architecture the same draws."""
    rng = random_stream(settings.seed, "weights")

    def draw(name: str, shape: tuple[int, ...]) -> np.ndarray:
        if name.startswith("b"):
            return np.zeros(shape, np.float32)
        gain = settings.gain if name == "W_rec" else 1
        return rng.normal(0, gain / np.sqrt(settings.units), shape).astype(np.float32)

    return Weights(*map(draw, Weights._fields, shapes(settings), strict=False))
