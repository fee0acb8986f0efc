"""Keeps engines alive between batches, and compiles the programs that the cache lacks."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from brian2 import BrianLogger, prefs
from brian2.utils.logger import clean_up_logging

from brian_dendmem.codegen.cuda_toolkit import check_room
from brian_dendmem.engine import cache
from brian_dendmem.engine.build import Build
from brian_dendmem.engine.engines import Engine, RuntimeEngine, StandaloneEngine
from brian_dendmem.engine.program import Program
from brian_dendmem.engine.runtime import RuntimeServer
from brian_dendmem.engine.standalone import compile_program
from brian_dendmem.engine.toolchain import NO_COMPILER, compiler_identity
from brian_dendmem.errors import SimulationError
from brian_dendmem.sweeps.children import Brood, Child, PythonChild, WorkerDiedError

_GPU_HEAP = 2**27  # bytes that every brian2cuda program reserves


def gpu_bytes(build: Build, trials: int) -> int:
    """About what the trials take on a GPU: their variables, and as much again for samples."""
    if build.side_by_side:
        return trials * len(group := build.groups[""]) * 16 * len(group.equations)
    return 16 * sum(variable.size for variable in build.arrays.values())


class EnginePool:
    """The engines of one backend, for any number of threads.

    `spare` of them may lie idle: until a job ends, or if the pool is `lasting`, until it is closed.
    """

    def __init__(self, backend: str, spare: int, lasting: bool = False) -> None:
        self.backend, self.spare, self.lasting, self.brood = backend, spare, lasting, Brood()
        self._lock, self._compiling = threading.Lock(), threading.Lock()
        self._idle: list[tuple[str, Engine]] = []

    @contextmanager
    def engine(self, program: Program) -> Iterator[Engine]:
        """An engine that runs `program`. It is ended if the block fails."""
        key = program.key
        with self._lock:
            found = next((entry for entry in reversed(self._idle) if entry[0] == key), None)
            if found:
                self._idle.remove(found)
        engine = found[1] if found else self._start(program, key)
        try:
            yield engine
        except BaseException as error:
            self.brood.release(engine.child)
            if isinstance(error, WorkerDiedError) and not self.brood.interrupted:
                _check_gpu(program)
            raise
        if engine.manifest.single_use:
            self.brood.release(engine.child)
        else:
            with self._lock:
                self._idle.append((key, engine))
        self.close(keeping=self.spare)

    def compiled(self, program: Program) -> Path:
        """The cache's entry for `program`."""
        key = program.key
        with self._compiling:
            if not (entry := cache.find(key)):
                with self._python(program) as child:
                    entry = child.ask(compile_program, program, key)
                self.brood.release(child)
        return entry

    def close(self, keeping: int = 0) -> None:
        """End the idle engines, but for the last ones used."""
        with self._lock:
            count = max(0, len(self._idle) - keeping)
            ended, self._idle = self._idle[:count], self._idle[count:]
        for _, engine in ended:
            self.brood.release(engine.child)

    def _start(self, program: Program, key: str) -> Engine:
        if self.backend in ("cpp", "cython") and not compiler_identity():
            raise SimulationError(NO_COMPILER)
        if self.backend in ("cython", "numpy"):
            with self._python(program) as child:
                child.ask(RuntimeServer, program, self.backend, keep=True)
                return RuntimeEngine(child)
        if not (entry := cache.find(key)):
            _check_gpu(program)  # now, not after half a minute of compiling
            entry = self.compiled(program)
        with self.brood.start(lambda: Child([str(entry / "main")], entry)) as child:
            return StandaloneEngine(child, entry)

    @contextmanager
    def _python(self, program: Program) -> Iterator[Any]:
        with self.brood.start(lambda: PythonChild([program.build.call.maker])) as child:
            child.ask(_set_up_brian2, bool(program.gpu))
            yield child


def _check_gpu(program: Program) -> None:
    if program.gpu:
        check_room(_GPU_HEAP + gpu_bytes(program.build, program.batch))


def _set_up_brian2(for_gpu: bool) -> None:
    """In a child, before it builds the model."""
    if for_gpu:  # functions made from now on can run there
        warnings.simplefilter("ignore", SyntaxWarning)  # in its source
        import_module("brian2cuda")
    # A child is ended by a signal, which would leave Brian2's log files behind.
    prefs.logging.file_log = prefs.logging.save_script = False
    clean_up_logging()
    BrianLogger.initialize()
