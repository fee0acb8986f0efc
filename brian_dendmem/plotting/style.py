"""Colours, labels and figures, the same in every plot."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, and perceptually uniform maps: all safe for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = COLOURS = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
GREY = "#8C8C8C"
MAP = "viridis"


def colours(count: int) -> Sequence[Any]:
    """Distinct colours for a few lines, and an ordered scale for many."""
    if count <= 4:
        return COLOURS[:count]
    return list(mpl.colormaps[MAP](np.linspace(0, 0.9, count)))


def new_figure(mosaic: Any, size: tuple[float, float], **options: Any) -> tuple[Figure, Any]:
    """A figure outside pyplot, and its axes by name. See ``Figure.subplot_mosaic``."""
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplot_mosaic(mosaic, **options)
    for ax in axes.values():
        axes_or_new(ax)
    return figure, axes


def panel_grid(count: int) -> tuple[Figure, list[Axes]]:
    """A figure outside pyplot with equal panels. Fixed margins spare it a second drawing."""
    columns = count if count <= 3 else 2 if count == 4 else 3
    rows = -(-count // columns)
    wide, high = max(4.3, 6 / columns), 2.95  # a panel, in inches, like the margins round it
    left, right, below, above, heading = 1.0, 0.25, 0.6, 0.3, 0.3
    width, height = columns * (left + wide + right), rows * (below + high + above) + heading
    figure = Figure(figsize=(width, height))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=left / width,
        right=1 - right / width,
        bottom=below / height,
        top=1 - (above + heading) / height,
        wspace=(left + right) / wide,
        hspace=(below + above) / high,
    )
    return figure, [axes_or_new(figure.add_subplot(grid[place])) for place in range(count)]


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure, in the package's style."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    if ax.name == "rectilinear":
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def title(ax: Axes, text: str) -> None:
    """A panel's title. Dollar signs in it stay as they are."""
    ax.set_title(text, loc="left", fontsize="medium", parse_math=False)


def legend(ax: Axes, **options: Any) -> None:
    """A small legend without a frame."""
    ax.legend(**{"frameon": False, "fontsize": "small", "title_fontsize": "small", **options})


def label(array: Any) -> str:
    """An axis label from a DataArray's name and units."""
    units = str(array.attrs.get("units", "1")).replace("**2", "²").replace("uS", "µS")
    return str(array.name) if units == "1" else f"{array.name} ({units})"
