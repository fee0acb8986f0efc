"""Reads the recordings of Mozumder and Constantinidis (2023), doi:10.1152/jn.00245.2023."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.io import loadmat

from brian_dendmem.analysis.files import reading
from brian_dendmem.errors import InputError
from brian_dendmem.extras import need
from brian_dendmem.recordings.columns import ONSETS, choose_area, plain
from brian_dendmem.recordings.spikes import bin_trials
from brian_dendmem.result_files import as_path
from brian_dendmem.tasks import TIMING

AREAS = ("PFC", "PPC")
LIST = "ODRdistVar_listofneurons.xlsx"
_EVENTS = ("Cue_onT", "Sample_onT", "Target_onT")  # the fields that hold `ONSETS`
_MEND = "Copy it again from the lab's JNeurophys23a/Dataset folder."

# The files number the classes but give no locations: 225, 270 and 315 are inferred.
_NONE = np.nan
_FROM_0 = [(0, 180), (0, 270), (0, 315), (0, 0)]
_FROM_180 = [(180, 0), (180, 270), (180, 225), (180, 180)]
CLASSES = (
    *(("R1", *pair) for pair in (*_FROM_0, (0, _NONE), *_FROM_180, (180, _NONE))),
    *(("R2", *pair) for pair in (*_FROM_0, (_NONE, 0), *_FROM_180, (_NONE, 180))),
)


def _file(folder: Path, unit: str, correct: bool) -> Path:
    if correct:
        return folder / "ODRdistVar_Correct" / f"{unit}.mat"
    return folder / "ODRdistVar_Error" / f"{unit}_err.mat"


def _held(folder: Path) -> dict[str, list[str]]:
    """The listed units of each area that has any file in the folder."""
    openpyxl = need("openpyxl", "analysis")
    with reading(folder / LIST):
        if not (folder / LIST).is_file():
            raise InputError("does not exist. Give the lab's JNeurophys23a/Dataset folder.")
        try:
            with (folder / LIST).open("rb") as file:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                sheets = {area: list(book[area].values) for area in AREAS if area in book}
        # The zip, XML and workbook layers each raise errors of their own kinds.
        except Exception as error:
            raise InputError(f"is not a whole Excel workbook ({error}). {_MEND}") from None
        if not sheets:
            raise InputError(f"has no sheet named {' or '.join(AREAS)}. {_MEND}")
        listed = {area: _units(area, rows) for area, rows in sheets.items()}
    held = {
        area: units
        for area, units in listed.items()
        if any(_file(folder, unit, True).exists() for unit in units)
    }
    if not held:
        place = str(_file(folder, "", True).parent)
        raise InputError(f"holds none of the listed neurons' files. {_MEND}", place=place)
    return held


def _units(area: str, rows: list[tuple[Any, ...]]) -> list[str]:
    for line, row in enumerate(rows):
        if {"session", "neuron"} <= set(header := list(map(plain, row))):
            table = pd.DataFrame(rows[line + 1 :], dtype=object).reindex(columns=range(len(header)))
            names = table[[header.index("session"), header.index("neuron")]].dropna(how="all")
            units = ["_".join(str(part).strip() for part in name) for name in names.to_numpy()]
            return list(dict.fromkeys(units))
    raise InputError(f"needs the columns Session and Neuron. {_MEND}", (area,))


def areas_in(folder: Path | str) -> list[str]:
    """Which of "PFC" and "PPC" the folder holds files of."""
    return list(_held(as_path(folder)))


def load_recordings(
    folder: Path | str, area: str | None = None, *, errors: bool = True
) -> xr.DataArray:
    """One area's activity, with all twenty classes of trial.

    Parameters
    ----------
    folder : path
        A copy of JNeurophys23a/Dataset, from the ChristosLab/DataAnalysis repository.
    area : {"PFC", "PPC"}, optional
        By default the first that the folder holds.
    errors : bool
        Whether to read the error trials too.

    Returns
    -------
    xarray.DataArray
        Its attribute `notes` says what was left out, and why.
    """
    folder = as_path(folder)
    held = _held(folder)
    with reading(folder):
        area = choose_area(held, next(iter(held)) if area is None else area)
        rows: list[tuple[Any, ...]] = []
        empty: dict[bool, list[str]] = {True: [], False: []}
        for unit in held[area]:
            for correct in (True, False) if errors else (True,):
                trials = [(unit, correct, *row) for row in _trials(_file(folder, unit, correct))]
                rows += trials
                if not trials:
                    empty[correct].append(unit)
        frame = pd.DataFrame(
            rows, columns=["unit", "correct", "context", "first", "second", *ONSETS, "spikes"]
        )
        notes = [
            f"{len(units)} files of {kind} trials are empty: {', '.join(units)}"
            for kind, units in zip(("correct", "error"), empty.values(), strict=True)
            if units
        ]
        # The neurons come from many sessions, so no trial counts as shared.
        return bin_trials(frame.assign(trial=frame.index), TIMING, area, (), notes)


def _trials(path: Path) -> list[tuple[Any, ...]]:
    with reading(path):
        if not path.is_file():
            raise InputError(f"does not exist, but {LIST} lists its neuron. {_MEND}")
        try:
            contents = loadmat(path, variable_names=["MatData"])
        # SciPy raises errors of many kinds, depending on where a file breaks off.
        except Exception as error:
            raise InputError(f"is not a whole MAT file ({error}). {_MEND}") from None
        try:
            return list(_walk(contents["MatData"]))
        except (KeyError, IndexError, TypeError, ValueError):
            layout = "MatData.class(1 to 20).ntr, with TS, Cue_onT and Sample_onT"
            raise InputError(f"does not hold this task's {layout}. {_MEND}") from None


def _walk(data: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Each trial's class, onsets and spikes. MATLAB leaves anything that is absent as []."""
    if not data.size or not (classes := data["class"].item()).size:
        return
    for index, trials in enumerate(classes["ntr"].ravel()):
        if not trials.size:
            continue
        trials = trials.ravel()
        events = [trials[key] for key in _EVENTS[:2]]
        events.append(
            trials[_EVENTS[2]] if _EVENTS[2] in trials.dtype.names else [[]] * len(trials)
        )
        for spikes, *times in zip(trials["TS"], *events, strict=True):
            onsets = [float(time.item()) if len(time) and time.size else np.nan for time in times]
            yield *CLASSES[index], *onsets, np.sort(spikes.astype(float), axis=None)
