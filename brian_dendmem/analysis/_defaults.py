"""Where a call names no label, it means the Remember task.

This is the one place at which `analysis` reaches up to `studies`, and it does so only when called.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from importlib import import_module
from typing import Any

import pandas as pd
import xarray as xr

from brian_dendmem.analysis import activity, comparisons
from brian_dendmem.errors import InputError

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


def or_study[T](function: Callable[..., T]) -> Callable[..., T]:
    """`function`, or without a `label` the Remember study's function of the same name."""

    @wraps(function)
    def chosen(*arguments: Any, label: Any = None, **options: Any) -> T:
        if label is not None:
            return function(*arguments, label=label, **options)
        for key in ("across", "between"):
            if options.pop(key, None) is not None:
                raise InputError("goes with a label. Name one, as in label='direction'.", (key,))
        return from_study(function.__name__)(*arguments, **options)

    return chosen


@wraps(comparisons.compare_groups)
def compare_groups(activity: Any, groups: Any = None, *more: Any, **options: Any) -> xr.Dataset:
    groups = options.pop("label", None) if groups is None else groups  # a lone label is the groups'
    return or_study(comparisons.compare_groups)(activity, groups, *more, **options)
