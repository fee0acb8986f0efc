"""Child processes. Each ends when its standard input closes, so none outlives its run."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle

from brian_dendmem.errors import DendmemError, InputError, SimulationError
from brian_dendmem.sweeps import worker

_LIBRARIES = ("brian_dendmem", "brian2", "pydantic", "builtins", "abc")
_LOADER_FAILED = 127
_packing = threading.Lock()


def packed(value: Any, definitions: Iterable[Any] = ()) -> bytes:
    """`value` for another process, with users' classes and functions as they are now.

    Otherwise that process would import their modules, and miss any change made since.
    """
    names = {base.__module__ for each in definitions for base in getattr(each, "__mro__", [each])}
    names = {
        name for name in names & sys.modules.keys() if name.partition(".")[0] not in _LIBRARIES
    }
    with _packing:
        modules = [sys.modules[n] for n in names - cloudpickle.list_registry_pickle_by_value()]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError) as error:
            problem = f"cannot be sent to a worker process: {error}. Make that inside the model."
            raise InputError(problem, ("model",)) from None
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


class WorkerDiedError(SimulationError):
    """A child process ended in the middle of its work."""


class Child:
    """A child process, spoken to through pipes."""

    def __init__(self, command: list[str], folder: Path | None = None) -> None:
        # In a session of its own, so that Ctrl-C reaches only the runner, which then closes it.
        self.process: Any = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            start_new_session=True,
        )

    def send(self, data: bytes) -> None:
        """Write a whole message."""
        try:
            self.process.stdin.write(data)
            self.process.stdin.flush()
        except OSError, ValueError:
            raise self.died() from None

    def died(self) -> WorkerDiedError:
        """The error for a pipe that has closed."""
        status = self.process.wait()
        mend = "See any message above. If it ran out of memory, use fewer workers."
        if status == _LOADER_FAILED:
            mend = "It lacks the library named above. Add that one's folder to LD_LIBRARY_PATH."
        return WorkerDiedError(f"a worker process ended with status {status}. {mend}")

    def interrupt(self) -> None:
        """End the process and any compilers that it has started. Any thread may call this."""
        if self.process.poll() is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        """End the process, and release its pipes."""
        self.interrupt()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with suppress(OSError):
                pipe.close()


class PythonChild(Child):
    """A `worker` process. It gets the users' `definitions` as they are now."""

    def __init__(self, definitions: Iterable[Any] = ()) -> None:
        self.definitions = definitions
        super().__init__([sys.executable, "-P", worker.__file__])
        self.send(pickle.dumps([str(Path(entry).absolute()) for entry in sys.path]))

    def ask(self, function: Callable[..., Any] | str, *arguments: Any, keep: bool = False) -> Any:
        """Call `function` in the child, and return its value.

        With `keep` the value stays there instead, and a text then names one of its methods.
        """
        self.send(pickle.dumps(packed((function, arguments, keep), self.definitions)))
        try:
            reply = pickle.load(self.process.stdout)
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            raise self.died() from None
        if isinstance(reply, DendmemError):
            raise reply
        return reply


class Brood:
    """The children of one job, which any thread can start, release or interrupt."""

    def __init__(self) -> None:
        self.interrupted = False
        self._children: set[Child] = set()
        self._lock = threading.Lock()

    @contextmanager
    def start(self, make: Callable[[], Child]) -> Iterator[Any]:
        """A new child, which is ended if the block fails."""
        with self._lock:
            if self.interrupted:
                raise WorkerDiedError("the run was interrupted")
            try:
                child = make()
            except OSError as error:
                raise WorkerDiedError(
                    f"cannot start {error.filename}: {error.strerror}. Set DENDMEM_CACHE to a "
                    "folder from which programs may run."
                ) from None
            self._children.add(child)
        try:
            yield child
        except BaseException:
            self.release(child)
            raise

    def release(self, child: Child) -> None:
        """End one child."""
        with self._lock:
            self._children.discard(child)
        child.close()

    def interrupt(self) -> None:
        """End every child, so that each thread that waits for one raises, and start no more."""
        with self._lock:
            self.interrupted = True
            for child in self._children:
                child.interrupt()
