"""The jobs of `features` as whole commands on one core, beside a plain Brian2 standalone script."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._jobs import JOBS, MATRIX_JOB, POISSON_JOB, RING, dense_weights
from benchmarks._timing import Row, apart, cores, dendmem, timed
from benchmarks.peers import ring, spiking


def _plain(peer: Callable[..., Any], *arguments: object) -> tuple[float, float]:
    """A script's seconds outside its run, and those of the run."""
    runs = []
    whole = timed(lambda: runs.append(apart(peer, *arguments)[0]))
    return whole - runs[0], runs[0]


def rows() -> Iterator[Row]:
    """The script is charged for starting and building, which an edit makes it do again."""
    with cores(1), tempfile.TemporaryDirectory() as folder:

        def command(protocol: dict[str, Any]) -> float:
            Path(folder, "job.yaml").write_text(json.dumps(protocol))
            return timed(lambda: dendmem("run", "job.yaml", "--overwrite", "-q", cwd=folder), 2)

        fixed, run = _plain(ring.with_brian2, np.ones(10), 2000)
        matrix = {**RING, "weights": {"kind": "matrix", "file": "w.npy"}}
        np.save(Path(folder, "w.npy"), dense_weights())
        jobs = {
            **JOBS,
            "A dense weight matrix, 100 trials": (100, 2200, {**MATRIX_JOB, "model": matrix}),
        }
        for job, (trials, steps, keys) in jobs.items():
            peer = fixed + run * trials * steps / (10 * 2000)
            yield Row(job, command({"model": RING, **keys}), "Plain Brian2", peer, 2)

        fixed, run = _plain(spiking.with_brian2, np.ones(500), [(20_000, 40)], True)
        yield Row(
            "Poisson input, 500 cells", command(POISSON_JOB), "Plain Brian2", fixed + 5 * run, 2
        )
