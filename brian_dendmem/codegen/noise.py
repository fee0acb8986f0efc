"""Counter-based noise in NumPy, bit for bit that of ``noise.h``.

A value depends only on the trial's 64-bit key, the step and the neuron, so a trial is the same in
any batch, on any worker and on any backend.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

ROTATIONS = (13, 15, 26, 6, 17, 29, 16, 24)
PARITY = 0x1BD11BDA
UNIFORM_STREAMS = 0x80000000
SQRT_HALF_BITS = 0x3F3504F3
TWO_LOG_2 = 1.38629436
# Chebyshev interpolants, lowest power first: -2 log(1 + f) / f for 1 + f between sqrt(1/2) and
# sqrt(2), then sin(pi t / 2) / t and cos(pi t / 2) in powers of t**2 for |t| <= 1.
LOG = (-2.00000205, 1.00001755, -0.666271266, 0.498406725, -0.410508872, 0.371476803, -0.233156123)
SIN = (1.57079513, -0.645925721, 0.0795000068, -0.00437058594)
COS = (0.999999953, -1.2336982, 0.253650674, -0.0208105152, 0.000858134467)

Words = NDArray[np.uint32]


def threefry(key: ArrayLike, a: ArrayLike, b: ArrayLike) -> tuple[Words, Words]:
    """Threefry-2x32-20 of the counters (a, b) under 64-bit keys. The three arrays broadcast."""
    key = np.atleast_1d(key).astype(np.uint64)
    low, high = key.astype(np.uint32), (key >> np.uint64(32)).astype(np.uint32)
    word = (low, high, low ^ high ^ np.uint32(PARITY))
    x, y = np.asarray(a).astype(np.uint32) + low, np.asarray(b).astype(np.uint32) + high
    x, y = (np.array(half) for half in np.broadcast_arrays(x, y))
    for round_ in range(20):
        turn, group = ROTATIONS[round_ % 8], round_ // 4 + 1
        x += y
        spill = y >> (32 - turn)
        y <<= turn
        y |= spill
        y ^= x
        if round_ % 4 == 3:
            x += word[group % 3]
            y += word[(group + 1) % 3] + np.uint32(group)
    return x, y


def _horner(coefficients: tuple[float, ...], x: Any) -> Any:
    total = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        total += coefficient
        total *= x
    return total + coefficients[0]


def box_muller(a: Words, b: Words) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Two standard normals from each pair of random words."""
    bits = (a >> 1 | 1).view(np.int32).astype(np.float32).view(np.int32)
    exponent = (bits - SQRT_HALF_BITS) >> 23
    f = (bits - (exponent << 23)).view(np.float32) - 1
    radius = np.sqrt(f * _horner(LOG, f) + (31 - exponent).astype(np.float32) * TWO_LOG_2)
    t = b.view(np.int32).astype(np.float32) * 2.0**-31
    s = t * t
    x = ((radius * _horner(COS, s)).view(np.uint32) ^ a << 31).view(np.float32)
    return x, radius * (t * _horner(SIN, s))


def normals(keys: ArrayLike, step: int, n: int) -> NDArray[np.float32]:
    """One step's noise, by trial and neuron."""
    lanes, blocks = min(n, 16), -(-n // 32)
    pairs = np.arange(blocks * lanes).reshape(blocks, lanes)
    x, y = box_muller(*threefry(np.reshape(keys, (-1, 1, 1)), step, pairs))
    return np.concatenate([x, y], axis=2).reshape(len(x), -1)[:, :n]


def uniform(keys: ArrayLike, stream: ArrayLike, count: ArrayLike) -> NDArray[np.float64]:
    """Uniform in (0, 1): draw number `count` of a stream that the normals never reach."""
    word, _ = threefry(keys, count, np.asarray(stream).astype(np.uint32) | UNIFORM_STREAMS)
    return (word + 0.5) * 2.0**-32


def stream_key(seed: int, label: str = "") -> int:
    """The key from which the trials of one seed and one labelled condition descend."""
    digest = hashlib.blake2b(f"{seed}:{label}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def block_keys(keys: NDArray[np.int64], blocks: int) -> NDArray[np.int64]:
    """A key for each block of each trial. The first block keeps the trial's."""
    if blocks == 1:
        return keys
    found = trial_keys(keys[:, None], np.arange(blocks))
    found[:, 0] = keys
    return found.ravel()


def trial_keys(parent: ArrayLike, trials: ArrayLike) -> NDArray[np.int64]:
    """The key of each numbered trial."""
    low, high = threefry(parent, trials, 0)
    return (high.astype(np.uint64) << np.uint64(32) | low).view(np.int64)
