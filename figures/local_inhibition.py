"""The memory of amplitude, and the number of items, as inhibition becomes local."""

from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting.style import BLUE, GREY, ORANGE, legend, new_figure, title

REACHES = {15: ("15°", ORANGE), 45: ("45°", BLUE), 100_000: ("uniform", "black")}
PEAKS = {1: "-", 8: "--"}


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("ABC", (13, 3.8))
    memory = sources.run("local-inhibition").amplitude_end.isel(epoch=-1, trial=0)
    items = sources.run("local-inhibition-items").isel(epoch=-1).mean("trial")
    axes["B"].plot(items["items"], items["items"], color=GREY, lw=0.8)
    for peak, style in PEAKS.items():
        for reach, (name, colour) in REACHES.items():
            at = {"peak": peak, "reach": reach}
            line = {"ls": style, "color": colour, "label": f"{name}, peak {peak}"}
            axes["A"].plot(memory.stimulus, memory.sel(at), **line)
            axes["B"].plot(items["items"], items.bumps_end.sel(at), **line)
            axes["C"].plot(items["items"], items.amplitude_end.sel(at), **line)
    for panel, heading, xlabel, ylabel in (
        ("A", "One item", "stimulus", "memory's amplitude"),
        ("B", "Items held apart after 3 s", "items shown", "bumps"),
        ("C", "Their height", "items shown", "amplitude"),
    ):
        title(axes[panel], f"{panel}  {heading}")
        axes[panel].set(xlabel=xlabel, ylabel=ylabel)
    legend(axes["B"], title="inhibition's SD", loc="upper left")
    return figure
