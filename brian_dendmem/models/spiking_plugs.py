"""The spiking cell's stimuli and quantities in protocols."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from brian_dendmem.codegen.cell_step import Arrivals
from brian_dendmem.errors import InputError
from brian_dendmem.models.plugs import Drive, Observables, Readout
from brian_dendmem.models.ports import noting_share
from brian_dendmem.parameters.spiking import SpikingStimulus

_MOST_PER_STEP = 0.1  # a train delivers at most one spike in a step
_NEVER = 1e18

# `next` is in steps from the epoch's onset, and `count` in periods. A Poisson train's first turn
# delivers nothing, and only draws its first interval. No epoch sets `ahead` (the next spike's step
# in the trial) or `before` (the period), so a train in phase finds there what is left of a cycle.
_TRAIN_STATE = ("next", "period", "count", "poisson", "in_phase", "ahead", "before")
_TRAIN = """
_left = _where(_before_{k}, _ahead_{k} - t_in_timesteps, -1.0)
_count_{k} += _in_phase_{k} * _where(_left + 1, _left / _where(_before_{k}, _before_{k}, 1.0), 1.0)
_next_{k} = _where(_in_phase_{k}, _count_{k} * _period_{k} - 1e-6, _next_{k})
_in_phase_{k} = 0
_due = _where(t_in_timesteps - _epoch_start - _next_{k}, 1.0, 0.0)
_spike = _due * _where(_count_{k} + 0.5 - _poisson_{k}, 1.0, 0.0)
_count_{k} += _due
_random = _next_{k} - log(_uniform(_noise_key, {k}, t_in_timesteps)) * _period_{k}
_regular = _count_{k} * _period_{k} - 1e-6
_next_{k} = _where(_due, _where(_poisson_{k}, _random, _regular), _next_{k})
_ahead_{k} = _where(_period_{k}, _epoch_start + _next_{k} + 1e-6, _ahead_{k})
_before_{k} = _where(_period_{k}, _period_{k}, _before_{k})
"""


class SpikingDrive(Drive):
    """Spike trains and injected current. The layout is the most trains in any epoch."""

    Stimulus = SpikingStimulus

    @staticmethod
    def layout_for(epochs: Sequence[Sequence[Mapping[str, Any]]]) -> int:
        return max(sum("rate" in stimulus for stimulus in stimuli) for stimuli in epochs)

    @staticmethod
    def probe(name: str | float) -> dict[str, Any]:
        return {"rate": f"{name} * Hz", "target": "dendrites"}

    def attach(self, group: Any) -> list[Any]:
        compartments = range(group.parameters.n_dendrites + 1)
        trains = []
        for k in range(self.layout):
            names = [*_TRAIN_STATE, *(f"to_{i}" for i in compartments)]
            group.variables.add_arrays([f"_{n}_{k}" for n in names], len(group), dtype=np.float64)
            lines = [_TRAIN.format(k=k), noting_share("_spike * jump", "jump")]
            lines += [group.arrival(i, f"_spike * _to_{i}_{k}") for i in compartments]
            trains.append(Arrivals(group, "\n".join(lines), k))
        return trains

    def signature(self, group: Any) -> object:
        return self.layout, group.arrival(0), group.arrival(1)

    def values(self, stimuli: Sequence[Any], parameters: Any, dt: float) -> dict[str, Any]:
        compartments = range(parameters.n_dendrites + 1)
        for each in stimuli:
            if (each.dendrite or 0) > parameters.n_dendrites:
                problem = f"is {each.dendrite}, but the cell has only {parameters.n_dendrites}"
                raise InputError(problem, ("dendrite",))
            if float(each.rate) * dt > _MOST_PER_STEP:
                problem = f"is over {_MOST_PER_STEP / dt:g} Hz, too fast for the step. Lower dt."
                raise InputError(problem, ("rate",))
        values: dict[str, Any] = {
            f"I_inj_{i or 'soma'}": sum(float(each.current) for each in stimuli if each.reaches(i))
            for i in compartments
        }
        trains = [each for each in stimuli if "rate" in each.model_fields_set]
        for k in range(self.layout):
            train = (
                trains[k] if k < len(trains) and float(trains[k].rate) * dt > 1 / _NEVER else None
            )
            values[f"_count_{k}"] = 0
            values[f"_next_{k}"] = _NEVER if train is None else -1 if train.poisson else -1e-6
            values[f"_period_{k}"] = 1 / (float(train.rate) * dt) if train else 0
            values[f"_poisson_{k}"] = bool(train and train.poisson)
            values[f"_in_phase_{k}"] = bool(train and train.in_phase and not train.poisson)
            values.update({f"_to_{i}_{k}": bool(train and train.reaches(i)) for i in compartments})
        return values

    def varies(self, stimuli: Sequence[Any]) -> bool:
        return any(float(each.rate) for each in stimuli)

    def is_random(self, stimuli: Sequence[Any]) -> bool:
        return any(each.poisson for each in stimuli)


class SpikingObservables(Observables):
    """The spiking cell's quantities."""

    defaults = ("v_soma", "v_dend", "spike_count")
    hysteresis = ("v_dend", "firing_rate")

    def readouts(self, parameters: Any) -> dict[str, Readout]:
        dendrites = tuple(f"v_dend_{i}" for i in parameters.dendrites)
        return {
            "v_soma": Readout(("v_soma",), "mV", 1e-3),
            "v_dend": Readout(dendrites, "mV", 1e-3, dim="dendrite"),
            "n_up": Readout(("n_up",)),
            "spike_count": Readout(("spike_count",)),
            "firing_rate": Readout(("firing_rate",), "Hz"),
            "spike_times": Readout(("spike",), "s", dim="spike", event=True),
        }

    def coordinates(self, parameters: Any) -> dict[str, tuple[str, Any, dict[str, str]]]:
        return {"dendrite": ("dendrite", np.array(parameters.dendrites), {})}
