"""Weighted sums of a ring's rates, for its inhibition and for projections between rings.

``coupling.h`` reads the two tables that are made here, and `weighted_sums` is its NumPy twin.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from brian_dendmem.errors import InputError
from brian_dendmem.parameters.weights import Array, Weights
from brian_dendmem.parameters.wiring import Indices, ring_wiring

BY_DISTANCE, DENSE, SPARSE = range(3)
_DENSE_FROM = 0.15  # the share of entries from which it is quicker to take all


class Coupling(NamedTuple):
    """A matrix in the form that is quickest to apply.

    `links` starts with the form. By distance, `strengths` has the profile's
    spectra. A dense matrix has its columns there. A sparse one has its entries, and in `links` the
    start of each row and then each entry's column.
    """

    links: Indices
    strengths: Array
    most: float  # the greatest sum of a row

    def tables(self) -> dict[str, np.ndarray]:
        """By their names in a group."""
        return {"_links": self.links, "_strengths": self.strengths}


@lru_cache(maxsize=16)
def transform_points(n: int) -> int:
    """The length of a ring's transform, in eights of neurons.

    Where `n` does not factor into 2, 3 and 5 in that way, it leaves room for the ring twice over.
    """

    def factors(points: int) -> bool:
        return 30**20 % points == 0

    if n % 8 == 0 and factors(n // 8):
        return n // 8
    return next(filter(factors, range(-(-(2 * n - 1) // 8), 2 * n)))


def work_size(n: int) -> int:
    """The numbers that ``coupling.h`` needs room for, for each ring."""
    return 24 * transform_points(n) + 16


@lru_cache(maxsize=4)
def ring_coupling(weights: Weights, n: int) -> Coupling:
    """The coupling of `n` neurons on a ring."""
    if weights.designed:
        raise InputError(
            "linear weights are designed for dendrites. Choose another kind.", ("kind",)
        )
    wiring = ring_wiring(weights, n, None)
    first = slice(wiring.counts[0])
    by_offset = np.bincount(wiring.offset[first], wiring.weight[first], n).astype(float)
    # A matrix, too, may depend on distance alone.
    held = wiring.weight > 0
    if np.all(wiring.counts == first.stop) and np.all(
        by_offset[wiring.offset] == wiring.weight, where=held
    ):
        return Coupling(np.array([BY_DISTANCE], np.int32), _spectra(by_offset), by_offset.sum())
    matrix = wiring.matrix()
    most = matrix.sum(axis=1).max()
    if matrix.nnz > _DENSE_FROM * n * n:
        return Coupling(np.array([DENSE], np.int32), matrix.toarray().T.ravel(), most)
    links = np.concatenate([[SPARSE], matrix.indptr, matrix.indices]).astype(np.int32)
    return Coupling(links, matrix.data, most)


def _spectra(by_offset: Array) -> Array:
    """What ``dendmem_mix`` reads, the roots of unity, and the plain spectrum for NumPy."""
    n = len(by_offset)
    points, offsets = transform_points(n), np.arange(1 - n, n)
    padded, k = np.zeros(8 * points), np.arange(points // 2 + 1)
    padded[offsets] = by_offset[offsets]
    # By stretch of four neurons, and by the seven distances within one. The eighth makes room.
    shifted = padded.take(np.add.outer(4 * np.arange(2 * points), np.arange(-3, 5)), mode="wrap")
    mixing = np.fft.fft(shifted, axis=0)[np.stack([k, k + points], axis=1)] / (4 * points)
    mixing[:, :, 7] = np.exp(-1j * np.pi * k / points)[:, None]
    roots = np.exp(-2j * np.pi * np.arange(points) / points)
    parts = np.stack([mixing.real, mixing.imag], axis=2).ravel()
    return np.concatenate([parts, roots.view(float), np.fft.rfft(padded).view(float)])


def weighted_sums(links: Indices, strengths: Array, r: Array) -> Any:
    """The coupling applied to each row of `r`."""
    n = r.shape[1]
    if links[0] == DENSE:
        return np.einsum("tj,ji->ti", r, strengths.reshape(n, n))  # BLAS would vary with the batch
    if links[0] == SPARSE:
        from scipy.sparse import csr_array

        return (csr_array((strengths, links[n + 2 :], links[1 : n + 2]), (n, n)) @ r.T).T
    length = 8 * transform_points(n)
    spectrum = strengths[-length - 2 :].view(complex)
    return np.fft.irfft(np.fft.rfft(r, length) * spectrum, length)[:, :n]
