"""The columns that describe trials and spikes, as people spell them."""

import re
from collections.abc import Iterable, Mapping
from inspect import signature
from typing import NoReturn

import numpy as np
import pandas as pd

from brian_dendmem.analysis.activity import LABELS, make_activity
from brian_dendmem.errors import InputError, shorten, unknown

REQUIRED = ("context", "first", "second")
ONSETS = ("first_onset", "second_onset", "response_onset")
KNOWN = ("session", "area", "unit", "trial", "time", *REQUIRED, "correct", *ONSETS)
_BLANK = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-")
_CHOICES: dict[str, tuple[str, dict[str, object]]] = {
    "context": (
        "R1 or R2",
        {
            spelling: f"R{n}"
            for n, nth in ((1, "1st"), (2, "2nd"))
            for spelling in (f"r{n}", f"{n}", f"{n}.0", f"remember_{nth}")
        },
    ),
    "correct": (
        "true or false",
        dict.fromkeys(("true", "t", "1", "1.0", "yes", "y", "correct"), True)
        | dict.fromkeys(("false", "f", "0", "0.0", "no", "n", "error"), False),
    ),
}


def plain(name: object) -> str:
    """A name without regard to case, spacing or quotes."""
    return re.sub(r"[\s_-]+", "_", str(name).strip().strip("\"'").strip().lower())


def label_names(labels: Iterable[str]) -> list[str]:
    """The columns to keep as labels of the trials, if none has a name that activity uses."""
    names = [labels] if isinstance(labels, str) else list(labels)
    for name in set(names) & {*signature(make_activity).parameters, "trial"} - {*LABELS}:
        raise InputError("cannot label trials, as the name is taken. Rename the column.", (name,))
    return names


def renaming(columns: Mapping[str, str] | None) -> dict[str, str]:
    """Our name for each of the user's."""
    for ours in columns or {}:
        if ours not in KNOWN:
            raise unknown("column", ours, KNOWN, ("columns",))
    return {plain(theirs): ours for ours, theirs in (columns or {}).items()}


def clean_columns(
    frame: pd.DataFrame, needed: Iterable[str], columns: Mapping[str, str] | None, row: str
) -> pd.DataFrame:
    """The known and the `needed` columns, with plain names and checked values.

    Messages name a row by the word `row` and the frame's index.
    """
    needed, names = list(needed), renaming(columns)
    names = {plain(name): name for name in needed if name not in names.values()} | names
    displaced = set(renaming(columns).values()) - set(names)
    found = [names.get(key, "" if key in displaced else key) for key in map(plain, frame.columns)]
    for name in (*needed, *(columns or {})):
        if name not in found:
            mend = f"If it has another name, pass --column {name}=NAME." if name in KNOWN else ""
            has = ", ".join(map(shorten, frame.columns[:30]))
            raise InputError(f"no such column, among: {has}. {mend}".strip(), (name,))
    clean = {}
    for index, name in enumerate(found):
        if name in clean:
            raise InputError("is the name of two columns. Remove one.", (name,))
        if name in (*KNOWN, *needed):
            clean[name] = _parsed(frame.iloc[:, index].rename(name), row)
    return pd.DataFrame(clean, frame.index)


def _parsed(column: pd.Series, row: str) -> np.ndarray:
    name = str(column.name)
    numeric = name in ("time", "first", "second", *ONSETS)
    if numeric and column.dtype.kind in "fiu" and not np.isinf(column).any():
        return column.to_numpy(float)
    # Most columns repeat a few values, so each is read once.
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    words = [value.decode() if isinstance(value, bytes) else str(value) for value in distinct]
    text = pd.Series(words, dtype=object).str.strip()
    blank = text.str.lower().isin(_BLANK) | pd.isna(np.asarray(distinct))

    def refuse(bad: pd.Series, mend: str) -> NoReturn:
        where = int(np.argmax(bad.to_numpy()[codes]))
        value = shorten(text[codes[where]])
        raise InputError(f"{row} {column.index[where]} has '{value}'. {mend}", (name,))

    if name in _CHOICES:
        wanted, spellings = _CHOICES[name]
        values = text.map(plain).map(spellings)
        if values.isna().any():
            refuse(values.isna(), f"Write {wanted}.")
        return np.array(values.tolist())[codes]
    if not numeric:
        if (text == "").any() or pd.isna(np.asarray(distinct)).any():
            refuse((text == "") | pd.isna(np.asarray(distinct)), "Fill it in every row.")
        # A spreadsheet may write the same number as 7 and 7.0.
        return text.str.replace(r"^(\d+)\.0$", r"\1", regex=True).to_numpy()[codes]
    digits = text.str.replace("−", "-").str.removesuffix("°" if name in REQUIRED else "s")
    commas = digits.str.contains(",")
    if commas.any():
        grouped = digits.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}")
        if digits.str.contains(".", regex=False).any() or grouped[commas].all():
            refuse(commas, "Its comma may mark decimals or thousands. Write numbers as 1234.5.")
        digits = digits.str.replace(",", ".")
    numbers = pd.to_numeric(digits.mask(blank), errors="coerce").astype(float)
    if (bad := ~np.isfinite(numbers) & ~blank).any():
        refuse(bad, f"Write a number of {'degrees' if name in REQUIRED else 'seconds'}.")
    return numbers.to_numpy()[codes]


def choose_area(areas: Iterable[object], area: str | None) -> str:
    """The area that was asked for, or the only one."""
    held = {plain(each): str(each) for each in areas}
    if area is None and len(held) > 1:
        raise InputError(
            f"holds several areas. Pass --area with one of {', '.join(held.values())}."
        )
    if area is not None and plain(area) not in held:
        if not held:
            raise InputError("names no areas. Leave out --area.")
        raise InputError(f"holds no area '{shorten(area)}', only {', '.join(held.values())}.")
    return next(iter(held.values()), "") if area is None else held[plain(area)]
