"""Slow, plain versions of the models, and small helpers."""

from pathlib import Path

import numpy as np

from brian_dendmem import Protocol


def table(name):
    """A reference table, with columns by name."""
    return np.genfromtxt(
        Path(__file__).parent / "reference" / f"{name}.csv", delimiter=",", names=True
    )


def run(protocol=None, /, *, how=None, **keys):
    """Run a protocol, a built-in one with changes, or one made of `keys`."""
    if isinstance(protocol, str):
        protocol = Protocol.from_yaml(protocol, keys)
    return (protocol or Protocol(**keys)).run(progress=False, **(how or {}))


def ring_distances(n):
    """Degrees between each pair of neurons."""
    steps = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    return np.minimum(steps, n - steps) * 360 / n


class DenseRing:
    """Eqs. 13 and 14 as written, with a state for each of the n x n dendrites.

    A threshold may be a column, with a value for each neuron, or a matrix.
    """

    def __init__(self, w, beta, w_inh, rate=1 / 50, of=lambda v: np.maximum(v, 0), inhibition=None):
        self.w, self.beta, self.w_inh, self.rate, self.of = w, beta, w_inh, rate, of
        self.v, self.up = np.zeros(len(w)), np.zeros(np.shape(w), bool)
        self.inhibition = inhibition

    def step(self, drive, T_up=9, T_down=2, efficacy=1):
        r = self.of(self.v)
        received = self.w * (r * efficacy)
        self.up = (self.up | (received > T_up)) & (received > T_down)
        summed = r.sum() if self.inhibition is None else self.inhibition @ r
        feedback = self.beta * self.up.sum(axis=1) - self.w_inh * summed
        self.v = self.v + self.rate * (-self.v + feedback + drive)
        return self.v
