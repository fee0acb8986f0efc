"""Runs protocols on engines that it keeps alive."""

import secrets
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from brian_dendmem.codegen.cuda_toolkit import usable_gpu
from brian_dendmem.cores import allowed_cpus
from brian_dendmem.engine.builder import Builder
from brian_dendmem.engine.pool import EnginePool
from brian_dendmem.engine.toolchain import NO_COMPILER, compiler_identity
from brian_dendmem.errors import InputError, at_least, under, unknown
from brian_dendmem.protocols import results
from brian_dendmem.protocols.checks import check, check_draws
from brian_dendmem.protocols.job import BACKENDS, Job
from brian_dendmem.result_files import as_path
from brian_dendmem.sweeps import stores
from brian_dendmem.sweeps.executors import execute
from brian_dendmem.sweeps.fingerprints import digest, package_digest

if TYPE_CHECKING:
    import xarray as xr

    from brian_dendmem.protocols.protocol import Protocol


class Simulator:
    """A protocol's programs, kept running between runs. Make one with `Protocol.simulator`.

    Use it in a ``with`` block, or call `close`. It keeps the model as it was at the first run.
    """

    def __init__(
        self,
        protocol: Protocol,
        backend: str | None = None,
        workers: int | None = None,
        scheduler: Any = None,
        batch: int | None = None,
    ) -> None:
        at_least(
            1, **{k: v for k, v in {"batch": batch, "workers": workers}.items() if v is not None}
        )
        self.protocol, self.backend = protocol, _chosen(backend, local=scheduler is None)
        if scheduler is None:
            workers = workers or (1 if self.backend == "cuda" else allowed_cpus())
        self._workers, self._scheduler, self._batch = workers, scheduler, batch
        self._builder = Builder()
        self._pool: EnginePool | None = self._new_pool()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End the programs."""
        if self._pool:
            self._pool.close()
        self._pool = None

    def run(
        self, changes: Mapping[str, Any] | None = None, *, progress: bool = False
    ) -> xr.Dataset:
        """The protocol's result after these `changes`, which are those of `Protocol.changed`."""
        protocol = self.protocol.changed(changes, self._builder) if changes else self.protocol
        with protocol.locating_errors():
            job = self._job(protocol, _seed(protocol))
            result = results.InMemory(job.plan)
            job.into = result.rows
            self._execute(job, [range(job.plan.runs.count)], result.keep, progress)
        return result.finish(self._labels(protocol, job))

    def write(self, output: Path | str, overwrite: bool, progress: bool) -> None:
        """Write the protocol's result, keeping finished work beside it in the meantime."""
        protocol, output = self.protocol, as_path(output)
        output = output.resolve() if output.is_symlink() else output
        with ExitStack() as stack:
            folder = stack.enter_context(stores.workspace(output, overwrite))
            stack.enter_context(protocol.locating_errors())
            text = protocol.resolved(-1 if protocol.seed is None else protocol.seed)
            folder /= digest(text, self.backend, package_digest())
            job = self._job(protocol, stores.remembered_seed(folder, _seed(protocol)))
            chunks = stores.ChunkFolder(folder, job.plan.runs.count, job.identity)
            results.check_disk(job.plan, chunks, output)
            self._execute(job, chunks.missing, chunks.keep, progress)
            results.write(job.plan, self._labels(protocol, job), chunks, output, overwrite)

    def _new_pool(self) -> EnginePool:
        return EnginePool(self.backend, spare=2 * (self._workers or 1), lasting=True)

    def _job(self, protocol: Protocol, seed: int) -> Job:
        if self._pool is None:
            raise InputError("the simulator is closed. Run it inside its with block.")
        if self._pool.brood.interrupted:
            self._pool.close()
            self._pool = self._new_pool()
        checked = protocol.plan()
        plan = checked.for_run(seed, self._builder)
        if plan.first_start.shape != checked.first_start.shape:
            check(plan)
        check_draws(plan)
        return Job(plan, self._pool, self._batch)

    def _execute(
        self, job: Job, missing: list[range], keep: Callable[..., None], progress: bool
    ) -> None:
        how = {"workers": self._workers, "scheduler": self._scheduler, "progress": progress}
        execute(job, missing, job.plan.runs.count, keep, **how)

    def _labels(self, protocol: Protocol, job: Job) -> results.Labels:
        return results.labels(job.plan, protocol.resolved(job.plan.runs.seed), self.backend)


def _seed(protocol: Protocol) -> int:
    return secrets.randbits(32) if protocol.seed is None else protocol.seed


def _chosen(backend: str | None, local: bool) -> str:
    if backend is not None and backend not in BACKENDS:
        raise unknown("backend", backend, BACKENDS, ("backend",))
    if backend == "cuda" and local:
        with under("backend"):
            usable_gpu()
    if backend in ("numpy", "cuda") or not local or compiler_identity():
        return backend or "cpp"
    if backend is not None:
        raise InputError(f"{NO_COMPILER} The numpy backend needs none.", ("backend",))
    warnings.warn(f"Running on numpy, which is much slower: {NO_COMPILER}", stacklevel=4)
    return "numpy"
