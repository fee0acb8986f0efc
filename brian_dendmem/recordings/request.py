"""What a user asks of any loader."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import TypedDict

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from brian_dendmem.analysis.activity import RESERVED, Epochs, epochs_of, with_epochs
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.recordings.times import PARTS, TimeUnit, length_of, seconds, unit_of
from brian_dendmem.tasks import Timing

Labels = Iterable[str] | Mapping[str, ArrayLike]

IDENTITY = ("session", "area", "unit", "trial")
REMEMBER = ("context", "first", "second")
ONSETS = ("first_onset", "second_onset", "response_onset")
LIMITS = ("start_time", "stop_time")
KNOWN = (*IDENTITY, "time", *REMEMBER, "correct", *ONSETS, *LIMITS)


class Options(TypedDict, total=False):
    """The options that every loader takes, beside `labels` and `epochs`.

    Attributes
    ----------
    align : str
        The column with the event that times count from. By default `first_onset`.
    bin_width : float
        In seconds; 0.05 by default.
    columns : mapping
        Your own name for any column, as in ``{"first": "cue_angle"}``, or "" if you have none.
    time_unit : str or mapping
        The unit of times that carry none: "s", "ms", "us", or a rate of samples such as "30 kHz".
        ``{"spikes": "ms", "trials": "s"}`` gives each its own.
    timing : Timing
        The durations of the Remember task.
    """

    align: str | None
    bin_width: float
    columns: Mapping[str, str] | None
    time_unit: TimeUnit
    timing: Timing | None


@dataclass
class Request:
    """A loader's checked options, and the notes that it gathers for the user."""

    labels: list[str]
    epochs: dict[str, tuple[float, float]] | None
    columns: dict[str, str]
    values: Mapping[str, ArrayLike]  # of those labels that came with their values
    bin_width: float
    time_unit: dict[str, str | None]
    timing: Timing | None
    notes: list[str] = field(default_factory=list)

    def length(self, part: str) -> float:
        """The seconds in the unit of the "spikes" or the "trials"."""
        return length_of(self.time_unit[part])

    def is_remember(self, held: Iterable[str]) -> bool:
        """Whether trials with the columns `held` are to be read as the Remember task's."""
        if self.epochs is not None or self.columns.get("first_onset") in ONSETS[1:]:
            return False
        return not self.labels or {*REMEMBER} <= {*held}


def make_request(labels: Labels, epochs: Epochs | None, options: Options) -> Request:
    """The request, or an `InputError` before any file is read."""
    for name in options.keys() - Options.__annotations__:
        raise unknown("option", name, ["labels", "epochs", *Options.__annotations__])
    labels = [labels] if isinstance(labels, str) else () if labels is None else labels
    names = list(dict.fromkeys(labels))
    for name in names:
        if not isinstance(name, str):
            raise InputError("must be the names of columns, as in ['direction']", ("labels",))
        if name in (*RESERVED, *IDENTITY):
            raise InputError("cannot label trials, as the name is taken. Rename it.", (name,))
    columns = dict(options.get("columns") or {})
    for name in columns.keys() - {*KNOWN, *names}:
        raise unknown("column", name, (*KNOWN, *names), ("columns",))
    if (align := options.get("align")) and columns.setdefault("first_onset", align) != align:
        raise InputError("and the column for first_onset differ. Give only one.", ("align",))
    width = options.get("bin_width", 0.05)
    if not isinstance(width, Real) or not 0 < width < np.inf:
        raise InputError(f"must be a positive number of seconds, not {width}", ("bin_width",))
    return Request(
        names,
        None if epochs is None else _in_seconds(epochs),
        columns,
        dict(labels) if isinstance(labels, Mapping | pd.DataFrame) else {},
        float(width),
        {part: unit_of(options.get("time_unit"), part) for part in PARTS},
        options.get("timing"),
    )


def _in_seconds(epochs: Epochs) -> dict[str, tuple[float, float]]:
    """The checked epochs, whose bounds may carry a unit."""
    with suppress(AttributeError, TypeError, ValueError):  # the check below words these
        epochs = {name: seconds(bounds).tolist() for name, bounds in epochs.items()}
    return epochs_of(with_epochs(xr.DataArray(), epochs))
