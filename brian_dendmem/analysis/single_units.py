"""Selectivity and information, unit by unit. Both recipes give the same."""

import numpy as np
import xarray as xr
from scipy.special import gammaln, xlogy

from brian_dendmem.analysis.alignment import regressors
from brian_dendmem.analysis.design import Design, Label, design_of, epoch_spans
from brian_dendmem.analysis.geometry import sides
from brian_dendmem.analysis.resampling import Pool
from brian_dendmem.analysis.selection import Selection, select
from brian_dendmem.errors import InputError

RATE_BINS = 5


def _spiking(
    activity: xr.DataArray, design: Design, spans: np.ndarray | None, errors: bool
) -> Selection:
    chosen = select(activity, design, spans, errors, least=2)
    if activity.attrs["units"] != "Hz":
        raise InputError("this analysis needs spike rates. If these are, pass spikes=True.")
    return chosen


def selectivity(
    activity: xr.DataArray,
    epoch: str | None = None,
    *,
    label: Label,
    between: str | None = None,
    errors: bool = False,
    recipe: str = "default",
) -> xr.DataArray:
    """(a - b) / (a + b), by `unit`, and by `epoch` unless one is named. NaN if silent.

    For a label of two values, a and b are the mean rates at each, in their sorted order. For more,
    they are the highest and the lowest, which noise alone sets apart. With `between`, there is a
    `group` for each of its values.
    """
    design = design_of(activity, label, between)
    epochs = design.epochs if epoch is None else [epoch]
    chosen = _spiking(activity, design, epoch_spans(activity, epochs), errors)
    pool = Pool.of(chosen, recipe)
    groups, conditions = sides(pool, design)
    member = regressors(conditions[list(design.labels[:1])])[0].T
    means, counts = (
        each.reshape(-1, len(groups), len(conditions), pool.units) for each in pool.folds(1)
    )
    rates = np.moveaxis(member @ (means * counts) / (member @ counts), 2, 0)
    a, b = rates if len(rates) == 2 else (rates.max(axis=0), rates.min(axis=0))
    with np.errstate(invalid="ignore"):
        index = (a - b) / (a + b)
    coords = {"epoch": epochs, "group": groups, "unit": chosen.activity.unit.to_numpy()}
    result = xr.DataArray(index, coords, name="selectivity", attrs=chosen.attrs)
    return result.squeeze(["epoch"] * bool(epoch) + ["group"] * (not design.between), drop=True)


def information(
    activity: xr.DataArray,
    *,
    label: Label,
    between: str | None = None,
    errors: bool = False,
    recipe: str = "default",
) -> xr.Dataset:
    """What each unit's rate in each epoch says about a label.

    Rates fall in five bins, bounded by their quantiles. The bias is the mean over every possible
    shuffle of the label, in closed form. `between` only decides which trials and units count.

    Returns
    -------
    xarray.Dataset
        By `epoch` and `unit`: `information` and `information_bias` in bits, and
        `information_per_spike`, their difference over the mean spike count. NaN if silent.
    """
    design = design_of(activity, label, between)
    chosen = _spiking(activity, design, None, errors)
    found = target_information(Pool.of(chosen, recipe), design, activity)
    names = {"information": "bit", "information_bias": "bit", "information_per_spike": "bit/spike"}
    variables = {
        name: ((design.target_dim, "unit"), values, {"units": units})
        for (name, units), values in zip(names.items(), found, strict=True)
    }
    coords = {design.target_dim: list(design.targets), "unit": chosen.activity.unit.to_numpy()}
    return xr.Dataset(variables, coords, chosen.attrs)


def target_information(pool: Pool, design: Design, activity: xr.DataArray) -> np.ndarray:
    """Bits, their bias, and corrected bits per spike (3, target, unit), from a pool of epochs."""
    found, width = [], pool.values.shape[1]
    blocks = pool.spread(np.arange(len(pool.counts))[:, None])
    for epoch, label, group in design.targets.values():
        values = pool.codes([label])
        if group is not None:
            values = np.where(pool.conditions[design.between] == group, values, -1)
        own = (values := pool.spread(values)) >= 0
        # One row for each unit and trial.
        rates = pool.values[pool.rows[own], :, design.epochs.index(epoch)].ravel()
        units = (blocks[own, None] * width + np.arange(width)).ravel()
        shape = (pool.units, values.max() + 1, RATE_BINS)
        places = units, values[own].repeat(width), _quantile_bins(rates, units)
        tables = np.bincount(np.ravel_multi_index(places, shape), minlength=np.prod(shape))
        tables = tables.reshape(shape)
        bits, bias = _mutual_information(tables), _shuffled_information(tables)
        spikes = (
            np.bincount(units, rates) / np.bincount(units) * np.ptp(epoch_spans(activity, [epoch]))
        )
        found.append([bits, bias, (bits - bias) / np.where(spikes > 0, spikes, np.nan)])
    return np.array(found).swapaxes(0, 1)


def _quantile_bins(rates: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each rate's bin among its unit's. A rate that equals a bound goes below it."""
    sizes = np.bincount(units)
    ranked = rates[np.lexsort((rates, units))]
    ranks = (sizes[:, None] - 1) * np.arange(1, RATE_BINS) // RATE_BINS
    bounds = ranked[(sizes.cumsum() - sizes)[:, None] + ranks]
    return (rates[:, None] > bounds[units]).sum(axis=1)


def _terms(count: np.ndarray, row: np.ndarray, column: np.ndarray, total: np.ndarray) -> np.ndarray:
    return xlogy(count, count * total / np.maximum(row * column, 1)) / (total * np.log(2))


def _margins(tables: np.ndarray) -> list[np.ndarray]:
    return [tables.sum(axis=axis, keepdims=True) for axis in (2, 1, (1, 2))]


def _mutual_information(tables: np.ndarray) -> np.ndarray:
    return _terms(tables, *_margins(tables)).sum(axis=(1, 2))


def _shuffled_information(tables: np.ndarray) -> np.ndarray:
    """The mean under shuffles, which keep a table's margins and make its cells hypergeometric."""
    row, column, total = (margin.ravel() for margin in np.broadcast_arrays(*_margins(tables)))
    least = np.maximum(row + column - total, 0)
    outcomes = np.minimum(row, column) - least + 1
    cell = np.repeat(np.arange(tables.size), outcomes)
    count = np.arange(len(cell)) - (outcomes.cumsum() - outcomes - least)[cell]
    row, column, total = row[cell], column[cell], total[cell]
    log_factorial = gammaln(np.arange(total.max() + 1) + 1)

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    ways = log_choose(row, count) + log_choose(total - row, column - count)
    expected = np.exp(ways - log_choose(total, column)) * _terms(count, row, column, total)
    return np.bincount(cell // tables[0].size, expected)
