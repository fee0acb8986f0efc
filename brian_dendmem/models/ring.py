"""The ring of rate neurons with bistable dendrites."""

from typing import TYPE_CHECKING, Any

import numpy as np

from brian_dendmem.errors import InputError
from brian_dendmem.models.rate import RateDrive, RateModel
from brian_dendmem.models.ring_group import RingGroup
from brian_dendmem.models.ring_readout import RingObservables
from brian_dendmem.parameters.rate import RingParameters
from brian_dendmem.parameters.stimuli import RingStimulus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Eq. 13, with rates rectified. rate.py has the dendrites (Eq. 14) and the inputs.
SOMA = """
dv/dt = (-v + feedback + I_stim + I_ext + I_extra + I_noise) / tau : 1
r = clip(v, 0, inf) : 1
feedback = beta*n_up - w_inh*r_inh : 1
theta : 1 (constant)      # preferred angle, in degrees
"""

UNIFORM_INHIBITION = """
r_inh = r_total : 1
"""

WEIGHTED_INHIBITION = """
r_inh : 1                 # the sum over j of inhibition[i, j] * r[j]
inh_total : 1 (shared)    # the greatest sum of a row of the inhibition
"""


class RingDrive(RateDrive):
    """Bumps and uniform input."""

    Stimulus = RingStimulus

    @staticmethod
    def probe(name: str | float) -> dict[str, Any]:
        return {"amplitude": name, "location": 180}


class BistableRing(RingGroup, RateModel):
    """Rings of rate neurons, each excitatory synapse on a bistable dendrite of its own.

    Parameters
    ----------
    n : int
        Neurons in a ring; 360.
    tau : Quantity
        The soma's time constant; 50 ms.
    beta : float
        What an up dendrite adds to the rate; 360/n. It and `tau` may have a value for each neuron,
        listed or as ``{"mean": 1, "cv": 0.1, "per": "neuron", "seed": 1}``.
    w_inh : float
        The inhibition's strength; 1/n.
    inhibition
        Weights of any kind by which neuron j inhibits neuron i, times `w_inh`; 1 everywhere.
    T_up, T_down : float
        The dendrites' thresholds; 9 and 2. They may differ by neuron as `beta` may, or by dendrite:
        as a matrix that is indexed as the weights, or with ``"per": "dendrite"``.
    weights
        A kind from `brian_dendmem.weights` or its mapping, a function of distance in degrees, or
        a dense or sparse matrix; 18 / (distance + 2)**2.
    trials, seed, sigma, extra, constants, initial, dt, clock, method, namespace, name, order
        See `Model`. The step is 1 ms.

    Examples
    --------
    >>> ring = BistableRing()
    >>> ring.I_stim = ring.gaussian(amplitude=16, location=180)
    """

    preset = "ring"
    soma = SOMA
    Parameters = RingParameters
    Drive = RingDrive
    Observables = RingObservables

    @classmethod
    def couplings(cls, parameters: Any) -> str:
        return UNIFORM_INHIBITION if parameters.inhibition is None else WEIGHTED_INHIBITION

    def _prepare(self) -> None:
        super()._prepare()
        if self.made_with.inhibition is not None:
            is_used = any("r_inh" in each.identifiers for each in self.equations.values())
            if not (is_used and "r_inh" in self.equations.parameter_names):
                problem = (
                    "has no effect, as the equations redefine r_inh or do not use it. Drop it."
                )
                raise InputError(problem, ("inhibition",))
            self.variables["inh_total"].read_only = True
            self.written_readonly_vars.add(self.variables["inh_total"])

    def dendrites(self, trial: int = 0, k_up: Any = None) -> csr_array:
        """Which dendrites are up: entry (i, j) is the dendrite of neuron i that neuron j feeds.

        With even thresholds, pass one time's `k_up`, from a StateMonitor, for the state at that
        time. In a circuit of two rings, `trial` counts rings.
        """
        step, words = self.state_updater, None
        if step.words:
            if k_up is not None:
                problem = (
                    "does not tell which dendrites are up, as the thresholds are uneven. Drop it."
                )
                raise InputError(problem, ("k_up",))
            words = self._read("_words").reshape(self.blocks, -1)[trial]
        counts = np.asarray(self.k_up[:] if k_up is None else k_up).reshape(-1, self.n)
        return self.parameters.wiring().matrix(True, step.up_dendrites(counts[trial], words))
