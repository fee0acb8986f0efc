"""A network's code as text: for people and results, and in full for the cache of programs."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from brian2 import BrianObject, CodeRunner, Equations, Function, Subgroup, TimedArray
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.variables import ArrayVariable, Constant, Subexpression, Variable
from brian2.equations.equations import DIFFERENTIAL_EQUATION, SingleEquation
from brian2.groups.neurongroup import StateUpdater
from brian2.input.binomial import BinomialFunction
from brian2.synapses.synapses import StateUpdater as SynapticUpdater
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.codegen.usage import usage
from brian_dendmem.parameters.units import as_text, si_name

# They tell of the making of an object, or of its values, and not of its code.
_PASSING = {
    *("_creation_stack", "_full_creation_stack", "_id", "_network", "_scope_key"),
    *("_previous_dt", "parameters_read", "rates", "_rates"),
}


def readable(objects: list[BrianObject], constants: Mapping[str, Any]) -> str:
    """Each object's equations and statements, in the order of running, and the names they use."""
    lines = []
    for each in objects:
        if own := list(filter(None, _lines(each))):
            lines += [f"{each.name}:", *(f"  {' '.join(line.split())}" for line in own)]
    return "\n".join([*lines, *(f"{name} = {_constant(c)}" for name, c in constants.items())])


def exhaustive(objects: list[BrianObject], keys: Mapping[Variable, str]) -> Iterator[object]:
    """All else that code is generated from: settings, sizes, types, and who indexes what."""
    for each in objects:
        settings = {name: _setting(value) for name, value in sorted(vars(each).items())}
        yield (
            type(each).__name__,
            each.clock.name,
            [item for item in settings.items() if item[0] not in _PASSING],
        )
        if not isinstance(each, CodeRunner) and (variables := vars(each).get("variables")):
            for name, variable in sorted(variables.items()):
                yield name, variables.indices[name], keys.get(variable), _variable(variable)


def summary(values: Any) -> str:
    """Numbers in a few words, which rounding errors do not change."""
    if isinstance(values, int | float):
        return f"{values:.10g}"
    values = np.ravel(values).astype(float)
    if values.size and (values == values[0]).all():
        return f"{values[0]:.10g}"
    weights = 1 + np.arange(values.size) * 0.6180339887498949 % 1
    return f"{values.size} values, checksum {np.arcsinh(values) @ weights + values.size:.10g}"


def _lines(each: BrianObject) -> Iterator[str]:
    integrator = getattr(each, "integrator", each)
    if isinstance(integrator, StateUpdater | SynapticUpdater):
        yield f"method = {_setting(integrator.method_choice)}"
        if (refractory := vars(each.group).get("_refractory", False)) is not False:
            yield f"refractory = {_setting(refractory)}"
    elif isinstance(each, CodeRunner):
        statements = getattr(each, "code", None) or usage(each).code
        yield from filter(None, (line.partition("#")[0].strip() for line in statements.split("\n")))
        yield f"when = {each.when}, {each.order}"
        if each.clock is not each.group.clock:
            yield f"dt = {as_text(each.clock.dt)}"
    elif isinstance(each, Subgroup):
        yield f"{each.source.name}[{each.start}:{each.stop}]"
    elif variables := vars(each).get("variables"):
        yield f"N = {len(each)}, dt = {as_text(each.clock.dt)}" if "i" in _own(each) else ""
        models = (vars(each).get(name) for name in ("user_equations", "equations", "event_driven"))
        written = {
            name: equation
            for equations in reversed(list(models))
            if isinstance(equations, Equations)
            for name, equation in equations.items()
        }
        yield from (_equation(written[name]) for name in sorted(written))
        for name in sorted(_own(each) - written.keys()):
            if isinstance(variables[name], Subexpression) and not name.startswith("_"):
                yield f"{name} = {variables[name].expr}"


def _own(group: Any) -> set[str]:
    """The variables that a group of neurons holds itself. Those of Synapses are its equations."""
    if "_synaptic_pre" in group.variables:
        return set()
    owners = {name: getattr(each.owner, "name", "") for name, each in group.variables.items()}
    return {name for name, owner in owners.items() if owner == group.name}


def _equation(equation: SingleEquation) -> str:
    name = equation.varname
    left = f"d{name}/dt" if equation.type == DIFFERENTIAL_EQUATION else name
    right = f" = {equation.expr.code}" if equation.expr else ""
    unit = si_name(equation.dim) or 1 if equation.var_type == "float" else equation.var_type
    return f"{left}{right} : {unit}" + "".join(f" ({flag})" for flag in equation.flags)


def _constant(found: Any) -> str:
    match found:
        case TimedArray():
            return f"TimedArray, dt = {found.dt:g}, {found.values.shape}, {summary(found.values)}"
        case BinomialFunction():
            return " ".join(
                ["binomial:", *_numbers_read(found.implementations[NumpyCodeObject]._code)]
            )
        case Function():
            return _function(found)
    return as_text(Quantity(float(found.value), dim=found.dim))


def _function(function: Function) -> str:
    """The code that a user gave for each target. For numpy, that is Python and what it reads."""
    codes = [each._code for each in function.implementations._implementations.values()]
    texts = [code for code in codes if isinstance(code, str)]
    if python := inspect.unwrap(getattr(function.pyfunc, "_orig_func", function.pyfunc)):
        try:
            texts += [inspect.getsource(python), *_numbers_read(python)]
        except OSError, TypeError:  # typed at a prompt, or not written in Python
            texts += [getattr(python, "__name__", ""), *_numbers_read(python)]
    return " ".join(" ".join(texts).split())


def _numbers_read(function: Any) -> list[str]:
    """The numbers that a Python function takes from outside."""
    if not inspect.isfunction(function):
        return []
    outside = inspect.getclosurevars(function)
    return [
        f"{name} = {summary(np.asarray(value))}"
        for name, value in sorted({**outside.globals, **outside.nonlocals}.items())
        if isinstance(value, int | float | np.number | np.ndarray)
    ]


def _setting(value: Any) -> Any:
    match value:
        case Quantity() if not value.ndim:
            return as_text(value)
        case str() | int() | float() | None:
            return value
        case list() | tuple() if all(isinstance(item, str) for item in value):
            return " or ".join(value)
        case dict():
            return sorted((str(key), _setting(item)) for key, item in value.items())
    return getattr(value, "_description", None) if callable(value) else None


def _variable(variable: Variable) -> object:
    match variable:
        case ArrayVariable():
            size = None if variable.dynamic else variable.size
            return np.dtype(variable.dtype).str, size, variable.scalar, variable.constant
        case Subexpression():
            return np.dtype(variable.dtype).str, variable.expr, variable.scalar
        case Constant():
            return np.asarray(variable.value).tolist()
    return None
