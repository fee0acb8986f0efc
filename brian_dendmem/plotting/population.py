"""Plots of the population analyses. Each takes data and, optionally, axes, and returns the axes."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from brian_dendmem.analysis.activity import epochs_of
from brian_dendmem.analysis.significance import p_text
from brian_dendmem.plotting.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    MAP,
    ORANGE,
    PURPLE,
    RED,
    axes_or_new,
    colours,
    label,
    legend,
)
from brian_dendmem.tasks import MEMORY_EPOCHS, SECOND_LOCATIONS, TIMING, Timing

TEMPLATE_COLOURS = {"Ordinal": RED, "Pre-allocate": GREEN, "Overwrite": BLUE}
CONTEXT_COLOURS = {"R1": ORANGE, "R2": BLUE}
LOCATION_COLOURS: dict[float, Any] = dict(zip(SECOND_LOCATIONS, COLOURS, strict=False))
EPOCH_LABELS = dict(zip(MEMORY_EPOCHS, ("stim. 1", "delay 1", "stim. 2", "delay 2"), strict=True))


def verbatim(text: object) -> str:
    """A user's name for something, which Matplotlib must neither parse nor hide."""
    return str(text).replace("$", r"\$").replace("_", "\u200b_", str(text).startswith("_"))


def _epochs(accuracy: xr.DataArray, timing: Timing | None) -> dict[str, tuple[float, float]]:
    if timing is None and "epochs" in accuracy.attrs:
        return epochs_of(accuracy)
    return (timing or TIMING).epochs


def _edges(epochs: Mapping[str, Sequence[float]], time: xr.DataArray) -> list[float]:
    return [edge for edge in np.unique(list(epochs.values())) if time[0] < edge < time[-1]]


def _location_colours(locations: xr.DataArray) -> dict[float, Any]:
    values = np.unique(locations).tolist()
    known = set(values) <= set(LOCATION_COLOURS)
    return LOCATION_COLOURS if known else dict(zip(values, colours(len(values)), strict=True))


def plot_decoding_map(
    accuracy: xr.DataArray,
    ax: Axes | None = None,
    *,
    chance: float | None = None,
    timing: Timing | None = None,
    colorbar: bool = True,
) -> Axes:
    """One map (train_time, test_time), coloured from 0 to 1, with its epochs marked.

    With `chance`, the colours show accuracy less chance, from -0.5 (blue) to 0.5 (red).
    """
    ax = axes_or_new(ax)
    accuracy = accuracy.transpose("train_time", "test_time")
    cmap, low, high = (MAP, 0, 1) if chance is None else ("RdBu_r", -0.5, 0.5)
    mesh = ax.pcolormesh(
        accuracy.test_time,
        accuracy.train_time,
        accuracy - (chance or 0),
        cmap=cmap,
        vmin=low,
        vmax=high,
        rasterized=True,
    )
    for onset in _edges(_epochs(accuracy, timing), accuracy.test_time):
        for line in (ax.axvline, ax.axhline):
            line(onset, color="white" if chance is None else GREY, linewidth=0.4)
    ax.set(xlabel="test time (s)", ylabel="training time (s)", aspect="equal")
    if colorbar:
        ax.figure.colorbar(mesh, ax=ax, label="accuracy" + ("" if chance is None else " − chance"))
    return ax


