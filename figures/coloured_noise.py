"""Drift and lost memories under coloured noise, against white noise of the same power."""

from brian_dendmem.builtin_figures._errors import LOST, draw_by_gap, errors, kept
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting.style import legend, new_figure, title

MATCHED = {0: ("same at low frequencies", "o-"), 1: ("same variance", "s--")}


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("AB", (12, 4))
    error = kept(errors(sources.run("coloured-noise"), 180))
    error = error.assign_coords(tau_noise=1e3 * error.tau_noise)
    lost = 100 * error.isnull().mean("trial")
    drift = ((error**2).mean("trial") ** 0.5).where(lost < 50)
    for whole, (name, style) in MATCHED.items():
        draw_by_gap(axes["A"], drift.sel(whole=whole), style, name)
        draw_by_gap(axes["B"], lost.sel(whole=whole), style, name)
    title(axes["A"], "A  Drift in 5 s, where most memories last")
    title(axes["B"], f"B  Lost: gone, or {LOST}° from the cue")
    axes["A"].set(ylabel="RMS error (degrees)", yscale="log", ylim=(0.07, 100))
    axes["B"].set(ylabel="trials (%)")
    for ax in axes.values():
        ax.set(xlabel="noise's time constant (ms); 1 is white", xscale="log")
    legend(axes["A"], loc="upper right")
    return figure
