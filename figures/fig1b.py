"""Fig. 1B. A classic ring keeps a location, but not an amplitude."""

from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting.style import BLUE, RED, legend, new_figure, title


def draw(sources: Sources) -> Figure:
    rate = sources.run("fig1b").rate_end.isel(trial=0)
    figure, axes = new_figure("ab", (9, 3.4), sharey=True)
    held = rate.isel(epoch=1).max("neuron") > 1
    for ax, epoch, colour in zip(axes.values(), (0, 1), (RED, BLUE), strict=True):
        for stored, style, name in ((True, "-", "stored"), (False, "--", "not stored")):
            lines = ax.plot(
                rate.angle, rate.isel(epoch=epoch)[held == stored].T, style, color=colour
            )
            stimuli = ", ".join(f"{value:g}" for value in rate.stimulus[held == stored].to_numpy())
            lines[0].set_label(f"{name}: {stimuli}")
        ax.set(xlabel="angle (degrees)", xlim=(60, 300))
        title(ax, ("During the stimulus", "In memory")[epoch])
        legend(ax, title="stimulus", loc="upper left")
    axes["a"].set_ylabel("rate")
    return figure
