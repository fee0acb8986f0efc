"""Sympy expressions as Brian2 statements, with what a loop does not change taken out of it."""

import math
from collections.abc import Callable, Mapping, Sequence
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
        self.handed: list[str] = []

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

    def scaled(self, factor: Expr, expression: Expr, x: Expr) -> Expr:
        """Their product, in few operations: the factor goes into each term of a sum, and terms
        that are linear in `x` alone are gathered.
        """
        outer, inner = expression.as_independent(*self.varying, as_Add=False)
        if self.varies(factor) or not inner.is_Add:
            return factor * expression
        gain, terms = sympy.S.Zero, []
        for term in inner.args:
            slope = derivative(term, x)
            if term.is_polynomial(x) and not self.varies(slope):
                gain, term = gain + slope, term.xreplace({x: sympy.S.Zero})
            terms.append(factor * outer * term)
        return sympy.Add(factor * outer * gain * x, *terms)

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
        return "".join(self.stages(outside))

    def stages(self, outside: Callable[[Expr], Expr], pause: Sequence[Expr] = ()) -> list[str]:
        """The same, cut where the gates are known and where the values in `pause` are.

        A processor overlaps the turns of a short loop, and not those of a long one. `handed` then
        names what one stage leaves to a later one.
        """
        results = {symbol(f"_{self.name}_new_{k}"): x for k, x in enumerate(self.stores.values())}
        values = _needed({**self.values, **results}, list(results))
        hoisted = [self._hoisted(value, outside) for value in values.values()]
        names = (symbol(f"_{self.name}_part_{k}") for k in range(10**6))
        common, reduced = sympy.cse(hoisted, names, order="none")
        values = _needed({**dict(common), **dict(zip(values, reduced, strict=True))}, list(results))
        self.temporaries = list(map(str, values))

        gates = [x for x in _needed(values, pause) if values[x].func.__name__ == "_gate2"]
        stages: list[str] = []
        done: set[Expr] = set()
        for ends in (gates, pause, list(results)):
            own = {x: value for x, value in _needed(values, ends).items() if x not in done}
            used = set().union(*(value.free_symbols for value in own.values()))
            self.handed += sorted({str(x) for x in used & done} - set(self.handed))
            stages += ["".join(f"{x} = {_text(value)}\n" for x, value in own.items())] * bool(own)
            done |= own.keys()
        stores = "".join(f"{x} = {new}\n" for x, new in zip(self.stores, results, strict=True))
        return [*stages[:-1], "".join(stages[-1:]) + stores]

    def _hoisted(self, expression: Expr, outside: Callable[[Expr], Expr]) -> Expr:
        if isinstance(expression, sympy.Expr) and not self.varies(expression):
            return expression if expression.is_Integer else outside(expression)
        if expression.func.__name__ == "_gate":
            c, x = expression.args
            # One multiply-add then gives the power of two, wherever x is linear in a voltage.
            first = min(x.free_symbols & self.varying, key=str, default=symbol("_none"))
            outer, inner = x.as_independent(*self.varying, as_Add=False)
            expression = call("_gate2", c, self.scaled(math.log2(math.e) * outer, inner, first))
        if not (expression.is_Add or expression.is_Mul):
            parts = [self._hoisted(part, outside) for part in expression.args]
            return expression.func(*parts) if parts else expression
        fixed = expression.func(*(part for part in expression.args if not self.varies(part)))
        parts = [self._hoisted(part, outside) for part in expression.args if self.varies(part)]
        # Brian2 would write any other number in double precision.
        is_sign = fixed == 0 or (expression.is_Mul and fixed in (1, -1))
        return expression.func(fixed if is_sign else outside(fixed), *parts)


def _needed(values: Mapping[Expr, Expr], results: Sequence[Expr]) -> dict[Expr, Expr]:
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
    """With fused multiply-adds, and products for small powers, as ``pow`` does not vectorise."""

    def fused(total: Expr) -> Expr:
        products = [x for x in total.args if x.is_Mul and all(map(_is_factor, x.args))]
        rest = [term for term in total.args if term not in products]
        result = sympy.Add(*rest) if rest else products.pop()
        for term in products:
            result = call("_multiply_add", sympy.Mul(*term.args[:-1]), term.args[-1], result)
        return result

    def product(power: Expr) -> Expr:
        square = call("_square", power.base)
        whole = {2: square, 3: square * power.base, 4: call("_square", square)}[abs(power.exp)]
        return whole if power.exp > 0 else 1 / whole

    gate = sympy.Function("_gate")  # one that does not vary has not been through `_hoisted`
    expression = expression.replace(gate, lambda c, x: call("_gate2", c, math.log2(math.e) * x))
    expression = expression.replace(lambda x: x.is_Pow and abs(x.exp) in (2, 3, 4), product)
    return sympy_to_str(expression.replace(lambda x: x.is_Add, fused))


def _is_factor(expression: Expr) -> bool:
    return not (expression.is_Pow or expression.is_Number)
