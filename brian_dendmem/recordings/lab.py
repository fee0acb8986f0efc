"""Reads the recordings of Mozumder and Constantinidis (2023), doi:10.1152/jn.00245.2023."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.io import loadmat

from brian_dendmem.analysis.activity import Epochs
from brian_dendmem.analysis.files import reading
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.extras import need
from brian_dendmem.recordings.areas import choose_area, is_chosen
from brian_dendmem.recordings.cells import plain
from brian_dendmem.recordings.counting import to_activity
from brian_dendmem.recordings.request import IDENTITY, ONSETS, REMEMBER, make_request
from brian_dendmem.recordings.sessions import listed_sessions
from brian_dendmem.result_files import as_path
from brian_dendmem.tasks import Trials

AREAS = ("PFC", "PPC")
LIST = "ODRdistVar_listofneurons.xlsx"
_FIELDS = ("Cue_onT", "Sample_onT", "Target_onT", "trialnum")  # `ONSETS`, and the trial's number
_LABELS = (*REMEMBER, "correct", "target", "distractor", "class")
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


def _held(folder: Path) -> dict[str, list[tuple[str, str]]]:
    """The listed sessions and units of each area that has any file in the folder."""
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
        if any(_file(folder, unit, True).exists() for _, unit in units)
    }
    if not held:
        place = str(_file(folder, "", True).parent)
        raise InputError(f"holds none of the listed neurons' files. {_MEND}", place=place)
    return held


def _units(area: str, rows: list[tuple[Any, ...]]) -> list[tuple[str, str]]:
    for line, row in enumerate(rows):
        if {"session", "neuron"} <= set(header := list(map(plain, row))):
            table = pd.DataFrame(rows[line + 1 :], dtype=object).reindex(columns=range(len(header)))
            names = table[[header.index("session"), header.index("neuron")]].dropna(how="all")
            pairs = [[str(part).strip() for part in name] for name in names.to_numpy()]
            return list(dict.fromkeys((pair[0], "_".join(pair)) for pair in pairs))
    raise InputError(f"needs the columns Session and Neuron. {_MEND}", (area,))


def areas_in(folder: Path | str) -> list[str]:
    """Which of "PFC" and "PPC" the folder holds files of."""
    return list(_held(as_path(folder)))


def load_recordings(
    folder: Path | str,
    area: str | None = None,
    *,
    errors: bool = True,
    labels: Iterable[str] = (),
    epochs: Epochs | None = None,
    align: str | None = None,
    bin_width: float = 0.05,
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
    labels : list of str
        Labels to keep beside `context`, `first`, `second` and `correct`: `target`, `distractor`
        or the lab's `class`.
    epochs : mapping, optional
        In seconds from the onset that `align` names. By default the Remember task's.
    align : {"first_onset", "second_onset", "response_onset"}
    bin_width : float
        In seconds.

    Returns
    -------
    xarray.DataArray
        Its attribute `notes` says what was left out, and why.
    """
    request = make_request(labels, epochs, {"align": align, "bin_width": bin_width})
    request.labels = list(dict.fromkeys([*REMEMBER, *request.labels]))
    for label in request.labels:
        if label not in _LABELS:
            raise unknown("label of the trials", label, _LABELS, ("labels",))
    if align not in (None, *ONSETS):
        raise unknown("event", align, ONSETS, ("align",))
    folder = as_path(folder)
    held = _held(folder)
    with reading(folder):
        area = next(iter(held)) if area is None else area
        name = choose_area(held, area)
        listed = [(each, *names) for each in held if is_chosen(each, area) for names in held[each]]
        rows = _rows(folder, listed, (True, False) if errors else (True,), request.notes)
        trains = rows.pop("spikes").tolist()
        rows = rows.assign(first_onset=rows[align or "first_onset"])
        keep = dict.fromkeys([*IDENTITY, *ONSETS, "correct", *request.labels])
        sessions = list(listed_sessions(rows[list(keep)], trains))
        for session in sessions:  # the lab chose these trials, and stored a rate for each
            session.listed = np.ones(len(session.trials), bool)
        return to_activity(sessions, request, name)


def _rows(
    folder: Path, listed: list[tuple[str, str, str]], outcomes: tuple[bool, ...], notes: list[str]
) -> pd.DataFrame:
    """A row for each neuron and trial."""
    found = {
        (*names, correct): _trials(_file(folder, names[-1], correct))
        for names in listed
        for correct in outcomes
    }
    for kind, outcome in (("correct", True), ("error", False)):
        if empty := [key[2] for key, own in found.items() if key[3] == outcome and not own]:
            notes.append(f"{len(empty)} files of {kind} trials are empty: {', '.join(empty)}")
    rows = pd.DataFrame(
        [(*key, *row) for key, own in found.items() for row in own],
        columns=["area", "session", "unit", "correct", "class", *ONSETS, "trial", "spikes"],
    )
    if not len(rows):
        raise InputError(f"holds no trials. {_MEND}")
    # Trials without the lab's numbers can only be taken in the order of their file.
    if rows.trial.isna().any():
        rows["trial"] = rows.groupby("unit").cumcount()
    classes = pd.DataFrame(CLASSES, columns=REMEMBER, index=range(1, len(CLASSES) + 1))
    trials = Trials.of(classes)
    return rows.join(classes.assign(target=trials.target, distractor=trials.distractor), on="class")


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
        except KeyError, IndexError, TypeError, ValueError:
            layout = "MatData.class(1 to 20).ntr, with TS, Cue_onT and Sample_onT"
            raise InputError(f"does not hold this task's {layout}. {_MEND}") from None


def _walk(data: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """Each trial's class, onsets, number and spikes. MATLAB leaves what is absent as []."""
    if not data.size or not (classes := data["class"].item()).size:
        return
    for index, trials in enumerate(classes["ntr"].ravel()):
        if not trials.size:
            continue
        if index >= len(CLASSES):
            raise IndexError
        trials = trials.ravel()
        fields: list[Any] = [
            trials[key] if key in (*trials.dtype.names, *_FIELDS[:2]) else [[]] * len(trials)
            for key in _FIELDS
        ]
        for spikes, *values in zip(trials["TS"], *fields, strict=True):
            numbers = [float(each.item()) if len(each) and each.size else np.nan for each in values]
            yield index + 1, *numbers, spikes.astype(float, copy=False).ravel()
