"""A cued, noisy ring with one more feature, in JAX and Numba.

As in `ring.py`, each works in float32 on a band of 21 dendrites per neuron. Each returns the
seconds that it took, less compilation, and the final rates.
"""

import time
from typing import Any, NamedTuple

import numpy as np

from benchmarks.peers.ring import OFFSETS, REACH, SIGMA, WEIGHTS, N

CUE, CUE_STEPS = (15 * np.exp(-((np.arange(N) - 180) ** 2) / 200)).astype(np.float32), 500
U, DECAY, GROWTH = np.float32(0.2), np.float32(1 / 1500), np.float32(0.2 / 50_000)


class Ring(NamedTuple):
    """The values of one ring. What is the same for all neurons is one number."""

    T_up: Any  # or by place in the band and neuron
    T_down: Any
    step: Any  # dt / tau
    beta: Any
    inhibition: Any = None  # a matrix
    by_distance: bool = False
    facilitates: bool = False

    def rates_at_thresholds(self) -> list[np.ndarray]:
        """The rates at which each dendrite turns on, and off."""
        on = np.maximum(self.T_up, self.T_down)
        return [(T / WEIGHTS[:, None]).astype(np.float32) for T in (on, self.T_down)]


def in_band(matrix: Any) -> np.ndarray:
    """The entries onto each neuron from those at `OFFSETS`."""
    return matrix.toarray()[np.arange(N), (np.arange(N) + OFFSETS[:, None]) % N]


def with_jax(ring: Ring, trials: int, steps: int) -> tuple[float, np.ndarray]:
    """A scan over all trials at once, with an FFT for inhibition by distance."""
    import jax
    import jax.numpy as jnp

    on, off = ring.rates_at_thresholds()
    rate, beta = np.float32(ring.step), np.float32(ring.beta)

    def inhibition(r):
        if ring.inhibition is None:
            return r.sum(1, keepdims=True) / N
        if ring.by_distance:
            spectrum = np.fft.rfft(ring.inhibition[:, 0] / N).astype(np.complex64)
            return jnp.fft.irfft(jnp.fft.rfft(r) * spectrum, N)
        return r @ (ring.inhibition.T / N).astype(np.float32)

    def step(state, given):
        (v, up, u), (key, cued) = state, given
        output = r = jnp.maximum(v, 0)
        if ring.facilitates:
            output, u = r * u * (1 / U), u + (U - u) * DECAY + GROWTH * (1 - u) * r
        padded = jnp.concatenate([output[:, -REACH:], output, output[:, :REACH]], axis=1)
        turn_on, stay_on = (
            sum((padded[:, d : d + N] > x).astype(jnp.uint32) << d for d, x in enumerate(edge))
            for edge in (on, off)
        )
        up = (up | turn_on) & stay_on
        drive = SIGMA * jax.random.normal(key, v.shape, jnp.float32) + cued * CUE
        feedback = beta * jax.lax.population_count(up).astype(jnp.float32) - inhibition(r)
        return (v + rate * (feedback - v + drive), up, u), None

    shape = trials, N
    state = jnp.zeros(shape), jnp.zeros(shape, jnp.uint32), jnp.full(shape, U)
    given = jax.random.split(jax.random.key(0), steps), jnp.arange(steps) < CUE_STEPS
    scan = jax.jit(lambda state, given: jax.lax.scan(step, state, given)[0][0])
    compiled = scan.lower(state, given).compile()
    begun = time.perf_counter()
    v = np.asarray(compiled(state, given))
    return time.perf_counter() - begun, np.maximum(v, 0)


def with_numba(ring: Ring, trials: int, steps: int) -> tuple[float, np.ndarray]:
    """Vectorised loops over one trial at a time, or with a matrix over all, for BLAS's sake."""
    import numba

    on, off = ring.rates_at_thresholds()
    is_even, facilitates, has_matrix = (
        on.shape[1] == 1,
        ring.facilitates,
        np.ndim(ring.inhibition) > 0,
    )
    matrix = (ring.inhibition.T / N if has_matrix else np.zeros((1, 1))).astype(np.float32, "C")
    rate, beta = (np.full(N, x, np.float32) for x in (ring.step, ring.beta))
    one, zero, jit = np.float32(1), np.float32(0), numba.njit(fastmath=True)

    @jit
    def send(v, u, r, output):
        total = zero
        for j in range(N):
            r[j] = output[j + REACH] = x = v[j] if v[j] > 0 else zero
            total += x
            if facilitates:
                output[j + REACH] = x * u[j] * (one / U)
                u[j] += (U - u[j]) * DECAY + GROWTH * (one - u[j]) * x
        for j in range(REACH):
            output[j], output[N + REACH + j] = output[N + j], output[REACH + j]
        return total * np.float32(1 / N)

    @jit
    def dendrites(output, facing, count, on, off):
        count[:] = 0
        for d in range(2 * REACH + 1):
            for j in range(N):
                high, low = (on[d, 0], off[d, 0]) if is_even else (on[d, j], off[d, j])
                up = output[np.uint64(j + d)] > facing[d, j]
                facing[d, j] = low if up else high
                count[j] += one if up else zero

    @jit
    def move(rng, v, count, inhibition, cued, drive):
        for j in range(N):
            drive[j] = SIGMA * rng.standard_normal()
        for j in range(N):
            v[j] += rate[j] * (beta[j] * count[j] - inhibition[j] + drive[j] + cued * CUE[j] - v[j])

    @jit
    def simulate(rng, facing, steps, on, off, matrix):
        v = np.zeros((len(facing), N), np.float32)
        r, count, inhibition = v.copy(), v.copy(), v.copy()
        u, output, drive = v + U, np.zeros(N + 2 * REACH, np.float32), np.zeros(N, np.float32)
        for step in range(steps):
            for k in range(len(v)):
                inhibition[k] = send(v[k], u[k], r[k], output)
                dendrites(output, facing[k], count[k], on, off)
            if has_matrix:
                np.dot(r, matrix, inhibition)
            for k in range(len(v)):
                move(rng, v[k], count[k], inhibition[k], one if step < CUE_STEPS else zero, drive)
        return np.maximum(v, zero)

    def batch(count: int, steps: int) -> np.ndarray:
        facing = np.broadcast_to(on, (count, len(on), N)).copy()
        return simulate(rng, facing, steps, on, off, matrix)

    rng = np.random.Generator(np.random.SFC64(0))
    batch(1, 1)
    begun = time.perf_counter()
    rates = [batch(count, steps) for count in ([trials] if has_matrix else [1] * trials)]
    return time.perf_counter() - begun, np.concatenate(rates)
