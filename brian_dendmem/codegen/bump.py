"""Readouts of a bump on the ring, in NumPy. ``bump.h`` computes the same inside a simulation."""

from functools import lru_cache
from typing import Any, NamedTuple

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
# A stretch of neurons with up dendrites is a memory if noise leaves one as long this rarely.
CHANCE = 1e-5
HOLES = 6  # memories alone have fewer short gaps in them
TIE = 1e-9  # of bumps whose amplitudes agree to this share, the first is read
WRAP = 1e-9  # degrees: rounding just below 0 reads as 0, not as 360

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Bump(NamedTuple):
    """The readouts. `location` and `width` are the strongest memory's, and NaN if none is held."""

    amplitude: Array  # mean of the highest 1/36 of the ring's rates
    location: Array  # circular centre of mass, in degrees from 0 to 360
    strength: Array  # resultant length of the rates: 0 if uniform, 1 if one neuron fires alone
    width: Array  # degrees of ring that fire above half the amplitude
    norm: Array  # the rates' Euclidean norm
    bumps: Array  # the number of memories


def top_count(n: int) -> int:
    """How many of the highest rates make the amplitude: 10 of 360."""
    return max(1, round(n / 36))


def shortest_run(n: int) -> int:
    """The fewest neurons that make a further memory, or the gap to one: 7 of 360."""
    return max(-(-n // 54), min(3, -(-n // 36)))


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
    dendrites where the amplitude is under the floor. Of several memories, each a stretch of
    neurons with up dendrites, the one with the greatest amplitude gives the location and width.

    Parameters
    ----------
    neurons
        A window, as its first neuron and its number of neurons. The default is the whole ring.

    Returns
    -------
    Bump
        `amplitude`, `location`, `strength`, `width`, `norm` and `bumps`, without the last axis.
    """
    n = np.shape(rates)[-1]
    first, m = neurons or (0, n)
    inside, direction, stretched = _window(n, first, m)
    raw, up = (np.asarray(each, dtype=float)[..., inside] for each in (rates, n_up))
    raw, up = np.broadcast_arrays(raw, up) if raw.shape != up.shape else (raw, up)
    r = np.maximum(raw, 0)  # a negative rate has no direction

    k = min(top_count(n), m)
    amplitude = _highest(raw, k)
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

    location, width = (
        np.where(held, x, np.nan) for x in _place(r, up, direction, amplitude, floor, n)
    )
    bumps = np.array(held, dtype=float)

    raised, least = (up > up.min(axis=-1, keepdims=True)).reshape(-1, m), shortest_run(n)
    for row in _with_two_runs(raised, least, m == n):
        at = np.unravel_index(row, held.shape)
        memories = [
            (own, height)
            for own in _stretches(raised[row], least, m == n)
            # One neuron alone can raise a stretch of dendrites.
            if (height := _highest(raw[at][own], k)) > 0
            and np.sum(r[at][own] > height / 2) >= least
        ]
        if len(memories) > 1:
            bumps[at], highest = len(memories), max(height for _, height in memories)
            own, height = next(each for each in memories if each[1] >= highest * (1 - TIE))
            place = _place(r[at][own], up[at][own], direction[own], height, floor, n)
            location[at], width[at] = place
    return Bump(amplitude, location, strength, width, np.linalg.norm(raw, axis=-1), bumps)


@lru_cache(maxsize=64)
def _window(n: int, first: int, m: int) -> tuple[Any, Any, Any]:
    """A window's neurons, their directions, and those with the window stretched to a full circle.

    So stretched, uniform activity in a window has no direction either.
    """
    inside = slice(first, first + m) if 0 <= first <= n - m else (first + np.arange(m)) % n
    direction = np.exp(2j * np.pi * np.arange(n) / n)
    return inside, direction[inside], direction[np.arange(m) * n // m]


def _highest(r: Array, k: int) -> Any:
    return np.sort(r, axis=-1)[..., -k:].mean(axis=-1)


def _place(r: Array, up: Array, direction: Any, amplitude: Any, floor: float, n: int) -> Any:
    """The location and the width."""
    mass = np.where(amplitude[..., None] > floor, np.maximum(r - floor, 0), up)
    degrees = np.angle((mass * direction).sum(axis=-1), deg=True)
    return wrapped(degrees), (r > amplitude[..., None] / 2).sum(axis=-1) * 360 / n


def _runs(flags: Flags) -> tuple[Any, Any]:
    """The start and the length of each run of true values."""
    padded = np.concatenate([[False], flags, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2] - edges[::2]


def _with_two_runs(raised: Flags, least: int, is_circle: bool) -> Any:
    """The rows that may hold several memories, found for all rows at once."""
    rows, m = raised.shape
    padded = np.zeros((rows, m + least), bool)
    padded[:, :m] = raised
    if is_circle:
        padded[:, m:-1] = raised[:, : least - 1]
    starts, lengths = _runs(padded.ravel())
    row, column = np.divmod(starts[lengths >= least], m + least)
    if is_circle:  # a run across 0 degrees is counted at its start
        row = row[(column > 0) | ~raised[row, -1]]
    return dict.fromkeys(row[1:][row[1:] == row[:-1]])


def _stretches(raised: Flags, least: int, is_circle: bool) -> list[Any]:
    """The neurons of each stretch: runs too long for noise, not `least` quiet neurons apart."""
    m, (gaps, lengths) = len(raised), _runs(~raised)
    if not (gaps := gaps[lengths >= least]).size:
        return []
    origin = gaps[0] if is_circle else 0
    raised = np.roll(raised, -origin)
    (starts, lengths), (gaps, quiet) = _runs(raised), _runs(~raised)
    # Runs that are noise tell how likely it is to raise one neuron more. Those are the short
    # ones; but all of them where the noise is dense, and most gaps are short too.
    short, holes = lengths < least, np.sum(quiet < least)
    noise = lengths if holes >= HOLES and 2 * holes > len(quiet) else lengths[short]
    stray, outside = noise.sum(), m - lengths.sum() + noise.sum()
    one_more = max(stray / outside, (stray - len(noise)) / (stray + 4 * least))
    sure = ~short & (m * one_more**lengths < CHANCE)
    starts, ends = starts[sure], (starts + lengths)[sure]
    stretch = np.searchsorted(gaps[quiet >= least], starts)
    return [
        (origin + np.arange(starts[stretch == each][0], ends[stretch == each][-1])) % m
        for each in np.unique(stretch)
    ]


def wrapped(degrees: Array) -> Array:
    """Angles from -180 to 180, as angles in [0, 360)."""
    return np.where(degrees < -WRAP, degrees + 360, np.maximum(degrees, 0))
