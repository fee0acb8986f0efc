"""Reads the units, trials and observed times of NWB files."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis.activity import Epochs
from brian_dendmem.analysis.files import reading
from brian_dendmem.errors import InputError, under
from brian_dendmem.extras import need
from brian_dendmem.recordings.areas import choose_area, is_chosen
from brian_dendmem.recordings.columns import locate, require, spellings
from brian_dendmem.recordings.counting import to_activity
from brian_dendmem.recordings.intervals import intervals, observe
from brian_dendmem.recordings.objects import areas_of, trials_of, units_in_rows
from brian_dendmem.recordings.request import LIMITS, Labels, Options, Request, make_request
from brian_dendmem.recordings.sessions import Session
from brian_dendmem.result_files import as_path


def load_nwb(
    path: Path | str | Iterable[Path | str],
    area: str | None = None,
    *,
    trials: Any = None,
    labels: Labels = (),
    epochs: Epochs | None = None,
    observed: Any = None,
    **options: Unpack[Options],
) -> xr.DataArray:
    """Activity from an NWB file, or from a list of them with one for each session.

    Time outside a unit's `obs_intervals`, or within the file's `invalid_times`, is NaN.

    Parameters
    ----------
    area : str, optional
        Which to take, if the units or their electrodes lie in several; or "all".
    trials : optional
        In place of the trials table: the name of another table of intervals in the file, or
        trials as for `from_spike_times`.
    labels, epochs, observed, **options
        As for `from_spike_times`.
    """
    request = make_request(labels, epochs, options)
    paths = list(map(as_path, [path] if isinstance(path, Path | str) else path))
    if not paths or len({each.stem for each in paths}) < len(paths):
        raise InputError("must be one or more files, each with a name of its own", ("path",))
    sessions, areas = zip(*(_read(each, area, trials, request) for each in paths), strict=True)
    if len(paths) > 1:
        for session in sessions:
            for unit in session.units:
                unit.name = f"{session.name}/{unit.name}"
    with reading(paths[0] if len(paths) == 1 else paths[0].parent):
        title = choose_area(chain(*areas), area) or (paths[0].stem if len(paths) == 1 else "")
        if without := [session.name for session in sessions if not session.units]:
            request.notes.append(f"Sessions without a unit in {title}: {', '.join(without)}")
        taken = [session for session in sessions if session.units]
        observe(taken, observed, request)
        return to_activity(taken, request, title)


def _read(path: Path, area: str | None, trials: Any, request: Request) -> tuple[Session, list[str]]:
    """The file's session with the units of `area`, and the areas of all its units."""
    pynwb = need("pynwb", "analysis")
    with reading(path):
        if not path.exists():
            raise InputError("does not exist")
        try:
            with pynwb.NWBHDF5IO(str(path), "r") as io:
                file = io.read()
                units, areas = _units(file.units, area, request)
                table = _trials(file, trials)
                invalid = file.invalid_times
                gaps = np.transpose([invalid[key][:] for key in LIMITS]) if invalid else ()
        except InputError:
            raise
        # pynwb, HDMF and h5py each raise errors of their own kinds for a foreign file.
        except Exception as error:
            raise InputError(f"is not a whole NWB file: {error}") from None
        with under("invalid_times"):
            gaps = intervals(gaps, request.length("trials"))
        chosen = units_in_rows(units, request)
        return Session(path.stem, chosen, trials_of(table, request), gaps), areas


def _trials(file: Any, trials: Any) -> Any:
    """The file's table of that name as a DataFrame, or else `trials` as they are."""
    tables = {**file.intervals, **({"trials": file.trials} if file.trials is not None else {})}
    name = "trials" if trials is None else str(trials) if isinstance(trials, Path | str) else ""
    if name in tables:
        return tables[name].to_dataframe(exclude={"timeseries"}, index=True).rename_axis(None)
    if trials is None or (name and not as_path(name).suffix):
        held = f"one of {', '.join(tables)}, or " if tables else ""
        raise InputError(f"has no table '{name}'. Pass --trials with {held}a CSV file.")
    return trials


def _units(units: Any, area: str | None, request: Request) -> tuple[pd.DataFrame, list[str]]:
    """The units of `area`, and the areas of all. Columns such as waveforms stay on disk."""
    if units is None or "spike_times" not in units.colnames or not len(units):
        raise InputError("needs a units table with spike_times")
    headings = list(units.colnames)
    wanted = [name for name in ("unit", "area") if name == "area" or name in request.columns]
    places = locate(headings, wanted, request)
    with under("units"):
        require(filter(request.columns.get, wanted), places, headings, request)
    table = pd.DataFrame(
        {headings[place]: list(units[headings[place]][:]) for place in places.values()},
        units.id[:],
    )
    if "area" not in places and spellings("area", request):
        table["area"] = _locations(units)
    areas = areas_of(table, request)
    rows = [row for row, name in enumerate(areas) if is_chosen(name, area)]
    table = table.iloc[rows]
    for name in {"spike_times", "obs_intervals"} & {*headings}:
        table[name] = pd.Series([units[name][row] for row in rows], table.index, dtype=object)
    return table, areas


def _locations(units: Any) -> list[str]:
    """Where each unit lies: as its electrodes do if they agree, or else as its group does."""
    if "location" in units.colnames:  # not in the schema, but common
        return list(units["location"][:])
    found: list[set[str]] = [set() for _ in range(len(units))]
    if "electrodes" in units.colnames:
        column = units["electrodes"]
        region = getattr(column, "target", column)  # an index, where units have several
        places = np.asarray(region.table["location"][:])[region.data[:]]
        ends = np.arange(1, len(units)) if region is column else column.data[:-1]
        found = [{*own} for own in np.split(places, ends)]
    if "electrode_group" in units.colnames:
        groups = units["electrode_group"][:]
        found = [
            own if len(own) == 1 else {g.location} for own, g in zip(found, groups, strict=True)
        ]
    return ["/".join(sorted({*map(str, own)} - {"unknown"})) for own in found]
