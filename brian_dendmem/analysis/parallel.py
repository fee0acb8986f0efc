"""Repeats a random computation, with one result on any number of threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from brian_dendmem.analysis.resampling import Seed
from brian_dendmem.cores import allowed_cpus
from brian_dendmem.errors import at_least
from brian_dendmem.extras import need

Advance = Callable[[float], None]


def repeated[T](
    task: Callable[[np.random.Generator], T],
    count: int,
    seed: Seed,
    workers: int | None,
    advance: Advance | None = None,
) -> Iterator[T]:
    """The results of `count` calls of `task`, in order, each with a generator of its own."""
    workers = allowed_cpus() if workers is None else workers
    at_least(1, workers=workers)
    # libsvm and BLAS release the interpreter lock. BLAS's own threads only slow products so small.
    with need("threadpoolctl", "analysis").threadpool_limits(1, "blas"):
        executor = ThreadPoolExecutor(workers)
        try:
            for result in executor.map(task, np.random.default_rng(seed).spawn(count)):
                if advance:
                    advance(1)
                yield result
        finally:
            executor.shutdown(cancel_futures=True)


def stacked(draw: Callable[[], Any], count: int, shape: tuple[int, ...]) -> np.ndarray:
    """The results (resample, *shape) of `count` calls of `draw`, which is too quick for threads."""
    at_least(0, resamples=count)
    return np.reshape([draw() for _ in range(count)], (count, *shape))
