"""Each neuron's outgoing dendrites, sorted by falling weight.

With common thresholds, the dendrites that a neuron holds up are always its strongest ones. One
count per neuron is then the whole dendritic state, for any weights and with no cut-off.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from brian_dendmem import limits
from brian_dendmem.errors import InputError
from brian_dendmem.parameters.weights import Array, Feedback, Matrix, Profile, Weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Indices = NDArray[np.integer]


@dataclass(frozen=True, eq=False)
class Wiring:
    """Rows of dendrites, each ending in a weight of zero. Neurons may share a row.

    Neuron j's k-th dendrite has the weight ``weight[row[j] + k]`` and lies on neuron
    ``(j + offset[row[j] + k]) % n``.
    """

    row: Indices
    offset: Indices
    weight: Array

    @classmethod
    def sort(cls, n: int, rows: int, source: Indices, offset: Indices, weight: Array) -> "Wiring":
        """Sort synapses into one row per neuron, or one for all if `rows` is 1."""
        keep = weight > 0
        source = np.concatenate([source[keep], np.arange(rows)])
        offset = np.concatenate([offset[keep], np.zeros(rows, int)])
        weight = np.concatenate([weight[keep], np.zeros(rows)])
        order = np.lexsort((-weight, source))
        row = np.broadcast_to(np.searchsorted(source[order], np.arange(rows)), n)
        return cls(row.astype(np.int32), offset[order].astype(np.int32), weight[order])

    def matrix(self, k_up: Indices | None = None) -> "csr_array":
        """Entry (i, j) for the dendrite of i fed by j: its weight, or whether `k_up` has it up."""
        from scipy.sparse import csr_array

        n = len(self.row)
        ends = np.flatnonzero(self.weight == 0)
        counts = ends[np.searchsorted(ends, self.row)] - self.row if k_up is None else k_up
        source = np.repeat(np.arange(n), counts)
        entry = self.row[source] + np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
        values = self.weight[entry] if k_up is None else np.ones(len(entry), bool)
        return csr_array((values, ((source + self.offset[entry]) % n, source)), shape=(n, n))


def _jittered(weights: Weights, w: Array) -> Array:
    if not weights.jitter:
        return w
    variance = np.log1p(weights.jitter**2)
    return w * np.random.default_rng(weights.seed).lognormal(-variance / 2, variance**0.5, len(w))


@lru_cache(maxsize=4)
def ring_wiring(weights: Weights, n: int, circuit: Feedback | None) -> Wiring:
    """The wiring of `n` neurons on a ring."""
    if isinstance(weights, Matrix):
        entries = weights.entries()
        if entries.shape != (n, n):
            raise InputError(f"is {entries.shape[0]} neurons wide, but n is {n}. Make them agree.")
        rows, source, offset, w = n, entries.col, (entries.row - entries.col) % n, entries.data
    else:
        assert isinstance(weights, Profile)
        steps = np.arange(n)
        w = weights.at(steps[: n // 2 + 1] * 360 / n, circuit)[np.minimum(steps, n - steps)]
        offset = np.flatnonzero(w)
        rows = n if weights.jitter else 1
        if rows * len(offset) > limits.SYNAPSES:
            raise InputError(
                f"jitter would store over {limits.SYNAPSES:,} weights. Set max_distance or lower n."
            )
        source, offset = np.repeat(np.arange(rows), len(offset)), np.tile(offset, rows)
        w = w[offset]
    side = np.sign(offset) * np.sign(n - 2 * offset)
    w = _jittered(weights, w * (1 + weights.asymmetry * side))
    return Wiring.sort(n, rows, source, offset, w)


@lru_cache(maxsize=4)
def autapse_wiring(weights: Weights, n_dendrites: int, circuit: Feedback | None) -> Wiring:
    """The wiring of one neuron onto its own dendrites, counted from x = 0."""
    if not isinstance(weights, Profile) or weights.asymmetry:
        raise InputError("an autapse has no matrix and no asymmetry. Give a profile or a table.")
    w = _jittered(weights, weights.at(np.arange(n_dendrites, dtype=float), circuit))
    zeros = np.zeros(n_dendrites, int)
    return Wiring.sort(1, 1, zeros, zeros, w)
