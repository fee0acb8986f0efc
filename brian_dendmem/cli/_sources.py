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
    click.option("--area", help="The brain area, such as PFC; several with commas, or all."),
    click.option(
        "--trials", metavar="TABLE", help="A CSV file of trials, or a table within an NWB file."
    ),
    click.option("--align", metavar="COLUMN", help="The event that times count from."),
    options.pairs(
        "--epoch", "epoch", "NAME=START:STOP", "delay=0.5:1.5", "An epoch, in seconds from it."
    ),
    click.option("--bin-width", type=float, help="In seconds, if not 0.05."),
    click.option(
        "--time-unit",
        multiple=True,
        metavar="UNIT",
        callback=lambda context, option, given: given or None,
        help="s, ms, us, or a rate such as 30kHz; or spikes=UNIT and trials=UNIT.",
    ),
    options.pairs("--column", "column", "NAME=YOURS", "first=cue", "Your name for a column."),
    click.option(
        "--observed", type=options.FILE, help="A CSV file of when the units were recorded."
    ),
    click.option(
        "--quality", help="The clusters of a Phy folder, such as good; not noise if unset."
    ),
    click.option("--delay", type=float, help="The Remember task's delays, if not 1.5 s."),
    click.option(
        "--virtual", is_flag=True, default=None, help="Record a circuit as 200 Poisson neurons."
    ),
    click.option("--like", type=options.FILE, help="The same, with the sizes of these recordings."),
)

_BINS = ("area", "align", "epoch", "bin_width")
_SPIKES = (*_BINS, "trials", "time_unit", "column", "observed", "delay")


def source_options(command: Any) -> Any:
    """Add the options that say how to read a source."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def find_activity(source: Path, given: dict[str, Any], seed: int) -> xr.DataArray:
    """The activity in `source`. `given` holds those of the reading options that the user set."""
    from brian_dendmem import recordings
    from brian_dendmem.analysis.activity import with_epochs

    suffix = source.suffix.lower()
    if not source.exists():
        raise InputError("does not exist")
    if source.name in ("params.py", "spike_times.npy"):
        source = source.parent
    if source.is_dir():
        return _folder_activity(source, given)
    if suffix == ".nc":
        activity = _stored_activity(source, given, seed)
        return with_epochs(activity, _epochs(given["epoch"])) if "epoch" in given else activity
    if suffix == ".nwb":
        return recordings.load_nwb(source, **_arguments(given, _SPIKES))
    if suffix in (".csv", ".tsv", ".txt"):
        return recordings.load_table(source, **_arguments(given, _SPIKES))
    raise InputError("is not a folder of recordings, nor a .nwb, .csv, .tsv or .nc file")


def _folder_activity(folder: Path, given: dict[str, Any]) -> xr.DataArray:
    from brian_dendmem import recordings
    from brian_dendmem.recordings import lab, phy

    if (folder / phy.TIMES).exists():
        if "trials" not in given:
            raise InputError("holds spikes but no trials. Pass --trials with a CSV file.")
        return recordings.load_phy(folder, **_arguments(given, (*_SPIKES, "quality")))
    if files := sorted(folder.glob("[!.]*.nwb")):
        return recordings.load_nwb(files, **_arguments(given, _SPIKES))
    if not any(folder.glob("ODRdistVar*")):
        raise InputError(
            f"holds no recordings: neither Kilosort's {phy.TIMES}, NWB files, nor the monkey "
            f"recordings' {lab.LIST}."
        )
    return recordings.load_recordings(folder, **_arguments(given, _BINS))


def _stored_activity(source: Path, given: dict[str, Any], seed: int) -> xr.DataArray:
    from brian_dendmem import analysis, recordings, rnn
    from brian_dendmem.analysis.files import reading
    from brian_dendmem.result_files import kind_of, open_result

    kind = kind_of(source)
    if kind != "result":
        _refuse(given, but=["epoch"])
        if kind == "network":
            return rnn.hidden_activity(rnn.open_network(source))
        return analysis.open_activity(source)
    _refuse(given, but=["epoch", "virtual", "like", *(["area"] if "like" in given else [])])
    with open_result(source) as result:
        activity = recordings.circuit_activity(result)
    if not given.keys() & {"virtual", "like"}:
        return activity
    like = None
    if "like" in given:
        area = {"area": given["area"]} if "area" in given else {}
        with reading(given["like"]):
            like = find_activity(given["like"], area, seed)
    return recordings.virtual_recording(activity, like, seed=seed)


def _refuse(given: dict[str, Any], but: Iterable[str]) -> None:
    for name in given.keys() - {"labels", *but}:
        flag = name.replace("_", "-")
        raise InputError(f"--{flag} does not apply to this kind of source. Leave it out.")


def _arguments(given: dict[str, Any], allowed: Iterable[str]) -> dict[str, Any]:
    """A loader's arguments, from options that must be among those `allowed`."""
    from brian_dendmem.tasks import Timing

    _refuse(given, but=allowed)
    arguments = {name: given[name] for name in (*allowed, "labels") if name in given}
    if "epoch" in given:
        arguments["epochs"] = _epochs(arguments.pop("epoch"))
    if "column" in given:
        arguments["columns"] = arguments.pop("column")
    if "delay" in given:
        arguments["timing"] = Timing(delay=arguments.pop("delay"))
    if "time_unit" in given:
        arguments["time_unit"] = _time_unit(given["time_unit"])
    return arguments


def _epochs(pairs: dict[str, str]) -> dict[str, tuple[float, float]]:
    epochs = {}
    for name, bounds in pairs.items():
        try:
            start, stop = map(float, bounds.split(":"))
        except ValueError:
            problem = "expected NAME=START:STOP in seconds, as in delay=0.5:1.5"
            raise InputError(problem, place=f"--epoch {name}={bounds}") from None
        epochs[name] = start, stop
    return epochs


def _time_unit(given: tuple[str, ...]) -> str | dict[str, str]:
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    if not all("=" in each for each in given):
        problem = "expected one unit for all times, or spikes=UNIT and trials=UNIT"
        raise InputError(problem, place="--time-unit")
    return dict(each.split("=", 1) for each in given)
