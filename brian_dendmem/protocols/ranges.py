"""The values that a sweep, a repeat or a draw goes through."""

import keyword
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from brian2.units.fundamentalunits import Quantity, get_dimensions
from pydantic import BeforeValidator, Field, PlainValidator

from brian_dendmem import limits
from brian_dendmem.errors import InputError, shorten, under
from brian_dendmem.parameters.arithmetic import CONSTANTS, FUNCTIONS, NUMBER, evaluate
from brian_dendmem.parameters.frozen import Strict, plain
from brian_dendmem.parameters.units import UNITS, as_text, require_dimension


def typed(value: Any) -> Any:
    """Plain data, with texts that are just a number or a truth value turned into one."""
    value = plain(value)
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, str):
        if re.fullmatch(r"[-+]?[0-9]{1,20}", value):
            return int(value)
        if len(value) < 40 and re.fullmatch(rf"[-+]?{NUMBER}", value) and abs(float(value)) < 1e308:
            return float(value)
        return {"true": True, "false": False}.get(value.lower(), value)
    return value


def number(value: Any) -> int | float | str:
    """One number, or arithmetic as text."""
    value = typed(value)
    if not isinstance(value, int | float | str):
        raise InputError(f"expected one number, but is {shorten(value)}")
    return value


def whole(value: Any) -> int:
    """A whole number, perhaps written as arithmetic."""
    value = require_dimension(evaluate(number(value)), 1)
    if value != int(value):
        raise InputError(f"must be a whole number, but is {value}")
    return int(value)


def listed(value: Any) -> Any:
    """One entry stands for a list of one."""
    is_list = isinstance(value, list | tuple | range) or np.ndim(getattr(value, "T", 0)) > 0
    return list(value) if is_list else [value]


Number = Annotated[Any, PlainValidator(number)]  # a number, or arithmetic as text
Whole = Annotated[int, BeforeValidator(whole)]


class Range(Strict):
    """Evenly spaced values, both ends included. In YAML the ends are ``from`` and ``to``.

    With `and_back` the same values follow in reverse, so the last one comes twice.
    """

    start: Number = Field(alias="from")
    stop: Number = Field(alias="to")
    step: Number = 1
    and_back: bool = False

    def values(self) -> Any:
        """The values, rounded as people would type them."""
        given = {"from": self.start, "to": self.stop, "step": self.step}
        ends = same_dimension(given)
        start, stop, step = np.asarray(ends)
        with np.errstate(all="ignore"):
            count = abs((stop - start) / step)
        if step == 0 or not count < limits.RANGE_VALUES:
            problem = f"makes over {limits.RANGE_VALUES:,} values. Use a larger step."
            raise InputError(problem, ("step",))
        if step < 0 < stop - start:
            raise InputError("is negative, but the range rises. Drop the minus.", ("step",))
        if abs(count - round(count)) > 1e-6:
            raise InputError(
                f"{as_text(ends[2])} does not lead from {as_text(ends[0])} to {as_text(ends[1])} "
                "in whole steps. Change the step or an end.",
                ("step",),
            )
        largest = max(abs(start), abs(stop), 1e-200)
        values = np.linspace(start, stop, round(count) + 1).round(13 - int(np.log10(largest))) + 0.0
        values = np.concatenate([values, values[::-1]]) if self.and_back else values
        return Quantity(values, dim=get_dimensions(ends))


def same_dimension(given: Mapping[Any, Any]) -> Any:
    """Evaluate constants that must share a dimension, into one array."""
    values = {}
    for key, value in given.items():
        with under(key):
            values[key] = evaluate(value)
    like = next((value for value in values.values() if isinstance(value, Quantity)), 1)
    for key, value in values.items():
        with under(key):
            values[key] = float(require_dimension(value, like))
    return Quantity(list(values.values()), dim=get_dimensions(like))


def series_values(series: Range | Sequence[Any]) -> Any:
    """The values of a range or a list, as an array with units where they have them."""
    return series.values() if isinstance(series, Range) else same_dimension(dict(enumerate(series)))


def _series(value: Any) -> Range | tuple[Any, ...]:
    if isinstance(value, Range):
        return value
    if isinstance(value, Mapping):
        return Range(**value)
    if isinstance(value, range | np.ndarray) and len(np.atleast_1d(value)) > limits.RANGE_VALUES:
        raise InputError(f"has over {limits.RANGE_VALUES:,} values. Use fewer.")
    if not (items := listed(value)):
        raise InputError("is empty. Give at least one value.")
    return tuple(map(number, items))


Series = Annotated[Any, PlainValidator(_series)]  # a Range, or a tuple of numbers


def check_name(name: str) -> None:
    """Raise unless arithmetic can use `name` for a value."""
    if not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name) or name[0] == "_":
        raise InputError("is not a usable name. Use letters, digits and _, starting with a letter.")
    if name in UNITS or name in FUNCTIONS or name in CONSTANTS:
        raise InputError("is also a unit, a function or a constant. Choose another name.")
