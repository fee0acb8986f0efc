"""All that needs a GPU: ``python -m benchmarks.gpu`` runs the tests, and then the timings."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks._timing import Row, apart, timed
from benchmarks.peers import ring

SIZES = (1, 4, 16, 64, 400)  # trials in each of Fig. 7's 11 conditions
LARGE = 9091  # makes 100,001


def jax_on_gpu(trials: int) -> float | None:
    """The seconds of 1,000 steps; None if JAX has no GPU."""
    import jax

    return ring.with_jax(np.ones(trials), 1000)[0] if jax.default_backend() == "gpu" else None


def rows() -> Iterator[Row]:
    """Compilation has a row of its own. Without a GPU there are no rows."""
    from brian_dendmem import InputError, Protocol
    from brian_dendmem.codegen.cuda_toolkit import usable_gpu
    from brian_dendmem.cores import allowed_cpus

    try:
        gpu = usable_gpu()
    except InputError as error:
        print(f"Not timed: {error}")
        return

    def seconds(trials: int, backend: str) -> float:
        protocol = Protocol.from_yaml("fig7ab", {"trials": trials})
        return timed(lambda: protocol.run(backend=backend, progress=False))

    built = timed(lambda: Protocol.from_yaml("fig7ab").build_for_gpu(gpu.capability))
    plain: list[float] = []
    whole = timed(
        lambda: plain.append(apart(ring.with_brian2, np.ones(1100), 500, "cuda_standalone")[0])
    )
    yield Row(
        f"Compiling for {gpu.name}, or finding the build",
        built,
        "Plain brian2cuda",
        whole - plain[0],
    )

    seconds(1, "cpp")
    cpu = f"Our C++ on {allowed_cpus()} cores"
    times = {trials: (seconds(trials, "cuda"), seconds(trials, "cpp")) for trials in SIZES}
    for trials, (ours, on_cpu) in times.items():
        yield Row(f"Fig. 7A,B with {11 * trials:,} trials", ours, cpu, on_cpu)
    faster = [11 * trials for trials, (ours, on_cpu) in times.items() if ours < on_cpu]
    print(
        f"The GPU overtakes the CPU at {faster[0]:,} trials." if faster else "The CPU stays ahead."
    )

    large = seconds(LARGE, "cuda")
    yield Row("100,000 trials", large, f"{cpu}, scaled up", times[400][1] * LARGE / 400)
    # Each peer runs part of the noisy delay, and is scaled up to all of it.
    for trials, ours in ((4400, times[400][0]), (11 * LARGE, large)):
        job = f"{trials:,} trials"
        yield Row(job, ours, "Plain brian2cuda", plain[0] * 20 * trials / 1100, 2)
        if (scan := apart(jax_on_gpu, trials)) is None:
            print("JAX has no GPU here. Install jax[cuda13] or jax[cuda12] to time it.")
        else:
            yield Row(job, ours, "JAX on the GPU", 10 * scan, 2)


if __name__ == "__main__":
    import pytest

    from benchmarks.__main__ import HEADER, line
    from brian_dendmem import InputError
    from brian_dendmem.codegen.cuda_toolkit import usable_gpu

    try:
        usable_gpu()
    except InputError as error:
        sys.exit(str(error))
    status = pytest.main(
        [str(Path(__file__).parent.parent / "tests/cuda"), "-q", "-n", "4", "-k", "gpu"]
    )
    print(HEADER)
    for row in rows():
        print(line(row), flush=True)
    sys.exit(status)
