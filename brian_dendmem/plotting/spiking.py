"""Plots of spiking cells and groups."""

from itertools import islice

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from brian_dendmem.plotting.ring import place_of
from brian_dendmem.plotting.series import finish, lines_of, plot_traces, unprefixed
from brian_dendmem.plotting.style import axes_or_new, label

_MOST_ROWS = 200
_BINS = 100


def plot_raster(spike_times: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Spike times, one row for each of the first 200 conditions and trials.

    Of a group's spikes, one row for each neuron, in the first condition and trial.
    """
    ax, spike_times = axes_or_new(ax), unprefixed(spike_times)
    if spike_times.sizes.get("neuron", 0) > 1:
        return _raster_by_neuron(spike_times, ax)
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


def _raster_by_neuron(spike_times: xr.DataArray, ax: Axes) -> Axes:
    first = {dim: 0 for dim in spike_times.dims if dim not in ("neuron", "spike")}
    times = spike_times.isel(first).transpose("neuron", "spike").to_numpy()
    places = spike_times[place_of(spike_times)]
    neuron, spike = np.nonzero(np.isfinite(times))
    height = np.clip(150 / len(places), 0.6, 8)  # points
    look = {"color": "black", "ms": height, "mew": 0.5, "rasterized": True}
    ax.plot(times[neuron, spike], places.to_numpy()[neuron], "|", **look)
    ax.update_datalim([(0, float(places.min())), (0, float(places.max()))])  # silent ones too
    ax.autoscale_view()
    ax.set(xlabel="time (s)", ylabel=label(places))
    return ax


def plot_population_rate(
    spike_times: xr.DataArray, duration: xr.DataArray | float, ax: Axes | None = None
) -> Axes:
    """A group's rate in a hundred bins: the mean over neurons and trials, for each condition.

    `duration` is that of a trial, in seconds; by condition, where durations are swept.
    """
    ax, spike_times, ends = axes_or_new(ax), unprefixed(spike_times), xr.DataArray(duration)
    kept = "trial", "neuron", "spike"
    for part, style in lines_of(spike_times, *kept):
        end = float(ends.sel({dim: part[dim] for dim in ends.dims}))
        if end > 0:
            counts, edges = np.histogram(part, _BINS, (0, end))
            trains = part.size / part.sizes["spike"]
            ax.plot(edges[:-1] + end / _BINS / 2, counts * _BINS / (end * trains), lw=1.2, **style)
    return finish(ax, spike_times, "time (s)", "rate (Hz)", *kept)


def rates_of(counts: xr.DataArray, times: xr.DataArray) -> xr.DataArray:
    """Rates in Hz, from spike counts so far: over the stretch that ends at each of `times`."""
    along = "time" if "time" in counts.dims else "epoch"
    counts = counts.load()
    lengths = times - times.shift({along: 1}, fill_value=0)
    rates = (counts - counts.shift({along: 1}, fill_value=0)) / lengths.where(lengths > 0)
    name = f"{str(counts.name).rpartition('spike_count')[0]}firing_rate"
    return rates.rename(name).assign_attrs(units="Hz")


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
