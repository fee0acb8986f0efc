"""Brian2's Cython code object, with the package's templates and a cheaper way to reach arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2.codegen.generators.cython_generator import CythonCodeGenerator, get_cpp_dtype
from brian2.codegen.runtime.cython_rt import CythonCodeObject
from brian2.core.variables import ArrayVariable

from brian_dendmem.codegen import TEMPLATE_CONSTANTS


def _fixed_arrays(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays that never move, in the order of their addresses in ``_addresses``."""
    return {
        name: variable
        for name, variable in sorted(variables.items())
        if isinstance(variable, ArrayVariable) and not variable.dynamic and not variable.is_boolean
    }


class _Generator(CythonCodeGenerator):
    """Takes each array's pointer from one table.

    Brian2 looks up and checks a buffer for every array at every step. With the spiking cell's
    hundred arrays, that is most of a step's time and most of the compiler's.
    """

    variables: dict[str, Any]

    def determine_keywords(self) -> dict[str, Any]:
        arrays = _fixed_arrays(self.variables)
        self.variables = {name: each for name, each in self.variables.items() if name not in arrays}
        keywords = super().determine_keywords()
        self.variables = {**self.variables, **arrays}
        lines = ["cdef void** _addresses = <void**>_numpy.PyArray_DATA(_namespace['_addresses'])"]
        pointers: dict[str, int] = {}
        for index, (name, variable) in enumerate(arrays.items()):
            array, dtype = self.get_array_name(variable), get_cpp_dtype(variable.dtype)
            if pointers.setdefault(array, index) == index:
                lines.append(f"cdef {dtype}* {array} = <{dtype}*>_addresses[{index}]")
            if name.endswith("space"):
                lines.append(f"cdef size_t _num{array} = _namespace['_num{name}']")
            known = f" = {array}[0]" if variable.scalar and variable.constant else ""
            lines.append(f"cdef {dtype} {name}{known}")
        keywords["load_namespace"] += "\n" + "\n".join(lines)
        return keywords


class CythonCode(CythonCodeObject):
    """The code object of the package's models on the Cython target."""

    templater = CythonCodeObject.templater.derive(__package__, env_globals=TEMPLATE_CONSTANTS)
    generator_class = _Generator

    def variables_to_namespace(self) -> None:
        super().variables_to_namespace()
        arrays = [variable.get_value() for variable in _fixed_arrays(self.variables).values()]
        self.namespace["_arrays"] = arrays  # keeps the addresses valid
        self.namespace["_addresses"] = np.array([each.ctypes.data for each in arrays], np.uintp)
