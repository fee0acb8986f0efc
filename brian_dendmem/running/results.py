"""The layout of a result: its labels, its attributes, and the NetCDF file."""

import math
import os
import platform
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import brian2
import h5netcdf
import h5py
import numpy as np
from brian2.units.fundamentalunits import get_dimensions

from brian_dendmem import __version__
from brian_dendmem.parameters.units import shown_unit, tidy
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.result_files import FORMAT_VERSION
from brian_dendmem.running.executors import Chunk
from brian_dendmem.tasks import CONTEXTS

Variables = dict[str, tuple[tuple[str, ...], tuple[int, ...], str]]  # dims, shape, units


class Labels(NamedTuple):
    """A result without its variables, as the arguments of an xarray Dataset."""

    coords: dict[str, tuple[Any, Any, dict[str, str]]]
    attrs: dict[str, Any]


def _shown(dim: str, values: Any, dimension: Any) -> tuple[str, Any, dict[str, str]]:
    unit, scale = shown_unit(dimension)
    numbers = np.asarray(values, dtype=float)
    return dim, numbers if scale == 1 else [tidy(x / scale) for x in numbers], {"units": unit}


def labels(plan: Plan, protocol: str, backend: str) -> Labels:
    """The coordinates and attributes of a result."""
    conditions = plan.conditions
    coords: dict[str, Any] = {
        name: _shown(name, values, get_dimensions(values))
        for name, values in conditions.axes.items()
    }
    if conditions.by_pair:
        coords["context"] = ("context", list(CONTEXTS), {})
        coords.update(
            {name: ("pair", x, {"units": "degrees"}) for name, x in conditions.by_pair.items()}
        )
    coords["trial"] = ("trial", np.arange(conditions.trials), {})
    used = {dim for output in plan.outputs for dim in output.dims}
    if "time" in used:
        steps = np.minimum(np.arange(plan.samples) * plan.every, plan.total_steps)
        coords["time"] = ("time", np.round(steps * plan.dt, 12), {"units": "s"})
    coords.update({name: label for name, label in plan.coordinates.items() if label[0] in used})

    coords["epoch"] = ("epoch", np.arange(len(plan.slots)), {})
    coords["epoch_name"] = ("epoch", [slot.epoch.name for slot in plan.slots], {})
    timed = [
        name
        for name, size in zip(conditions.axes, plan.epoch_steps.shape, strict=False)
        if size > 1
    ]
    lengths = plan.epoch_steps.reshape([len(conditions.axes[name]) for name in timed] + [-1])
    ends = lengths.cumsum(axis=-1)
    for name, steps in (("epoch_start", ends - lengths), ("epoch_end", ends)):
        coords[name] = ((*timed, "epoch"), np.round(steps * plan.dt, 12), {"units": "s"})
    for name, like in {name: v for slot in plan.slots for name, v in slot.repeats.items()}.items():
        values = [float(slot.repeats.get(name, np.nan)) for slot in plan.slots]
        coords[name] = _shown("epoch", values, get_dimensions(like))

    attributes = {
        "name": plan.description.name,
        "model": plan.model.preset,
        "protocol": protocol,
        "seed": conditions.seed,
        "dt": plan.dt,
        "backend": backend,
        "format_version": FORMAT_VERSION,
        "brian_dendmem_version": __version__,
        "brian2_version": brian2.__version__,
        "numpy_version": np.__version__,
        "python_version": platform.python_version(),
    }
    return Labels(coords, attributes)


def variables(plan: Plan, events: dict[str, int]) -> Variables:
    """Each variable's layout, given the longest list of each kind of event."""
    conditions = plan.conditions
    dims, shape = (*conditions.axes, "trial"), (*conditions.shape, conditions.trials)
    found = {}
    for output in plan.outputs:
        own = (max(1, events[output.name]),) if output.name in events else plan.shape_of(output)
        found[output.name] = (*dims, *output.dims), (*shape, *own), output.readout.unit
    for name, (_, values) in conditions.draws.items():
        found[name] = dims, shape, shown_unit(get_dimensions(values))[0]
    return {**found, **{name: (dims, shape, units) for name, units in plan.scalars.items()}}


def _padded(rows: np.ndarray, shape: tuple[int, ...], leading: int) -> np.ndarray:
    """A chunk's rows, flat and filled out with NaN to a variable's width."""
    rows, width = rows.reshape(len(rows), math.prod(rows.shape[1:])), math.prod(shape[leading:])
    if rows.shape[1] == width:
        return rows
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])), constant_values=np.nan)


def write_file(
    path: Path, skeleton: Labels, layout: Variables, chunks: Iterable[tuple[range, Chunk]]
) -> None:
    """Write a result chunk by chunk, holding one at a time."""
    # HDF5 lays the file out, and plain writes fill it: they fail cleanly on a full disk.
    with h5netcdf.File(path, "w") as file:
        file.attrs.update(skeleton.attrs)
        along = {name for name, (dims, _, _) in skeleton.coords.items() if dims == name}
        file.attrs["coordinates"] = " ".join(name for name in skeleton.coords if name not in along)
        file.dimensions = {name: len(skeleton.coords[name][1]) for name in sorted(along)}
        for name, (dims, values, attributes) in skeleton.coords.items():
            array = np.asarray(values)
            dtype = h5py.string_dtype() if array.dtype.kind == "U" else array.dtype
            own = (dims,) if isinstance(dims, str) else dims
            file.create_variable(name, own, dtype, array.astype(dtype)).attrs.update(attributes)
        for name, (dims, shape, units) in layout.items():
            for dim, size in zip(dims, shape, strict=True):
                if dim not in file.dimensions:
                    file.dimensions[dim] = size
            variable = file.create_variable(name, dims, "<f8")
            variable.attrs["units"] = units
            variable[(-1,) * len(dims)] = np.nan  # makes HDF5 reserve the variable's room
    with h5py.File(path, "r") as file:
        offsets = {name: file[name].id.get_offset() for name in layout}
    with path.open("r+b") as stream:
        for runs, chunk in chunks:
            for name, (dims, shape, _) in layout.items():
                rows = _padded(chunk[name], shape, dims.index("trial") + 1).astype(
                    "<f8", copy=False
                )
                stream.seek(offsets[name] + runs.start * rows[0].nbytes)
                stream.write(np.ascontiguousarray(rows).data)
        stream.flush()
        os.fsync(stream.fileno())
