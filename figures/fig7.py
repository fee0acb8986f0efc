"""Fig. 7. Bistability holds the location against noise and asymmetry."""

from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.figure import Figure

from brian_dendmem.plotting import location_variance
from brian_dendmem.plotting.style import BLUE, GREEN, ORANGE, label, legend, new_figure, title

COLOURS = {0: BLUE, 0.8: ORANGE, 1.6: GREEN}
NOISE_ONSET, SHOWN = 2, slice(2.3, None)


def draw(sources: Sources) -> Figure:
    figure, axes = new_figure("ABC", (13, 3.8))
    variance = location_variance(sources.run("fig7ab").location.sel(time=SHOWN))
    axes["B"].plot(2 * variance.gap, variance[:, -1], "o-", color="black", ms=4)
    for gap, colour in COLOURS.items():
        curve = variance.sel(gap=gap)
        axes["A"].plot(curve.time - NOISE_ONSET, curve, color=colour, label=f"{2 * gap:g}")
        axes["B"].plot(2 * gap, curve[-1], "o", color=colour, ms=8)

    location = sources.run("fig7c").location
    shift = location.sel(time=SHOWN) - location.sel(time=NOISE_ONSET)
    for gap in shift.gap.to_numpy():
        mean, sd = shift.sel(gap=gap).mean("trial"), shift.sel(gap=gap).std("trial")
        time = shift.time - NOISE_ONSET
        axes["C"].fill_between(time, mean - sd, mean + sd, color=COLOURS[gap], alpha=0.2, lw=0)
        axes["C"].plot(time, mean, color=COLOURS[gap], label=f"{2 * gap:g}")

    axes["A"].set(xlabel="time under noise (s)", ylabel=label(variance))
    axes["B"].set(xlabel="bistable range, T_up - T_down", ylabel=label(variance))
    axes["C"].set(xlabel="time under noise (s)", ylabel="shift (degrees), mean ± SD")
    for panel, heading in (
        ("A", "Diffusion"),
        ("B", "After 10 s"),
        ("C", "Drift with 5% asymmetry"),
    ):
        title(axes[panel], f"{panel}  {heading}")
    for panel in "AC":
        legend(axes[panel], title="bistable range", loc="upper left")
    return figure
