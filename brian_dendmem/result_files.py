"""Opens stored results, and guards the paths of new ones. It needs no Brian2."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brian_dendmem.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
EPOCH_LABELS = ("epoch", "epoch_name", "epoch_start", "epoch_end")


def as_path(given: Path | str) -> Path:
    """A path that a user gave, in which ``~`` is their home."""
    # Path's own method fails on a name such as ~old.nc.
    return Path(os.path.expanduser(given))  # noqa: PTH111


def check_output(path: Path, overwrite: bool) -> None:
    """Raise unless a file may be written at `path`. Call it before long work, too."""
    if path.is_dir():
        raise InputError("is a folder. Name a file.", place=str(path))
    if path.exists() and not (overwrite and path.is_file()):
        raise InputError("exists. Choose another name, or pass --overwrite.", place=str(path))
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot be written in {folder}. Choose another folder.", place=str(path))


@contextmanager
def whole_file(path: Path, overwrite: bool, folder: Path | None = None) -> Iterator[Path]:
    """A temporary name, in `folder` or beside `path`, which becomes `path` if the block succeeds.

    Without `overwrite`, a file that has appeared at `path` in the meantime is kept.
    """
    folder = folder or path.parent
    temporary = folder / f".{path.stem}.{os.getpid()}{path.suffix}.tmp"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield temporary
        check_output(path, overwrite)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class HdfStream(io.FileIO):
    """A new file for HDF5 to write. If a write fails, the error is raised as the block ends.

    HDF5 itself must not hear of it, as it then crashes the process.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        whole = left = memoryview(data).cast("B")
        with self._noting_failure():
            while left:
                left = left[super().write(left) :]
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        with self._noting_failure():
            super().truncate(size)
        return size or 0

    def __exit__(self, *error: object) -> None:
        self.close()
        if self._failure:
            raise self._failure

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failure = self._failure or error


def open_netcdf(path: Path | str, mend: str) -> xr.Dataset:
    """Open any NetCDF file lazily. `mend` ends the message if it cannot be."""
    import xarray as xr

    path = as_path(path)
    try:
        return xr.open_dataset(path, engine="h5netcdf", decode_timedelta=False)
    except OSError, ValueError:
        problem = "is not a whole NetCDF file" if path.exists() else "does not exist"
        raise InputError(f"{problem}. {mend}", place=str(path)) from None


def newer_format(version: object, path: Path | str) -> InputError:
    """The error for a file whose format this version does not know."""
    problem = f"has format {version}, from a newer brian_dendmem. Upgrade to read it."
    return InputError(problem, place=str(path))


def open_result(path: Path | str) -> xr.Dataset:
    """Open a result. Its variables are read from the file as they are needed."""
    result = open_netcdf(path, "Give a result of dendmem run.")
    if kind := result.attrs.get("kind"):
        result.close()
        raise InputError(f"holds a dendmem {kind}, not a result of dendmem run", place=str(path))
    version = result.attrs.get("format_version")
    if "protocol" not in result.attrs or version != FORMAT_VERSION:
        result.close()
        if "brian_dendmem_version" in result.attrs:
            raise newer_format(version, path)
        raise InputError("is not a result of dendmem run", place=str(path))
    return result


def kind_of(path: Path) -> str:
    """ "activity", "analysis" or "network" for those files, and "result" for any other."""
    import h5py

    with suppress(OSError), h5py.File(path) as file:
        kind = file.attrs.get("kind", "result")
        return kind.decode() if isinstance(kind, bytes) else str(kind)
    return "result"


def repeat_names(data: xr.Dataset | xr.DataArray) -> list[str]:
    """The names that the protocol's repeats gave values to, which label a result's epochs."""
    by_epoch = [str(name) for name, values in data.coords.items() if values.dims == ("epoch",)]
    return [name for name in by_epoch if name not in EPOCH_LABELS]
