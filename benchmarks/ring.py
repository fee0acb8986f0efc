"""Fig. 7A,B as a whole command on one core, beside three peers."""

import tempfile
from collections.abc import Iterator

import numpy as np
import xarray as xr

from benchmarks._timing import Row, apart, cores, dendmem, timed
from benchmarks.peers import ring as peers

GAPS, TRIALS, STEPS = np.linspace(0, 2, 11), 400, 10_000
# How many of each condition's trials a peer runs; its time is scaled up to all of them.
PEERS = {
    "Numba": (peers.with_numba, 8),
    "JAX, float32": (peers.with_jax, 4),
    "Plain Brian2": (peers.with_brian2, 1),
}


def rows() -> Iterator[Row]:
    """Also checks that each peer holds a bump as high as ours."""
    with cores(1), tempfile.TemporaryDirectory() as folder:
        run = ("run", "fig7ab", "--overwrite", "-q")
        dendmem(*run, "--set", "trials=1", cwd=folder)
        ours = timed(lambda: dendmem(*run, cwd=folder))
        amplitude = xr.load_dataset(f"{folder}/fig7ab.nc").amplitude[..., -1].mean().item()
        for name, (peer, trials) in PEERS.items():
            seconds, rates = apart(peer, np.repeat(GAPS, trials), STEPS)
            np.testing.assert_allclose(np.sort(rates)[:, -10:].mean(), amplitude, rtol=0.03)
            yield Row("`dendmem run fig7ab`", ours, name, seconds * TRIALS / trials, 4)

        def sized(n: int, trials: int) -> float:
            changes = ("--set", f"n={n}", "--set", f"trials={trials}")
            dendmem(*run, "--set", f"n={n}", "--set", "trials=1", cwd=folder)
            return timed(lambda: dendmem(*run, *changes, cwd=folder))

        yield Row(
            "The same with n = 3,600 and 10 trials",
            sized(3600, 10),
            "n = 360, 100 trials",
            sized(360, 100),
            0.5,
        )
