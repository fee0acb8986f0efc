"""Engines: child processes that hold a program, and advance its trials on request."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from brian_dendmem.engine.commands import Advance, ArrayInfo, Manifest, ObjectInfo
from brian_dendmem.sweeps.children import Child, PythonChild

_SET, _GET, _ADVANCE, _RESTART, _PREPARE = range(5)  # as server.h numbers them


class Engine:
    """The arrays and the code of one program. Changes are sent with the next request."""

    manifest: Manifest

    def __init__(self, child: Child) -> None:
        self.child = child
        self.changes: list[tuple[str, np.ndarray, int]] = []
        self.holds: dict[str, Any] = {}  # what the arrays that trials share were last set to

    def set(self, name: str, pieces: Any, times: int = 1) -> None:
        """Overwrite the start of an array with the rows of `pieces`, each `times` in a row."""
        pieces = np.atleast_2d(np.ascontiguousarray(pieces, self.manifest.arrays[name].dtype))
        self.changes.append((name, pieces, times))

    def restart(self, key: int) -> None:
        """Drop all spikes, those in flight too, and seed the generator behind ``rand()``."""
        raise NotImplementedError

    def get(self, sizes: dict[str, int]) -> list[np.ndarray]:
        """So many of the first elements of each array."""
        raise NotImplementedError

    def advance(self, command: Advance) -> list[np.ndarray]:
        """See `Advance`."""
        raise NotImplementedError

    def _take_changes(self) -> list[tuple[str, np.ndarray, int]]:
        changes, self.changes = self.changes, []
        return changes


class RuntimeEngine(Engine):
    """The numpy or Cython target, in a child that holds a `RuntimeServer`."""

    child: PythonChild

    def __init__(self, child: PythonChild) -> None:
        super().__init__(child)
        self.manifest = child.ask("describe")

    def restart(self, key: int) -> None:
        self.child.ask("restart", key)

    def get(self, sizes: dict[str, int]) -> list[np.ndarray]:
        arrays = self._ask("get", list(sizes))
        return [array[:size] for array, size in zip(arrays, sizes.values(), strict=True)]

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
        self._first: list[int] = []  # commands that go before the changes
        self._stale = True  # whether the spike queues must learn the synapses and delays anew

    def restart(self, key: int) -> None:
        self._first = [_RESTART, key]

    def get(self, sizes: dict[str, int]) -> list[np.ndarray]:
        infos = [self.manifest.arrays[name] for name in sizes]
        lengths = [
            size * np.dtype(i.dtype).itemsize for i, size in zip(infos, sizes.values(), strict=True)
        ]
        numbers = [x for i, size in zip(infos, lengths, strict=True) for x in (i.number, size)]
        self._request([_GET, len(infos), *numbers])
        return [
            np.frombuffer(self._read(size), info.dtype)
            for info, size in zip(infos, lengths, strict=True)
        ]

    def advance(self, command: Advance) -> list[np.ndarray]:
        manifest = self.manifest
        numbers = [_ADVANCE, command.start, command.stop, command.trials, manifest.tile]
        numbers += command.strides
        for calls in (command.dynamics, command.observers):
            numbers += [len(calls), *(number for call in calls for number in call)]
        numbers.append(len(command.taps))
        for tap in command.taps:
            info = manifest.arrays[tap.array]
            item = np.dtype(info.dtype).itemsize
            numbers += [info.number, tap.first, tap.period, tap.samples]
            if not tap.samples:
                numbers += [manifest.batch * tap.width, 0, 0]
            elif tap.keep is None:
                numbers += [tap.width * item, tap.width * item, 1, 0]
            else:
                numbers += [tap.width * item, item, len(tap.keep), *(k * item for k in tap.keep)]
        self._request(numbers, prepared=True)
        found: list[np.ndarray] = []
        for tap in command.taps:
            data = self._read(int.from_bytes(self._read(8), sys.byteorder))
            if tap.samples:
                values = np.frombuffer(data, manifest.arrays[tap.array].dtype)
                found.append(
                    values.reshape(command.trials, tap.samples, len(tap.keep or ()) or tap.width)
                )
            else:
                found.append(np.frombuffer(data, np.int64).reshape(-1, 2))
        self._read(1)
        return found

    def _request(self, numbers: list[int], prepared: bool = False) -> None:
        parts, self._first = [np.array(self._first, np.int64).data], []
        for name, pieces, times in self._take_changes():
            info = self.manifest.arrays[name]
            self._stale |= (
                name.endswith((".delay", "._synaptic_pre", "._synaptic_post", ".dt"))
                and not info.is_state
            )
            header = [_SET, info.number, len(pieces), pieces[0].nbytes, times]
            parts += [np.array(header).data, pieces.data]
        if prepared and self._stale:
            numbers, self._stale = [_PREPARE, *numbers], False
        self.child.send(b"".join([*parts, np.array(numbers, np.int64).data]))

    def _read(self, size: int) -> bytes:
        data = self.child.process.stdout.read(size)
        if len(data) < size:
            raise self.child.died()
        return data
