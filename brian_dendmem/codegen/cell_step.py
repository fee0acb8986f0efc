"""The spiking cell's code objects, which vectorise across cells or across one cell's dendrites."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2 import get_device
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.devices.device import RuntimeDevice
from brian2.groups.neurongroup import Resetter
from brian2.utils.stringtools import get_identifiers

from brian_dendmem.codegen.cell_code import (
    assignments,
    euler_with_exact_decay,
    families_among,
    named_gates,
    split_alike,
)
from brian_dendmem.codegen.trials import CppCode, TrialCode, TrialUpdater, Tuning, code_class
from brian_dendmem.errors import InputError

# Follows the Euler step, and overrules it during a spike.
_HOLD = """
v_soma = _where(spike_steps - 1.5, V_spike, _where(spike_steps, V_reset, v_soma))
spike_steps = _where(spike_steps, spike_steps - 1, 0.0)
"""
_FAST_GATE = "_gate({c}, {x})"


class CellStep(TrialUpdater):
    """The state updater of `SpikingAutapse`."""

    kernel = "cell_step"
    arrays = ("z", "sigma", "_noise_key", "_noise_salt", "t_in_timesteps")
    needs = ("V_spike", "V_reset")

    def __init__(self, group: Any, replaced: Any) -> None:
        super().__init__(group, replaced)
        equations = group.equations
        if group.method_choice != "euler" or equations.is_stochastic:
            raise InputError(
                "the spiking cell takes Euler steps, and has no xi. Leave the method, lower dt for "
                "accuracy, and use sigma or z for noise.",
                ("method",),
            )
        self.factors, steps = euler_with_exact_decay(equations)
        stored = [
            name
            for name in equations.diff_eq_names | equations.parameter_names
            if equations[name].var_type == "float" and set(equations[name].flags) <= {"constant"}
        ]
        families = families_among(stored, group.parameters.dendrites)
        self.alike, self.rest = split_alike(steps, families)
        self.whole = named_gates(steps)
        used = get_identifiers(" ".join(self.alike.values()))
        self.families = {each: members for each, members in families.items() if each in used}
        self.lay_out()

    @staticmethod
    def tuning(neurons: int) -> Tuning:
        return Tuning(batch=256, tile=32, gpu_batch=2**16, lanes=16, seconds=1e-8)

    def lay_out(self) -> None:
        """In runtime mode, move each family's variables into the rows of one array."""
        super().lay_out()
        if isinstance(device := get_device(), RuntimeDevice):
            self.blocks = {}
            for each, members in self.families.items():
                variables = [self.group.variables[name] for name in members]
                self.blocks[each] = np.array([variable.get_value() for variable in variables])
                device.arrays.update(zip(variables, self.blocks[each], strict=True))

    def serve_tiles(self, written: set[str]) -> list[TrialCode]:
        group, steady = self.group, {}
        if code_class(group) is CppCode:
            thresholder = group.thresholder["spike"]
            thresholder.codeobj_class, thresholder.template = CppCode, "spikes"
        for name, factor in list(self.factors.items()):
            if not get_identifiers(factor) & written:
                steady[name] = self.factors.pop(name)
        group.variables.add_arrays(list(steady), len(group), dtype=np.float64)
        return [TrialCode(group, assignments(steady), "factors", "before_groups")] * bool(steady)

    def pieces(self, run_namespace: Mapping[str, Any]) -> dict[str, str]:
        on_numpy = self.codeobj_class is NumpyCodeObject
        rules = named_gates({**self.alike, **self.rest}) if on_numpy else self.whole
        return {"main": rules.gate_code() + assignments(self.factors) + rules.update_code() + _HOLD}

    def update_abstract_code(self, run_namespace: Mapping[str, Any]) -> None:
        super().update_abstract_code(run_namespace)
        if self.codeobj_class is NumpyCodeObject:
            for each, block in self.blocks.items():
                self.variables.add_array(each, block.size, dtype=np.float64)
                get_device().arrays[self.variables[each]] = block
        elif self.codeobj_class is CppCode:
            self._split_for_cpp()

    def _split_for_cpp(self) -> None:
        """Give ``cell_step.cpp`` its pieces of code."""
        alike, factors = named_gates(self.alike), assignments(self.factors)
        parts = {"step": self.whole, "rest": named_gates(self.rest)}
        pieces = {"dendrite": factors + alike.gate_code(_FAST_GATE) + alike.new_code()}
        names = set(self.families)
        for part, rules in parts.items():
            arguments = {}
            for name, (c, x) in rules.gates.items():
                arguments.update({f"{name}_c": c, f"{name}_x": x})
            pieces[f"{part}_gates"] = assignments(arguments)
            pieces[part] = factors + rules.update_code() + _HOLD
            names.update(rules.gates, arguments)
        for name in names:
            self.variables.add_auxiliary_variable(name, dtype=np.float64)
        self.abstract_code = pieces
        self.user_code = dict.fromkeys(self.abstract_code, "")
        self.template_kwds.update(
            gates={part: list(rules.gates) for part, rules in parts.items()},
            alike=list(self.alike),
            dendrites=self.group.parameters.n_dendrites,
            families={
                each: [self.group.variables[name] for name in members]
                for each, members in self.families.items()
            },
        )

    def numpy_step(self) -> None:
        self.numpy_noise(self.array("sigma")[:, None])


class Arrivals(TrialCode):
    """Code that changes nothing in a cell until the next spike of train `k` is due."""

    kernel = "arrivals"

    def __init__(self, group: Any, code: str, k: int) -> None:
        super().__init__(group, code, f"train_{k}", when="start", order=k)
        self.next = f"_next_{k}"

    def template_values(self) -> dict[str, Any]:
        return {"next": self.group.variables[self.next]}

    def run(self) -> None:
        now = self.array("t_in_timesteps")[0] - self.array("_epoch_start")[0]
        if (self.array(self.next) < now).any():
            super().run()


class SpikeReset(Resetter):
    """Brian2's reset, which in runtime mode is passed over in a step without spikes."""

    def before_run(self, run_namespace: Mapping[str, Any]) -> None:
        if isinstance(get_device(), RuntimeDevice):
            self.spikes = self.group.variables["_spikespace"].get_value()
        super().before_run(run_namespace)

    def run(self) -> None:
        if self.spikes[-1]:
            super().run()


def serve_spikes(group: Any) -> None:
    """Give the threshold and the reset the package's code objects, where those are faster."""
    if isinstance(get_device(), RuntimeDevice):
        for runner in (group.thresholder["spike"], group.resetter["spike"]):
            runner.codeobj_class = code_class(group)
