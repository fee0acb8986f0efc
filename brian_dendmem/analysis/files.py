"""NetCDF files of activity and of analyses, which appear whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import xarray as xr

from brian_dendmem import __version__
from brian_dendmem.analysis.activity import ORDER, check_activity
from brian_dendmem.errors import InputError
from brian_dendmem.extras import MissingExtraError
from brian_dendmem.result_files import (
    HdfStream,
    as_path,
    check_output,
    newer_format,
    open_netcdf,
    whole_file,
)

FORMAT_VERSIONS = {"activity": 2, "analysis": 2, "network": 1}


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Report an `InputError` raised inside as lying in the file at `path`."""
    try:
        yield
    except MissingExtraError:
        raise
    except InputError as error:
        raise InputError(error.problem, error.key, error.place or str(path)) from None


def _spaced(data: xr.Dataset) -> list[str]:
    """Labels with a space in their names, which NetCDF cannot mark as coordinates."""
    return [
        name
        for name in map(str, data.variables)
        if name.split() != [name] and name not in data.dims
    ]


def write_dataset(data: xr.Dataset, path: Path | str, kind: str, overwrite: bool = False) -> None:
    """Write `data` as a file of a `kind`, such as "activity"."""
    path = as_path(path)
    check_output(path, overwrite)
    stamped = data.reset_coords(_spaced(data)).assign_attrs(
        kind=kind, format_version=FORMAT_VERSIONS[kind], brian_dendmem_version=__version__
    )
    packed = {name: {"zlib": True, "complevel": 1} for name in data if data[name].size > 10_000}
    try:
        with (
            whole_file(path, overwrite) as temporary,
            HdfStream(temporary) as stream,
            # Beside a Dask client, xarray's own lock would send the stream to the scheduler.
            xr.backends.H5NetCDFStore.open(stream, "w", lock=False) as store,
        ):
            stamped.dump_to_store(store, encoding=packed)
    except OSError as error:
        raise InputError(f"cannot be written: {error}", place=str(path)) from None


def read_dataset(path: Path | str, kind: str, writer: str) -> xr.Dataset:
    """Load a file of a `kind`. `writer` names what makes such files, for the error message."""
    mend = f"Give a file that {writer} wrote."
    with open_netcdf(path, mend) as data:
        if data.attrs.get("kind") != kind:
            raise InputError(f"holds no {kind}. {mend}", place=str(path))
        if (version := data.attrs.get("format_version")) not in range(1, FORMAT_VERSIONS[kind] + 1):
            raise newer_format(version, path)
        try:
            return data.load().set_coords(_spaced(data))
        except OSError:
            raise InputError(f"is damaged. {mend}", place=str(path)) from None


def _with_epoch_table[Data: (xr.DataArray, xr.Dataset)](data: Data) -> Data:
    """Format 1 held the four durations of one task, where there is now a table of epochs."""
    if "epochs" in data.attrs or "timing" not in data.attrs:
        return data
    fixation, stimulus, delay, response = data.attrs["timing"]
    names = ("fixation", "stimulus1", "delay1", "stimulus2", "delay2", "response")
    edges = np.cumsum([-fixation, fixation, stimulus, delay, stimulus, delay, response])
    table = dict(zip(names, pairwise(edges.round(9).tolist()), strict=True))
    return data.assign_attrs(epochs=json.dumps(table))


def save_activity(activity: xr.DataArray, path: Path | str, overwrite: bool = False) -> None:
    """Write activity as NetCDF, which ``dendmem analyze`` and `open_activity` read."""
    write_dataset(check_activity(activity).to_dataset(name="rate"), path, "activity", overwrite)


def open_activity(path: Path | str) -> xr.DataArray:
    """Read what `save_activity` wrote."""
    activity = read_dataset(path, "activity", "save_activity").get("rate", xr.DataArray())
    if "trial" in activity.dims and ORDER not in activity.coords:  # format 1
        order = np.arange(activity.sizes["trial"], dtype=float)
        activity = activity.assign_coords({ORDER: ("trial", order)})
    with reading(path):
        return check_activity(_with_epoch_table(activity))


def save_analysis(result: xr.Dataset, path: Path | str, overwrite: bool = False) -> None:
    """Write a result of `analyze` as NetCDF."""
    write_dataset(result, path, "analysis", overwrite)


def open_analysis(path: Path | str) -> xr.Dataset:
    """Read a result of ``dendmem analyze``."""
    return _with_epoch_table(read_dataset(path, "analysis", "dendmem analyze"))
