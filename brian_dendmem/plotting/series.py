"""Line plots that suit any quantity. Each takes one variable of a result."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from brian_dendmem.errors import InputError
from brian_dendmem.plotting.locations import (
    about_own_start,
    are_scattered,
    circular_mean,
    is_location,
)
from brian_dendmem.plotting.style import GREY, axes_or_new, colours, label, legend

MOST_LINES = 12
_MOST_POINTS = 20_000
_OF_AN_OBJECT = ("neuron", "angle", "spike", "synapse", "dendrite", "item", "copy")


def unprefixed(data: xr.DataArray) -> xr.DataArray:
    """A network's variable with a preset's names: ``neuron`` for ``b_neuron``, and so on."""
    taken, bare = {*data.dims, *data.coords}, {}
    for name in map(str, taken):
        owner, _, own = name.rpartition("_")
        # A swept name may end alike, but is no part of the variable's name.
        is_owner = data.name is None or str(data.name).startswith(f"{owner}_")
        if owner and is_owner and own in _OF_AN_OBJECT and own not in taken:
            bare[name] = own
    return data.rename(bare) if bare else data


def lines_of(data: xr.DataArray, *kept: str) -> Iterator[tuple[xr.DataArray, dict[str, Any]]]:
    """Split `data` over all but the `kept` dimensions, with a colour and label for each part.

    Of more than a dozen parts, an even spread is given.
    """
    data = data.squeeze([dim for dim in data.dims if dim not in kept and data.sizes[dim] == 1])
    dims = [dim for dim in data.dims if dim not in kept]
    shape = [data.sizes[dim] for dim in dims]
    count = int(np.prod(shape))
    picks = np.unique(np.linspace(0, count - 1, min(count, MOST_LINES)).round().astype(int))
    for pick, colour in zip(picks, colours(len(picks)), strict=True):
        part = data.isel(dict(zip(dims, np.unravel_index(pick, shape), strict=True)))
        name = ", ".join(value_of(part, str(dim)) for dim in dims)
        yield part, {"color": colour, "label": name or None}


def finish(ax: Axes, data: xr.DataArray, x: str, y: str, *kept: str) -> Axes:
    """Label the axes, and the lines that `lines_of` gave."""
    dims = [dim for dim in data.dims if dim not in kept and data.sizes[dim] > 1]
    ax.set(xlabel=x, ylabel=y)
    if dims:
        columns = 2 if len(ax.get_legend_handles_labels()[1]) > 6 else 1
        legend(ax, title=", ".join(label(data[dim]) for dim in dims), ncols=columns)
    return ax


def value_of(part: xr.DataArray, dim: str) -> str:
    """The value that `part` has of `dim`, for a label."""
    value = part[dim].item()
    if dim == "epoch" and part["epoch_name"].item():
        value = part["epoch_name"].item()
    return f"{value:g}" if isinstance(value, float) else str(value).replace("$", r"\$").lstrip("_")


def require_dims(data: xr.DataArray, *dims: str) -> xr.DataArray:
    """`data` with exactly these dimensions, once those of length one are dropped."""
    data = data.squeeze([dim for dim in data.dims if dim not in dims and data.sizes[dim] == 1])
    if set(data.dims) != set(dims):
        raise InputError(
            f"expected the dimensions {dims}, but {data.name} has {data.dims}. Select with .sel()."
        )
    return data.transpose(*dims)


def trial_mean(data: xr.DataArray) -> xr.DataArray:
    """The mean over trials; round the circle for a location."""
    if "trial" not in data.dims:
        return data
    if is_location(data):
        return data.reduce(circular_mean, "trial", keep_attrs=True)
    return data.mean("trial", keep_attrs=True)


def thinned(data: xr.DataArray, most: int = _MOST_POINTS) -> xr.DataArray:
    """`data` at no more than `most` times."""
    return data.isel(time=slice(None, None, -(-data.sizes["time"] // most)))


def plot_traces(data: xr.DataArray, ax: Axes | None = None, trials: int = 10) -> Axes:
    """A quantity over time: its first `trials` trials, in one colour for each condition."""
    ax = axes_or_new(ax)
    shown = data.isel(trial=slice(trials)) if "trial" in data.dims else data.expand_dims("trial")
    for part, style in lines_of(thinned(shown), "time", "trial"):
        values = part.transpose("time", "trial").to_numpy().copy()
        if is_location(data):  # no line across the plot where it passes 0 degrees
            values[1:][np.abs(np.diff(values, axis=0)) > 180] = np.nan
        several = values.shape[1] > 1
        drawn = ax.plot(part.time, values, color=style["color"], lw=0.6 if several else 1.2)
        drawn[0].set_label(style["label"])
    return finish(ax, data, label(data.time), label(data), "time", "trial")


def plot_sweep(data: xr.DataArray, along: str, ax: Axes | None = None) -> Axes:
    """A quantity's mean over trials, against a swept name or the epoch.

    Where each trial has a location of its own, that of its shift from there. If `data` is of one
    time, and so cannot show a shift, scattered locations are drawn one by one.
    """
    ax, data = axes_or_new(ax), about_own_start(data) if is_location(data) else data
    for part, style in lines_of(data, along, "trial"):
        if is_location(part) and "trial" in part.dims:
            each = part.transpose("trial", along).to_numpy()
            if are_scattered(each):
                ax.plot(np.tile(part[along], len(each)), each.ravel(), ".", ms=3, **style)
                continue
        mean = trial_mean(part).sortby(along)
        ax.plot(mean[along], mean, marker="o" if mean.size <= 40 else None, ms=4, **style)
    return finish(ax, data, label(data[along]), label(data), along, "trial")


def plot_distribution(data: xr.DataArray, over: str, ax: Axes | None = None) -> Axes:
    """A histogram of the values along `over` in all trials, one line for each condition."""
    ax, data = axes_or_new(ax), data.load()
    edges = np.histogram_bin_edges(data.to_numpy()[np.isfinite(data.to_numpy())], 40)
    for part, style in lines_of(data, over, "trial"):
        ax.stairs(np.histogram(part, edges)[0] / part.size, edges, lw=1.2, **style)
    return finish(ax, data, label(data), f"fraction of {over}s", over, "trial")


def plot_hysteresis(data: xr.DataArray, along: str, ax: Axes | None = None) -> Axes:
    """A quantity by epoch, against a repeat's name: solid on the way up, dashed on the way down."""
    ax, data = axes_or_new(ax), about_own_start(data) if is_location(data) else data
    data = data.isel(epoch=np.flatnonzero(data[along].notnull()))
    x = data[along].to_numpy()
    falling = np.diff(x) < 0
    for part, style in lines_of(data, "epoch", "trial"):
        y = trial_mean(part).to_numpy()
        for segments, dashes, name in ((~falling, "-", style["label"]), (falling, "--", None)):
            on_path = np.append(segments, False) | np.append(False, segments)
            ax.plot(x, np.where(on_path, y, np.nan), dashes, color=style["color"], label=name)
    finish(ax, data, label(data[along]), label(data), "epoch", "trial")
    if falling.any():
        ax.set_xlabel(f"{label(data[along])}; solid rising, dashed falling")
    return ax


def mark_epochs(ax: Axes, result: xr.Dataset) -> None:
    """A faint line between epochs, where they are few and the same in every condition."""
    if result.epoch_end.ndim == 1 and result.sizes["epoch"] <= 30:
        for end in result.epoch_end.to_numpy()[:-1]:
            ax.axvline(end, color=GREY, lw=0.5, ls=":", zorder=0)
