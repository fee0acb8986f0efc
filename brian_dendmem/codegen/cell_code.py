"""From the spiking cell's equations to the abstract code of one step."""

import ast
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from brian2 import Equations
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.utils.stringtools import word_substitute

Families = dict[str, list[str]]  # a name such as _each_v_dend, and its variable in each dendrite


class Rules(NamedTuple):
    """Each variable's next value, with its gates named so that they can be worked out apart."""

    gates: dict[str, tuple[str, str]]  # c and x of each 1 / (1 + c * exp(x))
    values: dict[str, str]

    def gate_code(self, form: str = "") -> str:
        """Statements that work out the gates, as written or in a `form` of ``c`` and ``x``."""
        spell = form.format if form else _written_gate
        return assignments({name: spell(c=c, x=x) for name, (c, x) in self.gates.items()})

    def new_code(self) -> str:
        """Statements that put each next value in ``_new_<variable>``."""
        return assignments({f"_new_{name}": value for name, value in self.values.items()})

    def update_code(self) -> str:
        """The same, and then statements that store those values."""
        return self.new_code() + assignments({name: f"_new_{name}" for name in self.values})


def _written_gate(c: str, x: str) -> str:
    if c == "1.0":
        return f"1 / (1 + exp({x}))"
    return f"1 / (1 + ({c}) * exp(_where({x} - 700, 700.0, {x})))"  # or 0 * inf would be NaN


def assignments(values: Mapping[str, str]) -> str:
    """One statement for each name."""
    return "".join(f"{name} = {value}\n" for name, value in values.items())


class Inliner(ast.NodeTransformer):
    """Writes subexpressions out. Brian2's own substitution would also reorder their terms."""

    def __init__(self, equations: Equations) -> None:
        self.equations, self.names = equations, equations.subexpr_names

    def expression(self, name: str) -> ast.expr:
        return self.visit(ast.parse(f"({self.equations[name].expr.code})", mode="eval").body)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.expression(node.id) if node.id in self.names else node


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


def named_gates(steps: Mapping[str, str]) -> Rules:
    """`steps`, with a name for each gate."""
    namer = _GateNamer()
    values = {name: ast.unparse(namer.visit(ast.parse(step))) for name, step in steps.items()}
    return Rules({name: gate for gate, name in namer.names.items()}, values)


def euler_with_exact_decay(equations: Equations) -> tuple[dict[str, str], dict[str, str]]:
    """``dx/dt = -x / tau`` is solved exactly, and the rest by Euler's rule.

    Returns the factors that depend on parameters alone, and each variable's next value.
    """
    inliner, factors, steps = Inliner(equations), {}, {}
    for name in sorted(equations.diff_eq_names):
        slope = inliner.expression(name)
        steps[name] = f"{name} + dt * ({ast.unparse(slope)})"
        match slope:
            case ast.BinOp(above, ast.Div(), ast.Name(below)) if below in equations.parameter_names:
                if ast.unparse(above) == f"-{name}":
                    factors[f"_decay_{below}"] = f"exp(-dt / {below})"
                    steps[name] = f"{name} * _decay_{below}"
                else:
                    factors[f"_dt_by_{below}"] = f"dt / {below}"
                    steps[name] = f"{name} + _dt_by_{below} * ({ast.unparse(above)})"
    return factors, steps


def families_among(names: Iterable[str], dendrites: range) -> Families:
    """The variables that every dendrite has, as ``v_dend_1``, ``v_dend_2`` and so on."""
    names = set(names)
    stems = sorted(name.removesuffix("_1") for name in names if name.endswith("_1"))
    found = {f"_each_{stem}": [f"{stem}_{i}" for i in dendrites] for stem in stems}
    return {each: members for each, members in found.items() if names.issuperset(members)}


def split_alike(
    steps: Mapping[str, str], families: Families
) -> tuple[dict[str, str], dict[str, str]]:
    """The steps that read the same in every dendrite, written once for their family; the rest."""
    columns = zip(*families.values(), strict=True)
    renamings = [dict(zip(column, families, strict=True)) for column in columns]
    alike, rest = {}, dict(steps)
    for each, members in families.items():
        if steps.keys() >= set(members):
            step, *others = set(map(word_substitute, map(steps.get, members), renamings))
            if not others and _calls_only_brian2(step):
                alike[each] = step
                rest = {name: value for name, value in rest.items() if name not in members}
    return alike, rest


def _calls_only_brian2(step: str) -> bool:
    """A user's own function need not take an array with a row for each dendrite."""
    calls = (node for node in ast.walk(ast.parse(step)) if isinstance(node, ast.Call))
    return all(ast.unparse(call.func) in DEFAULT_FUNCTIONS for call in calls)
