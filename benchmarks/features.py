"""Protocols in Python, theory and plots on one core, on inputs other than the paper's."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks._jobs import CUE, JOBS, MATRIX_JOB, POISSON_JOB, RING, dense_weights, noisy
from benchmarks._timing import Row, apart, cores, timed
from benchmarks.peers import ring, spiking


def protocol_seconds(**keys: Any) -> float:
    """Making a protocol and running it, once its program is built."""
    from brian_dendmem import Protocol

    return timed(lambda: Protocol(**keys).run(progress=False), repeats=2)


def plain_trial(steps: int) -> float:
    """Making plain Brian2's ring and running it, once its code is compiled."""
    return timed(lambda: ring.with_brian2(np.ones(1), steps, "cython"), repeats=2)


def dense_ring(w: np.ndarray, steps: int) -> None:
    """Eqs. 13 and 14 in NumPy, as any matrix needs without our sorting."""
    rng, v, up = np.random.default_rng(0), ring.bump().copy(), np.zeros(w.shape, bool)
    for _ in range(steps):
        r = np.maximum(v, 0)
        drive = w * r
        up = (up | (drive > 4)) & (drive > 2)
        v += (up.sum(axis=1) - v - r.mean() + 10 * rng.standard_normal(len(v))) / 50


def dense_autapse(stimuli: np.ndarray, steps: int) -> None:
    """Eqs. 5 to 8 in NumPy."""
    w, r, up = 4 / np.arange(1, 361), np.zeros(len(stimuli)), np.zeros((len(stimuli), 360), bool)
    for _ in range(steps):
        drive = r[:, None] * w
        up = (up | (drive > 9)) & (drive > 2)
        r += (up.sum(axis=1) - r + stimuli) / 50


def _ring_rows() -> Iterator[Row]:
    # The peers are charged only for the plain noisy steps, and nothing for the feature.
    batched = apart(ring.with_jax, np.ones(40), 2000)[0] / (40 * 2000)
    single = (
        min(apart(peer, np.ones(1), 20_000)[0] for peer in (ring.with_jax, ring.with_numba))
        / 20_000
    )
    for job, (trials, steps, keys) in JOBS.items():
        peer, per_step = ("JAX or Numba", single) if trials == 1 else ("JAX", batched)
        ours = protocol_seconds(model=RING, **keys)
        yield Row(job, ours, peer, trials * steps * per_step, 2)
        if job == "One short trial":
            yield Row(job, ours, "Plain Brian2, Cython", apart(plain_trial, steps), 2)

    w = dense_weights()
    ours = protocol_seconds(model={**RING, "weights": w}, **MATRIX_JOB)
    yield Row(
        "A dense weight matrix, 100 trials",
        ours,
        "NumPy",
        timed(lambda: dense_ring(w, 2200)) * 100,
        2,
    )

    task = {"trials": 20, "task": {"noise": 5}}
    plain = protocol_seconds(
        model="ring",
        trials=640,
        epochs=[noisy("1 s"), {**CUE, "noise": 5}, noisy("4.3 s")],
        record={"every": "50 ms"},
    )
    for model, rings in (("overwrite", 1), ("ordinal", 2)):
        ours = protocol_seconds(model=model, **task)
        yield Row(f"The task, `{model}`", ours, "As many plain rings", plain * rings / 2, 1 / 1.5)


def rows() -> Iterator[Row]:
    """Each of our times includes making the protocol."""
    from matplotlib.figure import Figure
    from scipy.optimize import brentq

    from brian_dendmem import Protocol, RateAutapse, theory
    from brian_dendmem.plotting import plot_result

    with cores(1):
        yield from _ring_rows()
        stimuli = np.linspace(1, 30, 2000)
        epochs = {"duration": "2 s", "stimulus": {"amplitude": "A"}}
        ours = protocol_seconds(
            model="rate-autapse", sweep={"A": stimuli}, epochs=epochs, record={"every": "1 s"}
        )
        yield Row(
            "Rate autapse, 2,000 conditions",
            ours,
            "NumPy",
            timed(lambda: dense_autapse(stimuli, 200)) * 10,
            2,
        )

        ours = protocol_seconds(**POISSON_JOB)
        peer, _ = apart(spiking.with_jax, np.ones(500), [(20_000, 40)], True)
        yield Row("Poisson input, 500 cells", ours, "JAX, periodic input", 5 * peer, 2)

        stimuli = np.linspace(4, 300, 10_000)
        ours = timed(lambda: theory.memory_map(RateAutapse, stimuli), 3)
        roots = timed(
            lambda: [brentq(lambda m, s=s: 9 * (m + 1) / 4 - m - s, 0, 360) for s in stimuli], 3
        )
        yield Row("`memory_map`, 10,000 stimuli", ours, "SciPy's root finder", roots, 2)

        result = Protocol.from_yaml("fig7ab", {"trials": 100}).run(progress=False)

        def plainly() -> Figure:
            figure = Figure(figsize=(10.4, 7.6), layout="constrained")
            a, b, c, d = figure.subplots(2, 2).flat
            result.location.var("trial").plot.line(x="time", ax=a)
            result.location.var("trial")[:, -1].plot(ax=b)
            c.plot(result.time, result.amplitude[:, :10].stack(run=("gap", "trial")))
            result.amplitude.mean("trial")[:, -1].plot(ax=d)
            return figure

        ours, peer = (
            timed(lambda f=f: f().savefig(io.BytesIO()), 3)
            for f in (lambda: plot_result(result), plainly)
        )
        yield Row("Plotting Fig. 7's result", ours, "xarray's plots", peer)
