"""Representation paper, Fig. S5: the energy and the robustness of one head against two."""

from brian_dendmem.builtin_figures._networks import caption, trained
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.errors import InputError
from brian_dendmem.plotting.networks import plot_architecture_curves, plot_by_architecture
from brian_dendmem.plotting.style import legend, title
from brian_dendmem.rnn import surveys
from brian_dendmem.tasks import CONTEXTS

NEEDS = ("networks",)

_COSTS = {"step": "training steps", "energy": "activity energy", "dimension": "participation ratio"}


def draw(sources: Sources) -> Figure:
    """A row at each network's own stop, as in the paper, and one at equal training."""
    everything = trained(sources)
    try:
        networks = surveys.comparable(everything)
    except InputError as error:
        raise InputError(error.problem, place=str(sources.networks)) from None
    survey = surveys.survey_architectures(
        networks,
        sources.splits or surveys.SPLITS,
        recipe="paper",
        workers=sources.workers,
        progress=sources.progress,
    )
    rows = survey.training.size
    figure = Figure(figsize=(17, 0.4 + 3.3 * rows), layout="constrained")
    figure.suptitle(f"{caption(networks)}. k = {networks[0].settings.gain:g}; bands are SEMs.")
    grid = figure.subplots(rows, len(_COSTS) + len(CONTEXTS) + 1, sharey="col", squeeze=False)
    for training, axes in zip(survey.training.values, grid, strict=True):
        own = survey.sel(training=training)
        for (name, label), ax in zip(_COSTS.items(), axes, strict=False):
            plot_by_architecture(own[name], ax).set_ylabel(label)
        title(axes[0], "At equal training" if training == "equal" else "At each one's own stop")
        for context, ax in zip(CONTEXTS, axes[len(_COSTS) :], strict=False):
            plot_architecture_curves(own.accuracy.sel(context=context), ax)
            ax.set_xlabel("stimulus noise (SD)")
            title(ax, context)
        legend(axes[len(_COSTS)], loc="lower left")
        ax = plot_architecture_curves(own.errors.mean("context"), axes[-1])
        ax.set(xlabel="error toward the distractor (°)", ylabel="share of trials", yscale="log")
        ax.set(xlim=(-180, 180), ylim=(2e-4, 1.2), xticks=range(-180, 181, 90))
        title(ax, f"Errors at noise {own.noise.values[-1]:g}")
    accuracies = grid[:, len(_COSTS) : -1].ravel()
    low = min(0.99, *(ax.get_ylim()[0] for ax in accuracies))
    for ax in accuracies:
        ax.set_ylim(low, 1 + 0.05 * (1 - low))
    return figure
