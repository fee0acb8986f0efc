"""Plots of the spiking cell."""

from itertools import islice

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from brian_dendmem.plotting.series import plot_traces
from brian_dendmem.plotting.style import axes_or_new

_MOST_ROWS = 200


def plot_raster(spike_times: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Spike times, one row for each of the first 200 conditions and trials."""
    ax = axes_or_new(ax)
    dims = [dim for dim in spike_times.dims if dim != "spike"]
    places = islice(np.ndindex(*(spike_times.sizes[dim] for dim in dims)), _MOST_ROWS)
    rows = [spike_times.isel(dict(zip(dims, place, strict=True))) for place in places]
    ax.eventplot(
        [row.dropna("spike") for row in rows], colors="black", linewidths=0.5, linelengths=0.8
    )
    varied = [str(dim) for dim in dims if spike_times.sizes[dim] > 1]
    ax.set(xlabel="time (s)", ylabel=f"run ({', '.join(varied)})" if varied else "spikes")
    if not varied:
        ax.set_yticks([])
    return ax


def plot_voltages(
    voltage: xr.DataArray, spike_times: xr.DataArray | None = None, ax: Axes | None = None
) -> Axes:
    """One trial's voltages over time, with its spikes as ticks along the top."""
    ax = plot_traces(voltage, ax, trials=1)
    if spike_times is not None:
        times = spike_times.isel(trial=0) if "trial" in spike_times.dims else spike_times
        ax.set_ylim(top=ax.get_ylim()[1] + 0.08 * np.ptp(ax.get_ylim()))
        ax.vlines(
            np.ravel(times), 0.95, 1, transform=ax.get_xaxis_transform(), color="black", lw=0.4
        )
    return ax
