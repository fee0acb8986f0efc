"""The engine of the numpy and Cython targets, as it runs inside a child process."""

from typing import Any

import numpy as np
from brian2 import get_device, prefs
from brian2.synapses.synapses import SynapticPathway

from brian_dendmem.engine.build import is_events
from brian_dendmem.engine.commands import Advance, Every, Manifest, Tap
from brian_dendmem.engine.program import Program, assemble
from brian_dendmem.engine.sandbox import seed_words


class RuntimeServer:
    """Does in Python what ``server.h`` does in a standalone program."""

    def __init__(self, program: Program, target: str) -> None:
        prefs.codegen.target = target
        np.seterr(all="ignore")  # the runner reports a state that has diverged
        self.build = program.build
        manifest, arrays, self.runners, _ = assemble(program)
        self.manifest = manifest._replace(tile=0)
        self.arrays = dict(zip(manifest.arrays, arrays, strict=True))
        self.stale = True  # whether code objects hold on to arrays or constants that have changed

    def describe(self) -> Manifest:
        """What this engine holds."""
        return self.manifest

    def restart(self, key: int) -> None:
        """Drop all spikes, and seed Brian2's generator."""
        get_device().seed(seed_words(key))
        for variable in filter(is_events, self.arrays.values()):
            variable.set_value(0)
        for runner in self.runners:
            if isinstance(runner, SynapticPathway):
                runner.queue._restore_from_full_state(None)
                self.stale = True

    def set(self, changes: list[tuple[str, np.ndarray, int]]) -> None:
        """Overwrite the start of each array, or all of one that can have any length."""
        for name, pieces, times in changes:
            variable, values = self.arrays[name], np.repeat(pieces, times, axis=0).ravel()
            if variable.dynamic and variable.size != len(values):
                variable.resize(len(values))
                self.stale = True
            variable.get_value()[: len(values)] = values
            self.stale |= variable.constant and (variable.scalar or variable.dynamic)

    def get(self, names: list[str]) -> list[np.ndarray]:
        """Whole arrays."""
        return [self.arrays[name].get_value() for name in names]

    def advance(self, command: Advance) -> list[np.ndarray]:
        """See `Advance`."""
        if self.stale:
            for code in (code for runner in self.runners for code in runner.code_objects):
                code.variables_to_namespace()
                code.before_run()
            self.stale = False
        clocks = [
            [clock.variables[name].get_value() for name in ("timestep", "t", "dt")]
            for clock in self.build.clocks
        ]
        taken: list[list[Any]] = [[] for _ in command.taps]

        def set_time(step: int) -> None:
            for (timestep, t, dt), stride in zip(clocks, command.strides, strict=True):
                timestep[0] = ticks = -(-step // stride)
                t[0] = ticks * dt[0]

        set_time(command.start)
        for step in range(command.start, command.stop):
            self._run_due(command.dynamics, step)
            set_time(step + 1)
            self._run_due(command.observers, step + 1)
            for tap, found in zip(command.taps, taken, strict=True):
                if _due(tap, step + 1):
                    values = self.arrays[tap.array].get_value()
                    if tap.samples:
                        rows = values.reshape(self.manifest.batch, tap.width)
                        found.append(rows.copy() if tap.keep is None else rows[:, tap.keep])
                    else:
                        found.extend((element, step + 1) for element in values[: values[-1]])
        return [
            np.stack(found, axis=1) if tap.samples else np.array(found, np.int64).reshape(-1, 2)
            for tap, found in zip(command.taps, taken, strict=True)
        ]

    def _run_due(self, calls: list[Every], step: int) -> None:
        for call in calls:
            if _due(call, step):
                self.runners[call.object].run()


def _due(entry: Every | Tap, step: int) -> bool:
    return step >= entry.first and (step - entry.first) % entry.period == 0
