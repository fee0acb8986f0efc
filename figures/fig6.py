"""Fig. 6. Stronger memories sit in a wider part of the band, and withstand more noise."""

from brian_dendmem.builtin_figures._panels import draw_simulated_band
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting.style import BLUE, GREY, ORANGE, RED, legend, new_figure, title

COLOURS = {10: RED, 15: BLUE, 20: ORANGE}


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("A3;A6;A9", (12, 6))
    ax, memories = axes["A"], sources.run("fig4g").rate_end.isel(trial=0, epoch=1, neuron=0)
    draw_simulated_band(ax, sources.run("fig4f"), label="band")
    # A rate's SD under sigma = 6 is sigma * sqrt(dt / (2 tau)).
    spread = 6 * (1 / 100) ** 0.5
    ax.fill_betweenx(
        [0, 14],
        [-spread, 14 - spread],
        [spread, 14 + spread],
        color=GREY,
        alpha=0.3,
        lw=0,
        label="1 SD at σ = 6",
    )
    for stimulus, colour in COLOURS.items():
        rate = memories.sel(stimulus=stimulus)
        ax.plot(rate, rate, "o", color=colour, label=f"memory of {stimulus}")
    ax.set(xlim=(0, 32), ylim=(-0.5, 14))
    title(ax, "A  Memories within the band")
    legend(ax, loc="lower right")

    amplitude = sources.run("fig6b").amplitude.sel(time=slice(1.3, None))
    for sigma in (3, 6, 9):
        ax = axes[str(sigma)]
        for stimulus, colour in COLOURS.items():
            trials = amplitude.sel(sigma=sigma, stimulus=stimulus)
            ax.plot(trials.time - 1, trials.T, color=colour, lw=0.4)
        ax.set(ylabel="amplitude", ylim=(0, 14), xlim=(0, 10))
        title(ax, f"{'B  ' * (sigma == 3)}σ = {sigma}")
    ax.set_xlabel("time after the stimulus (s)")
    return figure
