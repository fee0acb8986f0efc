"""Beyond the papers: the circuits' energy and accuracy as bistability widens, and their leak."""

from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.experiments.circuit_studies import CIRCUITS, frontier, leak_study
from brian_dendmem.plotting.population import TEMPLATE_COLOURS
from brian_dendmem.plotting.style import BLUE, GREY, legend, new_figure, title


def draw(sources: Sources) -> Figure:
    found, leaks = frontier(**sources.how), leak_study(**sources.how)
    figure, axes = new_figure(
        [["by range 0", "by range 1", "ends"], ["plane 0", "plane 1", "formula"]], (13.5, 7.5)
    )
    for index, noise in enumerate(found.noise.to_numpy()):
        line, plane = axes[f"by range {index}"], axes[f"plane {index}"]
        for shift, name in zip((-0.015, 0, 0.015), CIRCUITS, strict=True):
            every = found.sel(circuit=name, noise=noise)
            best = every.isel(
                thresholds=(every.accuracy - 1e-6 * every.energy).argmax("thresholds")
            )
            spread = abs(best.accuracy - best.low), abs(best.high - best.accuracy)
            style = {"ms": 4, "color": TEMPLATE_COLOURS[name]}
            line.errorbar(best.range + shift, best.accuracy, spread, fmt="o-", label=name, **style)
            line.plot(every.range + shift, every.accuracy.transpose("range", ...), "x", **style)
            plane.errorbar(best.energy, best.accuracy, spread, best.energy_ci, fmt="o", **style)
            plane.plot(every.energy.values.ravel(), every.accuracy.values.ravel(), "x", **style)
            if name != "Pre-allocate":
                for point in (best.isel(range=k) for k in (0, -1)):
                    at = point.energy.item(), point.accuracy.item()
                    plane.annotate(
                        f"{point.range.item():g}",
                        at,
                        (0, 7),
                        textcoords="offset points",
                        ha="center",
                    )
        line.set(xlabel="bistable range, (T_up - T_down) / (T_up + T_down)")
        plane.set(xlabel="energy (mean norm of the rates)")
        for ax in (line, plane):
            ax.set(ylabel="accuracy, with 95% interval", ylim=(-0.03, 1.1))
        title(line, f"σ = {noise:g}: best thresholds (dots), and the others (crosses)")
        title(plane, f"σ = {noise:g}: the frontier; numbers are ranges")
    legend(axes["by range 0"], loc="lower right")

    ends = axes["ends"]
    ends.plot(leaks.leak, leaks.two_bumps, "o-", ms=4, color=GREY, label="both are held")
    ends.plot(leaks.leak, leaks.swaps, "o-", ms=4, color=BLUE, label="the distractor is reported")
    ends.set(xlabel="leak", ylabel="share of trials with two locations")
    title(ends, "Overwrite in Remember 1st")
    legend(ends, loc="center")
    axes["formula"].plot(leaks.leak, leaks.formula, color=GREY, label="the paper's formula")
    axes["formula"].plot(leaks.leak, leaks.squared_error, "o-", ms=4, color=BLUE, label="circuit")
    axes["formula"].set(xlabel="leak", ylabel="mean squared error of the unit vector")
    title(axes["formula"], "Against a linear leak")
    legend(axes["formula"])
    return figure
