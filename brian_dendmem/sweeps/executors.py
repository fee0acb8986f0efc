"""Spreads a job's chunks over threads, each with an engine of its own, or over a Dask cluster."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np

from brian_dendmem.cores import allowed_cpus
from brian_dendmem.errors import InputError, at_least
from brian_dendmem.extras import need
from brian_dendmem.progress import progress_bar

Chunk = dict[str, np.ndarray]  # named arrays, with one row per run
Tick = Callable[[float], None]
Keep = Callable[[range, Chunk], None]

_CHUNK_SECONDS = 2.0
_LEAST_SECONDS = 0.05
CHUNK_BYTES = 2**24
_CHUNK_RUNS = 4096


class Work(Protocol):
    """Numbered, independent runs. It is pickled for Dask, and used from several threads."""

    modules: tuple[str, ...]  # a Dask worker must import them in its main thread

    @property
    def definitions(self) -> list[Any]:
        """The users' classes and functions that it holds."""

    @property
    def grain(self) -> int:
        """The fewest runs that are worth a chunk, however many bytes they take."""

    @property
    def run_bytes(self) -> int:
        """One run's share of a chunk."""

    @property
    def run_seconds(self) -> float:
        """A guess at one run's time."""

    def run(self, runs: range, tick: Tick) -> Chunk:
        """Do `runs`, telling `tick` of each fraction of a run."""

    def interrupt(self) -> None:
        """Make every thread in `run` raise soon."""

    def close(self) -> None:
        """End the child processes that it started for itself."""


def execute(
    job: Work,
    missing: list[range],
    total: int,
    keep: Keep,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
    unit: str = "trials",
) -> None:
    """Do the `missing` ones of `total` runs, and hand each finished chunk to `keep`."""
    if workers is not None:
        at_least(1, workers=workers)
    if workers and scheduler is not None:
        raise InputError("cannot go with a scheduler, which has its own. Drop one.", ("workers",))
    with progress_bar(total, total - sum(map(len, missing)), unit, progress) as tick:
        if scheduler is None:
            _run_locally(job, missing, workers or allowed_cpus(), keep, tick)
        else:
            need("distributed", "cluster")
            from brian_dendmem.sweeps.cluster import run_on_dask

            run_on_dask(job, missing, scheduler, keep, tick)


def split(missing: list[range], job: Work, workers: Callable[[], int]) -> Iterator[range]:
    """Chunks of a few seconds, smaller toward the end so that the workers finish together."""
    grain, fits = job.grain, CHUNK_BYTES // max(job.run_bytes, 1)
    most = min(_CHUNK_SECONDS / job.run_seconds, _CHUNK_RUNS, fits)
    left = sum(map(len, missing))
    for runs in missing:
        while runs:
            share = left if workers() == 1 else left / (2 * workers())
            size = min(most, max(share, _LEAST_SECONDS / job.run_seconds))
            size = max(1, -int(-size // grain)) * grain
            yield runs[:size]
            left, runs = left - len(runs[:size]), runs[size:]


def drain(
    chunks: Iterable[range], submit: Callable[[range], Any], window: Callable[[], int]
) -> Iterator[tuple[range, Any]]:
    """Each chunk's result. Only `window` are in flight, so memory does not grow with the sweep."""
    chunks = iter(chunks)
    pending: dict[Any, range] = {}
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    while True:
        for runs in itertools.islice(chunks, max(0, window() - len(pending))):
            pending[future := submit(runs)] = runs
            future.add_done_callback(finished.put)
        if not pending:
            return
        future = finished.get()
        yield pending.pop(future), future.result()


def _run_locally(job: Work, missing: list[range], workers: int, keep: Keep, tick: Tick) -> None:
    """Threads suffice: the work is done by their engines, which are processes."""
    lock = threading.Lock()

    def locked_tick(trials: float) -> None:
        with lock:
            tick(trials)

    def submit(runs: range) -> Future[None]:
        return pool.submit(lambda: keep(runs, job.run(runs, locked_tick)))

    chunks, pool = split(missing, job, lambda: workers), ThreadPoolExecutor(workers)
    first = list(itertools.islice(chunks, 2))
    try:
        if len(first) == 1:  # spares a short run the start of a thread
            keep(first[0], job.run(first[0], tick))
        else:
            for _ in drain(itertools.chain(first, chunks), submit, lambda: 2 * workers):
                pass
    except BaseException:
        job.interrupt()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        job.close()
