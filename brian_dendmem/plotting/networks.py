"""Plots of GRU networks. Each takes data and, optionally, axes, and returns the axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from brian_dendmem.plotting.population import CONTEXT_COLOURS, EPOCH_LABELS, TEMPLATE_COLOURS
from brian_dendmem.plotting.style import GREY, MAP, axes_or_new, colours, legend
from brian_dendmem.rnn import signals
from brian_dendmem.rnn.network import Network
from brian_dendmem.rnn.settings import RICH_GAIN
from brian_dendmem.tasks import STRATEGIES, TIMING, Trials


def plot_training(networks: Sequence[Network], ax: Axes | None = None, name: str = "loss") -> Axes:
    """Each network's "loss", "accuracy" or "overlap". A dot marks a stop, a cross a failure."""
    ax = axes_or_new(ax)
    kinds = list(dict.fromkeys((n.settings.architecture, n.settings.gain) for n in networks))
    for (architecture, gain), colour in zip(kinds, colours(len(kinds)), strict=True):
        label = f"{STRATEGIES[architecture]}, k = {gain:g}"
        for network in networks:
            if (network.settings.architecture, network.settings.gain) == (architecture, gain):
                curve = network.curves[name]
                curve = curve.mean("context") if "context" in curve.dims else curve
                ax.plot(curve.step, curve, color=colour, linewidth=0.8, label=label)
                end = network.stop_step, curve.sel(step=network.stop_step)
                ax.plot(*end, "o" if network.converged else "x", color=colour, markersize=4)
                label = "_"
    ax.set(xlabel="training step", ylabel=name, yscale="linear" if name == "accuracy" else "log")
    legend(ax)
    return ax


def plot_trial(network: Network, trial: Trials, ax: Axes | None = None) -> Axes:
    """The inputs of one noise-free trial, above the network's outputs."""
    from brian_dendmem.rnn import cell

    ax = axes_or_new(ax)
    x = signals.inputs(trial)
    y = cell.outputs(network.weights(), x)[:, 0, : signals.OUTPUTS]
    rows = np.hstack([x[:, 0], np.full((len(x), 1), np.nan), y]).T
    ax.pcolormesh(TIMING.times(signals.DT), range(len(rows)), rows, cmap=MAP, vmin=0, vmax=1)
    middle, outputs = (signals.RING + 1) / 2, signals.INPUTS + 1
    ticks = {
        "fixation in": 0,
        "stimulus": middle,
        "context": signals.INPUTS - 1.5,
        "fixation out": outputs,
        "response": outputs + middle,
    }
    ax.set_yticks(list(ticks.values()), list(ticks))
    ax.set(xlabel="time (s)", ylim=(len(rows) - 0.5, -0.5))
    return ax


def plot_by_gain(values: xr.DataArray, ax: Axes | None = None, **style: Any) -> Axes:
    """The mean and SD of `values` (network) at each gain. Rich gains are shaded."""
    ax = axes_or_new(ax)
    groups = values.groupby("gain")
    mean = groups.mean()
    style = {"color": "black", "marker": "o", "markersize": 4, **style}
    ax.errorbar(mean.gain, mean, groups.std(), **style)
    if not any(isinstance(patch, Rectangle) for patch in ax.patches):
        ax.axvspan(0, RICH_GAIN + 0.1, color=GREY, alpha=0.12, linewidth=0)
    ax.set(xlabel="gain k (rich ones shaded)", xticks=mean.gain[:: 1 + mean.size // 9])
    ax.set_xlim(left=0)
    return ax


def plot_learning(learning: xr.Dataset, ax: Axes | None = None) -> Axes:
    """One network of `survey_learning`: its angles, and on a second axis its accuracy."""
    ax = axes_or_new(ax)
    for (epoch, name), colour in zip(EPOCH_LABELS.items(), colours(8)[::2], strict=True):
        ax.plot(learning.step, learning.rotation.sel(epoch=epoch), color=colour, label=name)
    ax.set(xlabel="training step", ylabel="rotation (degrees)")
    ax.set_ylim(0, 1.3 * float(learning.rotation.fillna(1).max()))
    legend(ax, ncols=2, loc="upper left")
    twin = ax.twinx()
    for context, colour in CONTEXT_COLOURS.items():
        accuracy = learning.accuracy.sel(context=context)
        twin.plot(learning.step, accuracy, "--", color=colour, label=context)
    twin.set(ylabel="accuracy (dashed)", ylim=(0, 1.3), yticks=[0, 0.5, 1])
    twin.spines["top"].set_visible(False)
    legend(twin, ncols=2, loc="upper right")
    return ax


def _architectures(values: xr.DataArray) -> list[tuple[str, xr.DataArray]]:
    kinds = values.architecture.values
    return [
        (name, values.isel(network=kinds == architecture))
        for architecture, name in STRATEGIES.items()
        if architecture in kinds
    ]


def plot_by_architecture(values: xr.DataArray, ax: Axes | None = None) -> Axes:
    """`values` (network) as a dot for each network, on a bar for each architecture's mean."""
    ax = axes_or_new(ax)
    groups = _architectures(values)
    for place, (name, own) in enumerate(groups):
        ax.bar(place, own.mean(), 0.7, color=TEMPLATE_COLOURS[name], alpha=0.35)
        spread = np.linspace(-0.25, 0.25, own.size + 2)[1:-1]
        ax.plot(place + spread, own, "o", color=TEMPLATE_COLOURS[name], markersize=3)
    ax.set_xticks(range(len(groups)), [name for name, _ in groups], fontsize="small")
    return ax


def plot_architecture_curves(values: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Each architecture's mean and standard error of `values` (network, and one such as noise)."""
    ax = axes_or_new(ax)
    (along,) = (str(dim) for dim in values.dims if dim != "network")
    for name, own in _architectures(values):
        mean, count = own.mean("network"), own.sizes["network"]
        error = own.std("network") / np.sqrt(max(count - 1, 1))
        colour = TEMPLATE_COLOURS[name]
        ax.plot(mean[along], mean, color=colour, label=name)
        ax.fill_between(mean[along], mean - error, mean + error, color=colour, alpha=0.2, lw=0)
    ax.set(xlabel=along, ylabel=str(values.name))
    return ax
