"""Selectivity and information, unit by unit."""

import numpy as np
import xarray as xr
from scipy.special import gammaln, xlogy

from brian_dendmem.analysis.geometry import location_means
from brian_dendmem.analysis.resampling import LOCATIONS, Pool, epoch_spans, usable_units
from brian_dendmem.errors import InputError
from brian_dendmem.tasks import CONTEXTS, PAIRS

RATE_BINS = 5


def _spiking_units(activity: xr.DataArray, errors: bool) -> xr.DataArray:
    activity = usable_units(activity, errors)
    if activity.attrs["units"] != "Hz":
        raise InputError("this analysis needs spike rates. If these are, pass spikes=True.")
    return activity


def selectivity(
    activity: xr.DataArray, epoch: str = "delay1", *, errors: bool = False
) -> xr.DataArray:
    """(r0 - r180) / (r0 + r180) for the first location, by context and unit. NaN if silent."""
    activity = _spiking_units(activity, errors)
    means, counts = Pool.of(activity, epoch_spans(activity, (epoch,)), errors).summary()
    at_0, at_180 = location_means(means[0], counts, 0).swapaxes(0, 1)
    with np.errstate(invalid="ignore"):
        index = (at_0 - at_180) / (at_0 + at_180)
    coords = {"context": list(CONTEXTS), "unit": activity.unit.to_numpy()}
    return xr.DataArray(index, coords, name="selectivity")


def information(activity: xr.DataArray, *, errors: bool = False) -> xr.Dataset:
    """What each unit's rate in the second delay says about the target's location.

    Rates fall in five bins, bounded by their quantiles. The bias is the mean over every possible
    shuffle of the locations, in closed form, where the paper draws 100.

    Returns
    -------
    xarray.Dataset
        By `context` and `unit`: `information` and `information_bias` in bits, and
        `information_per_spike`, their difference over the mean spike count. NaN if silent.
    """
    activity = _spiking_units(activity, errors)
    spans = epoch_spans(activity, ("delay2",))
    found = target_information(Pool.of(activity, spans, errors), float(np.ptp(spans)))
    names = {"information": "bit", "information_bias": "bit", "information_per_spike": "bit/spike"}
    variables = {
        name: (("context", "unit"), values, {"units": units})
        for (name, units), values in zip(names.items(), found, strict=True)
    }
    return xr.Dataset(variables, {"context": list(CONTEXTS), "unit": activity.unit.to_numpy()})


def target_information(pool: Pool, seconds: float) -> np.ndarray:
    """Bits, their bias, and corrected bits per spike (3, context, unit), in a pool's last span."""
    found = []
    for context in range(len(CONTEXTS)):
        own = pool.cells(np.repeat(np.arange(len(CONTEXTS)) == context, len(PAIRS)))
        target = np.unique(LOCATIONS[context], return_inverse=True)[1]
        # One row for each unit and trial.
        width = own.values.shape[1]
        rates = own.values[own.order, :, -1].ravel()
        units = own.spread(np.arange(len(own.counts))[:, None] * width)[:, None] + np.arange(width)
        units, labels = units.ravel(), own.spread(target).repeat(width)
        shape = (pool.units, target.max() + 1, RATE_BINS)
        cells = np.ravel_multi_index((units, labels, _quantile_bins(rates, units)), shape)
        tables = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        bits, bias = _mutual_information(tables), _shuffled_information(tables)
        spikes = np.bincount(units, rates) / np.bincount(units) * seconds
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
