"""Chooses the plots that suit a result."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem.plotting import ring, series, spiking
from brian_dendmem.plotting.locations import about_own_start, is_location
from brian_dendmem.plotting.style import panel_grid, title
from brian_dendmem.result_files import repeat_names

Panel = tuple[str, Callable[..., object]]

_MOST_VALUES = 20_000_000  # read from one variable
_MOST_PANELS = 12
_FEW_NEURONS = 12
_ALIGNED = 0.95  # the resultant length of locations whose SD is 18 degrees


def plot_result(result: xr.Dataset) -> Figure:
    """A figure with one or two panels for each quantity of a result."""
    panels = [panel for name in result.data_vars for panel in _panels(result, result[name])]
    if "report" in result and "pair" in result.dims:
        panels = list(_task_panels(result))
    panels = panels[:_MOST_PANELS]
    figure, axes = panel_grid(len(panels))
    for (heading, draw), ax in zip(panels, axes, strict=True):
        draw(ax=ax)
        title(ax, heading)
        if ax.get_xlabel() == "time (s)" and not ax.collections:
            series.mark_epochs(ax, result)
    top = 1 - 0.08 / figure.get_figheight()
    figure.suptitle(result.attrs.get("name", ""), y=top, parse_math=False)
    return figure


def _panels(result: xr.Dataset, data: xr.DataArray) -> Iterator[Panel]:
    swept = [str(dim) for dim in data.dims[: data.dims.index("trial")] if data.sizes[dim] > 1]
    longest = max(swept, key=data.sizes.__getitem__, default=None)
    first = dict.fromkeys(swept, 0)
    trials = max(1, min(data.sizes["trial"], _MOST_VALUES * data.sizes["trial"] // data.size))
    note = f" (first {trials:,} trials)" if trials < data.sizes["trial"] else ""
    data, name = series.unprefixed(data.isel(trial=slice(trials))), str(data.name)
    spatial = data.sizes.get("neuron", 0) > _FEW_NEURONS
    counted = "neuron" in data.dims and name.endswith(("spike_count", "spike_count_end"))
    if counted:
        data = spiking.rates_of(data, result.time if "time" in data.dims else result.epoch_end)
        name = str(data.name)
    first |= {dim: 0 for dim in ("copy", "dendrite") if dim in data.dims}
    where = "".join(f", {dim} = {series.value_of(data.isel(first), dim)}" for dim in first)

    ends = result.epoch_end.isel(epoch=-1, drop=True)
    if "spike" in data.dims and data.sizes.get("neuron", 0) > 1:
        end = ends.isel(first, missing_dims="ignore")
        yield f"{name}, trial 0{where}", partial(_raster, data, float(end))
        heading = f"{name.removesuffix('spike_times')}firing_rate, mean over neurons{note}"
        yield heading, partial(spiking.plot_population_rate, data, ends)
    elif "spike" in data.dims:
        yield "Spikes" if name == "spike_times" else name, partial(_raster, data, float(ends.max()))
    elif data.sizes.get("synapse", 0) > _FEW_NEURONS:
        if "time" in data.dims:
            some = data.isel(synapse=slice(None, None, -(-data.sizes["synapse"] // _FEW_NEURONS)))
            yield f"{name}, trial 0{where}", partial(series.plot_traces, some.isel(first), trials=1)
        last = _at_end(result, data) if "time" in data.dims else data.isel(epoch=-1)
        yield f"{name} at the end{note}", partial(series.plot_distribution, last, "synapse")
    elif "time" in data.dims and spatial:
        yield (
            f"{name}, trial 0{where}",
            partial(ring.plot_activity, data.isel({**first, "trial": 0})),
        )
        if counted:  # one neuron's count in the last stretch is mostly chance
            mean = data.mean(["trial", "neuron"], keep_attrs=True)
            yield f"{name}, mean over neurons{note}", partial(series.plot_traces, mean)
        else:
            yield _profiles(f"{name} at the end", note, _at_end(result, data))
    elif "time" in data.dims:
        spread = is_location(data) and trials >= 20
        rate = result.get(name.removesuffix("feedback") + "rate") if "feedback" in name else None
        if spread:
            of = "" if name in ("location", "item_location") else f" of {name}"
            yield f"Diffusion{of}{note}", partial(ring.plot_diffusion, data)
        elif rate is not None and (rate := series.unprefixed(rate)).dims == data.dims:
            yield "Multistable band", partial(_bands, rate.isel(trial=0), data.isel(trial=0))
        else:
            yield name, partial(series.plot_traces, data, trials=10 if len(data.dims) < 4 else 1)
        if longest and data.sizes[longest] > 3:
            if is_location(data):
                data = ring.location_variance(data) if spread else about_own_start(data)
            last = _at_end(result, data)
            yield f"At the end{note}", partial(series.plot_sweep, last, longest)
    elif "epoch" in data.dims:
        repeats = repeat_names(data)
        if spatial:
            yield _profiles(f"{name}, last epoch", note, data.isel(epoch=-1))
        elif repeats and _goes_back(data[repeats[0]].dropna("epoch").to_numpy()):
            yield f"Hysteresis{note}", partial(series.plot_hysteresis, data, repeats[0])
        else:
            along = longest if longest and data.sizes[longest] >= data.sizes["epoch"] else "epoch"
            yield f"{name}{note}", partial(series.plot_sweep, data, along)


def _raster(spike_times: xr.DataArray, end: float, ax: Axes) -> None:
    """To the end of the run, so that a silence after the last spike shows."""
    spiking.plot_raster(spike_times, ax).set_xlim(0, end or None)


def _profiles(heading: str, note: str, data: xr.DataArray) -> Panel:
    """The mean over trials; or one trial, where a mean would smear bumps in different places."""
    if "angle" not in data.coords:
        return f"{heading}{note}", partial(ring.plot_profiles, data)
    direction = np.exp(1j * np.deg2rad(data.angle))
    resultant = ((data - data.mean("neuron")) * direction).sum("neuron")
    # The trials' mean keeps less of their tuning than each has.
    if abs(resultant.mean("trial")).sum() < _ALIGNED * abs(resultant).mean("trial").sum():
        return f"{heading}, trial 0", partial(ring.plot_profiles, data.isel(trial=0))
    return f"{heading}{note}", partial(ring.plot_profiles, data)


def _task_panels(result: xr.Dataset) -> Iterator[Panel]:
    swept = [str(dim) for dim in result.report.dims[:-3] if result.sizes[dim] > 1]
    scores = result[["correct", "attraction", "energy"]].rename(correct="accuracy")
    if swept:
        scores = scores.mean("pair", keep_attrs=True)
    for name, heading in (
        ("accuracy", "Accuracy"),
        ("attraction", "Error toward the distractor"),
        ("energy", "Energy"),
    ):
        along = max(swept, key=result.sizes.__getitem__, default="pair")
        yield heading, partial(series.plot_sweep, scores[name], along)


def _goes_back(values: np.ndarray) -> bool:
    return bool((np.diff(values) > 0).any() and (np.diff(values) < 0).any())


def _at_end(result: xr.Dataset, data: xr.DataArray) -> xr.DataArray:
    """Each condition's last sample, which differs where durations are swept."""
    ends = result.epoch_end.isel(epoch=-1, drop=True)
    index = np.searchsorted(data.time, ends, side="right") - 1
    if not ends.ndim:
        return data.isel(time=int(index)).load()
    return data.load().isel(time=ends.copy(data=index))


def _bands(rate: xr.DataArray, feedback: xr.DataArray, ax: Axes) -> Axes:
    parts = zip(series.lines_of(rate, "time"), series.lines_of(feedback, "time"), strict=True)
    for (x, style), (y, _) in parts:
        ring.plot_band(x, y, ax, **style)
    return series.finish(ax, rate, ax.get_xlabel(), ax.get_ylabel(), "time")
