"""The state updater of the spiking models: one code object for trains, somas and dendrites."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from brian2 import get_device
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.variables import Variables
from brian2.devices.device import RuntimeDevice
from brian2.utils.stringtools import get_identifiers

from brian_dendmem.codegen.array_table import put_in_table
from brian_dendmem.codegen.cell_functions import FUNCTIONS
from brian_dendmem.codegen.cell_passes import SLOTS, NumpyPasses
from brian_dendmem.codegen.compartments import compartments
from brian_dendmem.codegen.cython import CythonCode
from brian_dendmem.codegen.integrator import TOTAL, Source, derive
from brian_dendmem.codegen.trials import CppCode, TrialCode, TrialUpdater, Tuning
from brian_dendmem.codegen.usage import is_written
from brian_dendmem.errors import InputError

_STRETCH = 128  # single cells that are stepped together
_SPIKE = """
_share = spiked * ({sent})
spike_count += spiked
interval = _where(spiked, t + _phase * dt - last_spike, interval)
last_spike = _where(spiked, t + _phase * dt, last_spike)
"""


def _rising(rises: Mapping[str, str], spikes: str) -> str:
    return "".join(f"{name} += {spikes} * ({rise})\n" for name, rise in rises.items())


class Train(NamedTuple):
    """Spikes from outside. `code` runs for a cell as long as its `next` lies within the step.

    It sets ``_share``, ``_phase`` and ``_to_soma``. The variable `to` is -1 for all dendrites, 0
    for none, or the number of one.
    """

    code: str
    next: str
    to: str
    gates: Source


class CellStep(TrialUpdater):
    """Runs the pieces that `integrator.derive` writes. Each ring, or single cell, is a block."""

    kernel = "cell_step"
    headers = ("cell.h",)
    arrays = (
        *("z", "sigma", "spiked", "_noise_key", "_noise_salt", "_further_steps", "_stale"),
        *("_recent", "_logged", "_strain", "t", "dt", "t_in_timesteps"),
    )

    def __init__(self, group: Any, replaced: Any) -> None:
        super().__init__(group, replaced)
        if group.method_choice != "euler":
            problem = "a spiking cell has a method of its own. Leave it, and lower dt for accuracy."
            raise InputError(problem, ("method",))
        dendrites, variables = group.made_with.dendrites, group.variables
        rises = [group.sent, *group.at_spike.values(), *group.at_any_spike.values()]
        self.needs = ("V_th", "V_spike", "V_reset", "t_spike", *rises)
        written = {}
        if group.has_own_equation("v_difference"):
            written["v_difference"] = f"{len(dendrites)} * v_soma - {TOTAL}"
        if noises := sorted(group.equations.stochastic_variables):  # each is steady within a step
            written.update({name: f"_{name} / sqrt(dt)" for name in noises})
            variables.add_arrays([f"_{name}" for name in noises], len(group), dtype=np.float64)
            draws = "\n".join(f"_{name} = randn()" for name in noises)
            group.run_regularly(draws, when="before_groups", name=f"{group.name}_xi")
        gates = {
            gate
            for number in (0, *dendrites)
            for receptor in group.receptors(in_soma=not number)
            for gate in group.gates(number, receptor)
        }
        stems = group.stems()
        self.soma, self.kinds = compartments(group.equations, dendrites, stems, gates, written)
        self.rows = {
            (k, stem): [variables[f"{stem}_{number}"] for number in kind.numbers]
            for k, kind in enumerate(self.kinds)
            for stem in kind.stems
        }
        self.trains: list[Train] = []
        self.told_of_changes = False  # whether something else sets _stale when a parameter changes
        variables.add_array("_total_before", len(group), dtype=np.float64)
        variables.add_array("_strain", len(group), dtype=np.float32)
        variables.add_arrays(["_stale", "_logged"], len(group), dtype=np.int32)
        variables.add_array("_recent", len(group) * SLOTS, dtype=np.float64)
        variables.add_array("_further_steps", 1, dtype=np.int32, scalar=True)
        self.lay_out()

    @staticmethod
    def tuning(neurons: int) -> Tuning:
        batch, tile, gpu_batch = (max(1, most // neurons) for most in (256, 64, 2**17))
        return Tuning(batch, tile, gpu_batch, 8 if neurons == 1 else 1, 2e-8 * neurons)

    def lay_out(self) -> None:
        """In runtime mode, move the dendrites' variables into the rows of one array for each."""
        super().lay_out()
        self.scratch = Variables(self.group)  # holds nothing from one step to the next but factors
        self.blocks = {}
        if isinstance(device := get_device(), RuntimeDevice):
            for key, rows in self.rows.items():
                self.blocks[key] = np.array([each.get_value() for each in rows])
                device.arrays.update(zip(rows, self.blocks[key], strict=True))

    def serve_tiles(self) -> None:
        self.group.thresholder["spike"].active = False

    def after_changes(self) -> list[TrialCode]:
        self.told_of_changes = True
        return [TrialCode(self.group, "_stale = 1", "changed", "before_groups")]

    def pieces(self, run_namespace: Mapping[str, Any]) -> dict[str, str]:
        group, in_runtime = self.group, isinstance(get_device(), RuntimeDevice)
        sources = (Source((), group.gate_stems()), *(train.gates for train in self.trains))
        self.step = derive(self.soma, tuple(self.kinds), sources, group.narrow)
        pieces = {"main": "", "clear": "_total = 0", **self.step.pieces}
        del pieces["arrive_0"]
        for k, train in enumerate(self.trains, 1):
            pieces[f"train_{k}"] = train.code + pieces.pop(f"arrive_{k}")
        # A GPU hides its latencies by other threads, and NumPy makes a loop of each operation.
        self.in_stages = self.codeobj_class in (CppCode, CythonCode)
        self.stages = [each if self.in_stages else ["".join(each)] for each in self.step.stages]
        for k, stages in enumerate(self.stages):
            pieces.update({f"dendrite{k}_{number}": code for number, code in enumerate(stages)})
        pieces["spike"] = _SPIKE.format(sent=group.sent) + _rising(group.at_spike, "spiked")
        if group.at_any_spike:
            pieces["ring"] = _rising(group.at_any_spike, "_spikes")
        pieces["factors"] += group.share_checks()
        used = get_identifiers(pieces["factors"]) & group.equations.parameter_names - {"port_fault"}
        # In runtime mode, Python may change a parameter at any step.
        moving = (in_runtime and not self.told_of_changes) or any(
            name in group._linked_variables or is_written(group.variables[name]) for name in used
        )
        pieces["factors"] += f"_stale = {int(moving)}"
        group.variables["_stale"].set_value(1)
        self._declare()
        self.code_of = pieces
        return pieces

    def _add(self, name: str, rows: int, dtype: Any, block: Any = None, values: Any = None) -> None:
        """Give the step an array of its own, with so many rows of cells."""
        device, cells = get_device(), len(self.group)
        if name not in self.scratch:
            self.scratch.add_array(name, rows * cells, dtype=dtype, values=values)
            if isinstance(device, RuntimeDevice):
                array = device.arrays[self.scratch[name]] if block is None else block
                device.arrays[self.scratch[name]] = array.reshape((rows, cells)[rows == 1 :])
        self.variables._variables[name] = self.scratch[name]

    def _declare(self) -> None:
        group, on_numpy = self.group, self.codeobj_class is NumpyCodeObject
        auxiliary = self.variables.add_auxiliary_variable
        for name, function in FUNCTIONS.items():
            self.variables._add_variable(name, function)
        arrays = self.step.per_cell | (self.step.handed if self.in_stages else {})
        for name, single in arrays.items():
            self._add(name, 1, np.float32 if single else np.float64)
        for name in set(self.step.single) - arrays.keys():
            auxiliary(name, dtype=np.float32)
        given = {"_due": 1, "_spikes": 1}  # by the template
        for k, (kind, rows) in enumerate(zip(self.kinds, self.step.rows, strict=True)):
            count = len(kind.numbers)
            given.update(dict.fromkeys([f"_arriving{k}", f"_arriving_at{k}"], count))
            for name, stem in rows.items():
                dtype = self.rows[k, stem or rows[name.removeprefix("_late")]][0].dtype
                block = self.blocks.get((k, stem))
                # In standalone mode a dendrite's variable only lends its name to the rows.
                self._add(name, 1 if stem and block is None else count, dtype, block)
        for name, count in given.items():
            self._add(name, count, np.float64) if on_numpy else auxiliary(name, dtype=np.float64)
        if self.trains:
            ring, place = np.divmod(np.arange(len(group), dtype=np.int32), group.block_size)
            self._add("_ring", 1, np.int32, values=ring)
            self._add("_place", 1, np.int32, values=place)
            self.variables.add_reference("_key", group, "_noise_key", index="_ring")

    def update_abstract_code(self, run_namespace: Mapping[str, Any]) -> None:
        super().update_abstract_code(run_namespace)
        if self.codeobj_class is CppCode:
            floats = [each for each in self.scratch.values() if np.dtype(each.dtype).kind == "f"]
            put_in_table(get_device(), chain(floats, *self.rows.values()))
        if self.codeobj_class is not NumpyCodeObject:
            trains = [name for train in self.trains for name in (train.to, "_epoch_start")]
            rows = [name for rows in self.step.rows for name in rows]
            self.needed_variables += ["_share", "_phase", *rows, *trains]

    def _row_table(self, k: int, name: str, stem: str) -> dict[str, Any]:
        """Where a standalone program finds each dendrite's row of the array `name`."""
        device, kind, cells = get_device(), self.kinds[k], len(self.group)
        changes = not stem or kind.name(stem) in dict(kind.slopes)
        if stem and not self.blocks:
            addresses = list(map(device.get_array_name, self.rows[k, stem]))
            # The code object does not name them, so Brian2 would go on trusting their first values.
            device.array_cache.update(dict.fromkeys(self.rows[k, stem] if changes else []))
        else:
            start = device.get_array_name(self.scratch[name])
            addresses = [f"{start} + {row * cells}" for row in range(len(kind.numbers))]
        dtype = np.dtype(self.scratch[name].dtype)
        return {"dtype": dtype, "addresses": addresses, "changes": changes}

    def template_values(self) -> dict[str, Any]:
        group = self.group
        kinds = [
            {
                "count": len(kind.numbers),
                "numbers": kind.numbers,
                "offsets": self.offsets(k).tolist(),
                "rows": {name: self._row_table(k, name, stem) for name, stem in rows.items()},
            }
            for k, (kind, rows) in enumerate(zip(self.kinds, self.step.rows, strict=True))
        ]
        return {
            **super().template_values(),
            "kinds": kinds,
            "stages": list(map(len, self.stages)),
            "handed": list(self.step.handed),
            "trains": self.trains,
            "slots": SLOTS,
            "stretch": group.block_size if group.block_size > 1 else min(_STRETCH, len(group)),
        }

    def offsets(self, k: int) -> np.ndarray:
        """How far round the ring lies the cell whose spikes each dendrite takes."""
        return self.group.made_with.offsets[np.array(self.kinds[k].numbers) - 1]

    def create_code_objects(self, run_namespace: Mapping[str, Any]) -> None:
        # Brian2 goes through all of a group's variables for each piece, so it is shown few.
        variables, stems = self.group.variables, self.group.stems()
        slopes = (slope for each in (self.soma, *self.kinds) for _, slope in each.slopes)
        hidden = {f"{stem}_{i}" for stem in stems for i in self.group.made_with.dendrites}
        hidden -= get_identifiers(" ".join(slopes))
        whole = variables._variables
        variables._variables = {name: each for name, each in whole.items() if name not in hidden}
        try:
            super().create_code_objects(run_namespace)
            if self.codeobj_class is NumpyCodeObject:
                self.numpy_passes = NumpyPasses(self, run_namespace)
        finally:
            variables._variables = whole

    def array(self, name: str) -> Any:
        return self.scratch[name].get_value() if name in self.scratch else super().array(name)

    def run(self) -> None:
        if self.codeobj_class is NumpyCodeObject:
            self.numpy_passes.run()
        else:
            super().run()
