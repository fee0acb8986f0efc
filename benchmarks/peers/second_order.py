"""The spiking cell and ring in JAX and Numba, by the package's method, step and precision.

Voltages are in double precision, and dendritic currents in single. Both peers do less than the
package: they keep one pair of gates for each cell, have no GABA, and do not watch their error.
Each returns its seconds, less compilation, and the number of dendrites that end up.
Units: mV, ms, uS and nF.
"""

import time
from typing import NamedTuple

import numpy as np

DT, C = 0.25, 10.0
AMPA, NMDA, INH = (np.exp(-DT / tau) for tau in (2, 100, 10))
MEAN_AMPA, MEAN_NMDA, MEAN_INH = ((1 - left) / -np.log(left) for left in (AMPA, NMDA, INH))


class Job(NamedTuple):
    """Cells under a current for `cue` steps, and then without it for `rest` steps."""

    g_NMDA: np.ndarray  # by dendrite and cell
    reach: int  # of a ring's dendrites to either side; 0 for cells with a synapse onto themselves
    current: np.ndarray
    tonic: float
    g_ds: float
    w_inh: float
    sigma: float
    cue: int
    rest: int


def cells(scales: np.ndarray, cue: int, rest: int) -> Job:
    """Cells with these NMDA scales, under 30 nA/mm**2."""
    g = np.outer(48 / (np.arange(1, 11) + 4.5) ** 0.54, scales)
    return Job(g, 0, np.full(len(scales), 30.0), 17.2, 0.007, 0.0, 0.0, cue, rest)


def ring(current: np.ndarray, cue: int, rest: int) -> Job:
    """The preset ring, with its noise."""
    g = np.outer(48 / (1.25 * np.abs(np.arange(-10, 11)) + 7.5) ** 0.54, np.ones(len(current)))
    return Job(g, 10, current, 21.0, 0.01, 0.002, 3.0, cue, rest)


def _relaxed(z, one=1.0):
    p = one + z * (z * (one / 6) - one / 2)
    return p / (one - z * p)


def with_jax(job: Job, trials: int = 1) -> tuple[float, float]:
    """A scan, mapped over trials."""
    import jax
    import jax.numpy as jnp

    count, n = job.g_NMDA.shape
    g, f = job.g_NMDA.astype(np.float32), np.float32

    def seen(gate):
        if not job.reach:
            return gate.astype(f)
        wrapped = jnp.concatenate([gate[-job.reach :], gate, gate[: job.reach]]).astype(f)
        return jnp.stack([wrapped[k : k + n] for k in range(count)])

    def step(state, given):
        (vs, left, before, ampa, nmda, g_inh, vd), (current, key) = state, given
        total = vd.sum(axis=0)
        held = jnp.minimum(left, DT)
        free, first = DT - held, jnp.where(left > 0, -80.0, vs)
        leak, drive = 0.5 + g_inh * MEAN_INH, job.tonic + current * job.current
        if job.sigma:
            drive += job.sigma / DT**0.5 * jax.random.normal(key, (n,), f)
        drive += job.g_ds * (1.5 * total - 0.5 * before - count * first) - leak * (first + 80)
        change = free / C * drive * _relaxed(-free / C * (leak + count * job.g_ds))
        fired = first + change > -50
        share = jnp.where(fired, (-50 - first) / change, 1)
        span = free * share
        left = jnp.where(fired, 3 - (free - span), jnp.maximum(left - DT, 0))
        soma = (30 + (first + share * change / 2 - 30) * span / DT).astype(f)
        phase = (held + span) / DT
        up_a, up_n = (
            fired * 0.5 * (1 - s * (1 - phase * (1 - d))) for s, d in ((ampa, AMPA), (nmda, NMDA))
        )
        ampa, nmda = ampa + up_a * (1 - phase), nmda + up_n * (1 - phase)
        v = vd.astype(f)
        kir, block = 1 / (1 + jnp.exp(0.1 * v + 10)), 1 / (1 + 0.15 * jnp.exp(-0.08 * v))
        g_a, g_k = seen(ampa * (0.38 * MEAN_AMPA)), 8.6 * kir
        g_n = g * seen(nmda * MEAN_NMDA) * block
        out = 0.514 * v + 40 - 0.014 * soma + g_k * (v + 90) + (g_a + g_n) * v
        slope = 0.514 + g_a + g_k * (1 + 0.1 * (v + 90) * (kir - 1))
        slope += g_n * (1 - 0.08 * v * (block - 1))
        vd = vd - DT / C * out * _relaxed(-DT / C * slope)
        vs, g_inh = jnp.where(left > 0, 30.0, first + change), g_inh * INH + job.w_inh * fired.sum()
        ampa, nmda = ampa * AMPA + up_a * phase, nmda * NMDA + up_n * phase
        return (vs, left, total, ampa, nmda, g_inh, vd), None

    def trial(key):
        zero, on = jnp.zeros(n), jnp.arange(job.cue + job.rest) < job.cue
        state = (zero - 70, zero, zero - 70 * count, zero, zero, zero[0], jnp.zeros(g.shape) - 70)
        return (jax.lax.scan(step, state, (on, jax.random.split(key, len(on))))[0][-1] > -40).sum()

    with jax.enable_x64(True):
        keys = jax.random.split(jax.random.key(0), trials)
        compiled = jax.jit(jax.vmap(trial)).lower(keys).compile()
        begun = time.perf_counter()
        up = np.asarray(compiled(keys))
    return time.perf_counter() - begun, up.mean()


