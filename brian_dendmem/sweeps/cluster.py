"""Runs a job's chunks on Dask. Each worker builds for its own processor, and sends them back."""

import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import cloudpickle
import distributed
from distributed.comm import CommClosedError

from brian_dendmem import __version__
from brian_dendmem.errors import InputError, SimulationError
from brian_dendmem.sweeps.children import packed
from brian_dendmem.sweeps.executors import Chunk, Keep, Tick, Work, drain, split
from brian_dendmem.sweeps.fingerprints import package_digest

# An adaptive cluster grows by the work that it sees queued. Results wait on the workers until
# they are fetched, so the queue is bounded.
_QUEUED_CHUNKS, _QUEUED_BYTES = 1024, 2**30
_unpacking = threading.Lock()


class _Host(distributed.WorkerPlugin):
    """Keeps a job and its programs on a worker for as long as Dask keeps the job's packed form.

    Dask drops that when the run ends, is cancelled or loses its client.
    """

    idempotent = True  # a second run must not replace the first one's

    def __init__(self, modules: tuple[str, ...]) -> None:
        self.name, self.modules = "-".join(["brian_dendmem", *modules]), modules
        self.jobs: dict[str, Work] = {}

    def setup(self, worker: Any) -> None:
        for module in self.modules:
            import_module(module)

    def transition(self, key: Any, start: str, finish: str, **details: Any) -> None:
        if finish == "released":
            self.end(key)

    def teardown(self, worker: Any) -> None:
        for key in list(self.jobs):
            self.end(key)

    def end(self, key: str) -> None:
        if job := self.jobs.pop(key, None):
            job.interrupt()
            job.close()


def _key(name: str) -> str:
    """That of a packed job. As an argument of a task, Dask could put the job in its place."""
    return f"dendmem_job-{name}"


def _run_remotely(host_name: str, name: str, sent: bytes, code: str, runs: range) -> Chunk:
    if code != package_digest():
        problem = f"a Dask worker has other code than this process (its version is {__version__})"
        raise SimulationError(f"{problem}. Install the same brian_dendmem on both.")
    worker, key = distributed.get_worker(), _key(name)
    host: Any = worker.plugins[host_name]
    with _unpacking:
        if not (job := host.jobs.get(key)):
            job = host.jobs[key] = cloudpickle.loads(sent)
    if key not in worker.data:  # cancelled while it was unpacked
        host.end(key)
    return job.run(runs, lambda trials: None)


@contextmanager
def _client(scheduler: Any) -> Iterator[Any]:
    """A client for an address or a cluster, or the user's own client, which stays open."""
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        problem = (
            f"cannot reach {scheduler}: {error}. Give a running scheduler, as tcp://HOST:PORT."
        )
        raise InputError(problem, ("scheduler",)) from None
    with client:
        yield client


def run_on_dask(job: Work, missing: list[range], scheduler: Any, keep: Keep, tick: Tick) -> None:
    """Do the `missing` runs, and hand each finished chunk to `keep`."""
    host, name = _Host(job.modules), uuid.uuid4().hex
    chunk_bytes = max(1, len(next(split(missing, job, lambda: 1), ())) * job.run_bytes)
    threads = 1

    def window() -> int:
        nonlocal threads
        threads = max(1, sum(client.nthreads().values()))  # workers may come and go
        return 3 * threads + min(_QUEUED_CHUNKS, _QUEUED_BYTES // chunk_bytes)

    def submit(runs: range) -> Any:
        arguments = host.name, name, sent, package_digest(), runs
        return client.submit(_run_remotely, *arguments, key=f"dendmem-{uuid.uuid4().hex}")

    with _client(scheduler) as client:
        client.register_plugin(host)
        sent = client.submit(bytes, packed(job, job.definitions), key=_key(name))
        try:
            for runs, chunk in drain(split(missing, job, lambda: threads + 1), submit, window):
                keep(runs, chunk)
                tick(len(runs))
        except (CancelledError, distributed.KilledWorker, CommClosedError) as error:
            problem = f"the cluster failed, or the run was cancelled: {error!r}"
            raise SimulationError(f"{problem}. Mend it, and run again.") from None
        finally:
            if client.status == "running":
                client.cancel(sent)  # and with it every chunk
