"""The arguments of a user's function or ``__init__``, from a protocol's plain data."""

import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.engine.makers import Maker, is_class
from brian_dendmem.errors import InputError, under
from brian_dendmem.models.base import Model
from brian_dendmem.parameters.arithmetic import Names, evaluate
from brian_dendmem.parameters.frozen import plain
from brian_dendmem.parameters.units import require_dimension

_NONE = inspect.Parameter.empty


def own_arguments(maker: Maker) -> dict[str, Any]:
    """The default of each argument that a user's code takes by name."""
    if not is_class(maker):
        return _defaults(maker)
    own = [base for base in maker.__mro__ if issubclass(base, Model) and base.has_own_init()]
    found = {k: v for base in reversed(own) for k, v in list(_defaults(base.__init__).items())[1:]}
    return {key: value for key, value in found.items() if key not in maker.Parameters.model_fields}


def names_taken(maker: Maker) -> list[str]:
    """The keys under ``model`` that set a parameter or an argument."""
    fields = maker.Parameters.model_fields if is_class(maker) else {}
    return [*fields, *own_arguments(maker)]


def evaluated(maker: Maker, values: Mapping[str, Any], names: Names) -> dict[str, Any]:
    """`values` with their arithmetic done, each of the kind that its default has."""
    own, done = own_arguments(maker), {}
    if is_class(maker):
        done = maker.Parameters.evaluated({k: v for k, v in values.items() if k not in own}, names)
    for key in values.keys() - done.keys():
        with under(key):
            done[key] = _like(own.get(key, _NONE), values[key], names)
    return done


def written_defaults(maker: Maker) -> dict[str, Any]:
    """The defaults that a result keeps, so that a later change to them leaves it as it was."""
    if is_class(maker) and not maker.has_own_init():
        return _parameter_defaults(maker.Parameters)
    scalars = (str, int, float, Quantity)
    own = own_arguments(maker).items()
    return {
        key: plain(value) for key, value in own if isinstance(value, scalars) and not np.ndim(value)
    }


@lru_cache(maxsize=16)
def _parameter_defaults(parameters: Any) -> dict[str, Any]:
    return {
        name: plain(field.default)
        for name, field in parameters.model_fields.items()
        if not (field.is_required() or field.default_factory or field.default is None)
    }


def _defaults(function: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    spread = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {each.name: each.default for each in parameters if each.kind not in spread}


def _like(default: Any, value: Any, names: Names) -> Any:
    if isinstance(default, str):
        return str(value)
    if isinstance(value, dict):
        known = default if isinstance(default, Mapping) else {}
        return {key: _like(known.get(key, _NONE), item, names) for key, item in value.items()}
    if isinstance(value, list):
        is_list = (
            isinstance(default, list | tuple | np.ndarray) and np.size(default) and np.ndim(default)
        )
        items = [_like(default[0] if is_list else _NONE, item, names) for item in value]
        if isinstance(default, np.ndarray) or any(isinstance(item, Quantity) for item in items):
            return Quantity(items)
        return tuple(items) if isinstance(default, tuple) else items
    number = evaluate(value, names)
    if isinstance(default, int | float | np.number | np.ndarray):
        number = require_dimension(number, default * 1.0)
    if isinstance(default, bool) and number not in (0, 1):
        raise InputError("must be true or false")
    if isinstance(number, Quantity | bool):
        return number
    if isinstance(default, bool | float):
        return type(default)(number)
    return int(number) if float(number).is_integer() else float(number)
