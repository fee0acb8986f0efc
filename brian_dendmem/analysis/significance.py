"""p values from shuffles, which carry the least value that so many shuffles can give."""

from typing import Any

import numpy as np
import xarray as xr

ALPHA = 0.05


def p_variable(dims: Any, observed: Any, null: np.ndarray, sides: int = 1) -> xr.Variable:
    """(1 + how many along null's first axis are as large) / (1 + how many there are).

    With two sides it is twice the smaller tail. Shuffles that give NaN do not count. The attribute
    `floor` is the least p that the entry with the fewest shuffles could have.
    """
    slack, measured = 1e-9 * np.abs(observed), ~np.isnan(observed)
    tails = [(null >= observed - slack).sum(axis=0), (null <= observed + slack).sum(axis=0)]
    counts = 1 + (~np.isnan(null)).sum(axis=0)
    floors = np.minimum(sides / counts, 1)
    p = np.minimum(sides * (1 + np.min(tails[:sides], axis=0)) / counts, 1)
    floor = float(np.max(floors, where=measured, initial=floors.min()))
    return xr.Variable(dims, np.where(measured, p, np.nan), {"floor": floor})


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
