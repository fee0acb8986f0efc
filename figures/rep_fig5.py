"""Representation paper, Fig. 5: rotation between the contexts as GRU networks learn."""

from brian_dendmem.builtin_figures._networks import caption, single_head
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting import population
from brian_dendmem.plotting.networks import plot_learning
from brian_dendmem.plotting.style import BLUE, GREY, new_figure, title
from brian_dendmem.rnn import surveys

NEEDS = ("networks",)


def draw(sources: Sources) -> Figure:
    """A row for the rich networks, as in the paper, and one for the lazy. Bars are SDs."""
    networks = single_head(sources)
    learning = surveys.survey_learning(networks, recipe="paper", progress=sources.progress)
    rich = learning.rich.values
    regimes = {name: kept for name, kept in {"rich": rich, "lazy": ~rich}.items() if kept.any()}
    mosaic = [[panel + name for panel in "ABC"] for name in regimes]
    figure, axes = new_figure(mosaic, (14, 3.7 * len(regimes)), width_ratios=[1, 1.4, 1])
    figure.suptitle(caption(networks))
    for name, kept in regimes.items():
        own = learning.isel(network=kept)
        angles = {"before training": own.rotation_before, "at the stop": own.rotation_after}
        ax = population.plot_rotation(angles, axes["A" + name], (GREY, BLUE))
        title(ax, f"A  {kept.sum()} {name} networks, mean ± SD")
        ax.set_ylim(top=110)  # room for the legend
        gains = own.gain.values
        example = own.isel(network=gains.argmin() if name == "rich" else gains.argmax())
        title(plot_learning(example, axes["B" + name]), f"B  {example.network.item()}")
        contexts = population.CONTEXT_COLOURS
        series = {context: own.correlation.sel(context=context) for context in contexts}
        ax = population.plot_estimates(
            series, "epoch", axes["C" + name], colours=list(contexts.values())
        )
        ax.axhline(0, color=GREY, linewidth=0.8)
        ax.set(ylabel="r, with the step regressed out", ylim=(-1, 1))
        title(ax, "C  Accuracy against rotation")
    return figure
