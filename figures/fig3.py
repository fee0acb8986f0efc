"""Fig. 3. The rate autapse's band, and the memory that each weight profile stores."""

import numpy as np
from brian_dendmem.builtin_figures._panels import draw_simulated_band, draw_theory_band
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem import RateAutapse, theory, weights
from brian_dendmem.plotting.style import BLUE, GREEN, GREY, PURPLE, RED, legend, new_figure, title

PROFILES = {
    "C": ("4 / (x + 1)", weights.PowerLaw(scale=4, offset=1, power=1), BLUE),
    "D": ("30 / (x + 9)$^{1.4}$", weights.PowerLaw(scale=30, offset=9, power=1.4), GREEN),
    "E": ("exp(-x$^2$ / 400)", weights.Gaussian(scale=1, width=200**0.5), PURPLE),
}
STIMULUS = 14


def _three_dendrites(ax: Axes) -> None:
    cell = RateAutapse.Parameters(n_dendrites=3)
    rates = np.linspace(0, 8, 801)
    up, down = theory.band_edges(cell, rates)
    ax.fill_between(rates, up, down, color=GREY, alpha=0.3, lw=0, label="bistable")
    ax.plot(rates, up, color="black", label="rate rising")
    ax.plot(rates, down, "--", color="black", label="rate falling")
    ax.set(xlabel="rate", ylabel="summed dendritic output", yticks=range(4))
    title(ax, "A  Three bistable dendrites")
    legend(ax, loc="lower right")


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("ABF;CDE", (13, 8))
    _three_dendrites(axes["A"])

    ax, points = axes["B"], theory.fixed_points(RateAutapse)
    draw_simulated_band(ax, sources.run("fig3b"), color=GREY)
    draw_theory_band(ax, RateAutapse, 26, color="black", label="continuum")
    ax.plot(points.rate, points.rate, "o", color=BLUE, ms=4, label="memories")
    ax.set(xlim=(0, 26), ylim=(-0.3, 13))
    title(ax, "B  The multistable band")
    legend(ax, loc="lower right")

    for panel, (name, profile, colour) in PROFILES.items():
        ax, cell = axes[panel], RateAutapse.Parameters(weights=profile)
        memory = float(theory.memory_map(cell, STIMULUS))
        draw_theory_band(ax, cell, 1.3 * (memory + STIMULUS), color=colour, label="band")
        ax.axline((STIMULUS, 0), slope=1, color=RED, ls="--", lw=0.8)
        ax.plot(memory + STIMULUS, memory, "o", color=RED, label=f"stimulus of {STIMULUS}")
        ax.plot(memory, memory, "o", color="black", label="memory")
        ax.set(xlim=(0, 1.3 * (memory + STIMULUS)), ylim=(0, 1.6 * memory))
        ax.set_title(f"{panel}  w = {name}", loc="left", fontsize="medium")
        legend(ax, loc="lower right")

        held = sources.run("fig3f", {"model.weights": profile}).rate_end.isel(trial=0, epoch=1)
        axes["F"].plot(held.stimulus, held, color=colour, lw=0.7, alpha=0.6)
        axes["F"].plot(
            held.stimulus, theory.memory_map(cell, held.stimulus), color=colour, label=name
        )
    axes["F"].set(xlabel="stimulus", ylabel="memory rate")
    title(axes["F"], "F  Theory (thick) and simulation (thin)")
    legend(axes["F"], loc="upper left")
    return figure
