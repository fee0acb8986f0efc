"""Which trials and units an analysis can use, and an account of the rest."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis.activity import check_activity
from brian_dendmem.analysis.design import Design, Label, design_of, epoch_spans
from brian_dendmem.analysis.windows import recorded_share, span_rates
from brian_dendmem.errors import InputError, shorten


class LeftOutWarning(UserWarning):
    """Whole conditions could not be used."""


@dataclass(frozen=True)
class Selection:
    """The usable units' rates in some spans of time, and each trial's condition."""

    activity: xr.DataArray  # of those units
    rates: np.ndarray  # (unit, trial, span)
    conditions: pd.DataFrame  # a row for each, and a column for each label
    cells: np.ndarray  # (trial), a row of `conditions`, or -1
    counted: np.ndarray  # (trial), false for error trials that do not count
    notes: tuple[str, ...]

    @property
    def used(self) -> np.ndarray:
        """Whether each unit's (unit, trial) trial is used."""
        return ~np.isnan(self.rates).any(axis=2) & (self.cells >= 0) & self.counted

    @property
    def counts(self) -> np.ndarray:
        """The number of trials (unit, condition)."""
        return _counts(self.used, self.cells, len(self.conditions))

    @property
    def attrs(self) -> dict[str, Any]:
        """What every result says of its data."""
        return {
            "n_units": len(self.rates),
            "n_trials": int(self.used.sum()),
            "epochs": self.activity.attrs["epochs"],
            "notes": "\n".join(self.notes),
        }

    def noting(self, notes: Iterable[str]) -> Self:
        """With further notes."""
        return replace(self, notes=(*self.notes, *notes))

    def with_errors(self) -> Self:
        """The same conditions twice: with their correct trials, then with their errors."""
        both = [self.conditions.assign(correct=each) for each in (True, False)]
        cells = np.where(self.cells < 0, -1, self.cells + len(self.conditions) * ~self.counted)
        return replace(
            self,
            conditions=pd.concat(both, ignore_index=True),
            cells=cells,
            counted=np.ones_like(self.counted),
            notes=tuple(note for note in self.notes if _ERRORS not in note),
        )


_ERRORS = "that were errors"


def select(
    activity: xr.DataArray,
    design: Design,
    spans: np.ndarray | None = None,
    errors: bool = False,
    *,
    groups: str | None = None,
    least: int | None = None,
) -> Selection:
    """The conditions that most units have `least` trials of, and the units that have them all.

    Parameters
    ----------
    spans
        By default the design's epochs.
    errors
        Whether error trials count. They always do if `correct` is one of the labels.
    groups
        A label that, like the design's `between`, needs every condition at each of its values.
    least
        By default 2, or 1 if no trial is ever repeated, as in a model without noise.
    """
    activity = check_activity(activity)
    spans = epoch_spans(activity, design.focus) if spans is None else spans
    rates = span_rates(activity, spans)
    columns = [groups, *design.columns] if groups else design.columns
    conditions, cells, counted = _sorted_out(activity, design, columns, errors)
    outer = columns[: -len(design.labels)]
    present, whole = ~np.isnan(activity.to_numpy()).all(axis=2), ~np.isnan(rates).any(axis=2)
    counts = _counts(whole & counted, cells, len(conditions))
    least = least or (2 if counts.max(initial=0) > 1 else 1)
    enough = counts >= least
    kept = _crossed(conditions, 2 * enough.sum(axis=0) >= enough.sum(axis=0).max(initial=1), outer)
    usable = enough[:, kept].all(axis=1)
    need = f"{least} {'' if counted.all() else 'correct '}trials"
    if not kept.any() or not usable.any():
        where = f", at each value of {' and '.join(outer)}" if outer else ""
        mend = "Check the labels, and put one that is continuous into bins."
        problem = f"no unit has {need} in each condition of {', '.join(design.labels)}{where}"
        raise InputError(f"{problem}. {mend}")
    for key in columns:
        if conditions[key][kept].nunique() < 2:
            problem = f"needs two or more values with {need} each, and has only"
            raise InputError(f"{problem} {conditions[key][kept].iloc[0]}", (key,))

    notes = list(design.notes)
    if recorded_share(activity, spans).min() < 1:
        start, end = activity.time.to_numpy()[[0, -1]]
        notes.append(f"Time runs only from {start:g} to {end:g} s, which cuts an epoch short.")
    if not usable.all():
        names = ", ".join(map(str, activity.unit.to_numpy()[~usable]))
        problem = f"{(~usable).sum()} of {usable.size} units, which have under {need}"
        notes.append(f"Left out {problem} in some condition: {names}")
    rare = np.append(~kept, False)[cells]
    named = "; ".join(", ".join(map(str, row)) for row in conditions[~kept].to_numpy(object))
    reasons = {
        f"that lack a value of {' or '.join(columns)}": cells < 0,
        f"of conditions ({', '.join(columns)}) too rare or unmatched: {shorten(named)}": rare,
        _ERRORS: ~counted,
        "that were not observed for long enough": ~whole[usable],
    }
    left = present[usable]
    for reason, where in reasons.items():
        if count := (left & where).sum():
            notes.append(f"Left out {count:,} trials, counted unit by unit, {reason}.")
            if where is rare:
                warnings.warn(notes[-1], LeftOutWarning, stacklevel=2)
        left = left & ~where
    if not usable.all():
        activity, rates = activity.isel(unit=usable), rates[usable]
    cells = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[cells]
    conditions = conditions[kept].reset_index(drop=True)
    return Selection(activity, rates, conditions, cells, counted, tuple(notes))


