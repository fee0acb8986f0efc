"""Fig. 2. The spiking cell's dendritic hysteresis and its ten memory levels."""

import numpy as np
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting import plot_hysteresis, plot_voltages
from brian_dendmem.plotting.style import RED, legend, new_figure, title


def draw(sources: Sources) -> Figure:
    loops, steps = sources.run("fig2b"), sources.run("fig2c").isel(trial=0)
    right = ["input"] + ["dendrites"] * 5 + ["soma"] * 2 + ["rate"] * 2
    mosaic = [[f"loop{k}", panel, panel] for k, panel in enumerate(right, 1)]
    figure, axes = new_figure(mosaic, (13, 9))
    for k in range(1, 11):
        ax = plot_hysteresis(loops.v_dend_mean.sel(dendrite=k), "f", axes[f"loop{k}"])
        ax.set(ylabel=f"$V_{{{k}}}$ (mV)", ylim=(-95, 5), yticks=[-80, 0])
        ax.set_xlabel("input rate (Hz); solid rising, dashed falling" if k == 10 else "")
        ax.tick_params(labelbottom=k == 10)
    title(axes["loop1"], "B  Hysteresis of each dendrite")

    cue = steps.f.where(steps.epoch_name == "cue").fillna(0)
    axes["input"].stairs(cue, np.append(0, steps.epoch_end), color=RED)
    axes["input"].set_ylabel("input (Hz)")
    title(axes["input"], "C  Each stronger stimulus leaves one more dendrite up")
    plot_voltages(steps.v_dend, steps.spike_times, axes["dendrites"])
    axes["dendrites"].set_ylabel("dendritic voltage (mV); spikes above")
    legend(axes["dendrites"], title="dendrite", loc="center left")
    plot_voltages(steps.v_soma, ax=axes["soma"]).set_ylabel("soma (mV)")
    axes["soma"].lines[0].set_linewidth(0.3)
    times = steps.spike_times.to_numpy()
    axes["rate"].plot(times[1:], 1 / np.diff(times), ".", color="black", ms=3)
    axes["rate"].set(ylabel="1 / interval (Hz)", ylim=(0, None))
    for name in dict.fromkeys(right):
        axes[name].set(xlim=(0, steps.time[-1]), xlabel="time (s)" if name == "rate" else "")
    return figure
