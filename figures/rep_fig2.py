"""Representation paper, Fig. 2: decoding of the recordings, beside three strategies."""

import numpy as np
import xarray as xr
from brian_dendmem.builtin_figures._population import analyses
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure, SubFigure

from brian_dendmem.analysis import TEMPLATES, templates
from brian_dendmem.plotting import population
from brian_dendmem.plotting.style import title
from brian_dendmem.tasks import STIMULI

NEEDS = ("recordings",)

# Each column: its heading, the variable, and the context, stimulus and test stimulus.
_MAPS = (
    ("Cross-temporal\nR1 L1", "decoding", (0, 0)),
    ("R1 L2", "decoding", (0, 1)),
    ("R2 L1", "decoding", (1, 0)),
    ("R2 L2", "decoding", (1, 1)),
    ("Cross-order\nR1 L1 → L2", "cross_order", (0, 0)),
    ("R2 L1 → L2", "cross_order", (1, 0)),
    ("Cross-context\nR1 L1 → R2 L1", "cross_context", (0, 0, 0)),
    ("R1 L1 → R2 L2", "cross_context", (0, 0, 1)),
    ("R1 L2 → R2 L1", "cross_context", (0, 1, 0)),
    ("R1 L2 → R2 L2", "cross_context", (0, 1, 1)),
)


def draw(sources: Sources) -> Figure:
    """The predicted and measured maps, then each area's time courses and fits."""
    results = analyses(sources)
    predicted = templates(next(iter(results.values())))
    rows = {f"B  {name}": predicted.sel(template=name) for name in TEMPLATES}
    rows |= {f"{'C' if area == 'PFC' else 'D'}  {area}": each for area, each in results.items()}
    heights = [1.45 * len(rows) + 0.8, 3.1 * len(results)]
    figure = Figure(figsize=(16, sum(heights)), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=heights, squeeze=False).flat
    _maps(top, rows)
    grid = bottom.subplots(len(results), 5, squeeze=False)
    for (area, result), axes in zip(results.items(), grid, strict=True):
        for stimulus, ax in zip(STIMULI, axes, strict=False):
            one = result.sel(stimulus=stimulus)
            population.plot_time_course(one.temporal, ax, null=one.temporal_null)
            title(ax, f"{area}, {stimulus} location")
        title(population.plot_similarity(result, axes[2]), f"E  {area}, similarity")
        population.plot_template_fit(result.fit, axes[3])
        title(axes[3], f"{area}, all maps less chance")
        population.plot_time_course(result.context_decoding, axes[4], null=result.context_null)
        title(axes[4], f"F  {area}, context")
    return figure


def _maps(figure: SubFigure, rows: dict[str, xr.Dataset]) -> None:
    grid = figure.subplots(len(rows), len(_MAPS), sharex=True, sharey=True)
    for (row, column), ax in np.ndenumerate(grid):
        name, maps = list(rows.items())[row]
        heading, variable, index = _MAPS[column]
        own = maps[variable][index]
        chance = float(own.chance) if variable == "decoding" else 0.5
        population.plot_decoding_map(own, ax, chance=chance, colorbar=False)
        ax.set(ylabel=f"{name}\ntraining (s)", xlabel="test (s)", xticks=[0, 2], yticks=[0, 2])
        ax.label_outer()
        if not row:
            title(ax, heading)
    scale = grid[0, 0].collections[0]
    figure.colorbar(scale, ax=grid, label="accuracy − chance", extend="max", aspect=40, pad=0.01)
