"""Where a call names no label, it means the Remember task.

This is the one place at which `analysis` reaches up to `studies`, and it does so only when called.
"""

from collections.abc import Mapping
from functools import wraps
from importlib import import_module
from typing import Any

import pandas as pd
import xarray as xr

from brian_dendmem.analysis import activity

_REMEMBER_LABELS = {"context", "first", "second"}


def from_study(name: str) -> Any:
    """The Remember study's function or constant of this name."""
    return getattr(import_module("brian_dendmem.studies.remember"), name)


def _is_remember(labels: Any, options: Mapping[str, Any]) -> bool:
    named = isinstance(labels, Mapping | pd.DataFrame) and set(labels) >= _REMEMBER_LABELS
    return named and "epochs" not in options


@wraps(activity.make_activity)
def make_activity(rates: Any, time: Any, *labels: Any, **options: Any) -> xr.DataArray:
    if len(labels) > 1 or options.keys() & _REMEMBER_LABELS:
        return from_study("make_activity")(rates, time, *labels, **options)
    named = labels[0] if labels else options.pop("labels", None)
    if _is_remember(named, options):
        return from_study("make_activity")(rates, time, **named, **options)
    return activity.make_activity(rates, time, named, **options)


@wraps(activity.pool_units)
def pool_units(rates: Any, time: Any, labels: Any, **options: Any) -> xr.DataArray:
    remember = _is_remember(next(iter(labels), None), options)
    pool = from_study("pool_units") if remember else activity.pool_units
    return pool(rates, time, labels, **options)
