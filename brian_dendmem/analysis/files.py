"""NetCDF files of activity and of analyses, which appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr

from brian_dendmem import __version__
from brian_dendmem.errors import InputError
from brian_dendmem.extras import MissingExtraError
from brian_dendmem.result_files import as_path, check_output, newer_format, open_netcdf

FORMAT_VERSION = 1


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Report an `InputError` raised inside as lying in the file at `path`."""
    try:
        yield
    except MissingExtraError:
        raise
    except InputError as error:
        raise InputError(error.problem, error.key, error.place or str(path)) from None


def write_dataset(data: xr.Dataset, path: Path | str, kind: str, overwrite: bool = False) -> None:
    """Write `data` as a file of a `kind`, such as "activity"."""
    path = as_path(path)
    check_output(path, overwrite)
    stamped = data.assign_attrs(
        kind=kind, format_version=FORMAT_VERSION, brian_dendmem_version=__version__
    )
    packed = {name: {"zlib": True, "complevel": 1} for name in data if data[name].size > 10_000}
    partial = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        stamped.to_netcdf(partial, engine="h5netcdf", encoding=packed)
        check_output(path, overwrite)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error}", place=str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def read_dataset(path: Path | str, kind: str, writer: str) -> xr.Dataset:
    """Load a file of a `kind`. `writer` names what makes such files, for the error message."""
    mend = f"Give a file that {writer} wrote."
    with open_netcdf(path, mend) as data:
        if data.attrs.get("kind") != kind:
            raise InputError(f"holds no {kind}. {mend}", place=str(path))
        if (version := data.attrs.get("format_version")) != FORMAT_VERSION:
            raise newer_format(version, path)
        try:
            return data.load()
        except OSError:
            raise InputError(f"is damaged. {mend}", place=str(path)) from None
