"""Whether Euler's step can follow a rate model's inhibition, judged from its equations."""

import ast
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from brian2 import Function, Group
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.variables import ArrayVariable, Constant
from brian2.parsing.rendering import NumpyNodeRenderer
from brian2.utils.stringtools import get_identifiers

from brian_dendmem.codegen.compartments import Inliner
from brian_dendmem.errors import InputError

_LEVELS = np.append(0, np.geomspace(0.05, 100, 40))
_STRONGEST_INPUT = 100
_INPUTS = ("t", "v", "z", "sigma", "n_up", "r_total", "r_inh", "I_stim", "I_ext")  # tried at zero


class Inhibition:
    """The loop from a group's rates through ``r_total`` or ``r_inh``, and back.

    It is fastest while all neurons fire, as they do at the start of any stimulus. So the loop is
    tried on uniform states, as far up as a strong input could hold them.
    """

    def __init__(self, group: Group, namespace: Mapping[str, Any]) -> None:
        inliner, self.n = Inliner(group.equations), group.block_size
        self.rate = ast.unparse(inliner.visit(ast.Name("r")))
        states = sorted(get_identifiers(self.rate) & group.equations.diff_eq_names)
        self.slopes = {name: ast.unparse(inliner.expression(name)) for name in states}
        names = get_identifiers(" ".join([self.rate, *self.slopes.values(), "dt tau"]))
        names |= {"inh_total"} if "r_inh" in names else set()
        self.arrays: dict[str, Any] = {}  # the variables that the loop depends on, and their types
        self.known: dict[str, Any] = {"logical_not": np.logical_not}
        for name, found in group.resolve_all(sorted(names), namespace, set()).items():
            if isinstance(found, Function):
                self.known[name] = _in_numpy(found, group)
            elif isinstance(found, Constant):
                self.known[name] = found.value
            elif isinstance(found, ArrayVariable) and name not in _INPUTS:
                self.arrays[name] = np.dtype(found.dtype).type
            else:
                self.known[name] = np.float64(0)
        self._longest = lru_cache(maxsize=256)(self._longest_step)

    def check(self, read: Callable[[str], Any]) -> None:
        """Raise unless the step is stable, with the values that `read` gives."""
        means = {name: _mean(name, read(name)) for name in self.arrays}
        if means["dt"] >= (longest := self._longest(*means.values())) * (1 - 1e-6):
            raise InputError(
                f"with its inhibition and tau, the model is unstable at steps of "
                f"{longest * 1e3:.3g} ms or more, but dt is {means['dt'] * 1e3:g} ms. Lower dt to "
                f"{10 ** np.floor(np.log10(longest / 2)) * 1e3:g} ms, or weaken the inhibition."
            )

    def _longest_step(self, *means: float) -> float:
        given = {name: kind(x) for (name, kind), x in zip(self.arrays.items(), means, strict=True)}
        fastest = 1e-300
        for state, slope in self.slopes.items():
            values = {**given, **self.known, state: _LEVELS}
            with np.errstate(all="ignore"):
                rate = _evaluate(self.rate, values)
                values.update(r_total=self.n * rate, r_inh=values.get("inh_total", 0) * rate)
                change = _evaluate(slope, values) + np.zeros(len(_LEVELS))
                held = (change[0] - change[:-1]) * values["tau"] <= _STRONGEST_INPUT
                decay = (-np.diff(change) / np.diff(_LEVELS))[held]
            fastest = np.max(decay, initial=fastest, where=np.isfinite(decay))
        return 2 / fastest


def _mean(name: str, values: Any) -> float:
    """The loop's speed goes with the mean of 1 / tau."""
    if type(values) is float:
        return values
    return float(1 / np.mean(1 / np.asarray(values)) if name == "tau" else np.mean(values))


def _evaluate(expression: str, values: dict[str, Any]) -> Any:
    """As the numpy target would: Brian2's renderer lets only arithmetic through."""
    return eval(NumpyNodeRenderer().render_expr(expression), {"__builtins__": {}}, values)


def _in_numpy(function: Function, group: Group) -> Callable[..., Any]:
    """A function without units. One that draws, or that NumPy cannot run, counts as zero."""
    if function.auto_vectorise or not function.stateless or function.pyfunc is None:
        return lambda *arguments: 0.0
    try:
        function.implementations[NumpyCodeObject]
    except KeyError:
        function.implementations.add_numpy_implementation(function.pyfunc)
    return function.implementations[NumpyCodeObject].get_code(group)
