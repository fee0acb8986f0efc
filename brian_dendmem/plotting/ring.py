"""Plots of the ring's activity, band and diffusion."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from brian_dendmem.plotting.locations import about_own_start, circular_variance
from brian_dendmem.plotting.series import (
    finish,
    lines_of,
    require_dims,
    thinned,
    trial_mean,
    unprefixed,
)
from brian_dendmem.plotting.style import BLUE, MAP, axes_or_new, label


def place_of(data: xr.DataArray) -> str:
    """The coordinate that orders neurons: their angle, or their index if they have none."""
    return "angle" if "angle" in data.coords else "neuron"


def plot_activity(rate: xr.DataArray, ax: Axes | None = None) -> Axes:
    """One trial's activity over time and angle, or index if its neurons have no angle."""
    ax = axes_or_new(ax)
    rate = thinned(require_dims(unprefixed(rate), "neuron", "time"), 2000)
    rate = rate.sortby(place := place_of(rate))
    mesh = ax.pcolormesh(rate.time, rate[place], rate, cmap=MAP, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label=label(rate))
    ax.set(xlabel=label(rate.time), ylabel=label(rate[place]))
    return ax


def plot_profiles(rate: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Activity against angle: the mean over trials, one line for each condition, time or epoch."""
    ax, rate = axes_or_new(ax), unprefixed(rate)
    place = place_of(rate)
    for part, style in lines_of(rate.sortby(place), "neuron", "trial"):
        ax.plot(part[place], trial_mean(part), **style)
    return finish(ax, rate, label(rate[place]), label(rate), "neuron", "trial")


def plot_band(
    rate: ArrayLike, feedback: ArrayLike, ax: Axes | None = None, unity: bool = True, **style: Any
) -> Axes:
    """Recurrent feedback against a neuron's rate. Memories lie where it meets the unity line."""
    ax = axes_or_new(ax)
    ax.plot(np.ravel(rate), np.ravel(feedback), **{"color": BLUE, "lw": 1.2, **style})
    if unity:
        ax.axline((0, 0), slope=1, color="black", ls="--", lw=0.8)
    ax.set(xlabel="rate", ylabel="recurrent feedback")
    return ax


def location_variance(location: xr.DataArray) -> xr.DataArray:
    """Variance over trials of the angle from their circular mean, where a memory is held.

    Where the trials' memories begin in different places, as when cues are drawn, each angle is
    taken from its own trial's start. That needs `location` over time or epochs: select afterwards.
    """
    found = about_own_start(location).reduce(circular_variance, "trial", keep_attrs=False)
    return found.rename("location variance").assign_attrs(units="degrees**2")


def plot_diffusion(location: xr.DataArray, ax: Axes | None = None) -> Axes:
    """The variance of the remembered location over time, one line for each condition."""
    ax = axes_or_new(ax)
    for part, style in lines_of(thinned(location, 500), "time", "trial"):
        variance = location_variance(part.load())
        ax.plot(variance.time, variance, **style)
    return finish(ax, location, label(location.time), label(variance), "time", "trial")
