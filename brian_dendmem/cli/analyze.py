"""``dendmem analyze``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from brian_dendmem.cli import _options as options
from brian_dendmem.cli import _sources
from brian_dendmem.errors import InputError
from brian_dendmem.result_files import check_output

if TYPE_CHECKING:
    import xarray as xr


def _summary(result: "xr.Dataset") -> str:
    def listed(values: "xr.DataArray", digits: int) -> str:
        named = values.to_series().items()
        return ", ".join(f"{name} {value:.{digits}f}" for name, value in named)

    return (
        f"{result.source or 'Activity'}: {result.n_units} units, {result.n_trials:,} trials "
        "counted unit by unit\n"
        f"Fit above chance: {listed(result.fit, 2)}. Verdict: {result.verdict.item()}\n"
        f"Rotation in degrees: {listed(result.rotation_angle, 0)}"
    )


@click.command()
@click.argument("source", type=options.FILE)
@click.option("-o", "--output", type=options.FILE, help="By default the source + -analysis.nc.")
@_sources.source_options
@click.option("--splits", type=click.IntRange(1, 100_000), default=100, show_default=True)
@click.option(
    "--centring",
    type=click.Choice(["each", "together"]),
    default="each",
    show_default=True,
    help="Centre each context before its rotation is found, or both together as in the paper.",
)
@click.option("--errors", is_flag=True, help="Count error trials like correct ones.")
@click.option("--compare", metavar="LABEL", help="Test between the two groups of this label.")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), default=0, show_default=True)
@click.option("--plot", is_flag=True, help="Also draw the result, as a PNG beside it.")
@click.option("--workers", type=click.IntRange(min=1), help="Threads; by default one per core.")
@options.overwrite
@options.quiet
def command(
    source: Path,
    output: Path | None,
    splits: int,
    centring: str,
    errors: bool,
    seed: int,
    plot: bool,
    workers: int | None,
    overwrite: bool,
    quiet: bool,
    **given: Any,
) -> None:
    """Run the population analyses, and write them as NetCDF.

    SOURCE is a folder of the monkey recordings, an NWB file, a CSV table of spikes, activity
    saved as NetCDF, a trained network, or the result of a protocol with a task.
    """
    from brian_dendmem.analysis import analyze, save_analysis
    from brian_dendmem.analysis.files import reading
    from brian_dendmem.extras import need

    given = {name: value for name, value in given.items() if value not in (None, {})}
    stem = "-".join(filter(None, [source.resolve().stem, given.get("area"), "analysis"]))
    output = output or Path(f"{stem}.nc")
    if output.suffix.lower() != ".nc":
        raise InputError("is not a name for a result. End it in .nc.", place=str(output))
    if output.resolve() == source.resolve():
        raise InputError("is the source too. Choose another name.", place=str(output))
    check_output(output, overwrite)
    if plot:
        check_output(output.with_suffix(".png"), overwrite)
    with reading(source):
        activity = _sources.find_activity(source, given, seed)
        need("sklearn", "analysis")
        result = analyze(
            activity,
            splits,
            centring=centring,
            errors=errors,
            compare=given.get("compare"),
            seed=seed,
            workers=workers,
            progress=not quiet,
        )
    save_analysis(result, output, overwrite)
    for note in result.notes.splitlines():
        click.echo(note if len(note) < 400 else f"{note[:360]}... (see the attribute notes)")
    click.echo(f"{_summary(result)}\nWrote {output}")
    if plot:
        from brian_dendmem.plotting.population_summary import plot_analysis

        options.save_picture(plot_analysis(result), output.with_suffix(".png"))
