"""What the parameters of every model have in common."""

from typing import Any, ClassVar, Self

import numpy as np
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.parameters.frozen import Frozen


class ModelParameters(Frozen):
    """A model's parameters. Each number becomes a variable of the group."""

    sizes: ClassVar[tuple[str, ...]] = ()  # shape the generated code
    fixed: ClassVar[tuple[str, ...]] = ()  # the others that cannot change during a run
    indirect: ClassVar[tuple[str, ...]] = ()  # act only through values that are derived from them
    later_varying: ClassVar[frozenset[str]] = frozenset()  # an epoch gives each neuron its own

    rings: ClassVar[int] = 1  # equal parts of a trial, each with its own noise and inhibition

    @property
    def neurons(self) -> int:
        """Neurons in one trial."""
        return 1

    @property
    def varying(self) -> set[str]:
        """The parameters whose variables have a value for each neuron."""
        arrays = (name for name, x in vars(self).items() if isinstance(x, np.ndarray) and x.ndim)
        return {*arrays, *self.later_varying}

    def form(self) -> tuple[Any, ...]:
        """Equal for parameters that one group can take in turn."""
        return *(getattr(self, name) for name in self.sizes), *sorted(self.varying)

    def values(self) -> dict[str, Any]:
        """The value of each variable that the parameters decide. Extend it for derived values."""
        numeric = (int, float, np.ndarray)
        return {name: value for name, value in vars(self).items() if isinstance(value, numeric)}

    def initial_state(self) -> dict[str, Any]:
        """Variables that do not start at zero."""
        return {}

    def constants(self) -> dict[str, Any]:
        """Those of the parameters that a user added without a class."""
        return {}

    def first_values(self) -> dict[str, Any]:
        """Those of `initial_state` that a user gave."""
        return {}

    def tables(self) -> dict[str, np.ndarray]:
        """Arrays that all trials of a group share."""
        return {}

    def later_tables(self, made: Self) -> dict[str, np.ndarray]:
        """Those of the tables that can change during a run, for a group that was `made` so."""
        return {}

    def check_step(self, dt: Quantity) -> None:
        """Raise if the model cannot be integrated with this time step."""

    @classmethod
    def portable(cls, values: dict[str, Any]) -> dict[str, Any]:
        """A protocol's unevaluated `values`, with files and Python objects turned into data."""
        return values


def parameters_of(model: Any) -> Any:
    """A group's parameters, or a model class's defaults. Anything else is given back."""
    if isinstance(model, type):
        return getattr(model, "Parameters", object)()
    return getattr(model, "parameters", model)
