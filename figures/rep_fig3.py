"""Representation paper, Fig. 3: rotation between contexts, and reorganisation in delay 2."""

import xarray as xr
from brian_dendmem.builtin_figures._population import analyses
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem.analysis import TEMPLATES, planted_activity, rotation
from brian_dendmem.plotting import population
from brian_dendmem.plotting.style import legend, new_figure, title
from brian_dendmem.tasks import CONTEXTS, STIMULI

NEEDS = ("recordings",)

_PANELS = (
    ("planted", "rotation", "beta R1", "beta R2"),
    ("early first", "late first", "early second", "late second"),
    ("R1 first", "R1 second", "R2 first", "R2 second"),
)


def draw(sources: Sources) -> Figure:
    """Three rows of panels for each area."""
    results = analyses(sources)
    mosaic = [[f"{area} {name}" for name in row] for area in results for row in _PANELS]
    figure, axes = new_figure(mosaic, (14, 9 * len(results)))
    planted = {
        name: rotation(planted_activity(name), 0, recipe="paper").rotation_angle
        for name in TEMPLATES
    }
    for area, result in results.items():
        own = {name: axes[f"{area} {name}"] for row in _PANELS for name in row}
        colours = [*population.TEMPLATE_COLOURS.values(), "black"]
        population.plot_rotation({**planted, area: result.rotation_angle}, own["planted"], colours)
        legend(own["planted"], loc="center left", bbox_to_anchor=(0, 0.72), frameon=True)
        title(own["planted"], f"A  Planted strategies and {area}")
        title(population.plot_rotation(result, own["rotation"]), f"B  {area} and its controls")
        for context in CONTEXTS:
            ax = own[f"beta {context}"]
            population.plot_beta_trajectories(result.beta_trajectory.sel(context=context), ax)
            title(ax, f"C  {area} {context}, betas (first dashed)")
        legend(own["beta R2"], loc="center left", bbox_to_anchor=(1, 0.5))
        for stimulus in STIMULI:
            _reorganisation(area, result.sel(stimulus=stimulus), own)
    return figure


def _reorganisation(area: str, result: xr.Dataset, axes: dict[str, Axes]) -> None:
    stimulus = result.stimulus.item()
    states = result.delay_states.sel(context="R2")
    reach = 1.1 * float(abs(states).max())
    for phase in ("early", "late"):
        ax = axes[f"{phase} {stimulus}"]
        population.plot_states(states.sel(phase=phase), result.pair_location, ax)
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach))
        title(ax, f"D  {area} R2, {phase}, by {stimulus} location")
    for context, colour in population.CONTEXT_COLOURS.items():
        ax = axes[f"{context} {stimulus}"]
        scores = result.separability.sel(context=context)
        population.plot_estimates({context: scores}, "phase", ax, colours=[colour])
        ax.set(ylabel="silhouette score", ylim=(-0.5, 0.6))
        title(ax, f"E  {area} {context}, {stimulus} location")
