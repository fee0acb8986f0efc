"""A protocol as work that any process can do, a range of runs at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from brian2.units.fundamentalunits import get_dimensions

from brian_dendmem.codegen.cuda_toolkit import Gpu, usable_gpu
from brian_dendmem.cores import allowed_memory
from brian_dendmem.engine.build import Build
from brian_dendmem.engine.makers import Globals, named_globals, put_globals
from brian_dendmem.engine.pool import EnginePool, gpu_bytes
from brian_dendmem.engine.program import Program, tuning
from brian_dendmem.errors import InputError
from brian_dendmem.parameters.units import shown_unit
from brian_dendmem.protocols.batch import Batch
from brian_dendmem.protocols.checks import check_layout
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.protocols.runs import Row
from brian_dendmem.sweeps.children import WorkerDiedError
from brian_dendmem.sweeps.executors import CHUNK_BYTES, Chunk
from brian_dendmem.sweeps.stores import IDENTITY

# How much longer than in C++ a neuron's step takes, and a step's own seconds, whatever the batch.
BACKENDS = {"cpp": (1, 0.0), "cython": (3, 2e-5), "numpy": (30, 2e-4), "cuda": (0.02, 2e-5)}
_SLICE_SECONDS = 0.25
_TRIES = 3


class Job:
    """Runs chunks of one plan, from any number of threads, on the engines of a pool.

    `into` may hold the result's own arrays, with a row for every run; chunks are then views of
    it. Otherwise they will be stored, and each says what it computed.
    """

    modules: tuple[str, ...] = ("brian2",)  # it sets a signal handler as it loads

    def __init__(
        self,
        plan: Plan,
        pool: EnginePool,
        batch: int | None = None,
        gpu: Gpu | None = None,
    ) -> None:
        self.plan, self.pool, self._batch = plan, pool, batch
        self.into: Chunk | None = None
        self.gpu = gpu  # None until a process that has one needs it
        self.definitions = [plan.description.model.maker]
        self._programs: dict[Any, Program] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        plan = self.plan
        names, lines = named_globals(plan.description.model.maker), plan.first_start.lines()
        return _elsewhere, (
            plan.description,
            plan.runs.seed,
            names,
            lines,
            self.pool.backend,
            self._batch,
        )

    def batch_size(self, build: Build) -> int:
        """Trials in one engine. A compiled one's is fixed, so that it serves any protocol."""
        best = tuning(build)
        if not build.side_by_side:
            return 1
        if self.pool.backend == "cuda":
            trials = best.gpu_batch
            while self.gpu and gpu_bytes(build, trials) > self.gpu.memory:
                trials //= 2
            return self._batch or max(1, trials)
        full = self._batch or best.batch
        return full if self.pool.backend == "cpp" else min(full, self.plan.runs.count)

    @property
    def grain(self) -> int:
        """The fewest runs that are worth a chunk."""
        build, backend = self.plan.first_start.build, self.pool.backend
        runs = tuning(build).tile if backend == "cpp" else self.batch_size(build)
        # A GPU idles with less than a batch, so that is worth much memory: a few are held at once.
        room = allowed_memory() // 8 if backend == "cuda" else CHUNK_BYTES
        return max(1, min(runs, room // max(self.run_bytes, 1)))

    @property
    def run_bytes(self) -> int:
        """One run's share of a chunk."""
        return self.plan.trial_bytes

    @property
    def run_seconds(self) -> float:
        """A guess at one run's time."""
        build = self.plan.first_start.build
        trials = self.batch_size(build)
        return self.plan.mean_length * self._step_seconds(build, trials) / trials + 1e-3 / trials

    def identity(self, runs: range) -> str:
        """What these runs would compute, as far as the model has a say."""
        return self.plan.identity(self.plan.runs.rows(runs)[1])

    def run(self, runs: range, tick: Callable[[float], None]) -> Chunk:
        """Simulate `runs`. An engine that dies is replaced, and its batch starts again."""
        plan = self.plan
        if self.pool.backend == "cuda" and not self.gpu:
            self.gpu = usable_gpu()
        keys, rows = plan.runs.rows(runs)
        chunk = {
            output.name: self.into[output.name][runs.start : runs.stop]
            if self.into is not None
            else np.empty((len(runs), *plan.shape_of(output)))
            for output in plan.outputs
            if output.kind != "events"
        }
        events: list[dict[str, np.ndarray]] = []
        for part, steps in self._batches(runs, rows):
            out = {name: array[part] for name, array in chunk.items()}
            events.append(self._run_batch(keys[part], rows[part], out, steps, tick))
        for name in events[0]:
            longest = max(each[name].shape[-1] for each in events)
            chunk[name] = np.concatenate([padded(each[name], longest) for each in events])
        for name, (_, values) in plan.runs.draws.items():
            _, scale = shown_unit(get_dimensions(values))
            chunk[name] = np.array([float(row[name]) / scale for row in rows])
        if plan.schedule.score:
            ends = np.cumsum([plan.steps(run // plan.runs.trials) for run in runs], axis=1)
            chunk.update(plan.schedule.score(rows, chunk, ends // plan.every + 1))
        if self.into is None:
            chunk[IDENTITY] = np.array(plan.identity(rows))
        return chunk

    def interrupt(self) -> None:
        """Make every thread in `run` raise soon."""
        self.pool.brood.interrupt()

    def close(self) -> None:
        """End the idle engines, unless the pool is kept for later runs."""
        self.pool.close(keeping=self.pool.spare * self.pool.lasting)

    def compile(self) -> list[Path]:
        """Compile what the job needs, and give the cache's entries."""
        plan = self.plan
        rows = ({**plan.first_row, **names} for names in plan.runs.probes(plan.model_names))
        return list(dict.fromkeys(self.pool.compiled(self._program(row)) for row in rows))

    def _run_batch(
        self, keys: np.ndarray, rows: list[Row], out: Chunk, steps: Any, tick: Any
    ) -> Chunk:
        program, tries = self._program(rows[0]), _TRIES
        while True:
            try:
                with self.pool.engine(program) as engine:
                    trials = len(rows) if engine.manifest.tile else engine.manifest.batch
                    limit = int(_SLICE_SECONDS / self._step_seconds(program.build, trials))
                    return Batch(self.plan, engine, keys, rows, out, limit, tick).run(steps)
            except WorkerDiedError:
                if self.pool.brood.interrupted or not (tries := tries - 1):
                    raise

    def _batches(self, runs: range, rows: list[Row]) -> Iterator[tuple[slice, np.ndarray]]:
        """Neighbours that can run side by side, and the lengths of their epochs."""
        plan, first, size = self.plan, 0, 0
        shared: Any = None
        start: Any = None
        alike = not (plan.model_names or plan.table_names) and plan.epoch_steps.size == len(
            plan.slots
        )
        for at, row in enumerate(rows):
            if at and (alike or row is rows[at - 1]) and at - first < size:
                continue
            if plan.start(row) is not start:
                start, tables = plan.start(row), plan.tables(row)
            steps = plan.steps((runs.start + at) // plan.runs.trials)
            own = (start.shape, steps.tobytes(), *map(id, tables.values()))
            own += tuple(float(row[name]) for name in plan.table_names)
            if at and own == shared[0] and at - first < size:
                continue
            if at:
                yield slice(first, at), shared[1]
            # Holding the tables keeps their ids from being reused.
            first, size, shared = at, self.batch_size(start.build), (own, steps, tables)
        yield slice(first, len(rows)), shared[1]

    def _step_seconds(self, build: Build, trials: int) -> float:
        factor, overhead = BACKENDS[self.pool.backend]
        return trials * tuning(build).seconds * factor + overhead + 1e-7

    def _program(self, row: Row) -> Program:
        plan = self.plan
        start = plan.start(row)
        if not (program := self._programs.get(start.shape)):
            check_layout(plan, row)
            quantities = plan.quantities(row).items()
            program = Program(
                start.build,
                plan.drives,
                {label: each.observables for label, each in quantities if each.observables},
                tuple(output.observer for output in plan.outputs),
                self.batch_size(start.build),
                self.gpu.capability if self.gpu else None,
            )
            self._programs = {start.shape: program}
        return program


def padded(times: np.ndarray, length: int) -> np.ndarray:
    """Times of events, filled out with NaN along their last axis."""
    widths = [(0, 0)] * (times.ndim - 1) + [(0, length - times.shape[-1])]
    return np.pad(times, widths, constant_values=np.nan) if widths[-1][1] else times


def _elsewhere(
    description: Any, seed: int, names: Globals, lines: list[str], backend: str, batch: int | None
) -> Job:
    """A job on a Dask worker, which builds the model for itself."""
    put_globals(names)
    plan = Plan(description, seed)
    if plan.first_start.lines() != lines:
        raise InputError(
            "comes out differently on a Dask worker. Let it depend only on its own module, its "
            "arguments, and the generators that Brian2's seed() reaches.",
            ("model",),
        )
    return Job(plan, EnginePool(backend, spare=2 if backend == "cuda" else 64), batch)
