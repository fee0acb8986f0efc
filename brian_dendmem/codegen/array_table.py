"""Lets a standalone C++ program make, set and save many arrays by one loop over a table.

Brian2 writes some thirty lines for each array, and a cell with 200 dendrites has 1,200 arrays.
"""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any
from weakref import WeakSet

from brian2.core.variables import ArrayVariable

from brian_dendmem.codegen.trials import CppCode

_TABLED: WeakSet[ArrayVariable] = WeakSet()


def put_in_table(device: Any, variables: Iterable[ArrayVariable]) -> None:
    """They hold floats, and keep their names in the code, in ``run_args`` and in the results."""
    _TABLED.update(variables)

    def generate_objects_source(writer: Any, *arguments: Any, **options: Any) -> None:
        arrays, zeros, files = device.arrays, device.zero_arrays, dict[str, Any]()
        tabled = {variable: name for variable, name in arrays.items() if variable in _TABLED}
        device.arrays = {each: name for each, name in arrays.items() if each not in tabled}
        device.zero_arrays = [entry for entry in zeros if entry[0] not in tabled]
        try:
            catcher = SimpleNamespace(write=files.__setitem__)
            type(device).generate_objects_source(device, catcher, *arguments, **options)
        finally:
            device.arrays, device.zero_arrays = arrays, zeros
        brian2s = files.pop("objects.*")
        rows = [(name, each, device.get_array_filename(each)) for each, name in tabled.items()]
        ours = CppCode.templater.env.get_template("array_table.h").module
        writer.write("objects.h", ours.header(brian2s.h_file, rows))
        writer.write(
            "objects.cpp", ours.source(brian2s.cpp_file, rows) if rows else brian2s.cpp_file
        )

    device.generate_objects_source = generate_objects_source
