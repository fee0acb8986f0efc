"""Fig. 7A,B's noisy delay in JAX, Numba and plain Brian2.

Each keeps only a band of 21 dendrites per neuron, and starts from a given bump, so none pays for
the first two seconds. Each returns the seconds that it took, less compilation, and the final rates.
"""

import time
from functools import cache

import numpy as np

from benchmarks.peers.devices import select_device, timed_run

N, REACH, SIGMA, STEP = 360, 10, 10.0, 1 / 50
OFFSETS = np.arange(-REACH, REACH + 1)
WEIGHTS = 18 / (np.abs(OFFSETS) + 2) ** 2


@cache
def bump() -> np.ndarray:
    """The voltages after Fig. 7's cue and settling."""
    v, up = np.zeros(N), np.zeros((len(OFFSETS), N), bool)
    cue = 15 * np.exp(-((np.arange(N) - 180) ** 2) / 200)
    for step in range(2000):
        r = np.maximum(v, 0)
        up = WEIGHTS[:, None] * r[(np.arange(N) + OFFSETS[:, None]) % N] > 3
        v = v + STEP * (-v + up.sum(0) - r.sum() / N + cue * (step < 1000))
    return v


def with_jax(gaps: np.ndarray, steps: int, every: int = 0) -> tuple[float, np.ndarray]:
    """A scan in float32, with one trial for each of `gaps`. It can record `every` so many steps."""
    import jax
    import jax.numpy as jnp

    gap = jnp.asarray(gaps, jnp.float32)[:, None]

    def step(state, key):
        v, up = state
        r = jnp.maximum(v, 0)
        padded = jnp.concatenate([r[:, -REACH:], r, r[:, :REACH]], axis=1)
        drive = [np.float32(w) * padded[:, d : d + N] for d, w in enumerate(WEIGHTS)]
        # One bit for each dendrite of the band.
        turn_on = sum((x > 3 + gap).astype(jnp.uint32) << d for d, x in enumerate(drive))
        stay_on = sum((x > 3 - gap).astype(jnp.uint32) << d for d, x in enumerate(drive))
        up = (up | turn_on) & stay_on
        noise = SIGMA * jax.random.normal(key, v.shape, jnp.float32)
        total = jax.lax.population_count(up).astype(jnp.float32) - r.sum(1, keepdims=True) / N
        return (v + STEP * (total - v + noise), up), None

    start = bump()
    was_up = WEIGHTS[:, None] * np.maximum(start, 0)[(np.arange(N) + OFFSETS[:, None]) % N] > 3
    bits = (was_up << np.arange(len(OFFSETS))[:, None]).sum(0).astype(np.uint32)
    state = [jnp.tile(each, (len(gaps), 1)) for each in (start.astype(np.float32), bits)]
    keys = jax.random.split(jax.random.key(0), steps).reshape(-1, every or steps)

    def stretch(state, keys):
        state = jax.lax.scan(step, state, keys)[0]
        return state, jnp.maximum(state[0], 0)

    scan = jax.jit(lambda state, keys: jax.lax.scan(stretch, tuple(state), keys)[1])
    compiled = scan.lower(state, keys).compile()
    begun = time.perf_counter()
    rates = np.asarray(compiled(state, keys))
    return time.perf_counter() - begun, rates[-1]


def with_numba(gaps: np.ndarray, steps: int) -> tuple[float, np.ndarray]:
    """Vectorised float32 loops over one trial at a time, with NumPy's ziggurat noise."""
    import numba

    # Small functions, as LLVM vectorises each far better alone than all in one.
    @numba.njit(fastmath=True)
    def draw(rng, drive):
        for j in range(N):
            drive[j] = SIGMA * rng.standard_normal()

    @numba.njit(fastmath=True)
    def dendrites(r, threshold, drive, rise, fall):
        # A dendrite's state is the threshold that it now faces.
        for d in range(2 * REACH + 1):
            high, low = rise[d], fall[d]
            for j in range(N):
                on = r[np.uint64(j + d)] > threshold[d, j]
                threshold[d, j] = low if on else high
                drive[j] += np.float32(1) if on else np.float32(0)

    @numba.njit(fastmath=True)
    def rectify(v, r):
        total = np.float32(0)
        for j in range(N):
            r[j + REACH] = v[j] if v[j] > 0 else np.float32(0)
            total += v[j] if v[j] > 0 else np.float32(0)
        for j in range(REACH):
            r[j], r[N + REACH + j] = r[N + j], r[REACH + j]
        return total * np.float32(1 / N)

    @numba.njit(fastmath=True)
    def trial(v, threshold, rise, fall, steps, rng):
        r, drive = np.zeros(N + 2 * REACH, np.float32), np.empty(N, np.float32)
        for _ in range(steps):
            inhibition = rectify(v, r)
            draw(rng, drive)
            dendrites(r, threshold, drive, rise, fall)
            for j in range(N):
                v[j] += np.float32(STEP) * (drive[j] - v[j] - inhibition)
        return np.maximum(v, 0)

    def simulate(start, gaps, steps, rng):
        out = []
        for gap in gaps:
            state = (
                start,
                np.repeat(3 / WEIGHTS[:, None], N, 1),
                (3 + gap) / WEIGHTS,
                (3 - gap) / WEIGHTS,
            )
            out.append(trial(*(each.astype(np.float32) for each in state), steps, rng))
        return np.array(out)

    start, rng = bump(), np.random.Generator(np.random.SFC64(0))
    simulate(start, gaps[:1], 1, rng)
    begun = time.perf_counter()
    rates = simulate(start, gaps, steps, rng)
    return time.perf_counter() - begun, rates


def with_brian2(
    gaps: np.ndarray, steps: int, device: str = "cpp_standalone", monitor: bool = False
) -> tuple[float, np.ndarray]:
    """Summed Synapses, as a Brian2 user would write it. Call it in a process of its own."""
    import brian2 as b

    select_device(device)
    b.defaultclock.dt = b.ms
    trials, start = len(gaps), bump()
    pool = b.NeuronGroup(trials, "total : 1")
    ring = b.NeuronGroup(
        trials * N,
        f"""dv/dt = (-v + n_up - total/{N} + {SIGMA}*sqrt(ms)*xi) / (50*ms) : 1
        r = clip(v, 0, inf) : 1
        n_up : 1
        gap : 1 (constant)
        total : 1 (linked)""",
        method="euler",
    )
    trial, neuron = np.divmod(np.arange(trials * N), N)
    ring.total = b.linked_var(pool, "total", index=trial)
    ring.v, ring.gap = start[neuron], gaps[trial]
    inhibition = b.Synapses(ring, pool, "total_post = r_pre : 1 (summed)")
    inhibition.connect(i=np.arange(trials * N), j=trial)
    band = b.Synapses(ring, ring, "w : 1 (constant)\nup : 1\nn_up_post = up : 1 (summed)")
    source = (neuron[:, None] + OFFSETS) % N
    band.connect(i=(trial[:, None] * N + source).ravel(), j=np.repeat(np.arange(trials * N), 21))
    band.w = np.tile(WEIGHTS, trials * N)
    band.up = (WEIGHTS * start[source] > 3).ravel()
    band.run_regularly("up = int(w*r_pre > 3 + gap_pre*(1 - 2*up))")
    monitors = [b.StateMonitor(ring, "r", record=True)] if monitor else []
    seconds = timed_run(b.Network(pool, ring, inhibition, band, monitors), steps * b.ms)
    return seconds, np.maximum(ring.v[:], 0).reshape(trials, N)
