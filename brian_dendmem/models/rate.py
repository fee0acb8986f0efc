"""What the two rate models share: two-state dendrites, and input to the soma."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from brian2 import Equations, Quantity, ms
from brian2.core.variables import VariableView
from brian2.units.fundamentalunits import DIMENSIONLESS

from brian_dendmem.codegen.rate_step import FAULTS, RateStep
from brian_dendmem.codegen.trials import TrialCode
from brian_dendmem.errors import InputError
from brian_dendmem.models.base import Model, Reader
from brian_dendmem.models.plugs import Drive
from brian_dendmem.models.stability import Inhibition
from brian_dendmem.parameters import uneven
from brian_dendmem.parameters.stimuli import UniformStimulus
from brian_dendmem.parameters.wiring import leading

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Eqs. 5 and 14. At the start of each step, from the old state, a dendrite with the weight w is
# up if (it was up or w*output > T_up) and w*output > T_down.
DENDRITES = """
output = r : 1            # what this neuron's outgoing dendrites receive
n_up : integer            # this neuron's dendrites that are up
k_up : integer            # the dendrites, on any neuron, that this neuron holds up
r_total : 1               # the sum of r over the ring
"""

EVEN = """
T_up : 1 (shared)
T_down : 1 (shared)
"""

UNEVEN = """
T_up : 1                  # of the dendrites that this neuron bears; their mean, if they differ
T_down : 1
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
        thresholds = UNEVEN if "T_up" in parameters.varying else EVEN
        return _parsed(cls.soma + DENDRITES + thresholds + INPUTS + cls.couplings(parameters))

    @classmethod
    def couplings(cls, parameters: Any) -> str:
        """The equations of what else joins the neurons."""
        return ""

    def _prepare(self) -> None:
        self.uniform.add("r_total")
        self._inhibition: Inhibition | None = None
        for name in sorted(self.made_with.varying & uneven.STREAMS.keys()):
            if name in self.equations and name not in self.equations.parameter_names:
                raise InputError("has no effect, as an equation redefines it. Drop one.", (name,))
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

    def check_change(self, parameters: Any, running: bool = True) -> None:
        super().check_change(parameters, running)
        for name in sorted(parameters.varying & uneven.STREAMS.keys()):
            self._for_all_trials(name, parameters)
        if (parameters.coupling() is None) != (self.made_with.coupling() is None):
            problem = f"is uniform in {self.name}, as that was made. Make the group with one."
            raise InputError(problem, ("inhibition",))
        if self.state_updater.words and not running:
            reach = parameters.wiring().counts.max()
            if reach > self.state_updater.most_dendrites:
                problem = f"reach more dendrites than {self.name} has room for. Make it with these."
                raise InputError(problem, ("weights",))

    def __setattr__(self, name: str, value: Any, level: int = 0) -> None:
        """An uneven parameter can be assigned whatever it can be given, in place of all it had."""
        is_code = isinstance(value, str | VariableView)
        if name in uneven.STREAMS and "variables" in vars(self) and not is_code:
            if name in self.made_with.varying:
                value = self._reassign(name, value)
            elif np.size(value) > 1 or isinstance(value, Mapping):
                self.check_change(self.made_with.replace(**{name: value}))
        super().__setattr__(name, value, level=level + 1)

    def _reassign(self, name: str, value: Any) -> Any:
        """Fill the parameter's table, and give the values of its variable."""
        now = self.parameters.reassigned(name, value)
        values, table = self._for_all_trials(name, now), now.later_tables(now).get(f"_each_{name}")
        if table is not None:
            self.variables[f"_each_{name}"].resize(len(table))
            self.variables[f"_each_{name}"].set_value(table)
        self.made_with = now
        return Quantity(np.resize(np.asarray(values), len(self)), dim=self.variables[name].dim)

    def _for_all_trials(self, name: str, parameters: Any) -> Any:
        """A parameter's one value, or its values in one trial's neurons or in all."""
        values = parameters.values()[name]
        if np.size(values) not in (1, self.made_with.neurons, len(self)):
            raise InputError(f"has {np.size(values)} values. Give 1 or {len(self)}.", (name,))
        return values

    def get_states(self, vars: Any = None, *arguments: Any, level: int = 0, **options: Any) -> Any:
        """As for any group. With uneven thresholds, a dict also tells which dendrites are up."""
        states = super().get_states(vars, *arguments, level=level + 1, **options)
        if self.state_updater.words and isinstance(states, dict) and "k_up" in states:
            states["_words"] = self._read("_words").copy()
        return states

    def set_states(
        self, values: Any, units: bool = True, format: str = "dict", level: int = 0
    ) -> None:
        if isinstance(values, Mapping) and "_words" in values:
            values = dict(values)
            words = values.pop("_words")
            if np.size(words) != len(self) * self.state_updater.words:
                raise InputError(
                    "come from a group with other dendrites. Copy v alone.", ("values",)
                )
            self.variables["_words"].set_value(words)
        super().set_states(values, units, format, level + 1)
        self.state_updater.forget()

    def thresholds(self, trial: int = 0) -> tuple[Any, Any]:
        """Each dendrite's `T_up` and `T_down` as they are now, indexed as the weights.

        A ring gives sparse matrices, and an autapse arrays by x, with 0 where the weight is.
        """
        wiring, n = self.parameters.wiring(), self.block_size
        source, k = leading(wiring.counts)
        _, target = wiring.locate(source, k)
        found = []
        for name in uneven.THRESHOLDS:
            values = np.resize(self._read(name), len(self)).reshape(-1, n)[trial][target]
            if self.state_updater.words:
                values = uneven.thresholds_at(values, self._read(f"_each_{name}"), n, source, k)
            found.append(self._as_weights(values))
        return found[0], found[1]

    def _as_weights(self, values: np.ndarray) -> Any:
        return self.made_with.wiring().matrix(values)

    @property
    def weights(self) -> csr_array:
        """A copy of the weights, as a sparse matrix: entry (i, j) is from neuron j onto i."""
        return self.parameters.wiring().matrix()

    @weights.setter
    def weights(self, value: Any) -> None:
        raise InputError("are fixed once a group is made. Make a new one.", ("weights",))
