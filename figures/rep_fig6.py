"""Representation paper, Fig. 6: correct trials, against correct and error trials together."""

import xarray as xr
from brian_dendmem.builtin_figures._population import analyses
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem.errors import InputError
from brian_dendmem.plotting import population
from brian_dendmem.plotting.style import BLUE, GREY, RED, legend, new_figure, title

NEEDS = ("recordings",)

_PANELS = ("cosine", "fit", "rotation", "dimension")


def draw(sources: Sources) -> Figure:
    """One row of panels for each area that has error trials."""
    results = {area: each for area, each in analyses(sources).items() if "errors_fit" in each}
    if not results:
        raise InputError("holds no error trials", place=str(sources.recordings))
    mosaic = [[f"{area} {name}" for name in _PANELS] for area in results]
    figure, axes = new_figure(mosaic, (15.5, 3.9 * len(results)))
    for area, result in results.items():
        cosine, fit, angles, dimension = (axes[f"{area} {name}"] for name in _PANELS)
        both = result.assign(cosine=result.errors_cosine.isel(errors_group=1))
        title(population.plot_similarity(both, cosine), f"A  {area}, correct + error")
        title(population.plot_template_fit(result.errors_fit, fit), "All maps less chance")
        _comparison(result, "rotation", angles)
        angles.set(ylabel="rotation (degrees)", ylim=(0, 100), yticks=range(0, 91, 30))
        title(angles, f"B  {area}, rotation")
        _comparison(result, "dimension", dimension)
        dimension.set(ylabel="participation ratio", ylim=(0, 1.25 * result.errors_dimension.max()))
        title(dimension, f"C  {area}, dimension")
        legend(dimension, loc="lower center")
        angles.get_legend().remove()
    return figure


def _comparison(result: xr.Dataset, measure: str, ax: Axes) -> None:
    """Both groups, and what as many trials as the correct ones give when drawn from both."""
    correct, both = result[f"errors_{measure}"]
    series = {
        "correct": correct,
        "as many, drawn from both": both - result[f"errors_{measure}_null"],
        "correct + error": both,
    }
    population.plot_estimates(series, str(both.dims[0]), ax, colours=(BLUE, GREY, RED))
    population.mark_p(ax, result[f"errors_{measure}_p"])
