"""Fig. 5. The ring's band hardly depends on the stimulus or on its history."""

from brian_dendmem.builtin_figures._panels import draw_simulated_band
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting.style import BLUE, ORANGE, RED, legend, new_figure, title


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("AB", (11, 4))
    single, double = sources.run("fig5a"), sources.run("fig5b")
    for stimulus, colour in ((80, "black"), (40, BLUE), (20, ORANGE)):
        draw_simulated_band(axes["A"], single.sel(stimulus=stimulus), color=colour, label=stimulus)
    title(axes["A"], "A  Three stimuli")
    for first, colour, name in ((0, "black", "80 alone"), (20, RED, "20, then 80")):
        trace = double.sel(first=first)
        draw_simulated_band(
            axes["B"], trace, color=colour, label=name, lw=1.6 if first == 0 else 0.9
        )
        held = trace.sel(time=2 if first else 4)
        axes["B"].plot(held.rate, held.feedback, "o", color=colour)
    title(axes["B"], "B  Successive stimuli; dots are the memories of 20 and 80")
    for ax in axes.values():
        ax.set(xlim=(0, 100), ylim=(-1, 21))
        legend(ax, title="stimulus", loc="lower right")
    return figure