def _sorted_out(
    activity: xr.DataArray, design: Design, columns: list[str], errors: bool
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The `conditions`, `cells` and `counted` of a selection that leaves nothing out."""
    table = pd.DataFrame({key: activity[key].to_numpy() for key in columns})
    conditions = table[table.notna().all(axis=1) & table.ne("").all(axis=1)].drop_duplicates()
    conditions = conditions.sort_values(list(design.labels))
    conditions = design.order(conditions) if design.order else conditions
    conditions = conditions.sort_values(columns[: -len(design.labels)], kind="stable")
    cells = pd.MultiIndex.from_frame(conditions).get_indexer(pd.MultiIndex.from_frame(table))
    every = errors or "correct" in columns or "correct" not in activity.coords
    return conditions, cells, np.ones(len(table), bool) if every else activity["correct"].values > 0


def _counts(used: np.ndarray, cells: np.ndarray, size: int) -> np.ndarray:
    unit, trial = np.nonzero(used & (cells >= 0))
    counts = np.bincount(unit * size + cells[trial], minlength=len(used) * size)
    return counts.reshape(len(used), size)


def _crossed(conditions: pd.DataFrame, common: np.ndarray, outer: list[str]) -> np.ndarray:
    """Those of the `common` conditions that occur at every value of the `outer` labels."""
    if not outer or not common.any():
        return common
    wanted = conditions.loc[common, outer].nunique().prod()
    inner = [conditions[key] for key in conditions if key not in outer]
    found = pd.Series(common, conditions.index).groupby(inner).transform("sum")
    return common & (found == wanted).to_numpy()


def condition_labels(conditions: pd.DataFrame, dim: str) -> dict[str, tuple[str, np.ndarray]]:
    """Coordinates along `dim` that name the conditions."""
    return {f"{dim}_{key}": (dim, np.array(conditions[key].tolist())) for key in conditions}


def sample_sizes(
    activity: xr.DataArray, errors: bool = False, *, label: Label, between: str | None = None
) -> xr.Dataset:
    """How much data there is: what a virtual recording must match.

    Returns
    -------
    xarray.Dataset
        `trials` (unit, condition), and `rate` (unit), the mean over those trials and the epochs.
    """
    design, activity = design_of(activity, label, between), check_activity(activity)
    spans = epoch_spans(activity, design.focus)
    rates = span_rates(activity, spans)
    every = Selection(activity, rates, *_sorted_out(activity, design, design.columns, errors), ())
    means = rates @ (np.ptp(spans, axis=1) / np.ptp(spans, axis=1).sum())
    with np.errstate(invalid="ignore"):
        rate = means.sum(axis=1, where=every.used) / every.used.sum(axis=1)
    variables = {
        "trials": (("unit", "condition"), every.counts),
        "rate": ("unit", rate, {"units": activity.attrs["units"]}),
    }
    labels = condition_labels(every.conditions, "condition")
    return xr.Dataset(variables, {"unit": activity.unit.to_numpy(), **labels})


def usable_units(
    activity: xr.DataArray,
    errors: bool = False,
    least: int = 2,
    *,
    label: Label,
    between: str | None = None,
) -> xr.DataArray:
    """The activity of the units that have `least` trials or more in each condition.

    Only correct trials count, unless `errors` is true.
    """
    return select(activity, design_of(activity, label, between), None, errors, least=least).activity
