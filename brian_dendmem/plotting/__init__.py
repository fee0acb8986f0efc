"""Plots. Each function takes data and, optionally, matplotlib axes, and returns the axes."""

from brian_dendmem.plotting.result import plot_result
from brian_dendmem.plotting.ring import (
    location_variance,
    plot_activity,
    plot_band,
    plot_diffusion,
    plot_profiles,
)
from brian_dendmem.plotting.series import plot_hysteresis, plot_sweep, plot_traces
from brian_dendmem.plotting.spiking import plot_raster, plot_voltages

__all__ = [
    "location_variance",
    "plot_activity",
    "plot_band",
    "plot_diffusion",
    "plot_hysteresis",
    "plot_profiles",
    "plot_raster",
    "plot_result",
    "plot_sweep",
    "plot_traces",
    "plot_voltages",
]
