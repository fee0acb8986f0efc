"""Representation paper, Fig. 4: what rich and lazy GRU networks represent."""

import numpy as np
import xarray as xr
from brian_dendmem.builtin_figures._networks import caption, single_head
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from brian_dendmem.analysis import rdm
from brian_dendmem.plotting import networks as plots
from brian_dendmem.plotting import population
from brian_dendmem.plotting.style import COLOURS, colours, legend, title
from brian_dendmem.recordings import areas_in, load_recordings
from brian_dendmem.rnn import surveys
from brian_dendmem.tasks import CONTEXTS, STIMULI, Trials

NEEDS = ("networks",)

_MAPS = {
    "R1 L1": ("decoding", (0, 0)),
    "R1 L2": ("decoding", (0, 1)),
    "R2 L1": ("decoding", (1, 0)),
    "R2 L2": ("decoding", (1, 1)),
    "R1 L1 → L2": ("cross_order", (0, 0)),
    "R2 L1 → L2": ("cross_order", (1, 0)),
    "R1 L1 → R2 L1": ("cross_context", (0, 0, 0)),
    "R1 L1 → R2 L2": ("cross_context", (0, 0, 1)),
    "R1 L2 → R2 L2": ("cross_context", (0, 1, 1)),
}


def draw(sources: Sources) -> Figure:
    """Decoding by gain, its likeness to the templates, and RDMs beside any recordings'."""
    networks = single_head(sources)
    folder = sources.recordings
    areas = {a: rdm(load_recordings(folder, a)) for a in areas_in(folder)} if folder else {}
    codes = surveys.survey_codes(
        networks,
        sources.splits or surveys.SPLITS,
        recipe="paper",
        workers=sources.workers,
        progress=sources.progress,
    )
    gains = codes.gain.values
    ends = [codes.isel(network=index) for index in np.unique([gains.argmin(), gains.argmax()])]

    figure = Figure(figsize=(16, 13.5), layout="constrained")
    figure.suptitle(caption(networks))
    top, maps, fits, bottom = figure.subfigures(
        4, squeeze=False, height_ratios=[1, 1.25, 1, 1]
    ).flat
    example, *courses = top.subplots(1, 5)
    trial = Trials(np.array(["R2"]), np.array([180.0]), np.array([270.0]))
    title(plots.plot_trial(networks[0], trial, example), "A  An R2 trial: 180°, then 270°")
    _time_courses(courses, codes)
    _maps(maps, ends)
    _fits(fits.subplots(1, 5), codes)

    rdms = {f"E  {area}": own for area, own in areas.items()}
    rdms |= {f"F  k = {one.gain.item():g}": one.rdm for one in ends}
    axes = bottom.subplots(1, len(rdms) + bool(areas), squeeze=False)[0]
    for (name, own), ax in zip(rdms.items(), axes, strict=False):
        title(population.plot_rdm(own, ax), name)
    for (area, own), colour in zip(areas.items(), COLOURS, strict=False):
        ax = plots.plot_by_gain(
            surveys.rdm_similarity(codes, own), axes[-1], color=colour, label=area
        )
        ax.set_ylabel("Pearson's r")
        title(ax, "G  Likeness to the RDMs of E")
        legend(ax)
    return figure


def _time_courses(axes: list[Axes], codes: xr.Dataset) -> None:
    by_gain = codes.temporal.groupby("gain").mean()
    cases = [(context, stimulus) for context in CONTEXTS for stimulus in STIMULI]
    for (context, stimulus), ax in zip(cases, axes, strict=True):
        own = by_gain.sel(context=context, stimulus=stimulus)
        for gain, colour in zip(own.gain.values, colours(own.gain.size), strict=True):
            population.plot_time_course(own.sel(gain=gain), ax, color=colour, label=f"k = {gain:g}")
        if ax is axes[0]:
            lines = sorted(ax.lines, key=lambda line: line.get_label() == "floor")
            shown = [line for line in lines if not str(line.get_label()).startswith("_")]
            legend(ax, handles=shown, ncols=3, loc="lower right", columnspacing=0.6, handlelength=1)
        else:
            ax.legend().remove()
        title(ax, f"B  {context}, {stimulus} location")


def _maps(figure: SubFigure, examples: list[xr.Dataset]) -> None:
    grid = figure.subplots(len(examples), len(_MAPS), sharex=True, sharey=True, squeeze=False)
    for one, row in zip(examples, grid, strict=True):
        for (heading, (variable, index)), ax in zip(_MAPS.items(), row, strict=True):
            population.plot_decoding_map(one[variable][index], ax, colorbar=False)
            ax.set(ylabel=f"C  k = {one.gain.item():g}\ntraining (s)", xlabel="test (s)")
            ax.label_outer()
            title(ax, heading if one is examples[0] else "")
    figure.colorbar(grid[0, 0].collections[0], ax=grid, label="accuracy", pad=0.01)


def _fits(axes: list[Axes], codes: xr.Dataset) -> None:
    for template, colour in population.TEMPLATE_COLOURS.items():
        own = codes.sel(template=template)
        # Ordinal and Pre-allocate coincide on two of the maps, so one is drawn larger.
        style = {"color": colour, "markersize": 8 if template == "Ordinal" else 4}
        for analysis, ax in zip(codes.analysis.values, axes, strict=False):
            plots.plot_by_gain(own.euclidean.sel(analysis=analysis), ax, **style)
            chance = own.euclidean_chance.sel(analysis=analysis).mean()
            ax.axhline(float(chance), color=colour, linestyle=":", linewidth=1)
            ax.set_ylabel("Euclidean similarity")
            title(ax, f"D  {analysis.capitalize()} (dotted: chance)")
        plots.plot_by_gain(own.fit, axes[3], color=colour, label=template)
    axes[3].set_ylabel("fit above chance")
    title(axes[3], "All maps, less chance")
    legend(axes[3], loc="lower left")
    plots.plot_by_gain(codes.dimension, axes[4]).set_ylabel("participation ratio")
    title(axes[4], "Dimension")
