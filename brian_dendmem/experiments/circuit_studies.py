"""Three studies of the circuits: leak, the efficiency-accuracy frontier, and blind recovery."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from brian_dendmem import analysis
from brian_dendmem.errors import InputError
from brian_dendmem.protocols.protocol import Protocol
from brian_dendmem.recordings.virtual import circuit_activity, virtual_recording
from brian_dendmem.tasks import STRATEGIES, TOLERANCE, angular_difference

CIRCUITS = {name: preset for preset, name in STRATEGIES.items()}
_TRIALS = ("context", "pair", "trial")


def _run(how: dict[str, Any], **keys: Any) -> xr.Dataset:
    return Protocol(seed=1, **keys).run(**{"progress": False, **how})


def _by_circuit(parts: Sequence[Any]) -> Any:
    return xr.concat(parts, xr.DataArray(list(CIRCUITS), dims="circuit", name="circuit"))


def leak_study(
    leaks: Sequence[float] = (0, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9, 1),
    noise: float = 5,
    trials: int = 50,
    **how: Any,
) -> xr.Dataset:
    """The Overwrite circuit's errors in Remember 1st, by `leak`, beside the paper's formula.

    Returns
    -------
    xarray.Dataset
        `attraction`, the mean error toward the distractor in degrees, and its `attraction_sem`;
        `accuracy`; and `squared_error` and its `formula`, with locations as unit vectors. Of the
        trials whose two locations differ, `two_bumps` is the share that ends with more than one
        memory, and `swaps` the share whose report is wrong, but would be right for the distractor.
    """
    keys = {"task": {"noise": noise}, "record": {"epoch_ends": ["bumps"]}}
    found = _run(how, model="overwrite", trials=trials, sweep={"leak": leaks}, **keys)
    found, over = found.sel(context="R1"), ("pair", "trial")
    apart = found.isel(pair=found.first_location != found.second_location, epoch=-1, drop=True)
    off = xr.apply_ufunc(angular_difference, apart.report, apart.second_location)
    # With no bump to read, the report is the zero vector.
    squared = (2 - 2 * np.cos(np.deg2rad(found.error))).fillna(1).mean(over)
    formula = analysis.overwrite_error(found.leak, noise=float(squared[0]) ** 0.5)
    return xr.Dataset(
        {
            "attraction": found.attraction.mean(over),
            "attraction_sem": found.attraction.std(over) / found.attraction.count(over) ** 0.5,
            "accuracy": found.correct.mean(over),
            "two_bumps": (apart.bumps_end > 1).mean(over),
            "swaps": ((abs(off) < TOLERANCE) & (apart.correct == 0)).mean(over),
            "squared_error": squared,
            "formula": ("leak", np.asarray(formula)),
        }
    )


def _thresholds(ranges: Sequence[float], amplitude: float, how: dict[str, Any]) -> xr.Dataset:
    """For each range, the lowest, middle and highest thresholds that hold about `amplitude`."""
    model = {"preset": "ring", "T_up": "centre * (1 + spread)", "T_down": "centre * (1 - spread)"}
    held = _run(
        how,
        model=model,
        sweep={"spread": ranges, "centre": {"from": 1, "to": 8, "step": 0.02}},
        epochs=[
            {"duration": "500 ms", "stimulus": {"amplitude": 30, "location": 180}},
            {"duration": "4 s"},
        ],
        record={"epoch_ends": "amplitude"},
    ).amplitude_end.to_numpy()[:, :, 0, 1]
    centres, picks = np.linspace(1, 8, held.shape[1]), []
    for spread, row in zip(ranges, held, strict=True):
        near = np.flatnonzero(np.abs(row - amplitude) <= 0.1 * amplitude)
        if not near.size:
            raise InputError(f"cannot be held within 10% at the range {spread}", ("amplitude",))
        picks.append(near[[0, len(near) // 2, -1]])
    dims, spreads = ("range", "thresholds"), np.array(ranges)[:, None]
    return xr.Dataset(
        {
            "T_up": (dims, centres[picks] * (1 + spreads)),
            "T_down": (dims, centres[picks] * (1 - spreads)),
            "amplitude": (dims, np.take_along_axis(held, np.array(picks), axis=1)),
        },
        {"range": list(ranges), "thresholds": ["low", "middle", "high"]},
    )


def frontier(
    ranges: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8),
    noise: Sequence[float] = (10, 15),
    leak: float = 0.15,
    amplitude: float = 12,
    trials: int = 10,
    **how: Any,
) -> xr.Dataset:
    """Each circuit's energy and accuracy as its dendrites go from no bistability to much.

    A `range` is (T_up - T_down) / (T_up + T_down); the paper's ring has 0.64. At each, a span of
    thresholds leaves a noise-free memory within 10% of `amplitude`. Its ends and middle are run.

    Returns
    -------
    xarray.Dataset
        By `circuit`, `range`, `thresholds` and `noise`: `accuracy`, with the 95% Wilson interval
        `low` to `high`; `energy`, with its 95% half-width `energy_ci`; and `rms_error`, in degrees,
        of the trials that have a report. Also each setting's `T_up`, `T_down` and `amplitude`.
    """
    if not all(0 <= each < 1 for each in ranges):
        raise InputError("must each be at least 0 and under 1", ("ranges",))
    tuned = _thresholds(ranges, amplitude, how)
    settings = tuned.stack(setting=("range", "thresholds"))

    def scores(model: str, T_up: float, T_down: float) -> xr.Dataset:
        values = {"preset": model, "leak": leak, "T_up": T_up, "T_down": T_down}
        task = {"noise": "noise"}
        found = _run(how, model=values, trials=trials, sweep={"noise": noise}, task=task)
        return found[["correct", "energy", "error"]]

    pairs = list(zip(settings.T_up.to_numpy(), settings.T_down.to_numpy(), strict=True))
    by_model = [[scores(model, *pair) for pair in pairs] for model in CIRCUITS.values()]
    runs = _by_circuit([xr.concat(each, "setting") for each in by_model])
    runs = runs.assign_coords(settings.coords).unstack("setting").reindex_like(tuned)
    count, right = runs.correct.count(_TRIALS), runs.correct.sum(_TRIALS)
    bounds = [
        stats.binomtest(int(k), int(count.max())).proportion_ci(0.95, "wilson")
        for k in np.ravel(right)
    ]
    low, high = (
        right.copy(data=np.reshape(side, right.shape)) for side in zip(*bounds, strict=True)
    )
    return xr.Dataset(
        {
            "accuracy": right / count,
            "low": low,
            "high": high,
            "energy": runs.energy.mean(_TRIALS),
            "energy_ci": 1.96 * runs.energy.std(_TRIALS) / count**0.5,
            "rms_error": (runs.error**2).mean(_TRIALS) ** 0.5,
            **tuned.data_vars,
        }
    )


def circuit_activities(**how: Any) -> dict[str, xr.DataArray]:
    """Each circuit's activity in the protocol ``task-activity``, by the name of its strategy."""
    how = {"progress": False, **how}
    return {
        name: circuit_activity(Protocol.from_yaml("task-activity", {"model": model}).run(**how))
        for name, model in CIRCUITS.items()
    }


def recovery(activity: xr.DataArray, seeds: int = 20, **sampling: Any) -> xr.DataArray:
    """The blind verdict on each of `seeds` virtual recordings. See `virtual_recording`."""
    recordings = (virtual_recording(activity, seed=seed, **sampling) for seed in range(seeds))
    verdicts = [
        analysis.classify(each, seed=seed).verdict.item() for seed, each in enumerate(recordings)
    ]
    return xr.DataArray(verdicts, {"seed": np.arange(seeds)}, name="verdict")
