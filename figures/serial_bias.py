"""Facilitation draws a memory towards the last cue, and depression drives it away."""

from brian_dendmem.builtin_figures._errors import BISTABILITY, errors
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting.style import GREY, PURPLE, RED, legend, new_figure, title

PLASTICITY = {1: ("facilitation", RED), 0: ("neither", GREY), -1: ("depression", PURPLE)}


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("AB", (11, 4))
    error = errors(sources.run("serial-bias"), 180)
    mean, sem = error.mean("trial"), error.std("trial", ddof=1) / error.count("trial") ** 0.5
    for (panel, ax), (gap, (bistability, _)) in zip(axes.items(), BISTABILITY.items(), strict=True):
        for plasticity, (name, colour) in PLASTICITY.items():
            at = {"gap": gap, "plasticity": plasticity}
            ax.errorbar(mean.previous, mean.sel(at), sem.sel(at), color=colour, label=name)
        title(ax, f"{panel}  {bistability.capitalize()}")
        ax.set(xlabel="distance to the previous cue (degrees)")
        ax.set(ylabel="error towards it (degrees), mean ± SEM")
    legend(axes["B"], loc="upper right")
    return figure
