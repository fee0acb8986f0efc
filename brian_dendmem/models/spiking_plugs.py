"""The spiking cell's stimuli and quantities in protocols."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from brian_dendmem.codegen.cell_passes import SLOTS
from brian_dendmem.codegen.cell_step import Train
from brian_dendmem.codegen.integrator import Source
from brian_dendmem.errors import InputError
from brian_dendmem.models.plugs import Drive, Observables, Readout
from brian_dendmem.parameters.spiking import CellStimulus, SpikingStimulus

SPIKE_TIMES = Readout(("_recent",), "s", dim="spike", event=True, slots=SLOTS)
_NEVER = 1e18

# `next` is in steps from the epoch's onset, and `count` in periods. A Poisson train, or one in
# phase, is `waiting` at its first turn, which only finds its first spike. No epoch sets `ahead`
# (the next spike's step in the trial) or `before` (the period): there a train in phase finds what
# is left of a cycle. Intervals are drawn by ticks of 0.01 ms, so a train is the same at any dt.
_TRAIN_STATE = ("next", "period", "count", "poisson", "waiting", "to", "tick", "ahead", "before")
_TRAIN = """
_share = _due * (1 - _waiting_{k}) * jump
_phase = _between(_next_{k} - (t_in_timesteps - _epoch_start), 0.0, 1.0)
_to_soma = _where(_to_{k} * _to_{k}, 0.0, 1.0)
_left = _where(_before_{k}, _ahead_{k} - t_in_timesteps, -1.0)
_cycle = _where(_left + 1e-5, _left / _where(_before_{k}, _before_{k}, 1.0), 1.0)
_count_{k} += _due * _where(_waiting_{k}, _cycle, 1.0)
_waiting_{k} *= 1 - _due
_now = floor((_epoch_start + _next_{k}) * dt * 100000 + 1e-4)
_tick_{k} = _where(_due, _larger(_now, _tick_{k} + 1), _tick_{k})
_random = _next_{k} + _interval(_key, {k} + {trains} * _place, _tick_{k}) * _period_{k}
_regular = _count_{k} * _period_{k} + 1e-6
_next_{k} = _where(_due, _where(_poisson_{k}, _random, _regular), _next_{k})
_ahead_{k} = _where(_due, _epoch_start + _next_{k} - 1e-6, _ahead_{k})
_before_{k} = _where(_due, _period_{k}, _before_{k})
"""


class SpikingDrive(Drive):
    """Spike trains and injected current. The layout has the receptor of each train; "" for none."""

    Stimulus: ClassVar[type[CellStimulus]] = SpikingStimulus

    @staticmethod
    def layout_for(epochs: Sequence[Sequence[Mapping[str, Any]]]) -> tuple[str, ...]:
        most = Counter[str]()
        for stimuli in epochs:
            most |= Counter(str(each.get("receptor") or "") for each in stimuli if "rate" in each)
        return tuple(sorted(most.elements()))

    @staticmethod
    def probe(name: str | float) -> dict[str, Any]:
        return {"rate": f"{name} * Hz", "target": "dendrites"}

    def attach(self, group: Any) -> list[Any]:
        for k, gates in enumerate(self.signature(group)):
            names = [f"_{name}_{k}" for name in _TRAIN_STATE]
            group.variables.add_arrays(names, len(group), dtype=np.float64)
            code = _TRAIN.format(k=k, trains=len(self.layout))
            group.state_updater.trains.append(Train(code, f"_next_{k}", f"_to_{k}", gates))
        return []

    def signature(self, group: Any) -> list[Source]:
        def gates(receptor: str, in_soma: bool) -> tuple[str, ...]:
            has = not receptor or receptor in group.receptors(in_soma)
            return group.gate_stems(receptor or None, in_soma) if has else ()

        return [
            Source(tuple(f"{gate}_soma" for gate in gates(receptor, True)), gates(receptor, False))
            for receptor in self.layout
        ]

    def check(self, stimulus: Any, group: Any) -> None:
        group.gate_stems(stimulus.receptor, in_soma=stimulus.reaches(0))
        if (stimulus.dendrite or 0) > (count := group.made_with.n_dendrites):
            problem = f"is {stimulus.dendrite}, but the cell has only {count}"
            raise InputError(problem, ("dendrite",))

    def values(self, stimuli: Sequence[Any], parameters: Any, dt: float) -> dict[str, Any]:
        angles = parameters.angles
        currents = [(each, each.injected * each.shape(angles)) for each in stimuli]
        values: dict[str, Any] = {
            f"I_inj_{i or 'soma'}": sum(current for each, current in currents if each.reaches(i))
            for i in range(parameters.n_dendrites + 1)
        }
        trains = [each for each in stimuli if "rate" in each.model_fields_set]
        for k, receptor in enumerate(self.layout):
            train = next((each for each in trains if (each.receptor or "") == receptor), None)
            state: dict[str, Any] = dict.fromkeys(_TRAIN_STATE[:-2], 0) | {"next": _NEVER}
            if train is not None:
                trains.remove(train)
                per_step = float(train.rate) * dt * train.shape(angles)
                state.update(
                    next=_NEVER * (per_step <= 1 / _NEVER),
                    period=1 / (per_step + (per_step <= 1 / _NEVER)),
                    poisson=train.poisson,
                    waiting=train.poisson or train.in_phase,
                    to=train.dendrite or -(train.target == "dendrites"),
                    tick=-1,
                )
            values.update({f"_{name}_{k}": value for name, value in state.items()})
        return values

    def varies(self, stimuli: Sequence[Any]) -> bool:
        return False

    def is_random(self, stimuli: Sequence[Any]) -> bool:
        return any(each.poisson and float(each.rate) for each in stimuli)


class SpikingObservables(Observables):
    """The spiking cell's quantities."""

    defaults = ("v_soma", "v_dend", "spike_count")
    hysteresis = ("v_dend", "firing_rate")

    def readouts(self, parameters: Any) -> dict[str, Readout]:
        dendrites = tuple(f"v_dend_{i}" for i in parameters.dendrites)
        return {
            "v_soma": Readout(("v_soma",), "mV", 1e-3),
            "v_dend": Readout(dendrites, "mV", 1e-3, across="dendrite"),
            "n_up": Readout(("n_up",)),
            "spike_count": Readout(("spike_count",)),
            "firing_rate": Readout(("firing_rate",), "Hz"),
            "spike_times": SPIKE_TIMES,
        }

    def coordinates(self, parameters: Any) -> dict[str, tuple[str, Any, dict[str, str]]]:
        return {"dendrite": ("dendrite", np.array(parameters.dendrites), {})}
