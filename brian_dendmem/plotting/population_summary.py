"""One page that sums up a population's analysis."""

import xarray as xr
from matplotlib.figure import Figure

from brian_dendmem.analysis.activity import timing_of
from brian_dendmem.plotting import population
from brian_dendmem.plotting.style import new_figure, title
from brian_dendmem.tasks import CONTEXTS, STIMULI


def plot_analysis(result: xr.Dataset) -> Figure:
    """The main findings in a result of `analyze`."""
    maps = [f"{context} {stimulus}" for context in CONTEXTS for stimulus in STIMULI]
    mosaic = [maps, [*STIMULI, "context", "rdm"], ["fit", "cosine", "rotation", "dimension"]]
    figure, axes = new_figure(mosaic, (14.5, 10))
    timing = timing_of(result)
    for name in maps:
        context, stimulus = name.split()
        own = result.decoding.sel(context=context, stimulus=stimulus)
        population.plot_decoding_map(own, axes[name], timing=timing, colorbar=name == maps[-1])
        title(axes[name], f"{context}, {stimulus} location")
    for stimulus in STIMULI:
        one = result.sel(stimulus=stimulus)
        population.plot_time_course(
            one.temporal, axes[stimulus], null=one.temporal_null, timing=timing
        )
        title(axes[stimulus], f"Decoding of the {stimulus} location")
    population.plot_time_course(
        result.context_decoding, axes["context"], null=result.context_null, timing=timing
    )
    title(axes["context"], "Decoding of the context")
    title(population.plot_rdm(result.rdm, axes["rdm"]), "Dissimilarity")
    title(
        population.plot_template_fit(result.fit, axes["fit"]), f"Verdict: {result.verdict.item()}"
    )
    title(population.plot_similarity(result, axes["cosine"]), "The paper's similarity")
    title(population.plot_rotation(result, axes["rotation"]), "Rotation between contexts")
    population.plot_estimates({"": result.dimension}, "period", axes["dimension"])
    axes["dimension"].set(ylabel="participation ratio", ylim=(0, 1.2 * result.dimension.max()))
    title(axes["dimension"], "Dimension")
    figure.suptitle(f"{result.source or 'Activity'}, {result.n_units} units", parse_math=False)
    return figure