def plot_time_course(
    accuracy: xr.DataArray,
    ax: Axes | None = None,
    *,
    null: xr.DataArray | None = None,
    timing: Timing | None = None,
    **style: Any,
) -> Axes:
    """Accuracy along `time`, with a line for each `context` if there is that dimension.

    One stimulus's `temporal` also shows its chance and its floor. `null` (shuffle, ...) is shaded
    over its central 95%.
    """
    ax = axes_or_new(ax)
    if "context" in accuracy.dims:
        for context, colour in CONTEXT_COLOURS.items():
            own = {"color": colour, "label": context, **style}
            ax.plot(accuracy.time, accuracy.sel(context=context), **own)
    else:
        ax.plot(accuracy.time, accuracy, **{"color": PURPLE, **style})
    if null is not None:
        low, high = null.quantile([0.025, 0.975], [dim for dim in null.dims if dim != "time"])
        ax.fill_between(null.time, low, high, color=GREY, alpha=0.2, lw=0, label="shuffled")
    if not any(line.get_label() == "_chance" for line in ax.lines):
        chance = float(accuracy.coords.get("chance", 0.5))
        ax.axhline(chance, color=GREY, linestyle="--", linewidth=0.8, label="_chance")
        if "floor" in accuracy.coords:
            floor = float(accuracy.coords["floor"])
            ax.axhline(floor, color=GREY, linestyle=":", linewidth=1, label="floor")
        epochs = _epochs(accuracy, timing)
        for edge in _edges(epochs, accuracy.time):
            ax.axvline(edge, color=GREY, linewidth=0.4)
        for name in epochs.keys() & set(MEMORY_EPOCHS[::2]):
            ax.axvspan(*epochs[name], color=GREY, alpha=0.1, lw=0)
    ax.set(xlabel="time (s)", ylabel="accuracy", ylim=(0, 1.02))
    if ax.get_legend_handles_labels()[0]:
        legend(ax, ncols=2)
    return ax


def _offsets(count: int, width: float = 0.8) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * width / count


