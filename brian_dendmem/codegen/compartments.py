"""Sorts a spiking cell's equations into its soma, and into runs of dendrites that read alike."""

import ast
from collections.abc import Mapping
from typing import Any, NamedTuple

from brian2 import Equations
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.equations.equations import DIFFERENTIAL_EQUATION, SUBEXPRESSION
from brian2.utils.stringtools import get_identifiers, word_substitute

from brian_dendmem.errors import InputError


class Compartment(NamedTuple):
    """The soma, or dendrites that differ only in their values. All is written for the first."""

    voltage: str
    slopes: tuple[tuple[str, str], ...]  # each differential equation, with nothing left to look up
    numbers: tuple[int, ...] = ()  # of the dendrites
    stems: tuple[str, ...] = ()  # each dendrite's stored variables, less the number

    def name(self, stem: str) -> str:
        """That of the first dendrite's variable."""
        return f"{stem}_{self.numbers[0]}"


def compartments(
    equations: Equations,
    dendrites: range,
    stems: set[str],
    gates: set[str],
    written: Mapping[str, str],
) -> tuple[Compartment, list[Compartment]]:
    """The soma, with all that belongs to no dendrite, and each kind of dendrite.

    A dendrite's variables are its `stems` with its number, and any other with that number whose
    equation names its voltage. `written` stands in for some names. A voltage, or one of
    the `gates`, that is a plain variable has the slope zero.
    """
    voltages = {"v_soma", *(f"v_dend_{number}" for number in dendrites)}
    for name in sorted(name for name in voltages if not _is_stored(equations[name])):
        raise InputError(
            f"must stay a variable of each cell. To clamp it, write '{name} : volt' and assign it.",
            (name,),
        )

    def slopes_of(names: list[str]) -> tuple[tuple[str, str], ...]:
        inliner, found = _GateFinder(equations, written), []
        for name in sorted(names):
            if equations[name].type == DIFFERENTIAL_EQUATION:
                found.append((name, ast.unparse(inliner.expression(name))))
            elif (name in voltages or name in gates) and _is_stored(equations[name]):
                found.append((name, "0"))
        return tuple(found)

    own: dict[int, dict[str, Any]] = {number: {} for number in dendrites}
    for name, equation in equations.items():
        stem, _, suffix = name.rpartition("_")
        number = int(suffix) if suffix.isdecimal() else 0
        if number in own and (stem in stems or f"v_dend_{number}" in equation.identifiers):
            own[number][stem] = equation

    alike: dict[tuple[Any, ...], list[int]] = {}
    for number, found in own.items():
        plain = {equation.varname: f"{stem}_" for stem, equation in found.items()}
        reading = tuple(
            (stem, each.type, each.var_type, *each.flags, _renamed(each, plain))
            for stem, each in sorted(found.items())
        )
        alike.setdefault(reading, []).append(number)

    def kind(numbers: list[int]) -> Compartment:
        found = own[numbers[0]]
        stored = [stem for stem, each in sorted(found.items()) if _is_stored(each)]
        slopes = slopes_of([each.varname for each in found.values()])
        return Compartment(f"v_dend_{numbers[0]}", slopes, tuple(numbers), tuple(stored))

    kinds = []
    for numbers in alike.values():
        whole = kind(numbers)
        kinds += [kind([number]) for number in numbers] if _calls_users(whole) else [whole]
    placed = {each.varname for found in own.values() for each in found.values()}
    rest = [name for name in equations if name not in placed]
    return Compartment("v_soma", slopes_of(rest)), kinds


def _renamed(equation: Any, names: Mapping[str, str]) -> str:
    used = {name: names[name] for name in equation.identifiers & names.keys()}
    return word_substitute(equation.expr.code, used) if equation.expr else ""


def _is_stored(equation: Any) -> bool:
    flags = set(equation.flags)
    return equation.type != SUBEXPRESSION and equation.var_type == "float" and flags <= {"constant"}


def _calls_users(kind: Compartment) -> bool:
    """A user's own function need not take an array with a row for each dendrite."""
    own = set(map(kind.name, kind.stems))
    return any(
        isinstance(node, ast.Call)
        and ast.unparse(node.func) not in {*DEFAULT_FUNCTIONS, "_gate"}
        and own & get_identifiers(ast.unparse(node))
        for _, slope in kind.slopes
        for node in ast.walk(ast.parse(slope))
    )


class Inliner(ast.NodeTransformer):
    """Writes subexpressions out. Brian2's own substitution would also reorder their terms."""

    def __init__(self, equations: Equations, written: Mapping[str, str] | None = None) -> None:
        self.equations, self.names = equations, equations.subexpr_names
        self.written = written or {}

    def expression(self, name: str) -> ast.expr:
        code = self.written.get(name) or self.equations[name].expr.code
        return self.visit(ast.parse(f"({code})", mode="eval").body)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return (
            self.expression(node.id) if node.id in self.names or node.id in self.written else node
        )


class _GateFinder(Inliner):
    """Also writes each ``a / (1 + c * exp(x))`` as ``a * _gate(c, x)``."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        match self.generic_visit(node):
            case ast.BinOp(above, ast.Div(), ast.BinOp(ast.Constant(1), ast.Add(), term)):
                match term:
                    case ast.Call(ast.Name("exp"), [x]):
                        return _gate(above, ast.Constant(1), x)
                    case ast.BinOp(c, ast.Mult(), ast.Call(ast.Name("exp"), [x])):
                        return _gate(above, c, x)
        return node


def _gate(above: ast.expr, c: ast.expr, x: ast.expr) -> ast.expr:
    return ast.BinOp(above, ast.Mult(), ast.Call(ast.Name("_gate"), [c, x], []))
