"""One rate neuron that excites itself through many bistable dendrites."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from brian_dendmem.errors import InputError
from brian_dendmem.models.plugs import Observables, Readout
from brian_dendmem.models.rate import RateDrive, RateModel
from brian_dendmem.parameters import uneven
from brian_dendmem.parameters.rate import RateAutapseParameters

# Eq. 8, with the rate rectified. rate.py has the dendrites (Eq. 5) and the inputs.
SOMA = """
dv/dt = (-v + feedback + I_stim + I_ext + I_extra + I_noise) / tau : 1
r = clip(v, 0, inf) : 1
feedback = beta*n_up : 1
"""


class RateAutapseObservables(Observables):
    """The rate autapse's quantities."""

    defaults = ("rate",)
    hysteresis = ("rate", "n_up")

    def readouts(self, parameters: Any) -> dict[str, Readout]:
        variables = {"rate": "r", "n_up": "n_up", "feedback": "feedback"}
        return {name: Readout((variable,)) for name, variable in variables.items()}


class RateAutapse(RateModel):
    """Rate neurons, each connected to its own bistable dendrites and to nothing else.

    Parameters
    ----------
    n_dendrites : int
        Dendrites of each neuron, at x = 0, 1, ...; 360.
    tau : Quantity
        The soma's time constant; 50 ms.
    beta : float
        What an up dendrite adds to the rate; 1.
    T_up, T_down : float
        The dendrites' thresholds; 9 and 2. They may be `n_dendrites` values, or a mapping as for
        `BistableRing`. They, `tau` and `beta` may also have a value for each trial's neuron.
    weights
        A profile from `brian_dendmem.weights` or its mapping, or a function of x; 4 / (x + 1).
    trials, seed, sigma, extra, constants, initial, dt, clock, method, namespace, name, order
        See `Model`. Each trial is one neuron. The step is 1 ms.
    """

    preset = "rate-autapse"
    soma = SOMA
    Parameters = RateAutapseParameters
    Drive = RateDrive
    Observables = RateAutapseObservables

    def _assign(self, values: Mapping[str, Any]) -> None:
        own = {name: self._for_all_trials(name, self.made_with) for name in uneven.STREAMS}
        super()._assign({**values, **own})

    def _for_all_trials(self, name: str, parameters: Any) -> Any:
        """Each trial is a neuron, and so draws values of its own."""
        values = uneven.by_neuron(name, getattr(parameters, name), len(self))
        if np.size(values) not in (1, len(self)):
            counts = f"Give one for each neuron ({len(self)})"
            counts += f" or dendrite ({parameters.n_dendrites})" * (name in uneven.THRESHOLDS)
            raise InputError(f"has {np.size(values)} values. {counts}.", (name,))
        return values

    def _as_weights(self, values: np.ndarray) -> Any:
        return np.bincount(self.made_with.wiring().place[:-1], values, self.made_with.n_dendrites)
