"""Beyond the papers: the circuits' energy and accuracy as bistability widens, and their leak."""

from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.experiments.circuit_studies import CIRCUITS, frontier, leak_study
from brian_dendmem.plotting.population import TEMPLATE_COLOURS
from brian_dendmem.plotting.style import BLUE, GREY, legend, new_figure, title


def draw(sources: Sources) -> Figure:
    found, leaks = frontier(**sources.how), leak_study(**sources.how)
    figure, axes = new_figure([["0", "1", "2"], ["plane", "lean", "formula"]], (13, 7.5))
    for index, noise in enumerate(found.noise.to_numpy()):
        ax = axes[str(index)]
        for shift, name in zip((-0.012, 0, 0.012), CIRCUITS, strict=True):
            part = found.sel(circuit=name, noise=noise)
            spread = abs(part.accuracy - part.low), abs(part.high - part.accuracy)
            style = {"fmt": "o-", "ms": 4, "color": TEMPLATE_COLOURS[name], "label": name}
            ax.errorbar(part.range + shift, part.accuracy, spread, **style)
            if index == 1:
                axes["plane"].errorbar(part.energy, part.accuracy, spread, part.energy_ci, **style)
        ax.set(
            xlabel="bistable range, (T_up - T_down) / (T_up + T_down)",
            ylabel="accuracy, 95% interval",
            ylim=(-0.03, 1.03),
        )
        title(ax, f"σ = {noise:g}")
    legend(axes["0"], loc="lower right")

    ax = axes["plane"]
    for part in found.sel(circuit="Overwrite").isel(noise=1).groupby("range"):
        ax.annotate(
            f"{part[0]:g}",
            (part[1].energy.item(), part[1].accuracy.item()),
            (5, -12),
            textcoords="offset points",
            fontsize="small",
        )
    ax.set(xlabel="energy (mean norm of the rates)", ylabel="accuracy")
    title(ax, f"The frontier at σ = {found.noise[1].item():g}; numbers are ranges")

    axes["lean"].errorbar(
        leaks.leak, leaks.attraction, 1.96 * leaks.attraction_sem, fmt="o-", ms=4, color=BLUE
    )
    axes["lean"].set(xlabel="leak", ylabel="error toward the distractor (degrees)")
    title(axes["lean"], "Overwrite in Remember 1st")
    axes["formula"].plot(leaks.leak, leaks.formula, color=GREY, label="the paper's formula")
    axes["formula"].plot(leaks.leak, leaks.squared_error, "o-", ms=4, color=BLUE, label="circuit")
    axes["formula"].set(xlabel="leak", ylabel="mean squared error of the unit vector")
    title(axes["formula"], "Against a linear leak")
    legend(axes["formula"])
    return figure
