"""Brian2's Cython code object, with the package's templates and a cheaper way to reach arrays."""

from typing import Any

from brian2.codegen.generators.cython_generator import CythonCodeGenerator, get_cpp_dtype
from brian2.codegen.runtime.cython_rt import CythonCodeObject
from brian2.core.variables import ArrayVariable

from brian_dendmem.codegen import TEMPLATE_CONSTANTS


class _Generator(CythonCodeGenerator):
    """Takes each array's pointer directly.

    Brian2 acquires a checked buffer for every array at every step. With the spiking cell's hundred
    arrays, that is most of a step's time and most of the compiler's.
    """

    variables: dict[str, Any]

    def determine_keywords(self) -> dict[str, Any]:
        everything = self.variables
        arrays = {
            name: variable
            for name, variable in everything.items()
            if isinstance(variable, ArrayVariable)
            and not variable.dynamic
            and not variable.is_boolean
        }
        self.variables = {name: each for name, each in everything.items() if name not in arrays}
        keywords = super().determine_keywords()
        self.variables = {**self.variables, **arrays}
        lines = []
        for name, variable in sorted(arrays.items()):
            array, dtype = self.get_array_name(variable), get_cpp_dtype(variable.dtype)
            stored = f"<_numpy.ndarray>_namespace['{array}']"
            lines += [f"cdef {dtype}* {array} = <{dtype}*>_numpy.PyArray_DATA({stored})"]
            lines += [f"cdef size_t _num{array} = _numpy.PyArray_SIZE({stored})"] * name.endswith(
                "space"
            )
            known = f" = {array}[0]" if variable.scalar and variable.constant else ""
            lines.append(f"cdef {dtype} {name}{known}")
        keywords["load_namespace"] += "\n" + "\n".join(dict.fromkeys(lines))
        return keywords


class CythonCode(CythonCodeObject):
    """The code object of the package's models on the Cython target."""

    templater = CythonCodeObject.templater.derive(__package__, env_globals=TEMPLATE_CONSTANTS)
    generator_class = _Generator
