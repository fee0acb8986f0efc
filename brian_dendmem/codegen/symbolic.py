"""Sympy expressions as Brian2 statements, with what a loop does not change taken out of it."""

from collections.abc import Callable, Mapping
from typing import Any

import sympy
from brian2.parsing.sympytools import str_to_sympy, sympy_to_str
from sympy.core.function import AppliedUndef

Expr = Any
parse: Callable[[str], Expr] = str_to_sympy

_STEPPED = {"int_", "floor", "ceiling", "sign", "timestep"}


def symbol(name: str) -> Expr:
    """What `parse` makes of a name, but sooner."""
    return sympy.Symbol(name, real=True)


def call(name: str, *arguments: Any) -> Expr:
    """One of the functions of ``cell_functions.py``."""
    return sympy.Function(name)(*arguments)


def derivative(expression: Expr, x: Expr) -> Expr:
    """Exact where the functions are known, and by a central difference where they are not."""
    if not expression.has(x) or expression.func.__name__ in _STEPPED:
        return sympy.S.Zero
    terms = expression.args
    if expression.is_Add:
        return sympy.Add(*(derivative(term, x) for term in terms))
    if expression.is_Mul:
        others = (sympy.Mul(*terms[:k], *terms[k + 1 :]) for k in range(len(terms)))
        return sympy.Add(*(derivative(a, x) * b for a, b in zip(terms, others, strict=True)))
    if expression.is_Pow and not terms[1].has(x):
        return terms[1] * terms[0] ** (terms[1] - 1) * derivative(terms[0], x)
    if expression.func.__name__ == "_gate" and not terms[0].has(x):
        return call("_gate_slope", expression) * derivative(terms[1], x)
    if not isinstance(expression, sympy.Piecewise | sympy.core.relational.Relational):
        exact = expression.diff(x)
        if not exact.has(sympy.Derivative, sympy.Subs):
            return exact
    h = 1e-4 * abs(x) + 1e-9
    return (expression.xreplace({x: x + h}) - expression.xreplace({x: x - h})) / (2 * h)


class Piece:
    """The body of one loop. Nothing is stored until its end, so each name means its old value.

    Parameters
    ----------
    varying
        What differs from one turn of the loop to the next.
    """

    def __init__(self, name: str, varying: set[Expr]) -> None:
        self.name, self.varying = name, set(varying)
        self.values: dict[Expr, Expr] = {}
        self.stores: dict[str, Expr] = {}
        self.temporaries: list[str] = []

    def varies(self, expression: Expr) -> bool:
        """Whether it must be worked out inside the loop."""
        return not self.varying.isdisjoint(expression.free_symbols)

    def let(self, expression: Expr, always: bool = False) -> Expr:
        """A name for `expression`, which keeps later ones short."""
        if not always and (expression.is_Atom or not self.varies(expression)):
            return expression
        name = symbol(f"_{self.name}_{len(self.values)}")
        self.values[name] = expression
        self.varying.add(name)
        return name

    def is_polynomial(self) -> bool:
        """Whether it has only sums, products and our functions, which single precision bears."""
        return all(
            not self.varies(node)
            or node.is_Atom
            or node.is_Add
            or node.is_Mul
            or (node.is_Pow and node.exp in (2, 3, 4))
            or (isinstance(node, AppliedUndef) and node.func.__name__.startswith("_"))
            for value in (*self.values.values(), *self.stores.values())
            for node in sympy.preorder_traversal(value)
        )

    def code(self, outside: Callable[[Expr], Expr] = lambda expression: expression) -> str:
        """The statements. `outside` gives what is to stand for each part that does not vary."""
        results = {symbol(f"_{self.name}_new_{k}"): x for k, x in enumerate(self.stores.values())}
        values = _needed({**self.values, **results}, list(results))
        hoisted = [self._hoisted(value, outside) for value in values.values()]
        names = (symbol(f"_{self.name}_part_{k}") for k in range(10**6))
        common, reduced = sympy.cse(hoisted, names, order="none")
        values = _needed({**dict(common), **dict(zip(values, reduced, strict=True))}, list(results))
        self.temporaries = list(map(str, values))
        lines = [f"{name} = {_text(value)}" for name, value in values.items()]
        lines += [f"{name} = {new}" for name, new in zip(self.stores, results, strict=True)]
        return "\n".join(lines) + "\n"

    def _hoisted(self, expression: Expr, outside: Callable[[Expr], Expr]) -> Expr:
        if isinstance(expression, sympy.Expr) and not self.varies(expression):
            return expression if expression.is_Integer else outside(expression)
        parts = expression.args
        if expression.is_Add or expression.is_Mul:
            fixed = expression.func(*(part for part in parts if not self.varies(part)))
            parts = (fixed, *(part for part in parts if self.varies(part)))
        hoisted = [self._hoisted(part, outside) for part in parts]
        return expression.func(*hoisted) if parts else expression


def _needed(values: Mapping[Expr, Expr], results: list[Expr]) -> dict[Expr, Expr]:
    """The values that the results depend on, each after those that it uses."""
    ordered: dict[Expr, Expr] = {}

    def add(name: Expr) -> None:
        if name in values and name not in ordered:
            for used in sorted(values[name].free_symbols, key=str):
                add(used)
            ordered[name] = values[name]

    for name in results:
        add(name)
    return ordered


def _text(expression: Expr) -> str:
    """Small powers become products, as the C library's ``pow`` does not vectorise."""

    def product(power: Expr) -> Expr:
        square = call("_square", power.base)
        whole = {2: square, 3: square * power.base, 4: call("_square", square)}[abs(power.exp)]
        return whole if power.exp > 0 else 1 / whole

    return sympy_to_str(expression.replace(lambda x: x.is_Pow and abs(x.exp) in (2, 3, 4), product))
