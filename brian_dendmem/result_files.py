"""Opens the result of a run. It needs no Brian2."""

from pathlib import Path
from typing import TYPE_CHECKING

from brian_dendmem.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1


def open_result(path: Path | str) -> "xr.Dataset":
    """Open a result. Its variables are read from the file as they are needed."""
    import xarray as xr

    try:
        result = xr.open_dataset(path, engine="h5netcdf", decode_timedelta=False)
    except (OSError, ValueError):
        problem = "is not a whole NetCDF file" if Path(path).exists() else "does not exist"
        raise InputError(f"{problem}. Give a result of dendmem run.", place=str(path)) from None
    version = result.attrs.get("format_version")
    if "protocol" not in result.attrs or version != FORMAT_VERSION:
        result.close()
        problem = "is not a result of dendmem run"
        if "brian_dendmem_version" in result.attrs:
            problem = f"has format {version}, from a newer brian_dendmem. Upgrade to read it."
        raise InputError(problem, place=str(path))
    return result
