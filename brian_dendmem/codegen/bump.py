"""Readouts of a bump on the ring, in NumPy. ``bump.h`` computes the same inside a simulation."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

FLOOR = 2.5  # the paper's: rates under it do not pull on the location
# Rayleigh's statistic, |sum x exp(i angle)|**2 / sum x**2, tops this in one of 10**6 samples of
# independent noise. It cannot exceed the bump's number of neurons, so STRONG serves narrow bumps.
RAYLEIGH = 14.0
STRONG = 0.75
# A bump that fills its window fails both, but is smooth: there the noise is judged by the
# differences between neighbours, and FAINT tells the bump from uniform activity.
FAINT = 0.05
WRAP = 1e-9  # degrees: rounding just below 0 reads as 0, not as 360

Array = NDArray[np.float64]


class Bump(NamedTuple):
    """The readouts of a bump. `location` and `width` are NaN where no memory is held."""

    amplitude: Array  # mean of the highest 1/36 of the ring's rates
    location: Array  # circular centre of mass, in degrees from 0 to 360
    strength: Array  # resultant length of the rates: 0 if uniform, 1 if one neuron fires alone
    width: Array  # degrees of ring that fire above half the amplitude
    norm: Array  # the rates' Euclidean norm


def top_count(n: int) -> int:
    """How many of the highest rates make the amplitude: 10 of 360."""
    return max(1, round(n / 36))


def window_neurons(n: int, location: float, width: float) -> tuple[int, int]:
    """The first neuron and the number of neurons within ``width / 2`` of `location`, at least 1."""
    first = int(np.ceil((location - width / 2) * n / 360 - 1e-9))
    count = int(np.floor((location + width / 2) * n / 360 + 1e-9)) - first + 1
    return (0, n) if count >= n else (first % n, max(count, 1))


def read_bump(
    rates: ArrayLike,
    n_up: ArrayLike,
    *,
    floor: float = FLOOR,
    neurons: tuple[int, int] | None = None,
) -> Bump:
    """Read a bump from rates and up-dendrite counts whose last axis runs round the ring.

    A memory is held where some dendrite is up and the rates or the up dendrites cluster more than
    noise does. Its location is the centre of mass of ``max(rate - floor, 0)``, or of the up
    dendrites where the amplitude is under the floor.

    Parameters
    ----------
    neurons
        A window, as its first neuron and its number of neurons. The default is the whole ring.

    Returns
    -------
    Bump
        `amplitude`, `location`, `strength`, `width` and `norm`, each without the last axis.
    """
    n = np.shape(rates)[-1]
    first, m = neurons or (0, n)
    inside = (first + np.arange(m)) % n
    r, up = np.maximum(rates, 0.0)[..., inside], np.asarray(n_up, dtype=float)[..., inside]
    direction = np.exp(2j * np.pi * np.arange(n) / n)
    # Stretched to a full circle, so that uniform activity in a window has no direction either.
    stretched = direction[np.arange(m) * n // m]

    k = min(top_count(n), m)
    amplitude = np.sort(r, axis=-1)[..., -k:].mean(axis=-1)
    length, total = np.abs((r * stretched).sum(axis=-1)), r.sum(axis=-1)
    strength = length / np.where(total > 0, total, 1)
    # One neuron can raise several dendrites, so they must also lie mostly on one side.
    up_length = np.abs((up * stretched).sum(axis=-1))
    clustered = (
        (strength > STRONG)
        | (length**2 > RAYLEIGH * (r**2).sum(axis=-1))
        | ((length**2 > RAYLEIGH * (np.diff(r) ** 2).sum(axis=-1)) & (strength > FAINT))
        | ((up_length**2 > RAYLEIGH * (up**2).sum(axis=-1)) & (2 * up_length > up.sum(axis=-1)))
    )
    held = clustered & up.any(axis=-1) & (amplitude > 0)

    mass = np.where(amplitude[..., None] > floor, np.maximum(r - floor, 0), up)
    degrees = np.angle((mass * direction[inside]).sum(axis=-1), deg=True)
    width = (r > amplitude[..., None] / 2).sum(axis=-1) * 360 / n
    location, width = (np.where(held, value, np.nan) for value in (wrapped(degrees), width))
    return Bump(amplitude, location, strength, width, np.linalg.norm(r, axis=-1))


def wrapped(degrees: Array) -> Array:
    """Angles from -180 to 180, as angles in [0, 360)."""
    return np.where(degrees < -WRAP, degrees + 360, np.maximum(degrees, 0))
