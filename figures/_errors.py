"""How far memories end from their cues, for the figures of `docs/uneven.md`."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes

from brian_dendmem.plotting.style import BLUE, GREEN
from brian_dendmem.tasks import angular_difference

LOST = 30  # degrees from the cue
BISTABILITY = {0: ("without bistability", BLUE), 1.6: ("with bistability", GREEN)}  # by gap


def errors(result: xr.Dataset, cue: Any) -> xr.DataArray:
    """Each trial's last location less its cue, in degrees; NaN if it holds no memory."""
    return xr.apply_ufunc(angular_difference, result.location_end.isel(epoch=-1), cue)


def kept(error: xr.DataArray) -> xr.DataArray:
    """The errors of the memories that are not lost."""
    return error.where(abs(error) < LOST)


def draw_by_gap(ax: Axes, values: xr.DataArray, style: str, name: str) -> None:
    """A line with bistability, and one without."""
    for gap, (bistability, colour) in BISTABILITY.items():
        line = values.sel(gap=gap)
        ax.plot(line[line.dims[0]], line, style, color=colour, ms=4, label=f"{name}, {bistability}")
