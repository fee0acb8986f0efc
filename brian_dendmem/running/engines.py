"""Engines: child processes that hold a batch of trials and advance it on request."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from brian_dendmem.running.children import Child, PythonChild
from brian_dendmem.running.commands import Advance
from brian_dendmem.running.network import ArrayInfo, Manifest, ObjectInfo, Recipe
from brian_dendmem.running.runtime import RuntimeServer


class Engine:
    """The arrays and code objects of one network. Changes are sent with the next request."""

    manifest: Manifest

    def __init__(self, child: Child) -> None:
        self.child = child
        self.changes: list[tuple[str, np.ndarray, int]] = []
        self.tables: dict[str, np.ndarray] = {}  # the last ones sent
        self.initial: dict[str, np.ndarray] = {}  # one trial's state, as it was built

    def set(self, name: str, pieces: Any, times: int = 1) -> None:
        """Overwrite the start of an array with the rows of `pieces`, each `times` in a row."""
        pieces = np.atleast_2d(np.ascontiguousarray(pieces, self.manifest.arrays[name].dtype))
        self.changes.append((name, pieces, times))

    def get(self, names: list[str], trials: int) -> list[np.ndarray]:
        """Per-trial arrays, by trial and element."""
        raise NotImplementedError

    def advance(self, command: Advance) -> list[np.ndarray]:
        """See `Advance`."""
        raise NotImplementedError

    def _take_changes(self) -> list[tuple[str, np.ndarray, int]]:
        changes, self.changes = self.changes, []
        return changes


class RuntimeEngine(Engine):
    """The numpy or Cython target, in a worker process."""

    child: PythonChild

    def __init__(self, child: PythonChild, recipe: Recipe, target: str) -> None:
        super().__init__(child)
        child.ask(RuntimeServer, recipe, target, keep=True)
        self.manifest = child.ask("describe")

    def get(self, names: list[str], trials: int) -> list[np.ndarray]:
        arrays = self._ask("get", names)
        return [array.reshape(self.manifest.batch, -1)[:trials] for array in arrays]

    def advance(self, command: Advance) -> list[np.ndarray]:
        return self._ask("advance", command)

    def _ask(self, *message: Any) -> Any:
        if self.changes:
            self.child.ask("set", self._take_changes())
        return self.child.ask(*message)


class StandaloneEngine(Engine):
    """A compiled program. ``server.h`` is the other end of these messages."""

    def __init__(self, child: Child, entry: Path) -> None:
        super().__init__(child)
        arrays, objects, *rest = json.loads((entry / "manifest.json").read_text())
        self.manifest = Manifest(
            {name: ArrayInfo(*info) for name, info in arrays.items()},
            [ObjectInfo(*info) for info in objects],
            *rest,
        )

    def get(self, names: list[str], trials: int) -> list[np.ndarray]:
        found = []
        for info in map(self.manifest.arrays.__getitem__, names):
            size = trials * info.width * np.dtype(info.dtype).itemsize
            self._request([1, info.index, size])
            found.append(np.frombuffer(self._read(size), info.dtype).reshape(trials, -1))
        return found

    def advance(self, command: Advance) -> list[np.ndarray]:
        manifest = self.manifest
        numbers = [2, command.start, command.stop, command.trials, manifest.tile or manifest.batch]
        for calls in (command.dynamics, command.observers):
            numbers += [len(calls), *(number for call in calls for number in call)]
        numbers.append(len(command.taps))
        for tap in command.taps:
            info = manifest.arrays[tap.array]
            item = np.dtype(info.dtype).itemsize
            numbers += [info.index, tap.first, tap.period, tap.samples]
            if not tap.samples:
                numbers += [manifest.batch * manifest.arrays["model.i"].width, 0, 0]
            elif tap.keep is None:
                numbers += [info.width * item, info.width * item, 1, 0]
            else:
                numbers += [info.width * item, item, len(tap.keep), *(k * item for k in tap.keep)]
        self._request(numbers)
        found: list[np.ndarray] = []
        for tap in command.taps:
            data = self._read(int.from_bytes(self._read(8), sys.byteorder))
            if tap.samples:
                values = np.frombuffer(data, manifest.arrays[tap.array].dtype)
                found.append(values.reshape(command.trials, tap.samples, -1))
            else:
                found.append(np.frombuffer(data, np.int64).reshape(-1, 2))
        self._read(1)
        return found

    def _request(self, numbers: list[int]) -> None:
        parts = []
        for name, pieces, times in self._take_changes():
            index = self.manifest.arrays[name].index
            parts += [np.array([0, index, len(pieces), pieces[0].nbytes, times]).data, pieces.data]
        self.child.send(b"".join([*parts, np.array(numbers, np.int64).data]))

    def _read(self, size: int) -> bytes:
        data = self.child.process.stdout.read(size)
        if len(data) < size:
            raise self.child.died()
        return data
