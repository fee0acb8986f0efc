"""Reads a square matrix as NumPy, SciPy, spreadsheets, pandas and R save it."""

import csv
import math
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from brian_dendmem import limits
from brian_dendmem.errors import InputError, shorten

UNREADABLE = (
    *(OSError, ValueError, KeyError, EOFError, TypeError, MemoryError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, csv.Error),
)
_SIDE = math.isqrt(limits.SYNAPSES)
_LABELS = 20  # rows or columns of them, at most
_LINE_CHARACTERS = 64 * _SIDE
_COMMENT = re.compile(r"(?:^|\s)#(?![A-Z][A-Z/0]+[!?]?(?:[,;\t]|$)).*")  # but not Excel's #N/A
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def read_matrix(path: Path) -> Any:
    """The array or sparse matrix in a ``.npy``, ``.npz`` or text file."""
    try:
        if path.suffix.lower() == ".npz":
            with path.open("rb") as stream:
                return read_sparse(stream)
        if path.suffix.lower() == ".npy":
            return np.load(path, mmap_mode="r")
        with path.open(encoding="utf-8-sig") as text:
            return _weights(_rows(_lines(text)))
    except InputError as error:
        raise InputError(f"{path}: {error.problem}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except UNREADABLE as error:
        raise InputError(
            f"cannot read {path}: {error}. Give a .npy array, a SciPy .npz matrix, or a table of "
            "numbers as text."
        ) from None


def read_sparse(stream: IO[bytes]) -> Any:
    """The matrix that SciPy's ``save_npz`` wrote."""
    from scipy import sparse

    with zipfile.ZipFile(stream) as archive:
        if sum(part.file_size for part in archive.infolist()) > 25 * limits.SYNAPSES:
            raise InputError(f"has over {limits.SYNAPSES:,} entries. Use a sparser matrix.")
    stream.seek(0)
    matrix = sparse.load_npz(stream)
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()  # SciPy's compiled code trusts the indices
    return matrix


class _Row(NamedTuple):
    line: int
    labels: list[str]  # the cells before the first number
    numbers: np.ndarray

    @property
    def width(self) -> int:
        return len(self.labels) + len(self.numbers)


def _lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold something."""
    for number, line in enumerate(iter(lambda: text.readline(_LINE_CHARACTERS), ""), 1):
        if len(line) == _LINE_CHARACTERS or number > 3 * _SIDE:
            raise _too_large()
        line = _COMMENT.sub("", line.rstrip("\n")) if "#" in line else line.rstrip("\n")
        if line.strip(' \t,;"'):
            yield number, line


def _too_large() -> InputError:
    return InputError(f"is over {_SIDE:,} rows or columns. Save a SciPy sparse matrix as .npz.")


def _cells(line: str, mark: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _number(cell: str) -> float:
    """NaN for a cell that holds no number."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _delimiter(lines: list[str]) -> str:
    """The one that finds the most numbers, and then the least else."""

    def score(mark: str) -> tuple[int, int]:
        cells = [cell for line in lines for cell in _cells(line, mark)[: _LABELS * 2] if cell]
        numbers = sum(not math.isnan(_number(cell)) for cell in cells)
        return numbers, numbers - len(cells)

    return max("\t;, |", key=score)


def _bad(line: int, column: int, cell: str, problem: str = "is not a number") -> InputError:
    if not cell.strip():
        return InputError(f"row {line}, column {column} is empty. Write 0 for no synapse.")
    return InputError(f"row {line}, column {column}: '{shorten(cell)}' {problem}. Correct it.")


def _rows(lines: Iterator[tuple[int, str]]) -> list[_Row]:
    top = list(islice(lines, 2 * _LABELS))
    mark, rows = _delimiter([line for _, line in top]), list[_Row]()
    # The first number of each kind: with a point, with a comma, and with a comma beyond doubt.
    marked: dict[str, tuple[int, int, str]] = {}
    for line, text in chain(top, lines):
        cells = _cells(text, mark)
        if max(len(cells), len(rows)) > _SIDE + _LABELS:
            raise _too_large()
        values = np.fromiter(map(_number, cells), float, len(cells))
        first = int(np.argmax(np.append(~np.isnan(values), True)))
        if first > _LABELS and len(rows) > _LABELS:
            raise _bad(line, _LABELS, cells[_LABELS - 1])
        if np.isnan(values[first:]).any():
            column = first + int(np.argmax(np.isnan(values[first:])))
            raise _bad(line, column + 1, cells[column])
        rows.append(_Row(line, cells[:first], values[first:]))
        for kind, column in _decimal_marks(cells, first, marked):
            marked[kind] = line, column + 1, cells[column]
    if "," in marked and "." in marked:
        raise _bad(*marked[","], "has a comma, where other numbers have a point")
    if "," in marked and "decimal" not in marked:
        raise _bad(*marked[","], "may have a decimal comma or thousands: use points for decimals")
    return rows


def _decimal_marks(cells: list[str], first: int, known: Iterable[str]) -> list[tuple[str, int]]:
    text, found = "".join(cells[first:]), []
    for kind, mark in ((".", "."), (",", ","), ("decimal", ",")):
        if kind not in known and mark in text:
            columns = (k for k in range(first, len(cells)) if mark in cells[k])
            if kind == "decimal":
                columns = (k for k in columns if not _THOUSANDS.fullmatch(cells[k].strip()))
            found += [(kind, k) for k in islice(columns, 1)]
    return found


def _counts(numbers: Any) -> bool:
    """Whether these are the neurons' numbers, from 0 or from 1, or their angles."""
    k = np.arange(len(numbers))
    return any(np.allclose(numbers, each, 0, 0.006) for each in (k, k + 1, k * 360 / len(k)))


def _weights(rows: list[_Row]) -> np.ndarray:
    """The numbers, without titles and labels."""
    start = next((k for k, row in enumerate(rows) if row.numbers.size), None)
    if start is None:
        raise InputError("holds no numbers. Give a row for each neuron.")
    header, rows = rows[start - 1].labels if start else [], rows[start:]
    # A square matrix's first row has one number more than there are rows under it.
    top, body = rows[0], rows[1:]
    if body and len(top.numbers) == len(body) and _counts(top.numbers):
        rows, header = body, []
    skipped = min(len(row.labels) for row in rows)
    width = int(np.median([row.width for row in rows]) + 0.5)
    for row in rows:
        if len(row.labels) > skipped:
            error = _bad(row.line, len(row.labels), row.labels[-1])
            note = " If the row holds labels, they must count up from 0 or 1." * (row is top)
            raise InputError(error.problem + note)
        if row.width != width:
            raise InputError(
                f"row {row.line} ends at column {row.width}, and others at {width}. "
                "Give every pair a number, 0 for no synapse."
            )
    matrix = np.array([row.numbers for row in rows])
    if matrix.shape[1] == len(rows) + 1 and _counts(matrix[:, 0]):
        matrix, skipped = matrix[:, 1:], skipped + 1
    elif skipped:
        _check_order([row.labels[-1].strip() for row in rows], header[-len(rows) :])
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"has {matrix.shape[0]} rows of {matrix.shape[1]} numbers, but must be square. If "
            "some are labels, they must count up from 0 or 1: sort them, or remove them."
        )
    for i, j in np.argwhere(~(np.isfinite(matrix) & (matrix >= 0)))[:1]:
        problem = "must be finite and not negative, as inhibition has keys of its own"
        raise _bad(rows[i].line, skipped + j + 1, f"{matrix[i, j]:g}", problem)
    return matrix


def _check_order(index: list[str], header: list[str]) -> None:
    header = [name.strip() for name in header]
    if index != header and sorted(index) == sorted(header):
        raise InputError("names its rows and its columns in different orders. Sort them alike.")
