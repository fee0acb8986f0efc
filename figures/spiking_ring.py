"""Our spiking ring, which stands in neither paper: its memory, levels, drift and NMDA block."""

import numpy as np
import xarray as xr
from brian_dendmem.builtin_figures._sources import Sources
from brian_dendmem.builtin_networks.compte2000 import compte_ring
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem import Protocol
from brian_dendmem.plotting import plot_raster
from brian_dendmem.plotting.style import GREY, PURPLE, RED, legend, new_figure, title
from brian_dendmem.tasks import angular_difference

_SETTLED = 2.3  # seconds: the cue's end, and one more


def memory_rate(result: xr.Dataset) -> xr.DataArray:
    """The best mean rate of five adjacent cells, in the last epoch."""
    last = result.isel(epoch=-1)
    rates = result.spike_count_end.diff("epoch").isel(epoch=-1) / (
        last.epoch_end - last.epoch_start
    )
    return xr.concat([rates.roll(neuron=k) for k in range(5)], "k").mean("k").max("neuron")


def levels(rates: xr.DataArray) -> int:
    """How many cues, weakest first, leave memories that each lie a d' of 4 above the last."""
    mean, variance = rates.mean("trial").to_numpy(), rates.var("trial", ddof=1).to_numpy()
    last, count = 0, int(mean[0] > 5)  # under 5 Hz, the first cue has left no memory
    for k in range(1, len(mean)):
        if mean[k] - mean[last] > 4 * np.sqrt((variance[k] + variance[last]) / 2):
            last, count = k, count + 1
    return count


def squared_drift(counts: xr.DataArray) -> xr.DataArray:
    """The mean squared distance from its first place, of the bump in each stretch's spikes."""
    cells = str(counts.dims[-1])
    spikes = counts.sel(time=slice(_SETTLED - 0.51, None)).diff("time")
    turns = np.arange(counts.sizes[cells]) / counts.sizes[cells]
    vectors = spikes.dot(xr.DataArray(np.exp(2j * np.pi * turns), dims=cells))
    places = xr.apply_ufunc(np.angle, vectors, True)
    moved = xr.apply_ufunc(angular_difference, places, places.isel(time=0, drop=True))
    return (moved**2).mean("trial").assign_coords(time=places.time - places.time[0])


def _compte(sources: Sources) -> xr.DataArray:
    epochs = [
        {"duration": "1.05 s"},
        {"duration": "250 ms", "set": {"exc.cue": "200 pA"}},
        {"duration": "10 s"},
    ]
    record = {"every": "100 ms", "quantities": ["exc.spike_count"]}
    model = {"preset": compte_ring, "exc.cue_location": 180}
    protocol = Protocol(model=model, seed=1, trials=8, epochs=epochs, record=record)
    return protocol.run(**{**sources.how, "progress": sources.progress}).exc_spike_count


def _drift(sources: Sources, ax: Axes) -> None:
    def ring(model: str) -> xr.DataArray:
        changes = {"model": model, "record.quantities": "spike_count"}
        return sources.run("spiking-ring-drift", changes).spike_count

    for name, counts, colour in (
        ("Compte et al. 2000", _compte(sources), GREY),
        ("linear dendrites", ring("spiking-ring-linear"), PURPLE),
        ("bistable dendrites", ring("spiking-ring"), RED),
    ):
        drift = squared_drift(counts.isel(time=slice(3, None, 5)))[1:]
        ax.semilogy(drift.time, drift, color=colour, label=f"{name}: {float(drift[-1]):.3g}")
    ax.set(xlabel="delay (s)", ylabel="squared drift (degrees²)")
    legend(ax, loc="center right")


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("AAA;BCD", (13, 8))
    result = sources.run("spiking-ring")
    ax = plot_raster(result.spike_times, axes["A"])
    for name, colour in (("cue", RED), ("erase", PURPLE)):
        epoch = result.swap_dims(epoch="epoch_name").sel(epoch_name=name)
        ax.axvspan(epoch.epoch_start, epoch.epoch_end, color=colour, alpha=0.15, label=name)
    ax.set_xlim(0, float(result.epoch_end[-1]))
    legend(ax, loc="upper right")
    title(ax, "A  A spiking ring of NMDA/Kir cells (our model, from neither paper)")

    for model, colour, name, changes in (
        ("spiking-ring", RED, "bistable dendrites", {}),
        ("spiking-ring-linear", PURPLE, "linear dendrites", {"trials": 3}),
    ):
        rates = memory_rate(sources.run("spiking-ring-levels", {"model": model, **changes}))
        look = {"color": colour, "marker": ".", "label": f"{name}, levels: {levels(rates)}"}
        axes["B"].errorbar(rates.cue, rates.mean("trial"), rates.std("trial"), **look)
    axes["B"].set(xlabel="cue (nA/mm²)", ylabel="memory (Hz), mean ± SD")
    legend(axes["B"], loc="lower right")
    title(axes["B"], "B  The memory keeps the cue's strength")

    _drift(sources, axes["C"])
    title(axes["C"], "C  Drift under noise")

    held = sources.run("spiking-ring-block").amplitude_end.isel(epoch=-1).mean("trial")
    for cue, colour in zip(held.cue.to_numpy(), (PURPLE, RED), strict=True):
        for in_cue, style, when in ((1, "-", "throughout"), (0, "--", "after the cue")):
            line = held.sel(cue=cue, in_cue=in_cue)
            name = f"cue {cue:g}, block {when}"
            axes["D"].plot(100 * line.block, line, style, color=colour, label=name)
    axes["D"].set(xlabel="NMDA block (%)", ylabel="memory (Hz)")
    legend(axes["D"], loc=(0.33, 0.15), fontsize=7)
    title(axes["D"], "D  A graded NMDA block")
    return figure
