"""Drift, bias and lost memories against the spread of thresholds and of weights."""

import numpy as np
import xarray as xr
from brian_dendmem.builtin_figures._errors import LOST, draw_by_gap, errors, kept
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting.style import legend, new_figure, title

RUNS = ["network", "cue"]


def measures(result: xr.Dataset) -> dict[str, xr.DataArray]:
    """The SD among the trials of one cue, the RMS of their mean error, and the share lost."""
    error = kept(errors(result, result.cue))
    count = error.count("trial")
    scatter = ((error - error.mean("trial")) ** 2).sum("trial") / (count - 1).where(count > 1)
    # A mean of few trials is off by chance, which is no bias.
    squared_bias = (error.mean("trial") ** 2 - scatter / count).mean(RUNS)
    return {
        "A": np.sqrt(scatter.mean(RUNS)),
        "B": np.sqrt(squared_bias.clip(0)),
        "C": 100 * error.isnull().mean([*RUNS, "trial"]),
    }


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("ABC", (13, 3.8))
    for name, style in (("thresholds", "o-"), ("weights", "s--")):
        for panel, values in measures(sources.run(f"uneven-{name}")).items():
            draw_by_gap(axes[panel], values, style, name)
    for panel, heading, ylabel in (
        ("A", "Drift in 5 s", "SD among trials of one cue (degrees)"),
        ("B", "Bias", "RMS of each cue's mean error (degrees)"),
        ("C", f"Lost: gone, or {LOST}° from the cue", "trials (%)"),
    ):
        title(axes[panel], f"{panel}  {heading}")
        axes[panel].set(xlabel="spread (coefficient of variation)", ylabel=ylabel)
    legend(axes["C"], loc="upper left")
    return figure
