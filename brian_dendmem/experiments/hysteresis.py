"""Hysteresis sweeps of any model, and the dendrites' thresholds that they show."""

from typing import Any

import numpy as np
import xarray as xr
from brian2.units import Hz
from brian2.units.fundamentalunits import get_dimensions

from brian_dendmem.errors import InputError
from brian_dendmem.parameters.arithmetic import evaluate
from brian_dendmem.parameters.frozen import plain
from brian_dendmem.protocols.presets import model_of
from brian_dendmem.protocols.protocol import Protocol
from brian_dendmem.result_files import repeat_names


def hysteresis(
    model: Any,
    start: Any,
    stop: Any,
    step: Any = 1,
    *,
    hold: Any = "1.4 s",
    last: Any = "1 s",
    stimulus: Any = None,
    **options: Any,
) -> Protocol:
    """A protocol that steps the input ``level`` from `start` to `stop` and back.

    Parameters
    ----------
    model
        As in a protocol. To drive the spiking cell's dendrites alone, give it ``autapse: false``.
    start, stop, step
        The amplitude of a rate model's stimulus, on the ring a bump at 180 degrees; or the rate in
        Hz of a periodic train to the spiking cell's dendrites.
    hold, last
        The time at each level, and the stretch at its end that is averaged.
    stimulus
        Another stimulus or a list of them, in terms of ``level``. Each train keeps its phase from
        level to level, unless it says ``in_phase: False``.
    **options
        Further keys of `Protocol`, such as ``sweep``.
    """
    chosen = model_of(model)
    ends = {"from": start, "to": stop, "step": step}
    if stimulus is None:
        stimulus = chosen.cls.Drive.probe("level")
        for key, end in ends.items():
            if get_dimensions(value := evaluate(end)) is Hz.dim and "rate" in stimulus:
                ends[key] = float(value)
    if "in_phase" in chosen.cls.Drive.Stimulus.model_fields:
        stimulus = _in_phase(plain(stimulus))
    repeat = {
        "repeat": {"level": {**ends, "and_back": True}},
        "epochs": [{"duration": hold, "stimulus": stimulus}],
    }
    record = {"epoch_means": {"quantities": chosen.cls.Observables.hysteresis, "last": last}}
    return Protocol(**{"model": chosen, "epochs": [repeat], "record": record, **options})


def _in_phase(stimulus: Any) -> Any:
    """A train that started afresh would make a pair of spikes, which flips a dendrite early."""
    if isinstance(stimulus, list):
        return list(map(_in_phase, stimulus))
    is_train = isinstance(stimulus, dict) and "rate" in stimulus
    return {"in_phase": True, **stimulus} if is_train else stimulus


def dendrite_thresholds(
    result: xr.Dataset, along: str | None = None, v_up: float = -40
) -> xr.Dataset:
    """Each dendrite's thresholds in a hysteresis sweep, by condition and trial.

    ``up`` is the level at which a dendrite is first up, and ``down`` the lowest level at which it
    is still up on the way back. Either is NaN if the sweep never switches the dendrite.

    Parameters
    ----------
    result
        It needs ``v_dend`` or ``n_up`` among its epoch means or ends. A rate model's dendrite k
        is up while at least k are; on the ring that is for each recorded neuron.
    along
        The repeat's name, if there are several.
    v_up
        The mean voltage, in mV, above which a spiking cell's dendrite is up.
    """
    repeats = repeat_names(result)
    if along not in repeats and (along is not None or len(repeats) != 1):
        raise InputError(f"must be the name of one repeat, among {repeats}", ("along",))
    level = result[along or repeats[0]].reset_coords(drop=True).dropna("epoch")
    names = [f"{name}_{kind}" for name in ("v_dend", "n_up") for kind in ("mean", "end")]
    if not (name := next((name for name in names if name in result), None)):
        raise InputError("the result has no dendrites. Record v_dend or n_up under epoch_means.")
    state = result[name].sel(epoch=level.epoch)
    state = state.drop_vars(
        [key for key in state.coords if "epoch" in state[key].dims and key != "epoch"]
    )
    if name.startswith("v_dend"):
        is_up = state > v_up
    else:
        count = np.arange(1, max(round(float(state.max())), 1) + 1)
        is_up = state > xr.DataArray(count, {"dendrite": count}) - 0.5

    rising = level.epoch <= level.idxmax("epoch")
    switched = is_up & ~is_up.shift(epoch=1, fill_value=True)
    dropping = is_up & ~is_up.shift(epoch=-1, fill_value=True)
    thresholds = xr.Dataset(
        {
            "up": level.where(switched & rising).min("epoch"),
            "down": level.where(dropping & (level.epoch >= level.idxmax("epoch"))).min("epoch"),
        }
    )
    for threshold in thresholds.data_vars.values():
        threshold.attrs = dict(level.attrs)
    return thresholds
