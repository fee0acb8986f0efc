"""A membrane mechanism: one fragment of equations, the same in every compartment that has it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy
from brian2 import Equations, Expression, Quantity, amp, meter
from brian2.core.namespace import DEFAULT_UNITS
from brian2.equations.codestrings import CodeString
from brian2.equations.equations import SingleEquation
from brian2.parsing.sympytools import str_to_sympy
from brian2.utils.stringtools import word_substitute

from brian_dendmem.errors import InputError


class Unparsed(Expression):
    """An expression that is known to be well formed. Brian2 would parse it for each dendrite."""

    def __init__(self, code: str) -> None:
        CodeString.__init__(self, code)


@dataclass(frozen=True)
class Mechanism:
    """Equations in the compartment's voltage ``V``.

    Each variable that they define gets the compartment's suffix: ``I_Kir`` becomes ``I_Kir_3`` in
    dendrite 3. Other names are the cell's parameters.

    Parameters
    ----------
    current
        The variable that is the outward current, in amp/meter**2.
    gates
        Variables that an arriving spike raises by ``jump * (1 - gate)``, as in Eq. 4.
    excitatory
        Whether they are raised by a spike that names no receptor.
    """

    equations: str
    current: str
    gates: tuple[str, ...] = ()
    excitatory: bool = True

    def __post_init__(self) -> None:
        for name in {self.current, *self.gates} - self._parsed.names:
            raise InputError(f"the mechanism's equations do not define {name}. Add a line for it.")

    def placed(self, voltage: str, suffix: str) -> list[SingleEquation]:
        """The equations for one compartment."""
        names = {"V": voltage, **{name: f"{name}_{suffix}" for name in self._parsed}}
        placed = []
        for name, eq in self._parsed.items():
            used = {old: names[old] for old in eq.identifiers & names.keys()}
            expr = eq.expr and Unparsed(word_substitute(eq.expr.code, used))
            placed.append(SingleEquation(eq.type, names[name], eq.dim, eq.var_type, expr, eq.flags))
        return placed

    @cached_property
    def _parsed(self) -> Equations:
        return Equations(self.equations)

    def curve(self, V: Any, values: Mapping[str, Any]) -> Quantity:
        """The current at the voltages `V`, without a simulation.

        `values` gives the parameters and the gates; an input that it lacks is zero. The
        mechanism's other variables are at their steady state.
        """
        names, function = _steady_current(self)
        known = {**DEFAULT_UNITS, **dict.fromkeys(Equations(self.equations), 0), **values, "V": V}
        for name in set(names) - known.keys():
            raise InputError(f"{self.current} needs a value for {name}. Pass one.")
        current = function(*(np.asarray(known[name], dtype=float) for name in names))
        return (current + np.zeros(np.shape(V))) * amp / meter**2


@cache
def _steady_current(mechanism: Mechanism) -> tuple[list[str], Any]:
    equations = Equations(mechanism.equations)
    written = equations.get_substituted_expressions(include_subexpressions=True)
    expressions = {name: str_to_sympy(str(expression)) for name, expression in written}
    current = expressions.get(mechanism.current, str_to_sympy(mechanism.current))
    free = sorted(equations.diff_eq_names - set(mechanism.gates))
    if free:
        unknowns = [str_to_sympy(name) for name in free]
        rests = sympy.solve(
            [expressions[name] for name in free], unknowns, dict=True, simplify=False
        )
        if len(rests) != 1:
            raise InputError(f"{', '.join(free)} must have one steady state at each voltage")
        current = current.subs(rests[0])
    symbols = sorted(current.free_symbols, key=str)
    return list(map(str, symbols)), sympy.lambdify(symbols, current, "numpy")
