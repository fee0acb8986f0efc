"""The engine of the numpy and Cython targets, as it runs inside a worker process."""

from typing import Any

import numpy as np
from brian2 import prefs
from brian2.core.variables import DynamicArrayVariable

from brian_dendmem.running.commands import Advance, Call, Tap
from brian_dendmem.running.network import Manifest, Recipe, assemble


class RuntimeServer:
    """Does in Python what ``server.h`` does in a standalone program."""

    def __init__(self, recipe: Recipe, target: str) -> None:
        prefs.codegen.target = target
        np.seterr(all="ignore")  # the runner reports a state that has diverged
        self.assembly = assemble(recipe)
        self.manifest = self.assembly.manifest._replace(tile=0)
        self.arrays = dict(zip(self.manifest.arrays, self.assembly.arrays, strict=True))

    def describe(self) -> Manifest:
        """What this engine holds."""
        return self.manifest

    def set(self, changes: list[tuple[str, np.ndarray, int]]) -> None:
        """Overwrite the start of each array."""
        for name, pieces, times in changes:
            variable, values = self.arrays[name], np.repeat(pieces, times, axis=0).ravel()
            if isinstance(variable, DynamicArrayVariable):
                variable.resize(len(values))
            variable.get_value()[: len(values)] = values

    def get(self, names: list[str]) -> list[np.ndarray]:
        """Whole arrays."""
        return [self.arrays[name].get_value() for name in names]

    def advance(self, command: Advance) -> list[np.ndarray]:
        """See `Advance`."""
        clocks = [
            [clock.variables[name].get_value() for name in ("timestep", "t", "dt")]
            for clock in self.assembly.clocks
        ]
        strides = [round(dt[0] / clocks[0][2][0]) for _, _, dt in clocks]
        taken: list[list[Any]] = [[] for _ in command.taps]

        def set_time(step: int) -> None:
            for (timestep, t, dt), stride in zip(clocks, strides, strict=True):
                timestep[0] = -(-step // stride)
                t[0] = timestep[0] * dt[0]

        set_time(command.start)
        for step in range(command.start, command.stop):
            self._run_due(command.dynamics, step)
            set_time(step + 1)
            self._run_due(command.observers, step + 1)
            for tap, found in zip(command.taps, taken, strict=True):
                if _due(tap, step + 1):
                    values = self.arrays[tap.array].get_value()
                    if tap.samples:
                        rows = values.reshape(self.manifest.batch, -1)
                        found.append(rows.copy() if tap.keep is None else rows[:, tap.keep])
                    else:
                        found.extend((element, step + 1) for element in values[: values[-1]])
        return [
            np.stack(found, axis=1) if tap.samples else np.array(found, np.int64).reshape(-1, 2)
            for tap, found in zip(command.taps, taken, strict=True)
        ]

    def _run_due(self, calls: list[Call], step: int) -> None:
        for call in calls:
            if _due(call, step):
                self.assembly.objects[call.object].run()


def _due(entry: Call | Tap, step: int) -> bool:
    return step >= entry.first and (step - entry.first) % entry.period == 0
