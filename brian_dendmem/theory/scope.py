"""What the theory may assume of a model: the package's equations, with their present values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.errors import InputError
from brian_dendmem.parameters.model import ModelParameters, parameters_of

BEYOND = ", which the theory does not describe. "
# A circuit's first ring takes the first stimulus of context 1 as a plain ring would.
_FIRST_STIMULUS = {"context": 1, "second_on": 0, "ring": 0}
_WRITTEN = re.compile(r"(?:^|;)\s*(\w+)\s*(?:[-+*/%]|\*\*|//)?=(?!=)", re.MULTILINE)


def beyond(difference: str, mend: str = "Simulate it with a Protocol instead.") -> InputError:
    """The error for a model that the theory does not describe."""
    return InputError(f"{difference}{BEYOND}{mend}", ("model",))


def is_group(model: Any) -> bool:
    """Whether `model` is a group, and not a class or its parameters."""
    return not isinstance(model, type | ModelParameters)


def class_of(model: Any) -> Any:
    """The class of a group, or the class itself."""
    return type(model) if is_group(model) else model


def base_of(model: Any) -> Any:
    """The one of the papers' three models from which a group or a class descends."""
    return next(cls for cls in reversed(class_of(model).__mro__) if "soma" in vars(cls))


def equations_of(model: Any, parameters: Any) -> Any:
    """A group's equations, or those that a class has with `parameters`."""
    return model.equations if is_group(model) else model.compose(parameters)


def assigned_values(model: Any) -> dict[str, Any]:
    """A group's parameter variables that no longer hold the values it was made with."""
    if not is_group(model):
        return {}
    made, found = model.parameters.values(), {}
    for name in model.equations.parameter_names:
        variable = model.variables[name]
        try:
            now = variable.get_value()
        except NotImplementedError:
            if name not in made:
                continue
            problem = f"is not known until the program has run. Assign {name} a number."
            raise InputError(problem, ("model", name)) from None
        if np.any(now != np.resize(np.asarray(made.get(name, 0)), now.shape)):
            value = now[0] if np.all(now == now[0]) else now.copy()
            found[name] = Quantity(value, dim=variable.dim, dtype=float, force_quantity=True)
    return found


def needed(equations: Any, names: list[str], held: tuple[str, ...] = ()) -> list[str]:
    """`names`, and every variable that they depend on other than through `held`."""
    found = list(names)
    for name in found:
        uses = equations[name].identifiers & equations.names
        found += sorted(uses - {*found, *held})
    return found


def check_equations(
    actual: Any, own: Any, names: list[str], values: Mapping[str, Any], held: tuple[str, ...] = ()
) -> list[str]:
    """Raise unless `names` follow the `own` equations. Gives the variables that they depend on.

    A term of the user's passes if `values` make it vanish, as a conductance of zero does.
    """
    used = needed(own, names, held)
    constants = {name for each in used for name in own[each].identifiers} - own.names
    for name in sorted(constants & (actual.subexpr_names | actual.diff_eq_names)):
        raise beyond(f"has '{_text(actual[name])}' in place of a constant")
    changed = [name for name in used if _text(actual.get(name)) != _text(own[name])]
    if not changed:
        return [*used, *constants]
    ours = set(used).union(*(equation.identifiers for equation in own.values()))
    known = {name: value for name, value in values.items() if name not in ours}
    known.update({name: value for name, value in _FIRST_STIMULUS.items() if "gate" in actual})
    for name in used:
        is_written_out = name in own.subexpr_names and name not in names
        if not is_written_out and not _same(actual, own, name, known):
            first = next((each for each in needed(own, [name], held) if each in changed), name)
            raise beyond(f"has '{_text(actual.get(first))}' in place of '{_text(own[first])}'")
    return needed(actual, names, held)


def _text(equation: Any) -> str:
    if equation is None or equation.expr is None:
        return f"{equation.varname}, a parameter" if equation else "nothing"
    name = equation.varname if equation.type == "subexpression" else f"d{equation.varname}/dt"
    return f"{name} = {equation.expr.code}"


def _same(actual: Any, own: Any, name: str, known: Mapping[str, Any]) -> bool:
    if name not in actual or actual[name].type != own[name].type:
        return False
    if own[name].expr is None:
        return True
    try:
        return (_written_out(actual, name, known) - _written_out(own, name, {})).expand() == 0
    except TypeError:  # logic, which SymPy does not take in this form
        return False


def _written_out(equations: Any, name: str, known: Mapping[str, Any]) -> Any:
    import sympy

    code, meanings = equations[name].expr.code, dict[str, Any]()
    for each in equations[name].identifiers:
        if each in equations.subexpr_names:
            meanings[each] = _written_out(equations, each, known)
        elif each in equations.parameter_names and np.ndim(known.get(each, [])) == 0:
            meanings[each] = sympy.Rational(float(known[each]))
        elif each != "abs":
            is_called = re.search(rf"\b{each}\s*\(", code)
            meanings[each] = sympy.Function(each) if is_called else sympy.Symbol(each)
    return sympy.nsimplify(sympy.parse_expr(code, meanings), rational=True)


def written_while_running(group: Any) -> Iterator[str]:
    """The variables that a group's ``run_regularly`` and the like assign to."""
    for part in group.contained_objects:
        if part is not group.state_updater and part not in group.resetter.values():
            yield from _WRITTEN.findall(getattr(part, "abstract_code", None) or "")


def check_objects(model: Any, used: list[str]) -> None:
    """Raise if code besides the equations may change one of the `used` variables."""
    if is_group(model):
        for name in sorted(set(written_while_running(model)) & set(used)):
            raise beyond(f"assigns to {name} while it runs")
    elif model.add_objects is not base_of(model).add_objects:
        mend = f"Pass a group, as in {model.__name__}(), whose objects can be looked at."
        raise beyond("has an add_objects that may change it", mend)


def present_values(model: Any) -> dict[str, Any]:
    """Each parameter's value: as a group has it now, or as a class would start with it."""
    return {**parameters_of(model).values(), **assigned_values(model)}