def with_numba(job: Job, own_exp: bool = False) -> tuple[float, float]:
    """Loops over cells. With `own_exp`, a polynomial takes the place of ``exp``, and vectorises."""
    import numba

    f = np.float32
    jit = numba.njit(fastmath=True, error_model="numpy", inline="always")
    relaxed = jit(_relaxed)

    @jit
    def relaxed32(z):
        p = f(1) + z * (z * f(1 / 6) - f(0.5))
        return p / (f(1) - z * p)

    @jit
    def exp(x):
        if not own_exp:
            return np.exp(x)
        whole = np.floor(x * f(1.44269504) + f(0.5))
        y = x * f(1.44269504) - whole
        p = f(0.0555035711) + y * (f(0.00967603192) + y * f(0.00133908634))
        p = f(1) + y * (f(0.693147188) + y * (f(0.240221075) + y * p))
        return p * np.int32((np.int32(whole) + 127) << 23).view(f)

    @jit
    def dendrites(vd, g, ampa, nmda, soma, total):
        for i in range(len(vd)):
            v = f(vd[i])
            kir = f(1) / (f(1) + exp(f(0.1) * v + f(10)))
            block = f(1) / (f(1) + f(0.15) * exp(f(-0.08) * v))
            g_k, g_n = f(8.6) * kir, g[i] * nmda[i] * block
            out = f(0.514) * v + soma[i] + g_k * (v + f(90)) + (ampa[i] + g_n) * v
            slope = f(0.514) + ampa[i] + g_k * (f(1) + (f(0.1) * v + f(9)) * (kir - f(1)))
            slope += g_n * (f(1) - f(0.08) * v * (block - f(1)))
            vd[i] -= f(DT / C) * out * relaxed32(f(-DT / C) * slope)
            total[i] += vd[i]

    @numba.njit(fastmath=True, error_model="numpy")
    def simulate(g, reach, current, tonic, g_ds, w_inh, sigma, cue, rest, rng):
        count, n = g.shape
        vs, vd, g_inh = np.full(n, -70.0), np.full((count, n), -70.0), 0.0
        total, before = vd.sum(axis=0), vd.sum(axis=0)
        left, ampa, nmda, z = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n, f)
        seen, soma = np.zeros((2, n + 2 * reach), f), np.zeros(n, f)
        seen_a, seen_n = seen[0, reach : reach + n], seen[1, reach : reach + n]
        for step in range(cue + rest):
            if sigma:
                z = rng.standard_normal(n, f)
            leak, on, spikes = 0.5 + g_inh * MEAN_INH, 1.0 * (step < cue), 0.0
            for i in range(n):
                held = min(left[i], DT)
                free, first = DT - held, -80.0 if left[i] > 0 else vs[i]
                drive = tonic + on * current[i] + sigma / DT**0.5 * z[i] - leak * (first + 80)
                drive += g_ds * (1.5 * total[i] - 0.5 * before[i] - count * first)
                change = free / C * drive * relaxed(-free / C * (leak + count * g_ds), 1.0)
                fired = 1.0 if first + change > -50 else 0.0
                share = (-50 - first) / change if fired else 1.0
                span = free * share
                left[i] = 3 - (free - span) if fired else max(left[i] - DT, 0.0)
                soma[i] = 40 - 0.014 * (30 + (first + share * change / 2 - 30) * span / DT)
                vs[i], phase = 30.0 if left[i] > 0 else first + change, (held + span) / DT
                up_a = fired * 0.5 * (1 - ampa[i] * (1 - phase * (1 - AMPA)))
                up_n = fired * 0.5 * (1 - nmda[i] * (1 - phase * (1 - NMDA)))
                a, s = ampa[i] + up_a * (1 - phase), nmda[i] + up_n * (1 - phase)
                seen_a[i], seen_n[i] = max(a * (0.38 * MEAN_AMPA), 1e-20), s * MEAN_NMDA
                ampa[i], nmda[i] = a * AMPA + up_a * phase + 1e-30, s * NMDA + up_n * phase
                before[i], total[i], spikes = total[i], 0.0, spikes + fired
            g_inh = g_inh * INH + w_inh * spikes
            for k in range(reach):
                for row in range(2):
                    seen[row, k], seen[row, n + reach + k] = seen[row, n + k], seen[row, reach + k]
            for k in range(count):
                at = k if reach else 0
                dendrites(vd[k], g[k], seen[0, at : at + n], seen[1, at : at + n], soma, total)
        return (vd > -40).sum()

    arguments = job.g_NMDA.astype(f), *job[1:-2]
    simulate(*arguments, 1, 1, rng := np.random.default_rng(0))
    begun = time.perf_counter()
    up = simulate(*arguments, job.cue, job.rest, rng)
    return time.perf_counter() - begun, up
