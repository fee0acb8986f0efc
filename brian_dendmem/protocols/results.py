"""A result: its labels and attributes, filled in memory or written as a NetCDF file."""

import os
import platform
import resource
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import brian2
import h5netcdf
import h5py
import numpy as np
from brian2.units.fundamentalunits import get_dimensions

from brian_dendmem import __version__
from brian_dendmem.cores import allowed_memory
from brian_dendmem.errors import InputError
from brian_dendmem.parameters.units import shown_unit, tidy
from brian_dendmem.protocols.checks import some_rows
from brian_dendmem.protocols.job import padded
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.result_files import FORMAT_VERSION, HdfStream
from brian_dendmem.sweeps.executors import Chunk
from brian_dendmem.sweeps.stores import ChunkFolder

if TYPE_CHECKING:
    import xarray as xr

Layout = dict[str, tuple[tuple[str, ...], tuple[int, ...], str]]  # dims, shape, units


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
    runs = plan.runs
    coords: dict[str, Any] = {}
    for name, axis in runs.axes.items():
        own = _shown(name, axis.values, get_dimensions(axis.values))
        coords[name] = (name, list(axis.labels), {}) if axis.labels else own
    for name, axis in runs.axes.items():
        coords.update({key: (name, x, {"units": axis.unit}) for key, x in axis.columns.items()})
    coords["trial"] = ("trial", np.arange(runs.trials), {})
    used = {dim for output in plan.outputs for dim in output.dims}
    if "time" in used:
        steps = np.minimum(np.arange(plan.samples) * plan.every, plan.total_steps)
        coords["time"] = ("time", np.round(steps * plan.dt, 12), {"units": "s"})
    coords.update(plan.coordinates)

    coords["epoch"] = ("epoch", np.arange(len(plan.slots)), {})
    coords["epoch_name"] = ("epoch", [slot.epoch.name for slot in plan.slots], {})
    timed = {name: n for name, n in zip(runs.axes, plan.epoch_steps.shape, strict=False) if n > 1}
    lengths = plan.epoch_steps.reshape(*timed.values(), -1)
    ends = lengths.cumsum(axis=-1)
    for name, steps in (("epoch_start", ends - lengths), ("epoch_end", ends)):
        coords[name] = ((*timed, "epoch"), np.round(steps * plan.dt, 12), {"units": "s"})
    for name, like in {name: v for slot in plan.slots for name, v in slot.repeats.items()}.items():
        values = [float(slot.repeats.get(name, np.nan)) for slot in plan.slots]
        coords[name] = _shown("epoch", values, get_dimensions(like))

    attributes = {
        "name": plan.description.name,
        "model": plan.description.model.name,
        "protocol": protocol,
        "equations": equations(plan),
        "seed": runs.seed,
        "dt": plan.dt,
        "backend": backend,
        "format_version": FORMAT_VERSION,
        "brian_dendmem_version": __version__,
        "brian2_version": brian2.__version__,
        "numpy_version": np.__version__,
        "python_version": platform.python_version(),
    }
    return Labels(coords, attributes)


def equations(plan: Plan) -> str:
    """The model's code and first values; then the lines that differ in a few other conditions."""
    lines, builds = list(plan.start(plan.first_row).lines()), []
    if not plan.first_start.build.is_declared:
        for row in some_rows(plan, plan.model_names):
            if (start := plan.start(row)).build not in builds:
                builds.append(start.build)
                known = set(lines)
                lines += [line for line in start.lines() if line not in known]
    return "\n".join(lines)


def layout_of(plan: Plan, longest: Mapping[str, int]) -> Layout:
    """Each variable's layout, given the longest list of each kind of event."""
    runs, found = plan.runs, {}
    dims, shape = (*runs.axes, "trial"), (*runs.shape, runs.trials)
    for output in plan.outputs:
        own = plan.shape_of(output)
        if output.kind == "events":
            own = (*own[:-1], max(1, longest.get(output.name, 0)))
        found[output.name] = (*dims, *output.dims), (*shape, *own), output.readout.unit
    for name, (_, values) in runs.draws.items():
        found[name] = dims, shape, shown_unit(get_dimensions(values))[0]
    return {**found, **{name: (dims, shape, units) for name, units in plan.schedule.scores.items()}}


