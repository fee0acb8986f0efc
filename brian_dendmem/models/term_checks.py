"""Whether a user's constants and first values fit a model, and which names are free for them."""

import re
from functools import cache
from typing import Any

import numpy as np
from brian2 import Equations, Quantity
from brian2.groups.neurongroup import check_identifier_pre_post

from brian_dendmem.errors import InputError, under, unknown
from brian_dendmem.parameters import terms
from brian_dendmem.parameters.arithmetic import Names
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.units import require_dimension

_KEYWORDS = re.findall(  # of C++, Cython and brian2cuda
    r"\w+",
    """auto bid bool case catch cdef char const default delete do double enum explicit export extern
    false float friend goto inline long mutable namespace new operator private protected public
    register short signed sizeof static struct switch template this throw tid true typedef union
    unsigned using virtual void volatile NAN NULL""",
)


@cache
def is_free(name: str) -> bool:
    """Whether a variable can have this name, in Brian2 and in the code that it generates."""
    try:
        Equations.check_identifier(name)
        check_identifier_pre_post(name)
    except SyntaxError, ValueError:
        return False
    return name not in _KEYWORDS


def checked_constants(cls: Any, constants: Any, names: Names) -> dict[str, Any]:
    """The values of `constants`, if they can be new parameters of the model `cls`."""
    taken, found = cls.group_arguments(), {}
    with under("constants"):
        for name, value in terms.as_mapping(constants).items():
            if name in cls.Parameters.model_fields:
                raise InputError("is a parameter already. Give it beside the others.", (name,))
            if (
                not is_free(name)
                or name in taken
                or hasattr(cls.Parameters, name)
                or hasattr(cls, name)
            ):
                raise InputError(
                    "is not a free name. Choose another, of letters, digits and _.", (name,)
                )
            with under(name):
                found[name] = terms.numbers(value, names)
    return found


def check_terms(group: Any, parameters: ModelParameters) -> None:
    """Raise unless the `constants` and `initial` of these parameters fit the group."""
    constants, first = parameters.constants(), parameters.first_values()
    if not (constants or first):
        return
    own, given = group.own_equations(parameters), {*parameters.values(), "sigma"}
    for name, value in constants.items():
        with under("constants", name):
            if name in own or name in group.variables.keys() - group.equations.parameter_names:
                raise InputError("is a variable of the model. Rename it.")
            check_size(value, {1, parameters.neurons, len(group)})
    kernels = {*group.state_updater.reads, *group.state_updater.arrays} - {"k_up"}
    free = group.stored_names - given - kernels
    for name, value in first.items():
        with under("initial", name):
            if name in given:
                raise InputError("is a parameter. Give it beside the others.")
            if name in group.equations and name not in free:
                raise InputError("is worked out at each step. Drop it.")
            if name not in free:
                raise unknown("variable", name, sorted(free))
            variable = group.variables[name]
            require_dimension(value, Quantity(1.0, dim=variable.dim))
            check_size(value, {1} if variable.scalar else {1, parameters.neurons, len(group)})


def check_size(values: Any, sizes: set[int]) -> None:
    if np.size(values) not in sizes:
        raise InputError(
            f"has {np.size(values)} values. Give {' or '.join(map(str, sorted(sizes)))}."
        )
