"""Locations over trials, whether the trials share a cue or each has its own."""

import warnings

import numpy as np
import xarray as xr

from brian_dendmem.tasks import angular_difference

_SETTLING = 0.2  # s: a memory's own location is its median over this time from its start
_APART = 4  # how many times more variance between the trials' starts than noise would leave


def is_location(data: xr.DataArray) -> bool:
    """Whether `data` holds angles of the ring, such as ``location`` or ``item_location_end``."""
    return "location" in str(data.name) and not str(data.name).endswith((" shift", " variance"))


def circular_mean(degrees: np.ndarray, axis: int) -> np.ndarray:
    """The mean direction of the angles that are not NaN; NaN if there are none."""
    total = np.nansum(np.exp(1j * np.deg2rad(degrees)), axis)
    return np.where(total != 0, np.angle(total, deg=True) % 360, np.nan)


def circular_variance(degrees: np.ndarray, axis: int) -> np.ndarray:
    """The variance about `circular_mean`, in square degrees; NaN for under two angles."""
    error = angular_difference(degrees, np.expand_dims(circular_mean(degrees, axis), axis))
    held = np.isfinite(error).sum(axis)
    return np.nansum(error**2, axis) / np.where(held > 1, held - 1, np.nan)


def about_own_start(location: xr.DataArray) -> xr.DataArray:
    """Each trial's shift from where its memory began, if the trials had cues of their own.

    That shows in the locations themselves: they begin further apart than they move in as long a
    time as they have had. Otherwise, and at a single time, `location` is given back.
    """
    along = "time" if "time" in location.dims else "epoch"
    if min(location.sizes.get(along, 0), location.sizes.get("trial", 0)) < 2:
        return location
    ordered = location.transpose(..., "trial", along)
    degrees = ordered.to_numpy()
    times = location[along].to_numpy() + (along == "epoch")

    def at(index: np.ndarray) -> np.ndarray:
        return np.take_along_axis(degrees, index, -1)

    first = np.isfinite(degrees).argmax(-1)[..., None]
    settling = np.minimum(_SETTLING * (along == "time"), (times[-1] - times[first]) / 4)
    settled = np.searchsorted(times, times[first] + settling + 1e-9) - 1
    early = first + np.arange((settled - first).max() + 1)
    offsets = angular_difference(at(np.minimum(early, settled)), at(first))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # no memory at all
        start = at(first) + np.nanmedian(np.where(early <= settled, offsets, np.nan), -1)[..., None]
    shift = angular_difference(degrees, start)

    age = times[settled] - np.append(0, times)[first]  # since it was last known to be absent
    later = np.minimum(np.searchsorted(times, times[settled] + age - 1e-9), len(times) - 1)
    reach = np.clip((times[later] - times[first]) / np.maximum(age, 1e-9), 1e-3, 1)
    moved = circular_variance(np.take_along_axis(shift, later, -1), -2) / reach.mean(-2)
    apart = circular_variance(start, -2)
    known = np.isfinite(apart)
    if not apart[known].sum() > _APART * np.nansum(moved[known]) + 1e-12:
        return location
    return ordered.copy(data=shift).transpose(*location.dims).rename(f"{location.name} shift")


def are_scattered(degrees: np.ndarray, axis: int = 0) -> bool:
    """Whether any of the angles lie too far apart along `axis` for their mean to say much."""
    return bool(np.any(circular_variance(degrees, axis) > 45**2))
