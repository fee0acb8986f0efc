"""Spreads a job's chunks over threads, each with an engine of its own, or over a Dask cluster."""

import itertools
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from typing import Any, Protocol

import cloudpickle
import numpy as np

from brian_dendmem import __version__
from brian_dendmem.cores import allowed_cpus
from brian_dendmem.errors import InputError, SimulationError, at_least
from brian_dendmem.extras import need
from brian_dendmem.progress import progress_bar
from brian_dendmem.sweeps.children import packed
from brian_dendmem.sweeps.fingerprints import package_digest

Chunk = dict[str, np.ndarray]  # named arrays, with one row per run
Tick = Callable[[float], None]
Keep = Callable[[range, Chunk], None]

_CHUNK_SECONDS = 2.0
_LEAST_SECONDS = 0.05
_CHUNK_BYTES = 2**24
_CHUNK_RUNS = 4096


class Work(Protocol):
    """Numbered, independent runs. It is pickled for Dask, and used from several threads."""

    modules: tuple[str, ...]  # a Dask worker must import them in its main thread

    @property
    def definitions(self) -> list[Any]:
        """The users' classes and functions that it holds."""

    @property
    def grain(self) -> int:
        """The fewest runs that are worth a chunk."""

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
            with _dask_client(scheduler) as client:
                _run_on_dask(job, missing, client, keep, tick)


def split(missing: list[range], job: Work, workers: Callable[[], int]) -> Iterator[range]:
    """Chunks of a few seconds, smaller toward the end so that the workers finish together."""
    fits = max(1, _CHUNK_BYTES // max(job.run_bytes, 1))
    grain = min(job.grain, fits)
    most = min(_CHUNK_SECONDS / job.run_seconds, _CHUNK_RUNS, fits)
    left = sum(map(len, missing))
    for runs in missing:
        while runs:
            share = left if workers() == 1 else left / (2 * workers())
            size = min(most, max(share, _LEAST_SECONDS / job.run_seconds))
            size = max(1, -int(-size // grain)) * grain
            yield runs[:size]
            left, runs = left - len(runs[:size]), runs[size:]


def _drain(
    chunks: Iterable[range],
    submit: Callable[[range], Any],
    finished: Callable[[set[Any]], Iterable[Any]],
    window: Callable[[], int],
) -> Iterator[tuple[range, Any]]:
    """Keep only a few chunks in flight, so that memory does not grow with the sweep."""
    chunks = iter(chunks)
    pending: dict[Any, range] = {}
    while True:
        for runs in itertools.islice(chunks, max(0, window() - len(pending))):
            pending[submit(runs)] = runs
        if not pending:
            return
        for future in finished(set(pending)):
            yield pending.pop(future), future.result()


def _run_locally(job: Work, missing: list[range], workers: int, keep: Keep, tick: Tick) -> None:
    """Threads suffice: the work is done by their engines, which are processes."""
    lock = threading.Lock()

    def locked_tick(trials: float) -> None:
        with lock:
            tick(trials)

    def submit(runs: range) -> Future[None]:
        return pool.submit(lambda: keep(runs, job.run(runs, locked_tick)))

    def finished(pending: set[Future[None]]) -> set[Future[None]]:
        return wait(pending, return_when=FIRST_COMPLETED).done

    chunks, pool = split(missing, job, lambda: workers), ThreadPoolExecutor(workers)
    first = list(itertools.islice(chunks, 2))
    try:
        if len(first) == 1:  # spares a short run the start of a thread
            keep(first[0], job.run(first[0], tick))
        else:
            for _ in _drain(itertools.chain(first, chunks), submit, finished, lambda: 2 * workers):
                pass
    except BaseException:
        job.interrupt()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
        job.close()


@contextmanager
def _dask_client(scheduler: Any) -> Iterator[Any]:
    """A client for an address or a cluster, or the user's own client, which stays open."""
    Client = need("distributed", "cluster").Client
    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = (
            f"cannot reach {scheduler}: {error}. Give a running scheduler, as tcp://HOST:PORT."
        )
        raise InputError(problem, ("scheduler",)) from None
    with client:
        yield client


def _run_on_dask(job: Work, missing: list[range], client: Any, keep: Keep, tick: Tick) -> None:
    """Each worker builds for its own processor, and sends its chunks back over the network."""
    import distributed

    modules = job.modules

    class Load(distributed.WorkerPlugin):
        def setup(self, worker: Any) -> None:
            for module in modules:
                import_module(module)

    client.register_plugin(Load(), name="-".join(["brian_dendmem", *modules]))
    sent = client.submit(bytes, packed(job, job.definitions), pure=False)
    futures: set[Any] = set()
    threads = 1

    def window() -> int:
        nonlocal threads
        threads = max(1, sum(client.nthreads().values()))  # workers may come and go
        return 3 * threads

    def submit(runs: range) -> Any:
        key = f"dendmem-{uuid.uuid4().hex}"
        future = client.submit(_run_remotely, sent, package_digest(), runs, key=key)
        futures.add(future)
        return future

    def finished(pending: set[Any]) -> set[Any]:
        done = {next(distributed.as_completed(pending, loop=client.loop))}
        futures.difference_update(done)
        return done

    try:
        for runs, chunk in _drain(
            split(missing, job, lambda: threads + 1), submit, finished, window
        ):
            keep(runs, chunk)
            tick(len(runs))
    except (distributed.KilledWorker, CancelledError, distributed.comm.CommClosedError) as error:
        raise SimulationError(f"the cluster failed: {error!r}. Mend it, and run again.") from None
    finally:
        if client.status == "running":
            client.cancel([sent, *futures])


@lru_cache(maxsize=2)
def _unpacked(sent: bytes) -> Work:
    return cloudpickle.loads(sent)


def _run_remotely(sent: bytes, code: str, runs: range) -> Chunk:
    if code != package_digest():
        raise SimulationError(
            f"a Dask worker has other code than this process (its version is {__version__}). "
            "Install the same brian_dendmem on both."
        )
    job = _unpacked(sent)
    try:
        return job.run(runs, lambda trials: None)
    finally:
        job.close()
