"""The spiking cell's step, written so that it vectorises across cells."""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from brian2 import Equations, get_device
from brian2.devices.device import RuntimeDevice

from brian_dendmem.codegen.trials import CppCode, TrialCode, TrialUpdater, code_class
from brian_dendmem.errors import InputError

# Follows the Euler step, and overrules it during a spike.
_HOLD = """
v_soma = _where(spike_steps - 1.5, V_spike, _where(spike_steps, V_reset, v_soma))
spike_steps = _where(spike_steps, spike_steps - 1, 0.0)
"""


class Step(NamedTuple):
    """One step as abstract code, with the parts that can be worked out ahead of it."""

    factors: dict[str, str]  # depend on parameters alone
    gates: dict[str, tuple[str, str]]  # c and x of each 1 / (1 + c * exp(x))
    code: str


class _Inliner(ast.NodeTransformer):
    """Writes subexpressions out. Brian2's own substitution would also reorder their terms."""

    def __init__(self, equations: Equations) -> None:
        self.equations = equations

    def expression(self, name: str) -> ast.expr:
        return self.visit(ast.parse(f"({self.equations[name].expr.code})", mode="eval").body)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.expression(node.id) if node.id in self.equations.subexpr_names else node


class _GateNamer(ast.NodeTransformer):
    """Turns each ``a / (1 + c * exp(x))`` into ``a * name``."""

    def __init__(self) -> None:
        self.names: dict[tuple[str, str], str] = {}

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        match node:
            case ast.BinOp(above, ast.Div(), ast.BinOp(ast.Constant(1), ast.Add(), term)):
                match term:
                    case ast.Call(ast.Name("exp"), [x]):
                        gate = "1.0", ast.unparse(x)
                    case ast.BinOp(c, ast.Mult(), ast.Call(ast.Name("exp"), [x])):
                        gate = ast.unparse(c), ast.unparse(x)
                    case _:
                        return self.generic_visit(node)
                name = self.names.setdefault(gate, f"_gate_{len(self.names)}")
                return ast.BinOp(self.visit(above), ast.Mult(), ast.Name(name))
        return self.generic_visit(node)


def euler_with_exact_decay(equations: Equations) -> Step:
    """``dx/dt = -x / tau`` is solved exactly, and the rest by Euler's rule."""
    namer, factors, steps = _GateNamer(), {}, {}
    for name in sorted(equations.diff_eq_names):
        slope = _Inliner(equations).expression(name)
        step = f"{name} + dt * ({ast.unparse(slope)})"
        match slope:
            case ast.BinOp(above, ast.Div(), ast.Name(below)) if below in equations.parameter_names:
                if ast.unparse(above) == f"-{name}":
                    factors[f"_decay_{below}"] = f"exp(-dt / {below})"
                    step = f"{name} * _decay_{below}"
                else:
                    factors[f"_dt_by_{below}"] = f"dt / {below}"
                    step = f"{name} + _dt_by_{below} * ({ast.unparse(above)})"
        steps[name] = ast.unparse(namer.visit(ast.parse(step)))
    lines = [f"_new_{name} = {value}" for name, value in steps.items()]
    lines += [f"{name} = _new_{name}" for name in steps]
    return Step(factors, {name: gate for gate, name in namer.names.items()}, "\n".join(lines))


def _assignments(values: Mapping[str, str]) -> str:
    return "".join(f"{name} = {value}\n" for name, value in values.items())


class CellStep(TrialUpdater):
    """The state updater of `SpikingAutapse`."""

    kernel = "cell_step"
    arrays = ("z", "sigma", "_noise_key", "_noise_salt", "t_in_timesteps")

    def __init__(self, group: Any, replaced: Any) -> None:
        super().__init__(group, replaced)
        if group.method_choice != "euler" or group.equations.is_stochastic:
            raise InputError(
                "the spiking cell takes Euler steps, and has no xi. Leave the method, lower dt for "
                "accuracy, and use sigma or z for noise.",
                ("method",),
            )
        step = euler_with_exact_decay(group.equations)
        self.gates, self.code = step.gates, step.code + _HOLD
        if group._blank and step.factors:
            # In a protocol, parameters change only between epochs.
            group.variables.add_arrays(list(step.factors), len(group), dtype=np.float64)
            factors = TrialCode(group, _assignments(step.factors), "factors", when="before_groups")
            factors.derives_from_parameters = True
            group.contained_objects.append(factors)
        else:
            self.code = _assignments(step.factors) + self.code

    def integration_code(self, run_namespace: Mapping[str, Any]) -> str:
        gates = {name: f"1 / (1 + ({c}) * exp({x}))" for name, (c, x) in self.gates.items()}
        return _assignments(gates) + self.code

    def template_values(self) -> dict[str, Any]:
        return {**super().template_values(), "gates": list(self.gates)}

    def update_abstract_code(self, run_namespace: Mapping[str, Any]) -> None:
        self.user_code: Any = ""
        super().update_abstract_code(run_namespace)
        if self.codeobj_class is CppCode:
            arguments = {}
            for name, (c, x) in self.gates.items():
                arguments.update({f"{name}_c": c, f"{name}_x": x})
            for name in [*self.gates, *arguments]:
                self.variables.add_auxiliary_variable(name, dtype=np.float64)
            self.abstract_code: Any = {"arguments": _assignments(arguments), "step": self.code}
            self.user_code = dict.fromkeys(self.abstract_code, "")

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


def serve_spikes(group: Any) -> None:
    """Give the threshold and the reset the package's code objects, where those are faster."""
    ours, thresholder, resetter = (
        code_class(group),
        group.thresholder["spike"],
        group.resetter["spike"],
    )
    if isinstance(get_device(), RuntimeDevice):
        thresholder.codeobj_class = resetter.codeobj_class = ours
    elif group._blank:
        # On a GPU they see every cell, but one that takes no steps cannot spike.
        thresholder.follows_tiles = resetter.follows_tiles = True
        if ours is CppCode:
            thresholder.codeobj_class, thresholder.template = CppCode, "spikes"
