"""Beyond the papers: circuits, GRUs and monkeys, side by side through one analysis."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from brian_dendmem.builtin_figures._sources import Sources
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from brian_dendmem import analysis, recordings
from brian_dendmem.experiments.circuit_studies import CIRCUITS, circuit_activities
from brian_dendmem.plotting import population
from brian_dendmem.plotting.style import GREY, legend, new_figure, title
from brian_dendmem.tasks import STRATEGIES

_SPLITS = 20
_MAPS = (("R1", "first"), ("R2", "first"), ("R2", "second"))


class Column(NamedTuple):
    """One source. Energy and noise are in its own units."""

    name: str
    activity: xr.DataArray
    energy: float | None = None
    accuracy: xr.DataArray | None = None  # by noise and context
    errors: bool = False


def _columns(sources: Sources) -> list[Column]:
    monkeys = []
    if sources.recordings:
        areas = recordings.areas_in(sources.recordings)
        monkeys = [
            Column(f"Monkey {a}", recordings.load_recordings(sources.recordings, a)) for a in areas
        ]
    columns = []
    for name, activity in circuit_activities(**sources.how).items():
        scores = sources.run("task-accuracy", {"model": CIRCUITS[name], "trials": 5})
        accuracy = scores.correct.mean(["pair", "trial"]).rename(sigma="noise")
        recorded = recordings.virtual_recording(activity, monkeys[0].activity if monkeys else None)
        columns.append(
            Column(f"{name} circuit", recorded, scores.energy.sel(sigma=5).mean().item(), accuracy)
        )
    if sources.networks:
        from brian_dendmem.builtin_figures._networks import trained

        from brian_dendmem import rnn
        from brian_dendmem.rnn.surveys import comparable

        networks = comparable(trained(sources))
        for architecture, name in STRATEGIES.items():
            if own := [each for each in networks if each.settings.architecture == architecture]:
                energy = float(np.mean([rnn.activity_energy(each) for each in own]))
                accuracy = xr.concat(list(map(rnn.accuracy_under_noise, own)), "network").mean(
                    "network"
                )
                columns.append(
                    Column(f"{name} GRU", rnn.hidden_activity(own[0]), energy, accuracy, True)
                )
    return columns + monkeys


def _bars(ax: Axes, columns: list[Column], values: list[Any], name: str) -> None:
    shown = [(column.name, value) for column, value in zip(columns, values, strict=True) if value]
    ax.bar_label(ax.barh(*zip(*shown, strict=True), color=GREY), fmt="%.3g", padding=2)
    ax.set(xlabel=name, xmargin=0.12)
    ax.invert_yaxis()


def draw(sources: Sources) -> Figure:
    columns, splits = _columns(sources), sources.splits or _SPLITS
    rows = [*(f"map{k}" for k in range(len(_MAPS))), "fit", "rotation", "accuracy"]
    mosaic = [[f"{row} {index}" for index in range(len(columns))] for row in rows]
    mosaic.append(
        ["dimension" if 2 * index < len(columns) else "energy" for index in range(len(columns))]
    )
    figure, axes = new_figure(mosaic, (2.9 * len(columns) + 0.8, 18))
    dimensions = []
    for index, column in enumerate(columns):
        activity, errors = column.activity, column.errors
        decoded = analysis.decode(activity, splits, workers=sources.workers, errors=errors)
        for k, (context, stimulus) in enumerate(_MAPS):
            ax = axes[f"map{k} {index}"]
            last = index == len(columns) - 1
            population.plot_decoding_map(
                decoded.decoding.sel(context=context, stimulus=stimulus), ax, colorbar=last
            )
            title(ax, f"{column.name}\n" * (k == 0) + f"{context}, {stimulus} location")
        verdict = analysis.classify(activity, workers=sources.workers, errors=errors)
        ax = population.plot_template_fit(verdict.fit, axes[f"fit {index}"])
        title(ax, f"Verdict: {verdict.verdict.item()}")
        angles = {
            "cross-validated": analysis.rotation(activity, 0, errors=errors).rotation_angle,
            "the paper's": analysis.rotation(
                activity, 0, errors=errors, recipe="paper"
            ).rotation_angle,
        }
        ax = population.plot_rotation(angles, axes[f"rotation {index}"])
        ax.tick_params(axis="x", labelsize="small")
        dimensions.append(
            analysis.participation_ratio(activity, errors=errors).sel(period="delays").item()
        )
        ax = axes[f"accuracy {index}"]
        if column.accuracy is None:
            ax.set_axis_off()
            continue
        for context, colour in population.CONTEXT_COLOURS.items():
            ax.plot(
                column.accuracy.noise,
                column.accuracy.sel(context=context),
                "o-",
                ms=3,
                color=colour,
                label=context,
            )
        ax.set(
            xlabel="input noise" if column.errors else "somatic noise, σ",
            ylabel="accuracy",
            ylim=(-0.03, 1.03),
        )
        legend(ax)
    _bars(axes["dimension"], columns, dimensions, "dimension in the delays (cross-validated)")
    # Circuits and networks have different units, so each is set against its own Overwrite.
    base = {column.errors: column.energy for column in reversed(columns) if column.energy}
    energies = [column.energy and column.energy / base[column.errors] for column in columns]
    _bars(axes["energy"], columns, energies, "energy, relative to the first of its kind")
    return figure