def _bytes(plan: Plan) -> int:
    """The size of a result's variables, less any events."""
    return plan.runs.count * (plan.trial_bytes + 8 * len({*plan.runs.draws, *plan.schedule.scores}))


class InMemory:
    """Fills the result's own arrays."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.events: dict[str, list[tuple[range, np.ndarray]]] = {
            output.name: [] for output in plan.outputs if output.kind == "events"
        }
        if _bytes(plan) > (memory := allowed_memory()) / 2:
            raise InputError(
                f"the result would take {_bytes(plan) / 1e9:,.1f} GB, over half of the "
                f"{memory / 1e9:,.1f} GB of memory that this process may use. Give run() an "
                "output file, or record less often.",
                ("record", "every"),
            )
        self._leading = len(plan.runs.shape) + 1
        self.rows: Chunk = {
            name: np.empty((plan.runs.count, *shape[self._leading :]))
            for name, (_, shape, _) in layout_of(plan, {}).items()
        }

    def keep(self, runs: range, chunk: Chunk) -> None:
        """Take a finished chunk."""
        for name in self.rows:
            if name in self.events:
                self.events[name].append((runs, chunk[name]))
            else:
                self.rows[name][runs.start : runs.stop] = chunk[name]  # free if it is that view

    def finish(self, skeleton: Labels) -> xr.Dataset:
        """The whole result."""
        import xarray as xr

        longest = {n: max(rows.shape[-1] for _, rows in parts) for n, parts in self.events.items()}
        layout = layout_of(self.plan, longest)
        for name, parts in self.events.items():
            shape = (self.plan.runs.count, *layout[name][1][self._leading :])
            self.rows[name] = np.full(shape, np.nan)
            for runs, rows in parts:
                self.rows[name][runs.start : runs.stop, ..., : rows.shape[-1]] = rows
        variables = {
            name: (dims, self.rows[name].reshape(shape), {"units": units})
            for name, (dims, shape, units) in layout.items()
        }
        return xr.Dataset(variables, skeleton.coords, skeleton.attrs)


def check_disk(plan: Plan, chunks: ChunkFolder, output: Path) -> None:
    """Raise unless the disk has room for the missing chunks, and for the result."""
    if 0 <= (most := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) < _bytes(plan):
        raise InputError(
            f"{output} needs {_bytes(plan) / 1e9:,.3f} GB, but files are limited to "
            f"{most / 1e9:,.3f} GB. Raise ulimit -f, record less often, or lower trials.",
            ("record", "every"),
        )
    needed = _bytes(plan) * (1 + sum(map(len, chunks.missing)) / plan.runs.count)
    if needed + 2**20 > (free := shutil.disk_usage(chunks.folder).free):
        raise InputError(
            f"{output} and its chunks need {needed / 1e9:,.3f} GB, but the disk has "
            f"{free / 1e9:,.3f} GB free. Record less often, lower trials, or write elsewhere.",
            ("record", "every"),
        )


def write(plan: Plan, skeleton: Labels, chunks: ChunkFolder, output: Path, overwrite: bool) -> None:
    """Put the whole result in its place, and only then drop its chunks."""
    try:
        with chunks.writing(output, overwrite) as temporary:
            _write_file(temporary, skeleton, layout_of(plan, chunks.widths), chunks.chunks())
    except InputError:
        raise InputError(
            "appeared during the run, and is left as it is. The finished work is kept: move that "
            "file or add --overwrite, and run the same command again.",
            place=str(output),
        ) from None
    shutil.rmtree(chunks.folder)


def _write_file(
    path: Path, skeleton: Labels, layout: Layout, chunks: Iterable[tuple[range, Chunk]]
) -> None:
    """Write a result chunk by chunk, holding one at a time."""
    # HDF5 lays the file out, and plain writes fill it.
    with HdfStream(path) as layer, h5netcdf.File(layer, "w") as file:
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
            for name, (_, shape, _) in layout.items():
                rows = chunk[name].astype("<f8", copy=False)
                rows = padded(rows, shape[-1]) if rows.ndim > 1 else rows
                stream.seek(offsets[name] + runs.start * rows[0].nbytes)
                stream.write(np.ascontiguousarray(rows).data)
        stream.flush()
        os.fsync(stream.fileno())
