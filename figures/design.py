"""Beyond the paper: refined ring weights, and a designed cell with twenty dendrites."""

import numpy as np
from brian2.units import Hz, mm, mV, nA
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem import BistableRing, SpikingAutapse, theory
from brian_dendmem.experiments.cell_tuning import design_nmda
from brian_dendmem.experiments.hysteresis import dendrite_thresholds, hysteresis
from brian_dendmem.experiments.ring_tuning import refine_weights, simulated_memory
from brian_dendmem.plotting.style import BLUE, GREY, ORANGE, colours, legend, new_figure, title

MAPS = {
    "Linear": lambda stimulus: 0.5 * (stimulus - 1.2),
    "Square root": lambda stimulus: 3 * np.sqrt(stimulus - 1.2),
    "Logarithmic": lambda stimulus: 4 * np.log(stimulus / 1.2),
}
THRESHOLDS = np.arange(24.5, 101, 4) * Hz


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure([list(MAPS), ["iv", "thresholds", "levels"]], (13, 8))
    how = sources.how
    stimuli = np.linspace(1.2, 30, 289)
    for name, memory in MAPS.items():
        ax, found = axes[name], refine_weights(BistableRing, memory, 30, **how)
        designed = theory.design_weights(BistableRing, memory, 30)
        ax.plot(stimuli, memory(stimuli), color=GREY, label=f"wanted; limit {found.limit:.2f}")
        for weights, colour, label in (
            (designed, ORANGE, f"Eq. 46: {found.designed_error:.2f}"),
            (found.weights, BLUE, f"refined: {found.error:.2f}"),
        ):
            ax.plot(
                stimuli,
                simulated_memory(BistableRing, stimuli, weights, **how),
                color=colour,
                label=label,
            )
        ax.set(xlabel="stimulus", ylabel="memory rate")
        title(ax, f"{name} map on the ring")
        legend(ax, title="RMS error", loc="lower right")

    ax, V, drives = axes["iv"], np.linspace(-100, 10, 221) * mV, (0, 0.1, 0.3, 0.5, 0.7)
    for drive, colour in zip(drives, colours(len(drives)), strict=True):
        ax.plot(
            V / mV,
            theory.iv_curve(SpikingAutapse, V, drive) / (nA / mm**2),
            color=colour,
            label=drive,
        )
    ax.axhline(0, color="black", lw=0.5)
    ax.set(xlabel="voltage (mV)", ylabel="outward current (nA/mm²)")
    title(ax, "The paper's first dendrite at steady state")
    legend(ax, title="s_NMDA", loc="upper left")

    cell = design_nmda(THRESHOLDS, **how)
    sweep = hysteresis({**cell, "autapse": False}, 1, 101, hold="1 s", last="0.1 s")
    found_up = dendrite_thresholds(sweep.run(**how)).up[0]
    ax = axes["thresholds"]
    ax.plot(found_up.dendrite, THRESHOLDS / Hz, color=GREY, label="wanted")
    ax.plot(found_up.dendrite, found_up, "o", color=BLUE, ms=4, label="simulated")
    ax.set(xlabel="dendrite", ylabel="up threshold (Hz)", xticks=[1, 5, 10, 15, 20])
    title(ax, "A designed cell with 20 dendrites")
    legend(ax)

    held = sources.run("cell-levels", {"model": cell}).isel(trial=0, epoch=-1)
    ax = axes["levels"]
    ax.plot(held.f, held.firing_rate_mean, ".", color=BLUE, ms=4)
    ax.set(xlabel="stimulus rate (Hz)", ylabel="memory firing rate (Hz)")
    title(ax, f"It holds {np.count_nonzero(np.unique(held.n_up_end))} levels")
    return figure
