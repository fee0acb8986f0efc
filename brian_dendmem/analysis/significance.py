"""p values from shuffles, which carry the least value that so many shuffles can give."""

from typing import Any

import numpy as np
import xarray as xr

ALPHA = 0.05


def permutation_p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """One-sided: (1 + how many along null's first axis are as large) / (1 + how many there are).

    A shuffle that gives NaN counts as large.
    """
    as_large = ~(null < observed - 1e-9 * np.abs(observed))
    return np.where(np.isnan(observed), np.nan, (1 + as_large.sum(axis=0)) / (1 + len(null)))


def p_variable(dims: Any, observed: Any, null: np.ndarray, sides: int = 1) -> xr.Variable:
    """`permutation_p`, or twice its smaller tail, with the attribute `floor`."""
    p = permutation_p(observed, null)
    if sides == 2:
        p = np.minimum(2 * np.minimum(p, permutation_p(-observed, -null)), 1)
    return xr.Variable(dims, p, {"floor": min(sides / (1 + len(null)), 1)})


def peak_p(accuracy: xr.DataArray, null: xr.DataArray) -> xr.Variable:
    """At each `time`, against each shuffle's highest accuracy at any time."""
    peaks = null.max("time").broadcast_like(null).transpose("shuffle", *accuracy.dims)
    return p_variable(accuracy.dims, accuracy.to_numpy(), peaks.to_numpy())


def p_text(p: xr.DataArray) -> str:
    """ "p = 0.2", or "p ≤ 0.05" where no shuffle was as extreme as the data."""
    value, floor = float(p), float(p.attrs.get("floor", 0))
    if np.isnan(value):
        return "no p"
    if value > floor * (1 + 1e-9):
        return f"p = {value:.2g}"
    digits = 10 ** (1 - np.floor(np.log10(value)))
    return f"p ≤ {np.ceil(value * digits - 1e-9) / digits:.2g}"
