"""``dendmem analyze``."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from brian_dendmem.cli import _options as options
from brian_dendmem.errors import InputError
from brian_dendmem.result_files import check_output

if TYPE_CHECKING:
    import xarray as xr


def find_activity(source: Path, given: dict[str, Any], seed: int) -> "xr.DataArray":
    """The activity in `source`. `given` holds those of the reading options that the user set."""
    from brian_dendmem import recordings

    suffix = source.suffix.lower()
    if not source.exists():
        raise InputError("does not exist")
    if source.is_dir():
        _refuse(given, but=["area"])
        return recordings.load_recordings(source, given.get("area"))
    if suffix == ".nc":
        return _stored_activity(source, given, seed)
    if suffix == ".nwb":
        return recordings.load_nwb(source, **_table_options(given))
    if suffix in (".csv", ".tsv", ".txt"):
        return recordings.load_table(source, **_table_options(given))
    raise InputError("is not a folder of recordings, nor a .nwb, .csv, .tsv or .nc file")


def _stored_activity(source: Path, given: dict[str, Any], seed: int) -> "xr.DataArray":
    from brian_dendmem import analysis, recordings, rnn
    from brian_dendmem.result_files import kind_of, open_result

    kind = kind_of(source)
    if kind != "result":
        _refuse(given)
        if kind == "network":
            return rnn.hidden_activity(rnn.open_network(source))
        return analysis.open_activity(source)
    _refuse(given, but=["virtual", "like", *(["area"] if "like" in given else [])])
    with open_result(source) as result:
        activity = recordings.circuit_activity(result)
    if not given.keys() & {"virtual", "like"}:
        return activity
    like = recordings.load_recordings(given["like"], given.get("area")) if "like" in given else None
    return recordings.virtual_recording(activity, like, seed=seed)


def _refuse(given: dict[str, Any], but: Iterable[str] = ()) -> None:
    for name in given.keys() - {"compare", *but}:
        raise InputError(f"--{name} does not apply to this kind of source. Leave it out.")


def _table_options(given: dict[str, Any]) -> dict[str, Any]:
    from brian_dendmem.tasks import TIMING, Timing

    return {
        "area": given.get("area"),
        "labels": [given["compare"]] if "compare" in given else [],
        "columns": given.get("column"),
        "timing": Timing(delay=given.get("delay", TIMING.delay)),
    }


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
@click.option("--area", help="The brain area, such as PFC or PPC.")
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
@options.pairs("--column", "column", "NAME=YOURS", "first=cue", "Your name for a column.")
@click.option("--delay", type=float, help="The delays of a table or NWB file, if not 1.5 s.")
@click.option(
    "--virtual", is_flag=True, default=None, help="Record a circuit as 200 Poisson neurons."
)
@click.option("--like", type=options.FILE, help="The same, with the sizes of these recordings.")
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
        activity = find_activity(source, given, seed)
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
