"""Arithmetic on numbers, units and names. Text is parsed and walked, never executed."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from brian2.units.fundamentalunits import DimensionMismatchError, Quantity, get_dimensions

from brian_dendmem import limits
from brian_dendmem.errors import InputError, choice_among, shorten, unknown
from brian_dendmem.parameters.units import UNITS, tidy

Names = Mapping[str, Any]

NUMBER = r"(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})(?:\s*(?P<unit>{_NAME})(?:\s*\*\*\s*(?P<power>-?[0-9]{{1,3}}(?:\.[0-9]+)?))?)?"
    rf"|{_NAME}"
)
_TYPED = str.maketrans(
    {"^": "**", "²": "**2", "³": "**3", "−": "-", "–": "-", "×": "*", "·": "*", "°": " deg"}
)
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.absolute,
    "cos": np.cos,
    "exp": np.exp,
    "log": np.log,
    "max": np.maximum,
    "min": np.minimum,
    "sin": np.sin,
    "sqrt": np.sqrt,
}
CONSTANTS = {"pi": np.pi, "true": 1.0, "false": 0.0}


def names_in(value: object) -> set[str]:
    """Every name in a text, or in the texts inside a list or mapping."""
    if isinstance(value, str) and len(value) <= limits.EXPRESSION_CHARACTERS:
        return {token[0] for token in _TOKEN.finditer(value) if not token["number"]}
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return set().union(*map(names_in, value))
    return set()


def substitute(text: str, names: Names) -> str:
    """Write the values of plain-number `names` into `text`."""
    return _TOKEN.sub(
        lambda token: f"({float(names[token[0]])!r})" if token[0] in names else token[0], text
    )


def evaluate(value: Any, names: Names | None = None) -> Any:
    """The finite value of a text such as ``"400 ms"`` or ``"3 + gap"``; other values pass through.

    `names` may hold arrays, which broadcast.
    """
    if not isinstance(value, str):
        return value
    if names and isinstance(named := names.get(value), float) and math.isfinite(named):
        return float(named)
    try:
        with np.errstate(all="ignore"):
            result = _value(_parse(value), names or {})
    except DimensionMismatchError, TypeError:
        raise InputError(
            f"the units in '{shorten(value)}' do not fit together. Give each term the same unit."
        ) from None
    if not np.all(np.isfinite(np.asarray(result))):
        raise InputError(f"'{shorten(value)}' is not a finite number. Use a finite value.")
    if np.ndim(result):
        return result
    if isinstance(result, Quantity) and not result.is_dimensionless:
        return Quantity(tidy(float(result)), dim=get_dimensions(result))
    return float(result)


def _bind_unit(token: re.Match[str]) -> str:
    if not token["number"]:
        return token[0]
    number = float(token["number"])
    if not np.isfinite(number):
        raise InputError(f"{shorten(token['number'])} is too large. Numbers end at 1e308.")
    if not token["unit"]:
        return repr(number)
    if token["unit"] not in UNITS:
        error = unknown(
            "unit", token["unit"], ["s", "ms", "us", "Hz", "mV", "uS", "nA", "nF", "mm"]
        )
        raise InputError(f"{error.problem} To multiply by a name, write *.")
    return f"({number!r}*{token['unit']}**{float(token['power'] or 1)})"


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.expr:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise InputError(f"is longer than {limits.EXPRESSION_CHARACTERS} characters. Shorten it.")
    source = " ".join(_TOKEN.sub(_bind_unit, text.translate(_TYPED)).split())
    try:
        tree = ast.parse(source, mode="eval").body
    except SyntaxError, ValueError, MemoryError:
        tree = None
    if tree is None or "#" in source or not all(map(_is_arithmetic, ast.walk(tree))):
        mend = "Use numbers, units, names and + - * / ** ( ), as in 400 ms or f * Hz."
        if re.search(r"\d,\s*\d", text):
            mend = "Write decimals with a point, thousands with no comma, and lists in [ ]."
        raise InputError(f"cannot read '{shorten(text)}' as a number. {mend}")
    return tree


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, float)
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name)
    return type(node) in _OPERATORS or isinstance(
        node, ast.BinOp | ast.UnaryOp | ast.Name | ast.Load
    )


def _value(node: ast.expr, names: Names) -> Any:
    match node:
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_value(left, names), _value(right, names))
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_value(operand, names))
        case ast.Call(ast.Name(name), arguments):
            if name not in FUNCTIONS:
                raise unknown("function", name, FUNCTIONS)
            if len(arguments) != FUNCTIONS[name].nin:
                raise InputError(f"{name} takes {FUNCTIONS[name].nin} argument(s)")
            return FUNCTIONS[name](*(_value(argument, names) for argument in arguments))
        case ast.Name(name):
            for known in (names, CONSTANTS, UNITS):
                if name in known:
                    # NumPy floats overflow to inf where Python's would raise or turn complex.
                    return known[name] * np.float64(1)
            if name.lower() in ("nan", "inf", "infinity"):
                raise InputError(f"'{name}' is not a finite number. Use a finite value.")
            hint = f" {choice_among(name, names)}" if names else ""
            raise InputError(
                f"unknown name '{shorten(name)}'.{hint} Declare names in sweep, repeat or draw."
            )
    assert isinstance(node, ast.Constant) and isinstance(node.value, float)
    return np.float64(node.value)
