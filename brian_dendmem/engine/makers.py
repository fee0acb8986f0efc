"""What a protocol's model is made by: a class of the package's kind, or a function."""

import inspect
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, TypeGuard

import numpy as np
from brian2 import Function, Network
from brian2.core.namespace import DEFAULT_UNITS
from brian2.utils.stringtools import get_identifiers

from brian_dendmem.models.base import Model

Maker = type[Model] | Callable[..., Network]
Globals = list[tuple[Any, dict[str, Any]]]  # functions, each with some globals of its module


def is_class(maker: Any) -> TypeGuard[type[Model]]:
    """Whether `maker` makes one group of the package's, and not a network."""
    return isinstance(maker, type) and issubclass(maker, Model)


def named_globals(maker: Maker) -> Globals:
    """The globals that a user's strings name, as in ``group.v = "V0"``, which no pickle sees."""
    hooks = [getattr(maker, name, None) for name in ("add_objects", "__init__")]
    own = [each for each in hooks if each not in (Model.add_objects, Model.__init__)]
    found: Globals = []
    for function in filter(inspect.isfunction, own if is_class(maker) else [maker]):
        module = function.__globals__
        beside = [each for each in module.values() if getattr(each, "__globals__", 0) is module]
        texts = [text for each in (function, *beside) for text in _texts(each.__code__)]
        texts += [each for each in module.values() if isinstance(each, str)]
        names = get_identifiers(" ".join(texts)) & module.keys() - DEFAULT_UNITS.keys()
        values = {name: module[name] for name in names if _can_be_named(module[name])}
        found += [(function, values)] * bool(values)
    return found


def put_globals(found: Globals) -> None:
    """In another process, give the functions what `named_globals` found."""
    for function, values in found:
        function.__globals__.update(values)


def _texts(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, CodeType):
            yield from _texts(constant)


def _can_be_named(value: Any) -> bool:
    kinds = int | float | np.number | np.ndarray | Function
    return isinstance(value, kinds) or hasattr(value, "_arg_units")
