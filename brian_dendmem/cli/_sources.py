"""The options of ``dendmem analyze`` about its source, and the activity that they give."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from brian_dendmem.cli import _options as options
from brian_dendmem.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

_OPTIONS = (
    click.option("--area", help="The brain area, such as PFC or PPC."),
    options.pairs("--column", "column", "NAME=YOURS", "first=cue", "Your name for a column."),
    click.option("--delay", type=float, help="The delays of a table or NWB file, if not 1.5 s."),
    click.option(
        "--virtual", is_flag=True, default=None, help="Record a circuit as 200 Poisson neurons."
    ),
    click.option("--like", type=options.FILE, help="The same, with the sizes of these recordings."),
)


def source_options(command: Any) -> Any:
    """Add the options that say how to read a source."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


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
