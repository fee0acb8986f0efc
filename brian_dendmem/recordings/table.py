"""Reads a tidy table, with one row for each spike."""

import csv
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis.files import reading
from brian_dendmem.errors import InputError
from brian_dendmem.recordings.columns import (
    KNOWN,
    REQUIRED,
    choose_area,
    clean_columns,
    label_names,
    plain,
    renaming,
)
from brian_dendmem.recordings.spikes import bin_trials
from brian_dendmem.result_files import as_path
from brian_dendmem.tasks import TIMING, Timing

_NEEDED = ("unit", "trial", "time", *REQUIRED)
_TITLE_LINES = 50  # searched for the header
_LONGEST_TRIAL = 120  # seconds; a typical spike that is further from its stimulus is a mistake


def load_table(
    table: Path | str | pd.DataFrame,
    area: str | None = None,
    *,
    labels: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    timing: Timing = TIMING,
) -> xr.DataArray:
    """Activity from a table of spikes: a UTF-8 CSV or TSV file, or a DataFrame.

    It needs the columns `unit`, `trial`, `time`, `context`, `first` and `second`, and may have
    `correct`, `session`, `area`, `first_onset`, `second_onset` and `response_onset`. Times are in
    seconds, from the first stimulus unless `first_onset` is given. A trial in which a unit was
    silent needs one row with an empty `time`.

    Parameters
    ----------
    area : str, optional
        Which to take, if the `area` column names several.
    labels, columns
        As for `from_spike_times`.
    """
    labels = label_names(labels)
    if isinstance(table, pd.DataFrame):
        frame = clean_columns(table, [*_NEEDED, *labels], columns, row="row")
        return _binned(frame, area, "", labels, timing, "row")
    with reading(table):
        path = as_path(table)
        frame = clean_columns(_read(path, columns), [*_NEEDED, *labels], columns, row="line")
        return _binned(frame, area, path.stem, labels, timing, "line")


def _read(path: Path, columns: Mapping[str, str] | None) -> pd.DataFrame:
    """The rows under the header, indexed by line."""
    ours = renaming(columns)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            top = list(islice(file, _TITLE_LINES))
        guesses = [
            (line, mark, next(csv.reader([text], delimiter=mark, skipinitialspace=True), []))
            for line, text in enumerate(top)
            for mark in ",;\t|"
        ]
        matches = [
            len({ours.get(key, key) for key in map(plain, g[2])} & {*KNOWN}) for g in guesses
        ]
        if max(matches, default=0) < 2:
            raise InputError(f"has no header that names the columns {', '.join(_NEEDED)}.")
        line, mark, header = guesses[matches.index(max(matches))]
        timed = [i for i, key in enumerate(map(plain, header)) if ours.get(key, key) == "time"]
        frame = pd.read_csv(
            path,
            sep=mark,
            encoding="utf-8-sig",
            skiprows=line,
            header=0,
            names=range(len(header)),
            dtype={i: "category" for i in range(len(header)) if i not in timed},
            keep_default_na=False,
            na_values={i: [""] for i in timed},
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text. Save the table as CSV UTF-8.") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"is not a whole table: {str(error).strip()}") from None
    if not isinstance(frame.index, pd.RangeIndex):
        raise InputError(f"line {line + 2} has more fields than the header. Name every column.")
    frame.columns, frame.index = header, frame.index + line + 2
    return frame[~(frame.isna() | (frame == "")).all(axis=1)]


def _binned(
    frame: pd.DataFrame, area: str | None, name: str, labels: list[str], timing: Timing, row: str
) -> xr.DataArray:
    if not len(frame):
        raise InputError("has no rows")
    area = choose_area(frame["area"].unique() if "area" in frame else (), area)
    if area:
        frame = frame[
            frame["area"].isin([a for a in frame["area"].unique() if plain(a) == plain(area)])
        ]
    identity = [key for key in ("session", "unit", "trial") if key in frame]
    group = frame.groupby(identity, sort=False).ngroup().to_numpy()
    heads = np.unique(group, return_index=True)[1]
    for key in frame.columns.difference([*identity, "time", "area"]):
        codes = pd.factorize(frame[key])[0]
        if (differs := codes != codes[heads][group]).any():
            here = int(differs.argmax())
            lines = frame.index[[heads[group[here]], here]]
            raise InputError(
                f"{row}s {lines[0]} and {lines[1]} differ, yet have the same unit and trial. "
                "Correct one, or add a session column if numbers repeat between sessions.",
                (key,),
            )
    time = frame["time"].to_numpy()
    offsets = np.abs(frame["time"] - frame.get("first_onset", 0.0)).dropna()
    if len(offsets) and offsets.median() > _LONGEST_TRIAL:
        raise InputError(
            f"a typical spike lies {offsets.median():,.0f} s from its first stimulus. Give times "
            "in seconds, and add a first_onset column unless they count from that stimulus.",
            ("time",),
        )
    order = np.lexsort((time, group))  # an empty time sorts last, beyond every bin
    trains = np.split(time[order], np.bincount(group).cumsum()[:-1])
    rows = frame.iloc[heads].reset_index(drop=True)
    rows["spikes"] = pd.Series(trains, dtype=object)
    if "session" in rows:
        rows["unit"] = rows["session"] + "/" + rows["unit"]
    notes = []
    if stray := int((np.isnan(time) & (np.bincount(group) > 1)[group]).sum()):
        notes.append(f"Left out {stray:,} {row}s without a time, in trials that have other {row}s.")
    if not np.isnan(time).any() and rows.groupby("unit").size().nunique() > 1:
        notes.append(
            "Units differ in their trials. A trial without a row counts as not recorded; if the "
            "unit was silent, give it one row with an empty time."
        )
    return bin_trials(rows, timing, area or name, labels, notes)
