"""What the two rate models share: two-state dendrites, and input to the soma."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from brian2 import Equations, ms
from brian2.units.fundamentalunits import DIMENSIONLESS

from brian_dendmem.codegen.rate_step import FAULTS, RateStep
from brian_dendmem.codegen.trials import TrialCode
from brian_dendmem.errors import InputError
from brian_dendmem.models.base import Model, Reader
from brian_dendmem.models.plugs import Drive
from brian_dendmem.models.stability import Inhibition
from brian_dendmem.parameters.stimuli import UniformStimulus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Eqs. 5 and 14. At the start of each step, from the old rates, a dendrite with the weight w is
# up if (it was up or w*r > T_up) and w*r > T_down.
DENDRITES = """
n_up : integer            # this neuron's dendrites that are up
k_up : integer            # the dendrites, on any neuron, that this neuron holds up
r_total : 1               # the sum of r over the ring
T_up : 1 (shared)
T_down : 1 (shared)
"""

INPUTS = """
I_stim : 1                              # the stimulus
I_ext : 1                               # free for summed Synapses from other groups
I_extra = 0 : 1                         # redefine it to add terms of your own
I_noise = sigma * sqrt(ms/dt) * z : 1   # sigma is the SD at a step of 1 ms
z : 1                                   # standard normal, drawn anew each step
sigma : 1 (shared)
"""


class RateDrive(Drive):
    """Sums stimuli into ``I_stim``. The layout is None, or the most bumps that move at once."""

    Stimulus: ClassVar[type[UniformStimulus]] = UniformStimulus
    _MOVING = ("amplitude", "rise", "location", "travel", "width")

    @staticmethod
    def layout_for(epochs: Sequence[Sequence[Mapping[str, Any]]]) -> int | None:
        keys = {key for stimuli in epochs for stimulus in stimuli for key in stimulus}
        if not keys & {"final_amplitude", "final_location"}:
            return None
        return max(sum("final_location" in stimulus for stimulus in stimuli) for stimuli in epochs)

    def attach(self, group: Any) -> list[Any]:
        if self.layout is None:
            return []
        moving = [f"_{key}_{k}" for k in range(self.layout) for key in self._MOVING]
        group.variables.add_arrays(["_steady", "_ramp", *moving], len(group), dtype=np.float64)
        group.uniform.update(moving)
        lines = [
            "_done = (t_in_timesteps - _epoch_start) / _epoch_steps",
            "I_stim = _steady + _done * _ramp",
        ]
        for k in range(self.layout):
            lines += [
                f"_away_{k} = (theta - _location_{k} - _done * _travel_{k}) / 360",
                f"_d_{k} = (_away_{k} - floor(_away_{k} + 0.5)) * (360 / _width_{k})",
                f"I_stim += (_amplitude_{k} + _done * _rise_{k}) * exp(-0.5 * _d_{k} * _d_{k})",
            ]
        return [TrialCode(group, "\n".join(lines), "stimulus", when="start")]

    def values(self, stimuli: Sequence[Any], parameters: Any, dt: float) -> dict[str, Any]:
        angles = parameters.initial_state().get("theta", np.zeros(1))
        still = [(each, each.shape(angles)) for each in stimuli if not each.travel]
        steady = sum(each.amplitude * shape for each, shape in still)
        if self.layout is None:
            return {"I_stim": steady}
        values = {"I_stim": steady, "_steady": steady}
        values["_ramp"] = sum(each.rise * shape for each, shape in still)
        moving = [each for each in stimuli if each.travel]
        for k in range(self.layout):
            for key in self._MOVING:
                values[f"_{key}_{k}"] = (
                    getattr(moving[k], key) if k < len(moving) else key == "width"
                )
        return values

    @staticmethod
    def adds_to(name: str) -> str:
        return "I_stim" if name == "_steady" else name

    def varies(self, stimuli: Sequence[Any]) -> bool:
        return any(each.rise or each.travel for each in stimuli)


_parsed = cache(Equations)


class RateModel(Model, abstract=True):
    """Base of `BistableRing` and `RateAutapse`."""

    soma: ClassVar[str]
    Step = RateStep
    default_dt = 1 * ms
    bounds: ClassVar[dict[Any, float]] = {DIMENSIONLESS: 1e9}

    @classmethod
    def own_equations(cls, parameters: Any) -> Equations:
        return _parsed(cls.soma + DENDRITES + INPUTS)

    def _prepare(self) -> None:
        self.uniform.add("r_total")
        self._inhibition: Inhibition | None = None
        self.variables["n_up"].read_only = True  # it follows from k_up
        self.add_attribute("written_readonly_vars")
        self.written_readonly_vars = {self.variables["n_up"]}

    def get_ready(self, namespace: Mapping[str, Any]) -> None:
        self._inhibition = Inhibition(self, namespace)
        super().get_ready(namespace)
        self.state_updater.forget()

    def check_step(self, read: Reader) -> None:
        if self._inhibition:
            self._inhibition.check(read)

    def fault(self, read: Reader) -> str:
        return FAULTS.get(read("_rate_fault").item(), "")

    def set_states(
        self, values: Any, units: bool = True, format: str = "dict", level: int = 0
    ) -> None:
        super().set_states(values, units, format, level + 1)
        self.state_updater.forget()

    @property
    def weights(self) -> "csr_array":
        """A copy of the weights, as a sparse matrix: entry (i, j) is from neuron j onto i."""
        return self.parameters.wiring().matrix()

    @weights.setter
    def weights(self, value: Any) -> None:
        raise InputError("are fixed once a group is made. Make a new one.", ("weights",))
