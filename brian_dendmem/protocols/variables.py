"""Sets and checks the variables of a batch's trials in its engine."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from brian2 import Subgroup

from brian_dendmem.engine.builder import Start, Values, filled, is_set
from brian_dendmem.engine.engines import Engine
from brian_dendmem.engine.program import tuning
from brian_dendmem.errors import DendmemError, SimulationError
from brian_dendmem.models.base import Model, check_state
from brian_dendmem.models.plugs import Drive
from brian_dendmem.parameters.units import as_text
from brian_dendmem.protocols.runs import Row


class Variables:
    """The variables of `count` trials. A list of values holds one for each trial, or one for all.

    Attributes
    ----------
    places
        The trials that the engine runs. Spare ones repeat the last, so that they are valid.
    """

    def __init__(self, engine: Engine, starts: Sequence[Start], count: int) -> None:
        self.engine, self.arrays, self.starts = engine, engine.manifest.arrays, starts
        self.build, self.places = starts[0].build, engine.manifest.batch
        if engine.manifest.tile:  # a whole vector of trials takes as long as three single ones
            lanes = tuning(self.build).lanes
            spare = -count % lanes
            self.places = min(count + spare * (spare < lanes - 2), self.places)
        self._inputs: dict[str, str] | None = None  # that the model was built with
        self._last: Sequence[Values] = []
        self._changed: set[str] = set()  # by the last epoch, to be put back

    def __contains__(self, key: str) -> bool:
        return key in self.arrays

    def start(self, tables: Values) -> None:
        """Put every variable to its first value."""
        built = self.build.arrays
        self.send(
            [
                {
                    k: 0
                    for k, info in self.arrays.items()
                    if info.is_state and info.width and k not in built
                }
            ]
        )
        self._tables = tables
        self.send([tables])
        self.send([start.values for start in self.starts])

    def change(self, changes: Sequence[Values]) -> None:
        """Set an epoch's variables, and put back those of the last that hold only for an epoch."""
        keys, same = set[str]().union(*changes), list(map(id, changes)) == list(map(id, self._last))
        if same and not (keys & self.build.written or keys & self.build.evolving):
            return
        self._last = changes
        if keys or self._changed:
            rows = []
            for start, values in _paired(self.starts, changes):
                first = ChainMap(start.values, self._tables)
                row = {key: first[key] for key in keys | self._changed}
                rows.append(row | {k: self._whole(k, v, row[k]) for k, v in values.items()})
            self.send(rows)
        self._changed = keys - self.build.evolving

    def stimulate(self, stimuli: Sequence[Values], drives: Mapping[str, Drive]) -> None:
        """Set an epoch's stimuli, on top of any input that the model was built with."""
        if self._inputs is None:
            owners = {self.build.groups[label].name: drive for label, drive in drives.items()}
            parts = {key: key.split(".") for key in stimuli[0]}
            bases = {key: f"{of}.{owners[of].adds_to(name)}" for key, (of, name) in parts.items()}
            self._inputs = {
                key: base
                for key, base in bases.items()
                if any(is_set(start.values.get(base, 0)) for start in self.starts)
            }
        if self._inputs:
            stimuli = [
                values
                | {key: values[key] + start.values[base] for key, base in self._inputs.items()}
                for start, values in _paired(self.starts, stimuli)
            ]
        self.send(stimuli)

    def make_room(self, keys: list[str], width: int) -> None:
        """Give an observer's arrays their length, where that is the number of synapses."""
        self.clear(
            [k for k in keys if not self.arrays[k].width and k not in self.build.arrays], width
        )

    def clear(self, keys: list[str], width: int) -> None:
        """Fill arrays of this width with zeros."""
        for key in keys:
            self.engine.set(key, 0, width * self.places)

    def send(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Set the variables that each row names."""
        for key, first in rows[0].items():
            info, values = self.arrays[key], [row[key] for row in rows]
            if info.shared:
                self._send_shared(key, first)
                continue
            places = self.places
            if all(value is first for value in values):
                values = [first]
            else:
                values += values[-1:] * (places - len(values))
            if all(not isinstance(value, np.ndarray) or value.size == 1 for value in values):
                pieces, times = (
                    np.array([_item(x) for x in values], info.dtype)[:, None],
                    info.width,
                )
            else:
                pieces, times = np.empty((len(values), info.width), info.dtype), 1
                for piece, value in zip(pieces, values, strict=True):
                    piece[:] = value
            self.engine.set(key, pieces, times * (places // len(values)))

    def _send_shared(self, key: str, value: Any) -> None:
        """Only if the engine does not hold it, as it may be large, or cause work there."""
        info, holds, is_array = self.arrays[key], self.engine.holds, isinstance(value, np.ndarray)
        times = 1 if is_array else info.width or self.build.arrays[key].size
        mark = (id(value) if is_array else value), times
        if info.is_state or key not in holds or holds[key][0] != mark:
            self.engine.set(key, value, times)
            holds[key] = mark, value  # holding an array keeps its id from being reused

    def copy_first_trial(self) -> None:
        """Give every trial the state of the first."""
        widths = {k: i.width for k, i in self.arrays.items() if i.is_state and not i.shared}
        self.send([dict(zip(widths, self.engine.get(widths), strict=True))])

    def check(self, rows: Sequence[Row], when: str) -> None:
        """Raise if any of the first trials has diverged, or broken a rule of its model."""
        build = self.build
        names = [
            (group, name)
            for group in build.groups.values()
            if not isinstance(group, Subgroup) and "equations" in vars(group)
            for name in sorted(group.equations.diff_eq_names)
        ]
        at: Row = rows[0] if len(rows) == 1 else {}
        try:
            for group in build.models.values():
                read = cache(self._reader(group, len(rows) - 1, whole=True))
                if fault := group.fault(read):
                    faults = [group.fault(partial(_of_trial, read, k)) for k in range(len(rows))]
                    if not all(faults):  # or it may have been noted for the whole batch
                        at = rows[faults.index(fault := next(filter(None, faults)))]
                    raise SimulationError(f"the run of {group.name} is not valid: {fault}")
            found = self._get([f"{group.name}.{name}" for group, name in names], len(rows))
            for (group, name), values in zip(names, found, strict=True):
                at = rows[worst := int(np.argmax(np.abs(values).max(axis=1, initial=0)))]
                where = "" if group is build.groups.get("") else f"in {group.name} "
                check_state(group, name, values[worst], where + when)
            for group in build.models.values():  # whose own code may have changed its parameters
                keys = {f"{group.name}.{name}" for name in group.Parameters.model_fields}
                for trial, at in enumerate(rows if keys & build.written else []):  # noqa: B007
                    group.check_step(self._reader(group, trial))
        except DendmemError as error:
            named = ", ".join(f"{key} = {as_text(value)}" for key, value in at.items())
            raise SimulationError(f"{error}{named and f' (At {named}.)'}") from None

    def steps_between_spikes(self, group: Model) -> int:
        """The fewest of its own steps between two spikes of a cell, as its parameters are now."""
        if self.build.key(group, "t_spike") in self.build.written:
            return 1
        shortest = np.min(self._reader(group, self.places - 1, whole=True)("t_spike"))
        return max(1, int(shortest / group.clock.dt_ * (1 - 1e-9)))

    def _get(self, keys: list[str], trials: int) -> list[np.ndarray]:
        """By trial and element."""
        infos = {key: self.arrays[key] for key in keys}
        counts = {key: 1 if info.shared else trials for key, info in infos.items()}
        sizes = {
            k: (info.width or self.build.arrays[k].size) * counts[k] for k, info in infos.items()
        }
        found = self.engine.get(sizes) if sizes else []
        return [
            each.reshape(n, len(each) // n) for each, n in zip(found, counts.values(), strict=True)
        ]

    def _reader(self, group: Model, trial: int, whole: bool = False) -> Any:
        """Gives a variable's values in one trial, or in all up to it."""

        def read(name: str) -> Any:
            key = self.build.keys[group.variables[name]]
            if name == "dt":  # which a GPU keeps on the host
                return group.clock.dt_
            (values,) = self._get([key], trial + 1)
            return values if whole else values[-1]

        return read

    def _whole(self, key: str, value: Any, first: Any) -> Any:
        """A subgroup's values, with those around it as they are."""
        if np.ma.isMA(value) and key in self.build.evolving:
            return filled(value, self._get([key], 1)[0][0])
        return filled(value, first)


def _of_trial(read: Any, trial: int, name: str) -> np.ndarray:
    values = read(name)
    return values[trial % len(values)]


def _paired(starts: Sequence[Start], values: Sequence[Values]) -> list[tuple[Start, Values]]:
    count = max(len(starts), len(values))
    return [(starts[k % len(starts)], values[k % len(values)]) for k in range(count)]


def _item(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray) else value
