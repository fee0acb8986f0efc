"""Each neuron's outgoing dendrites, sorted by falling weight.

With even thresholds, the dendrites that a neuron holds up are always its strongest ones. One
count per neuron is then the whole dendritic state, for any weights and with no cut-off.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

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
    ``(j + offset[row[j] + k]) % n``. Its `place` is the one that it had before sorting.
    """

    row: Indices
    offset: Indices
    weight: Array
    place: Indices

    @classmethod
    def sort(cls, n: int, rows: int, source: Indices, offset: Indices, weight: Array) -> Wiring:
        """Sort synapses into one row per neuron, or one for all if `rows` is 1."""
        keep = weight > 0
        source = np.concatenate([source[keep], np.arange(rows)])
        offset = np.concatenate([offset[keep], np.zeros(rows, int)])
        weight = np.concatenate([weight[keep], np.zeros(rows)])
        order = np.lexsort((-weight, source))
        row = np.broadcast_to(np.searchsorted(source[order], np.arange(rows)), n)
        place = np.append(np.flatnonzero(keep), np.zeros(rows, int))
        starts, offsets, places = (x.astype(np.int32) for x in (row, offset[order], place[order]))
        return cls(starts, offsets, weight[order], places)

    @cached_property
    def counts(self) -> Indices:
        """How many dendrites each neuron reaches."""
        return row_lengths(self.row, self.weight)

    def locate(self, source: Indices, k: Indices) -> tuple[Indices, Indices]:
        """The entry of the k-th dendrite of each `source`, and the neuron on which it lies."""
        entry = self.row[source] + k
        return entry, (source + self.offset[entry]) % len(self.row)

    def matrix(
        self, values: Any = None, dendrites: tuple[Indices, Indices] | None = None
    ) -> csr_array:
        """Entry (i, j) for the dendrite of i fed by j: its weight, or one of `values`.

        `dendrites` picks some, each by its source and its number there.
        """
        from scipy.sparse import csr_array

        source, k = leading(self.counts) if dendrites is None else dendrites
        entry, target = self.locate(source, k)
        values = self.weight[entry] if values is None else np.broadcast_to(values, len(entry))
        return csr_array((values, (target, source)), shape=(len(self.row),) * 2)


def row_lengths(row: Indices, weight: Array) -> Indices:
    """The number of weights before each row's zero."""
    ends = np.flatnonzero(weight == 0)
    return ends[np.searchsorted(ends, row)] - row


def leading(counts: Indices) -> tuple[Indices, Indices]:
    """The first `counts` dendrites of each neuron, as their sources and their numbers there."""
    source = np.repeat(np.arange(len(counts)), counts)
    return source, np.arange(len(source)) - (np.cumsum(counts) - counts)[source]


def log_normal(cv: float, seed: Any, count: int) -> Array:
    """Factors of mean 1. Under one seed, another `cv` only stretches them."""
    variance = np.log1p(cv**2)
    return np.random.default_rng(seed).lognormal(-variance / 2, variance**0.5, count)


def _jittered(weights: Weights, w: Array) -> Array:
    return w * log_normal(weights.jitter, weights.seed, len(w)) if weights.jitter else w


@lru_cache(maxsize=8)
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