def plot_template_fit(fit: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Bars of `fit` (template), in a group for each entry of one further dimension, if any."""
    ax = axes_or_new(ax)
    other = next((dim for dim in fit.dims if dim != "template"), None)
    places = np.arange(fit.sizes[other] if other else 1)
    for offset, (name, colour) in zip(_offsets(3), TEMPLATE_COLOURS.items(), strict=True):
        ax.bar(places + offset, fit.sel(template=name), 0.25, color=colour, label=name)
    if other:
        ax.set_xticks(places, map(verbatim, fit[other].values))
        legend(ax, loc="upper center", ncols=3, columnspacing=0.7, handlelength=0.8)
    else:
        ax.set_xticks(_offsets(3), TEMPLATE_COLOURS, fontsize="small")
    ax.set(ylabel="fit above chance", ylim=(min(0, float(fit.min())), 1.15))
    return ax


def plot_similarity(
    similarity: xr.Dataset, ax: Axes | None = None, measure: str = "cosine"
) -> Axes:
    """The paper's "cosine" or "euclidean" for each analysis, beside what chance would give."""
    ax = axes_or_new(ax)
    places = np.arange(similarity.sizes["analysis"])
    for offset, (name, colour) in zip(_offsets(3, 0.6), TEMPLATE_COLOURS.items(), strict=True):
        own, chance = (similarity[measure + end].sel(template=name) for end in ("", "_chance"))
        ax.vlines(places + offset, own, chance, color=colour, linewidth=0.6)
        ax.plot(places + offset, own, "o", color=colour, label=name)
        shown = "chance" if name == "Overwrite" else None
        ax.plot(places + offset, chance, "_", color="black", markersize=9, label=shown)
    ax.set_xticks(places, [name.replace("-", "-\n") for name in similarity.analysis.values])
    ax.set(ylabel=f"{measure} similarity", ymargin=0.05)
    low, high = ax.get_ylim()
    ax.set_ylim(low - 0.3 * (high - low), high)
    legend(ax, ncols=2, loc="lower center", columnspacing=0.5, handletextpad=0.1)
    return ax


def plot_estimates(
    series: Mapping[str, xr.DataArray],
    along: str,
    ax: Axes | None = None,
    *,
    colours: Sequence[Any] = COLOURS,
) -> Axes:
    """Named series side by side along a dimension: means and SDs over their other dimensions."""
    ax = axes_or_new(ax)
    names = next(iter(series.values()))[along].values
    places = np.arange(len(names))
    for index, (name, values) in enumerate(series.items()):
        rest = [dim for dim in values.dims if dim != along]
        values = values.where(values.notnull().mean(rest) >= 0.5)  # or a few would speak for all
        mean, spread = (values.mean(rest), values.std(rest)) if rest else (values, None)
        x = places + _offsets(len(series), 0.5)[index]
        colour = colours[index % len(colours)]
        ax.errorbar(x, mean, spread, fmt="o", ms=4, color=colour, label=verbatim(name))
    ax.set_xticks(places, [EPOCH_LABELS.get(name, verbatim(name)) for name in names])
    ax.set_xlim(-0.5, len(names) - 0.5)
    if len(series) > 1:
        legend(ax)
    return ax


def plot_rotation(
    rotation: xr.Dataset | xr.DataArray | Mapping[str, xr.DataArray],
    ax: Axes | None = None,
    colours: Sequence[Any] = COLOURS,
) -> Axes:
    """Angles by `epoch`: a result of `rotation` with its controls, or angles, or named angles."""
    series: Mapping[str, xr.DataArray]
    if isinstance(rotation, xr.Dataset):
        names = {
            "all trials": "rotation_angle",
            "80% of trials": "rotation_resampled",
            "shuffled": "rotation_shuffled",
            "Poisson control": "rotation_poisson",
        }
        series = {name: rotation[key] for name, key in names.items() if key in rotation}
        colours = ("black", BLUE, ORANGE, GREY)
    else:
        series = {"": rotation} if isinstance(rotation, xr.DataArray) else rotation
    ax = plot_estimates(series, "epoch", ax, colours=colours)
    ax.set(ylabel="rotation (degrees)", ylim=(-3, 95), yticks=range(0, 91, 30))
    first = next(iter(series.values()))
    for place in np.flatnonzero(first.isnull().all([dim for dim in first.dims if dim != "epoch"])):
        ax.text(float(place), 0, "no code", ha="center", color=GREY, fontsize="small")
    return ax


def plot_rdm(rdm: xr.DataArray, ax: Axes | None = None) -> Axes:
    """A result of `rdm`, with its blocks named by epoch, and by any context."""
    ax = axes_or_new(ax)
    image = ax.imshow(rdm, cmap=MAP, vmin=0)
    keys = [rdm[key].values for key in ("row_context", "row_epoch") if key in rdm.coords]
    names, middles, row = [], [], -0.5
    for key, block in groupby(zip(*keys, strict=True)):
        size = len(list(block))
        names.append("\n".join(EPOCH_LABELS.get(each, verbatim(each)) for each in key))
        middles.append(row + size / 2)
        row += size
    for ticks in (ax.set_xticks, ax.set_yticks):
        ticks(middles, names, fontsize="x-small")
    ax.figure.colorbar(image, ax=ax, label=label(rdm.rename("distance")), shrink=0.8)
    return ax


def plot_beta_trajectories(trajectories: xr.DataArray, ax: Axes | None = None) -> Axes:
    """One context's `beta_trajectory`: first locations dashed, second solid, a dot at each end."""
    ax = axes_or_new(ax)
    for path in trajectories.transpose("regressor", "component", ...):
        location, first = float(path.regressor_location), path.regressor_stimulus == "first"
        ax.plot(
            *path[:2],
            "o--" if first else "o-",
            color=_location_colours(trajectories.regressor_location)[location],
            markevery=[-1],
            markersize=4,
            linewidth=1.2,
            label=None if first else f"{location:g}°",
        )
    ax.set(xlabel="PC 1", ylabel="PC 2")
    return ax


def plot_states(states: xr.DataArray, locations: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Points (pair, component) on their first two components, coloured and joined by location."""
    ax = axes_or_new(ax)
    for location in np.unique(locations):
        points = states.to_numpy()[locations.to_numpy() == location, :2]
        colour = _location_colours(locations)[location]
        spokes = [[points.mean(axis=0), point] for point in points]
        ax.add_collection(LineCollection(spokes, colors=colour, linewidths=0.6))
        ax.plot(*points.T, "o", color=colour, label=f"{location:g}°")
    ax.set(xlabel="PC 1", ylabel="PC 2")
    return ax


def mark_p(ax: Axes, p: xr.DataArray) -> Axes:
    """Write a p value above each place of a plot of estimates."""
    for place, each in enumerate(p):
        where = ax.get_xaxis_transform()
        ax.text(place, 1, p_text(each), ha="center", va="top", fontsize="x-small", transform=where)
    return ax
