"""A protocol as work that any process can do, a range of runs at a time."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import brian2
import numpy as np

from brian_dendmem.codegen.cuda_toolkit import Gpu
from brian_dendmem.errors import SimulationError
from brian_dendmem.parameters.units import shown_unit
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.running import cache
from brian_dendmem.running.batch import Batch
from brian_dendmem.running.children import Brood, Child, PythonChild, WorkerDiedError
from brian_dendmem.running.engines import Engine, RuntimeEngine, StandaloneEngine
from brian_dendmem.running.executors import Chunk
from brian_dendmem.running.network import Recipe, tile_size
from brian_dendmem.running.standalone import build
from brian_dendmem.running.toolchain import (
    NO_COMPILER,
    compiler_identity,
    toolchain_identity,
    usable_gpu,
)

# How much longer than in C++ a neuron's step takes, and a step's own seconds, whatever the batch.
BACKENDS = {"cpp": (1, 0.0), "cython": (3, 2e-5), "numpy": (30, 2e-4), "cuda": (0.02, 2e-5)}
_SLICE_SECONDS = 0.25
_TRIES = 3


class Job:
    """Runs chunks of one plan, from any number of threads, reusing its engines.

    `into` may hold the result's own arrays, with a row for every run. Chunks are then views of it.
    """

    def __init__(
        self,
        plan: Plan,
        backend: str,
        batch: int | None = None,
        gpu: Gpu | None = None,
        into: Chunk | None = None,
    ) -> None:
        self._into = into
        self.gpu = gpu  # None until a process that has one needs it
        self.plan, self.backend, self._batch = plan, backend, batch
        self._lock, self._building = threading.Lock(), threading.Lock()
        self._brood = Brood()
        self._idle: list[tuple[Any, Engine]] = []
        self._entries: dict[Any, Path] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, (self.plan, self.backend, self._batch)

    def batch_size(self, parameters: Any) -> int:
        """Trials in one engine. A compiled one's is fixed, so that it serves any protocol."""
        model = self.plan.model
        if self.backend == "cuda":
            # Halved until its variables, and as much again for samples, fit the GPU's memory.
            neurons, size = model.gpu_neurons, 16 * len(self.plan.equations(parameters))
            while self.gpu and neurons * size > self.gpu.memory:
                neurons //= 2
            return self._batch or max(1, neurons // parameters.neurons)
        full = self._batch or max(1, model.batch_neurons // parameters.neurons)
        return full if self.backend == "cpp" else min(full, self.plan.conditions.runs)

    @property
    def grain(self) -> int:
        """The fewest runs that are worth a chunk."""
        parameters = self.plan.first_parameters
        if self.backend == "cpp":
            return tile_size(self.plan.model, parameters)
        return self.batch_size(parameters)

    @property
    def run_bytes(self) -> int:
        """One run's share of a chunk."""
        return self.plan.trial_bytes

    @property
    def run_seconds(self) -> float:
        """A guess at one run's time."""
        return self.plan.neuron_steps * self.plan.model.step_seconds * BACKENDS[self.backend][0]

    def run(self, runs: range, tick: Callable[[float], None]) -> Chunk:
        """Simulate `runs`. An engine that dies is replaced, and its batch starts again."""
        plan, conditions = self.plan, self.plan.conditions
        if self.backend == "cuda" and not self.gpu:
            self.gpu = usable_gpu()
        keys, names = conditions.trial_names(runs)
        chunk = {
            output.name: self._into[output.name][runs.start : runs.stop]
            if self._into
            else np.empty((len(runs), *plan.shape_of(output)))
            for output in plan.outputs
        }
        for name, (_, values) in conditions.draws.items():
            _, scale = shown_unit(brian2.get_dimensions(values))
            chunk[name] = np.array([float(each[name]) / scale for each in names])
        events: dict[str, list[np.ndarray]] = {}
        for rows in self._batches(runs, names):
            parameters = plan.parameters(names[rows.start])
            steps = plan.steps((runs.start + rows.start) // conditions.trials)
            out = {name: array[rows] for name, array in chunk.items()}
            for tries_left in reversed(range(_TRIES)):
                try:
                    with self._engine(parameters) as engine:
                        limit = self._slice_steps(parameters, engine, rows.stop - rows.start)
                        found = Batch(plan, engine, keys[rows], names[rows], out, limit, tick).run(
                            steps
                        )
                    break
                except WorkerDiedError:
                    if self._brood.interrupted or not tries_left:
                        raise
            for name, times in found.items():
                events.setdefault(name, []).extend(times)
        for name, times in events.items():
            chunk[name] = np.full((len(runs), max(map(len, times))), np.nan)
            for row, trial in zip(chunk[name], times, strict=True):
                row[: len(trial)] = trial
        return {**chunk, **plan.scores(runs, names, chunk)}

    def interrupt(self) -> None:
        """Make every thread in `run` raise soon."""
        self._brood.interrupt()

    def close(self) -> None:
        """End the idle engines."""
        with self._lock:
            idle, self._idle = self._idle, []
        for _, engine in idle:
            self._brood.release(engine.child)

    def _batches(self, runs: range, names: list[dict[str, Any]]) -> Iterator[slice]:
        """Rows that can run side by side: neighbours with the same sizes, tables and durations."""
        plan, trials = self.plan, self.plan.conditions.trials
        groups: list[tuple[int, int]] = []  # first row, and the batch size from there on
        shared: Any = None
        for condition in range(runs.start // trials, (runs.stop - 1) // trials + 1):
            row = max(condition * trials - runs.start, 0)
            parameters, tables = plan.parameters(names[row]), plan.tables(names[row])
            own = (_sizes(parameters), plan.steps(condition).tobytes(), *map(id, tables.values()))
            if not shared or own != shared[0]:
                groups.append((row, self.batch_size(parameters)))
                shared = own, tables  # holding the tables keeps their ids from being reused
        for (start, size), (stop, _) in itertools.pairwise([*groups, (len(runs), 0)]):
            for first in range(start, stop, size):
                yield slice(first, min(first + size, stop))

    def _slice_steps(self, parameters: Any, engine: Engine, count: int) -> int:
        factor, overhead = BACKENDS[self.backend]
        trials = count if engine.manifest.tile else engine.manifest.batch
        seconds = (
            trials * parameters.neurons * self.plan.model.step_seconds * factor + overhead + 1e-7
        )
        return int(_SLICE_SECONDS / seconds)

    @contextmanager
    def _engine(self, parameters: Any) -> Iterator[Engine]:
        sizes = _sizes(parameters)
        with self._lock:
            spare = next((entry for entry in self._idle if entry[0] == sizes), None)
            spare = spare or (self._idle[0] if self._idle else None)
            if spare:
                self._idle.remove(spare)
        if spare and spare[0] != sizes:
            self._brood.release(spare[1].child)
        engine = spare[1] if spare and spare[0] == sizes else self._start(parameters)
        try:
            yield engine
        except BaseException:
            self._brood.release(engine.child)
            raise
        with self._lock:
            self._idle.append((sizes, engine))

    def build(self) -> list[Path]:
        """Compile what the job needs, and give the cache's entries."""
        conditions, found = self.plan.conditions, {}
        for names in conditions.probes(conditions.axes):
            parameters = self.plan.parameters(names)
            found[_sizes(parameters)] = parameters
        return [self._entry(self._recipe(parameters)) for parameters in found.values()]

    def _recipe(self, parameters: Any) -> Recipe:
        plan = self.plan
        return Recipe(
            plan.model,
            parameters,
            plan.drive,
            plan.first_recording,
            tuple(plan.outputs),
            self.batch_size(parameters),
            self.gpu.capability if self.gpu else None,
        )

    def _start(self, parameters: Any) -> Engine:
        recipe = self._recipe(parameters)
        if self.backend in ("cpp", "cython") and not compiler_identity():
            raise SimulationError(NO_COMPILER)
        if self.backend in ("cython", "numpy"):
            with self._brood.start(PythonChild) as child:
                return RuntimeEngine(child, recipe, self.backend)
        entry = self._entry(recipe)
        with self._brood.start(lambda: Child([str(entry / "main")], entry)) as child:
            return StandaloneEngine(child, entry)

    def _entry(self, recipe: Recipe) -> Path:
        """The compiled program, built if the cache lacks it."""
        sizes, key = _sizes(recipe.parameters), None
        if recipe.model.__module__.startswith("brian_dendmem."):
            # The package's own classes are known by their source. A user's may depend on
            # anything, so it is known by the code that it generates.
            outputs = [
                (o.name, o.readout, o.readout.source != "model" and o.width) for o in recipe.outputs
            ]
            key = cache.digest(
                *(cache.package_digest(), brian2.__version__, toolchain_identity(recipe.gpu)),
                *(recipe.model.preset, sizes, recipe.drive.layout, outputs, recipe.batch),
            )
        with self._building:
            known = self._entries[sizes].name if sizes in self._entries else key
            if not (entry := known and cache.find(known)):
                with self._brood.start(PythonChild) as child:
                    entry = child.ask(build, recipe, key)
                self._brood.release(child)
            self._entries[sizes] = entry
        return entry


def _sizes(parameters: Any) -> tuple[Any, ...]:
    return tuple(getattr(parameters, name) for name in parameters.sizes)
