"""One page that sums up a population's analysis."""

from collections.abc import Callable
from functools import partial
from textwrap import fill

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem.analysis import epochs_of
from brian_dendmem.analysis.significance import ALPHA
from brian_dendmem.plotting import population
from brian_dendmem.plotting.population import verbatim
from brian_dendmem.plotting.style import GREY, PURPLE, RED, legend, new_figure, title
from brian_dendmem.tasks import CONTEXTS, STIMULI

Panels = dict[str, Callable[[Axes], object]]  # by title
_COLUMNS = 4
_MEASURES = {
    "rotation": "rotation (degrees)",
    "dimension": "participation ratio",
    "information": "bits per spike",
}


def plot_analysis(result: xr.Dataset) -> Figure:
    """The main findings in a result of `analyze`."""
    panels = _remember(result) if "verdict" in result else _any_task(result)
    if "rotation_angle" in result:
        between = result.attrs.get("across", "contexts")
        panels[f"Rotation between {between}"] = partial(_rotation, result)
    panels["Dimension"] = partial(_estimates, {"": result.dimension}, _MEASURES["dimension"])
    for kind in ("groups", "areas"):
        for measure in (each for each in _MEASURES if f"{kind}_{each}" in result):
            heading = f"{measure.capitalize()} in two {kind}"
            panels[heading] = partial(_comparison, result, kind, measure)
    rows = -(-len(panels) // _COLUMNS)
    places = [*map(str, range(len(panels))), *"." * (rows * _COLUMNS - len(panels))]
    figure, axes = new_figure(np.reshape(places, (rows, -1)).tolist(), (15, 0.3 + 3.3 * rows))
    for (heading, draw), ax in zip(panels.items(), axes.values(), strict=True):
        draw(ax)
        title(ax, heading)
    recipe = ", by the paper's recipe" * (result.attrs.get("recipe") == "paper")
    figure.suptitle(
        f"{result.source or 'Activity'}, {result.n_units} units{recipe}", parse_math=False
    )
    return figure


def _remember(result: xr.Dataset) -> Panels:
    # Stored variables may lack the table of epochs that their result has.
    result = result.copy()
    for name in ("decoding", "temporal", "context_decoding"):
        result[name].attrs["epochs"] = result.attrs["epochs"]
    panels: Panels = {}
    for context in CONTEXTS:
        for stimulus in STIMULI:
            own = result.decoding.sel(context=context, stimulus=stimulus)
            last = (context, stimulus) == (CONTEXTS[-1], STIMULI[-1])
            draw = partial(population.plot_decoding_map, own, colorbar=last)
            panels[f"{context}, {stimulus} location"] = draw
    course = population.plot_time_course
    for stimulus in STIMULI:
        one = result.sel(stimulus=stimulus)
        heading = f"Decoding of the {stimulus} location"
        panels[heading] = partial(course, one.temporal, null=one.temporal_null)
    return panels | {
        "Decoding of the context": partial(
            course, result.context_decoding, null=result.context_null
        ),
        "Dissimilarity": partial(population.plot_rdm, result.rdm),
        f"Verdict: {result.verdict.item()}": partial(_verdict, result),
        "The paper's similarity": partial(population.plot_similarity, result),
    }


def _verdict(result: xr.Dataset, ax: Axes) -> None:
    population.plot_template_fit(result.fit, ax)
    if "verdict_reason" in result:
        reason = fill(result.verdict_reason.item(), 45)
        ax.text(0.03, 0.99, reason, va="top", fontsize="small", transform=ax.transAxes)


def _any_task(result: xr.Dataset) -> Panels:
    label, across = result.attrs["label"], result.attrs["across"]
    panels: Panels = {
        f"Decoding of {label}": partial(_decoding, result),
        "Across time": partial(population.plot_decoding_map, result.decoding),
    }
    if across:
        panels[f"Within and across {across}"] = partial(_across, result.cross)
    panels["Dissimilarity"] = partial(population.plot_rdm, result.rdm)
    own = result.separability.isel(label=0)
    panels[f"Separability by {label}"] = partial(
        _estimates, {"": own}, "silhouette score", along="epoch"
    )
    if "information" in result:
        panels["Information, unit by unit"] = partial(_information, result)
    return panels


def _decoding(result: xr.Dataset, ax: Axes) -> None:
    population.plot_time_course(result.temporal, ax, null=result.temporal_null)
    beyond = result.temporal.where(result.temporal_p <= ALPHA)
    ax.plot(result.time, beyond, ".", color=PURPLE, label="beats the shuffles")
    for name, (start, stop) in epochs_of(result).items():
        if result.time[0] <= (middle := (start + stop) / 2) <= result.time[-1]:
            ax.text(middle, 0.01, verbatim(name), ha="center", color=GREY, fontsize="small")
    legend(ax)


def _across(cross: xr.DataArray, ax: Axes) -> None:
    same = xr.DataArray(np.eye(len(cross), dtype=bool), dims=cross.dims[:2])
    for name, where, colour in (("within", same, PURPLE), ("across", ~same, RED)):
        mean = cross.where(where).mean(cross.dims[:2]).assign_attrs(cross.attrs)
        population.plot_time_course(mean, ax, color=colour, label=name)


def _information(result: xr.Dataset, ax: Axes) -> None:
    bits = (result.information - result.information_bias).dropna("unit")
    ax.boxplot(list(bits.values), sym=".")
    ax.set_xticklabels(map(verbatim, bits.epoch.values))
    ax.set_ylabel("bits, less their bias")


def _rotation(result: xr.Dataset, ax: Axes) -> None:
    population.plot_rotation(result, ax).set_ylim(top=130)
    legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0.95), ncols=2)
    if "floor" in result.rotation_p.attrs:
        population.mark_p(ax, result.rotation_p)


def _estimates(series: dict[str, xr.DataArray], name: str, ax: Axes, along: str = "") -> None:
    population.plot_estimates(series, along or str(next(iter(series.values())).dims[0]), ax)
    low, high = ax.get_ylim()
    ax.set(ylabel=name, ylim=(min(low, 0), high + 0.15 * (high - min(low, 0))))


def _comparison(result: xr.Dataset, kind: str, measure: str, ax: Axes) -> None:
    both, p = result[f"{kind}_{measure}"], result[f"{kind}_{measure}_p"]
    _estimates({str(each[f"{kind}_group"].item()): each for each in both}, _MEASURES[measure], ax)
    if "floor" in p.attrs:
        population.mark_p(ax, p)
