"""Times in seconds, whatever unit they came in."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from brian_dendmem.errors import InputError, shorten, unknown

TimeUnit = str | Mapping[str, str] | None
PARTS = ("spikes", "trials")
SAMPLES = "samples"
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60.0}


def unit_of(time_unit: TimeUnit, part: str) -> str | None:
    """The unit that was stated for the "spikes" or the "trials", if any."""
    if not isinstance(time_unit, Mapping):
        return time_unit
    for name in time_unit.keys() - {*PARTS}:
        raise unknown("part", name, PARTS, ("time_unit",))
    return time_unit.get(part)


def length_of(unit: str | None) -> float:
    """The seconds in a unit such as "ms", or in one sample at a rate such as "30 kHz"."""
    text = "s" if unit is None else str(unit).strip().lower()
    if text in _SECONDS:
        return _SECONDS[text]
    if (rate := re.fullmatch(r"(\d+\.?\d*) *(k?)hz", text)) and float(rate[1]):
        return 1 / (float(rate[1]) * (1000 if rate[2] else 1))
    mend = "Write s, ms, us, ns or min, or the rate of samples, as in '30 kHz'."
    raise InputError(f"is '{shorten(unit)}'. {mend}", ("time_unit",))


def has_unit(values: Any) -> bool:
    """Whether these times know their own unit: pynapple's, Neo's, Brian2's and pandas' do."""
    if isinstance(values, pd.Series | pd.Index):
        return values.dtype.kind in "mM"
    marked = any(hasattr(values, name) for name in ("nap_class", "rescale", "has_same_dimensions"))
    return marked or (isinstance(values, np.ndarray) and values.dtype.kind in "mM")


def seconds(values: Any, length: float = 1.0) -> np.ndarray:
    """Times as seconds. `length` is the seconds in the unit of plain numbers."""
    if isinstance(values, list | tuple) and len(values) and has_unit(values[0]):
        return np.array([seconds(each) for each in values])
    if not has_unit(values):
        array = np.asarray(values)
        if array.dtype == object and array.ndim == 1 and has_unit(index := pd.Index(list(array))):
            return seconds(index)
        return array.astype(float, copy=False) if length == 1 else array.astype(float) * length
    if hasattr(values, "nap_class"):
        return np.asarray(values.values if values.nap_class == "IntervalSet" else values.t)
    if hasattr(values, "rescale"):
        # Rescaling the array itself would round a float32 train a second time.
        return np.asarray(values.magnitude, float) * float(values.units.rescale("s").magnitude)
    if hasattr(values, "has_same_dimensions"):
        return np.asarray(values, float)
    if values.dtype.kind == "M":
        values = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")
    return np.asarray(values) / np.timedelta64(1, "s")
