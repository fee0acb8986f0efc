"""The values in a column, as people spell them."""

import re
from typing import NoReturn

import numpy as np
import pandas as pd

from brian_dendmem.errors import InputError, shorten
from brian_dendmem.recordings.times import has_unit, seconds

_BLANK = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-")
_WORDS = {"°": "degrees", "s": "seconds"}
_CONTEXTS = {
    spelling: f"R{n}"
    for n, nth in ((1, "1st"), (2, "2nd"))
    for spelling in (f"r{n}", f"{n}", f"remember_{nth}")
}
_OUTCOMES = dict.fromkeys(("true", "t", "1", "yes", "y", "correct"), 1.0) | dict.fromkeys(
    ("false", "f", "0", "no", "n", "error", "incorrect"), 0.0
)


def plain(name: object) -> str:
    """A name without regard to case, spacing or quotes."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().strip("\"'").strip().lower())


class Cells:
    """A column, of which each distinct value is read once.

    Messages name a row by the word `row` and the column's index.
    """

    def __init__(self, column: pd.Series, row: str) -> None:
        self.column, self.row = column, row
        try:
            self.codes, distinct = pd.factorize(column, use_na_sentinel=False)
        except TypeError:
            raise InputError("must hold one value in each row", (str(column.name),)) from None
        words = [each.decode() if isinstance(each, bytes) else str(each) for each in distinct]
        text = (
            pd.Series(words, dtype=object)
            .str.normalize("NFC")
            .str.strip()
            .mask(pd.isna(np.asarray(distinct)), "")
        )
        self.blank = text.str.lower().isin(_BLANK)
        # A spreadsheet may write the same number as 7 and 7.0; but beside 7.1, that is a name.
        whole = (self.blank | text.str.fullmatch(r"-?\d+([.,]0+)?")).all()
        self.text = text.str.replace(r"[.,]0{1,2}$", "", regex=True) if whole else text

    def refuse(self, bad: pd.Series, mend: str) -> NoReturn:
        """Raise for the first row whose value is `bad`."""
        where = int(np.argmax(bad.to_numpy()[self.codes]))
        problem = f"{self.row} {self.column.index[where]} has"
        value = shorten(self.text[self.codes[where]])
        raise InputError(f"{problem} '{value}'. {mend}", (str(self.column.name),))

    def floats(self, suffix: str = "") -> pd.Series:
        """The distinct values as numbers, NaN where they are none."""
        digits = self.text.str.replace("−", "-").str.removesuffix(suffix).mask(self.blank, "")
        numbers = pd.to_numeric(digits.str.replace(",", "."), errors="coerce").astype(float)
        commas = digits.str.contains(",")
        if commas.any() and (numbers.notna() | self.blank).all():
            grouped = digits.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}")
            if digits.str.contains(".", regex=False).any() or grouped[commas].all():
                self.refuse(commas, "Its comma may mark decimals or thousands. Write it as 1234.5.")
        return numbers.where(np.isfinite(numbers))

    def spread(self, values: pd.Series) -> pd.Categorical:
        """A value for each row, from one for each distinct cell."""
        return pd.Categorical(values).take(self.codes)


def numbers(column: pd.Series, row: str, unit: str) -> np.ndarray:
    """Numbers, which may end in their `unit`. Blanks are NaN."""
    if column.dtype.kind in "fiu" and not np.isinf(column).any():
        return column.to_numpy(float, na_value=np.nan)
    cells = Cells(column, row)
    values = cells.floats(unit)
    if (bad := values.isna() & ~cells.blank).any():
        cells.refuse(bad, f"Write a number of {_WORDS.get(unit, unit)}.")
    return values.to_numpy()[cells.codes]


def times(column: pd.Series, row: str, unit: str | None, length: float) -> np.ndarray:
    """Seconds, from times in a `unit` of this `length`."""
    if has_unit(column):
        return seconds(column)
    return seconds(numbers(column, row, unit or "s"), length)


def names(column: pd.Series, row: str) -> pd.Categorical:
    """Names, as text."""
    cells = Cells(column, row)
    if (empty := cells.text == "").any():
        cells.refuse(empty, "Fill it in every row.")
    return cells.spread(cells.text)


def own_names(texts: list[str]) -> list[str] | list[int]:
    """Whole numbers if all are written as such, and otherwise the text."""
    whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in texts)
    return [int(text) for text in texts] if whole else texts


def contexts(column: pd.Series, row: str) -> pd.Categorical:
    """The Remember task's "R1" and "R2"."""
    mend = "Write R1 or R2. For another task, name its epochs with --epoch NAME=START:STOP."
    return _choices(Cells(column, row), _CONTEXTS, mend)


def outcomes(column: pd.Series, row: str) -> np.ndarray:
    """1 for correct trials, 0 for errors, and NaN for blanks."""
    mend = "Write true or false, or pass --column correct= if it is no outcome."
    return np.asarray(_choices(Cells(column, row), _OUTCOMES, mend), float)


def _choices(
    cells: Cells, spellings: dict[str, str] | dict[str, float], mend: str
) -> pd.Categorical:
    values = cells.text.map(plain).map(spellings)
    if (bad := values.isna() & ~cells.blank).any():
        cells.refuse(bad, mend)
    return cells.spread(values)


def labels(column: pd.Series, row: str) -> np.ndarray | pd.Categorical:
    """Numbers, or true and false, if all values are; and otherwise text."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    cells = Cells(column, row)
    lower = cells.text.str.lower()
    if (lower == "").all():
        raise InputError("is empty in every row", (str(column.name),))
    if lower.isin(("true", "false")).all():
        return (lower == "true").to_numpy()[cells.codes]
    # Among words, "none" is a value, as for a drug. A code such as 01 is no number.
    values, coded = cells.floats("°"), cells.text.str.fullmatch(r"0\d+")
    if (values.isna() & ~cells.blank).any() or coded.any():
        # One or two letters may well differ by their case alone. A word hardly does.
        word = lower.str.normalize("NFKC").str.removesuffix(".")[~cells.text.duplicated()]
        twice = (word.duplicated() & (word.str.len() > 2)).reindex(lower.index, fill_value=False)
        if row == "line" and twice.any():
            other = cells.text[word.index[word == word[twice.idxmax()]][0]]
            cells.refuse(twice, f"An earlier one has '{other}'. Spell them alike, or rename one.")
        return cells.spread(cells.text.mask(cells.blank & ~lower.isin(("none", "null", "-")), ""))
    return values.to_numpy(int if (values % 1 == 0).all() else float)[cells.codes]
