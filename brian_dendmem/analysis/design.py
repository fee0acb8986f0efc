"""What an analysis is asked about: which labels make the conditions, and in which epochs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from brian_dendmem.analysis.activity import check_activity, epochs_of, labels_of
from brian_dendmem.analysis.windows import observed
from brian_dendmem.errors import InputError, choice_among, shorten, unknown

RECIPES = ("default", "paper")
type Label = str | Sequence[str] | Design


class Target(NamedTuple):
    """A label that units may tell of, in one epoch, and perhaps at one value of `between`."""

    epoch: str
    label: str
    group: Any = None


@dataclass(frozen=True)
class Design:
    """Any analysis takes one as its `label`. From plain names, `design_of` makes the usual one.

    Attributes
    ----------
    labels
        Each combination of their values is a condition.
    between
        A further label, at each of whose values all conditions are needed.
    focus
        For each epoch, the label whose subspace is compared.
    periods
        Named groups of those epochs, over which a dimension is pooled.
    targets, target_dim
        Named questions for `information`, and the name of its dimension.
    order
        Sorts a table of conditions, if not by their values.
    notes
        What the design leaves out.
    """

    labels: tuple[str, ...]
    between: str | None
    focus: Mapping[str, str]
    periods: Mapping[str, Sequence[str]]
    targets: Mapping[str, Target]
    target_dim: str = "epoch"
    order: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    notes: tuple[str, ...] = ()

    @property
    def epochs(self) -> list[str]:
        """The epochs' names."""
        return list(self.focus)

    @property
    def columns(self) -> list[str]:
        """All the labels, `between` first."""
        return [self.between, *self.labels] if self.between else list(self.labels)


def design_of(activity: xr.DataArray, label: Label, between: str | None = None) -> Design:
    """The design for one label or several, in every epoch that was observed.

    Of several labels the first is the focus, and the others are held apart from it.
    """
    activity = check_activity(activity)
    if isinstance(label, Design):
        if between is not None:
            raise InputError("goes with a label's name. Name the label too.", ("label",))
        check_labels(activity, label.columns)
        return label
    labels = tuple(label) if isinstance(label, list | tuple) and label else (label,)
    check_labels(activity, [*labels, *([] if between is None else [between])])
    table = epochs_of(activity)
    epochs = np.array(list(table))[observed(activity, np.array(list(table.values())))].tolist()
    if not epochs:
        problem = f"none of {shorten(table)} was observed, between {float(activity.time[0]):g}"
        raise InputError(f"{problem} and {float(activity.time[-1]):g} s", ("epochs",))
    names = tuple(map(str, labels))
    periods = {epoch: [epoch] for epoch in epochs}
    if len(epochs) > 1:
        periods.setdefault("all", epochs)
    targets = {epoch: Target(epoch, names[0]) for epoch in epochs}
    unseen = ", ".join(name for name in table if name not in epochs)
    notes = (f"Left out epochs that most trials did not observe: {unseen}",) if unseen else ()
    return Design(names, between, dict.fromkeys(epochs, names[0]), periods, targets, notes=notes)


def check_labels(activity: xr.DataArray, labels: Sequence[Any]) -> None:
    """Raise unless these are distinct labels of the trials."""
    known = labels_of(activity)
    for label in labels:
        if not isinstance(label, str) or label not in known:
            mend = choice_among(label, known) or "Give make_activity the trials' labels."
            raise InputError(f"unknown label of the trials '{shorten(label)}'. {mend}")
        if labels.count(label) > 1:
            raise InputError("is named twice. Each role needs a label of its own.", (label,))


def epoch_spans(activity: xr.DataArray, epochs: Iterable[str]) -> np.ndarray:
    """The start and stop of each epoch, in seconds."""
    table = epochs_of(activity)
    for epoch in (epochs := list(epochs)):
        if epoch not in table:
            raise unknown("epoch", epoch, table)
    return np.array([table[epoch] for epoch in epochs])


def follows_paper(recipe: str) -> bool:
    """Whether `recipe` asks for the representation paper's methods."""
    if recipe not in RECIPES:
        raise unknown("recipe", recipe, RECIPES)
    return recipe == "paper"
