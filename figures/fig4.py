"""Fig. 4. The ring stores both location and amplitude."""

import numpy as np
import xarray as xr
from brian_dendmem.builtin_figures._panels import (
    draw_simulated_band,
    draw_theory_band,
    parameters_of,
)
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem import theory
from brian_dendmem.plotting import plot_profiles
from brian_dendmem.plotting.style import BLUE, GREY, RED, legend, new_figure, title


def _band(ax: Axes, result: xr.Dataset, heading: str) -> None:
    draw_theory_band(ax, parameters_of(result), 60)
    draw_simulated_band(ax, result)
    ax.set(xlim=(0, 60), ylim=(-1, 22))
    title(ax, heading)
    legend(ax, loc="lower right")


def _map(ax: Axes, result: xr.Dataset, heading: str, style: str) -> None:
    stimuli = np.linspace(0, result.stimulus.max().item(), 600)
    ax.plot(stimuli, theory.memory_map(parameters_of(result), stimuli), color=GREY, label="theory")
    ax.plot(
        result.stimulus, result.rate_end[:, 0, 1, 0], style, color=BLUE, ms=4, label="simulation"
    )
    ax.set(xlabel="stimulus", ylabel="memory rate")
    title(ax, heading)
    legend(ax, loc="lower right")


def _inputs(ax: Axes, result: xr.Dataset) -> None:
    ring, rate = parameters_of(result), result.rate.sel(stimulus=32, time=1, trial=0)
    drive = ring.weights.at(np.abs(rate.angle - 180)) * rate
    active = rate.angle[drive > ring.T_up]
    ax.semilogy(rate.angle, drive, ".-", color="black", ms=3)
    ax.axhline(ring.T_up, color=RED, ls="--", lw=0.8, label="T_up")
    ax.hlines(
        ring.T_up, active.min(), active.max(), color=BLUE, lw=4, label=f"{active.size} dendrites up"
    )
    ax.set(
        xlabel="presynaptic angle (degrees)",
        ylabel="weight x rate",
        xlim=(160, 200),
        ylim=(0.1, 2000),
    )
    title(ax, "E  Inputs to the centre neuron")
    legend(ax, loc="upper right")


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("BcCD;EFG.", (15, 7.5))
    _band(axes["B"], sources.run("fig4b"), "B  Band, power-law weights")
    _band(axes["F"], sources.run("fig4f"), "F  Band, linear design")
    _map(axes["D"], sources.run("fig4d"), "D  Memory, power-law weights", "-")
    _map(axes["G"], sources.run("fig4g"), "G  Memory, linear design", "o")
    profiles = sources.run("fig4c")
    for panel, time, heading in (("c", 1, "C  During the stimulus"), ("C", 2, "In memory")):
        plot_profiles(profiles.rate.sel(time=time), axes[panel]).set_xlim(130, 230)
        title(axes[panel], heading)
    _inputs(axes["E"], profiles)
    return figure
