"""Parameters with the constants and first values that a user's own terms bring."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from brian2.units.fundamentalunits import Quantity, get_dimensions

from brian_dendmem.errors import InputError, shorten, under
from brian_dendmem.parameters.arithmetic import Names, evaluate, names_in
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.units import require_dimension


class Initial(dict[str, Any]):
    """First values, whose arithmetic waits for the parameters, and its other `names`."""

    names: dict[str, Any]


class _WithTerms(ModelParameters):
    constant_names: ClassVar[tuple[str, ...]] = ()
    initial: Any = None

    @classmethod
    def _evaluate_field(cls, key: str, value: Any, names: Names) -> Any:
        if key != "initial":
            return super()._evaluate_field(key, value, names)
        initial = Initial(as_mapping(value))
        initial.names = getattr(value, "names", {}) | _named_in(value, names)
        return initial

    def form(self) -> tuple[Any, ...]:
        # A group keeps the first values that it was made with, unless the next has its own.
        return *super().form(), frozenset(self.initial or ())

    def constants(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.constant_names}

    def first_values(self) -> dict[str, Any]:
        if self.initial is None:
            return {}
        found, known = {}, {**self.values(), **super().initial_state(), **self.initial.names}
        for name, value in self.initial.items():
            with under("initial", name):
                found[name] = numbers(value, _named_in(value, known))
        return found

    def initial_state(self) -> dict[str, Any]:
        return {**super().initial_state(), **self.first_values()}


def _named_in(value: Any, names: Names) -> dict[str, Any]:
    """No others, as one of them could hide a unit."""
    return {name: names[name] for name in sorted(names_in(value) & names.keys())}


def as_mapping(value: Any) -> dict[str, Any]:
    """`value`, if it gives values to names."""
    if not isinstance(value, Mapping):
        raise InputError(f"expected names and values, as in {{u: 0.2}}, but is {shorten(value)}")
    return {str(name): item for name, item in value.items()}


def numbers(value: Any, names: Names) -> Any:
    """One number or a list of them, in any one unit."""
    if isinstance(value, list | tuple) and value:
        items = [evaluate(item, names) for item in value]
        like = next((item for item in items if isinstance(item, Quantity)), 1)
        if any(np.ndim(item) for item in items):
            raise InputError("must be one value, or a plain list with one for each neuron")
        return Quantity(
            [float(require_dimension(x, like)) for x in items], dim=get_dimensions(like)
        )
    if not isinstance(value := evaluate(value, names), int | float | np.number | np.ndarray):
        raise InputError("expected a number, such as 0.2 or 1.5 s, or one for each neuron")
    return require_dimension(value, Quantity(1.0, dim=get_dimensions(value)))


def with_terms(
    cls: type[ModelParameters],
    constants: Mapping[str, Any],
    later_varying: frozenset[str] = frozenset(),
) -> type[ModelParameters]:
    """`cls` with the key ``initial``, and a field for each of the evaluated `constants`."""
    dimensions = tuple((name, get_dimensions(value)) for name, value in constants.items())
    return _subclass(cls, dimensions, later_varying)


@lru_cache(maxsize=32)
def _subclass(cls: Any, dimensions: tuple[tuple[str, Any], ...], later_varying: Any) -> Any:
    fields = {name: Quantity(1.0, dim=dim, force_quantity=True) for name, dim in dimensions}
    body = {"__module__": __name__, "__annotations__": dict.fromkeys(fields, Quantity), **fields}
    bases = (cls,) if issubclass(cls, _WithTerms) else (_WithTerms, cls)
    return type(cls)(
        cls.__name__,
        bases,
        {**body, "later_varying": later_varying, "constant_names": tuple(fields)},
    )
