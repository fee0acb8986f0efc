"""Reads a table from a DataFrame, or from a CSV or TSV file."""

import csv
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path

import pandas as pd

from brian_dendmem.analysis.files import reading
from brian_dendmem.errors import InputError
from brian_dendmem.recordings.cells import plain
from brian_dendmem.recordings.columns import spellings
from brian_dendmem.recordings.request import KNOWN, Request
from brian_dendmem.result_files import as_path

type Table = Path | str | pd.DataFrame
_TITLE_LINES = 50  # searched for the header


def named(source: object) -> AbstractContextManager[None]:
    """Have errors name `source`, if it is a file."""
    return reading(source) if isinstance(source, Path | str) else nullcontext()


def read_table(table: Table, request: Request) -> tuple[pd.DataFrame, str]:
    """The table, and the word by which messages name a row of it."""
    if not isinstance(table, pd.DataFrame):
        return _read(as_path(table), request), "line"
    levels = [name for name in table.index.names if name and name not in table]
    return (table.reset_index(levels) if levels else table), "row"


def _read(path: Path, request: Request) -> pd.DataFrame:
    """The rows under the first line that names the most columns, indexed by line."""
    known = {key for name in (*KNOWN, *request.labels) for key in spellings(name, request)}
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            top = list(islice(file, _TITLE_LINES))
        headers = [
            (line, mark, next(csv.reader([text], delimiter=mark, skipinitialspace=True), []))
            for line, text in enumerate(top)
            for mark in ",;\t|"
        ]
        matches = [len({*map(plain, header)} & known) for *_, header in headers]
        if not any(matches):
            raise InputError(
                "has no header that names its columns, as unit, time or first_onset do. Add one, "
                "or pass your names with --column, --align and --label."
            )
        line, mark, header = headers[matches.index(max(matches))]
        timed = [i for i, key in enumerate(header) if plain(key) in spellings("time", request)]
        frame = pd.read_csv(
            path,
            sep=mark,
            encoding="utf-8-sig",
            skiprows=line,
            header=0,
            names=range(len(header)),
            # As text, or the units 1.1 and 1.10 would be one.
            dtype={i: object for i in range(len(header)) if i not in timed},
            keep_default_na=False,
            na_values=dict.fromkeys(range(len(header)), "") | {i: ["", "NA", "NaN"] for i in timed},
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
    blank = frame  # rows without a letter or digit; the times rule out most at once
    for place in (*timed, *range(len(header))):
        column = blank.iloc[:, place]
        if column.dtype.kind == "O":
            column = column.where(column.astype(str).str.contains(r"\w"))
        blank = blank[column.isna()]
    return frame.drop(blank.index) if len(blank) else frame
