"""``dendmem analyze``."""

import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from brian_dendmem.cli import _options as options
from brian_dendmem.cli import _sources
from brian_dendmem.errors import InputError
from brian_dendmem.result_files import as_path, check_output

if TYPE_CHECKING:
    import xarray as xr


def _listed(values: xr.DataArray, form: str, p: xr.DataArray | None = None) -> str:
    from brian_dendmem.analysis import p_text

    parts = []
    for index, (name, value) in enumerate(values.to_series().items()):
        tested = "" if p is None else f" ({p_text(p[index])})"
        parts.append(
            f"{name} {value:{form}}{tested}" if value == value else f"{name} not measurable"
        )
    return ", ".join(parts)


def _decoding(result: xr.Dataset) -> Iterator[str]:
    from brian_dendmem.analysis import p_text

    best = result.isel(result.temporal.argmax(...))
    yield (
        f"Decoding of {result.attrs['label']}: at best {best.temporal:.2f}, at {best.time:g} s "
        f"({p_text(best.temporal_p)}); chance is {best.chance:.2f}"
    )
    if across := result.across:
        within, count = best.cross.values.trace(), len(best.cross)
        between = (best.cross.values.sum() - within) / (count**2 - count)
        yield f"At that time, within one {across} {within / count:.2f}, and across {between:.2f}"


def _summary(result: xr.Dataset) -> Iterator[str]:
    yield (
        f"{result.source or 'Activity'}: {result.n_units} units, {result.n_trials:,} trials "
        "counted unit by unit"
    )
    if result.drifts:
        yield "Rates drift, so splits and shuffles follow the order of the trials."
    if "verdict" in result:
        yield f"Fit above chance: {_listed(result.fit, '.2f')}"
        yield f"Verdict: {result.verdict.item()} ({result.verdict_reason.item()})"
    else:
        yield from _decoding(result)
    if "rotation_angle" in result:
        yield f"Rotation in degrees: {_listed(result.rotation_angle, '.0f', result.rotation_p)}"
    yield f"Dimension: {_listed(result.dimension, '.1f')}"
    for kind, measure in product(("groups", "areas"), ("rotation", "dimension", "information")):
        if (name := f"{kind}_{measure}") in result:
            first, second = result[f"{kind}_group"].values
            change = _listed(result[f"{name}_change"], "+.2g", result[f"{name}_p"])
            yield f"{measure.capitalize()}, {second} less {first}: {change}"


def _other(source: Path, versus: str, given: dict[str, Any], seed: int) -> xr.DataArray:
    """The population to compare with: another source, or another area of this one."""
    from brian_dendmem.analysis.files import reading

    if (path := as_path(versus)).exists():
        with reading(path):
            return _sources.find_activity(path, given, seed)
    if "area" not in given:
        problem = "is no file. To compare two areas of one source, name the first with --area."
        raise InputError(problem, place=f"--versus {versus}")
    return _sources.find_activity(source, given | {"area": versus}, seed)


@click.command()
@click.argument("source", type=options.FILE)
@click.option("-o", "--output", type=options.FILE, help="By default the source + -analysis.nc.")
@_sources.source_options
@click.option("--label", help="The label of the trials to analyse; by default the Remember task.")
@click.option("--across", metavar="LABEL", help="Train and test at each value of this label.")
@click.option("--window", type=float, help="The decoding windows' width, in seconds.")
@click.option("--step", type=float, help="Their spacing, in seconds.")
@click.option("--splits", type=click.IntRange(1, 100_000), default=100, show_default=True)
@click.option(
    "--recipe",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="Use the representation paper's methods where the defaults depart from them.",
)
@click.option(
    "--centring",
    type=click.Choice(["each", "together"]),
    help="Take the paper's rotation, centring each side or, as it does, both together.",
)
@click.option("--errors", is_flag=True, help="Count error trials like correct ones.")
@click.option("--compare", metavar="LABEL", help="Test between the two groups of this label.")
@click.option("--versus", metavar="AREA|SOURCE", help="Test against another area or source.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, show_default=True)
@click.option("--plot", is_flag=True, help="Also draw the result, as a PNG beside it.")
@click.option("--workers", type=click.IntRange(min=1), help="Threads; by default one per core.")
@options.overwrite
@options.quiet
def command(
    source: Path,
    output: Path | None,
    label: str | None,
    across: str | None,
    window: float | None,
    step: float | None,
    splits: int,
    recipe: str,
    centring: str | None,
    errors: bool,
    compare: str | None,
    versus: str | None,
    seed: int,
    plot: bool,
    workers: int | None,
    overwrite: bool,
    quiet: bool,
    **given: Any,
) -> None:
    """Run the population analyses, and write them as NetCDF.

    SOURCE is a table of spikes, an NWB file or a folder of them, a Kilosort or Phy folder, a
    folder of the monkey recordings, activity saved as NetCDF, a trained network, or the result of
    a protocol with a task.
    """
    from brian_dendmem.analysis import analyze, save_analysis
    from brian_dendmem.analysis.files import reading
    from brian_dendmem.analysis.selection import LeftOutWarning

    given = {name: value for name, value in given.items() if value not in (None, {})}
    if across and not label:
        raise InputError("goes with --label. Name the label to decode.", place="--across")
    if labels := [each for each in (label, across, compare) if each]:
        given["labels"] = labels
    stem = "-".join(filter(None, [source.resolve().stem, given.get("area"), "analysis"]))
    output = output or Path(f"{stem}.nc")
    if output.suffix.lower() != ".nc":
        raise InputError("is not a name for a result. End it in .nc.", place=str(output))
    if output.resolve() == source.resolve():
        raise InputError("is the source too. Choose another name.", place=str(output))
    check_output(output, overwrite)
    if plot:
        check_output(output.with_suffix(".png"), overwrite)
    with reading(source), warnings.catch_warnings():
        warnings.simplefilter("ignore", LeftOutWarning)  # the notes below say it
        activity = _sources.find_activity(source, given, seed)
        result = analyze(
            activity,
            splits,
            label=label,
            across=across,
            window=window,
            step=step,
            centring=centring,
            errors=errors,
            compare=compare,
            versus=_other(source, versus, given, seed) if versus else None,
            recipe=recipe,
            seed=seed,
            workers=workers,
            progress=not quiet,
        )
    save_analysis(result, output, overwrite)
    for note in result.notes.splitlines():
        click.echo(note if len(note) < 400 else f"{note[:360]}... (see the attribute notes)")
    click.echo("\n".join([*_summary(result), f"Wrote {output}"]))
    if plot:
        from brian_dendmem.plotting.population_summary import plot_analysis

        options.save_picture(plot_analysis(result), output.with_suffix(".png"))
