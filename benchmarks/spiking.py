"""The spiking cell as a whole command on one core, beside JAX and plain Brian2."""

import tempfile
from collections.abc import Iterator

import numpy as np
import xarray as xr

from benchmarks._timing import Row, apart, cores, dendmem, timed
from benchmarks.peers import spiking as peers

SCALES = 0.8 + 0.002 * np.arange(256)
STAIRCASE = [(120_000, 0), *(e for f in range(20, 70, 5) for e in ((40_000, f), (80_000, 0)))]
LOOP = [(140_000, f) for f in (*range(1, 72), *range(71, 0, -1))]
SWEEP = ("--set", "sweep.NMDA_scale={from: 0.8, to: 1.31, step: 0.002}")
ENDS = ("--set", "record={epoch_ends: [v_dend]}")


def rows() -> Iterator[Row]:
    """A peer runs the first epochs, which must leave the same dendrites up, and is scaled up."""
    jobs = (
        ("Fig. 2C for 256 cells", ("fig2c", *SWEEP, *ENDS), SCALES, STAIRCASE, 5, True, (2, 4)),
        ("`dendmem run fig2b`, one cell", ("fig2b", *ENDS), np.ones(1), LOOP, 36, False, (1, 1)),
    )
    with cores(1), tempfile.TemporaryDirectory() as folder:
        for job, protocol, scales, epochs, part, autapse, targets in jobs:
            run = ("run", *protocol, "-o", "out.nc", "--overwrite", "-q")
            dendmem(*run, "--set", "epochs=[{duration: 1 ms, stimulus: {rate: 1 Hz}}]", cwd=folder)
            ours = timed(lambda run=run: dendmem(*run, cwd=folder))
            ends = xr.load_dataset(f"{folder}/out.nc").v_dend_end.isel(trial=0, epoch=part - 1)
            share = sum(steps for steps, _ in epochs[:part]) / sum(steps for steps, _ in epochs)
            both = {"JAX, float64": peers.with_jax, "Plain Brian2": peers.with_brian2}
            for (name, peer), target in zip(both.items(), targets, strict=True):
                seconds, voltages = apart(peer, scales, epochs[:part], autapse)
                assert np.mean((voltages > -40) == (ends.to_numpy() > -40)) > 0.99, name
                yield Row(job, ours, name, seconds / share, target)
