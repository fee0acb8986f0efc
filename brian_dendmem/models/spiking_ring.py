"""A ring of the spiking cells, which holds both a place and an amplitude.

The model is this project's own, and stands in neither paper. Its cells are those of spiking.py.
"""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from brian_dendmem.models.circuits import CircuitObservables, shows_second
from brian_dendmem.models.mechanism import Mechanism
from brian_dendmem.models.plugs import Readout
from brian_dendmem.models.ring_group import RingGroup
from brian_dendmem.models.ring_readout import RingObservables
from brian_dendmem.models.spiking import SpikingAutapse
from brian_dendmem.models.spiking_base import SpikingModel
from brian_dendmem.models.spiking_plugs import SpikingDrive, SpikingObservables
from brian_dendmem.parameters.spiking_ring import (
    SpikingOverwriteParameters,
    SpikingRingParameters,
    SpikingRingStimulus,
    SpikingTaskStimulus,
)

# Excitation: the cell's own spike reaches its middle dendrite, and that of the cell k places on
# reaches the dendrite k after the middle, by AMPA and NMDA (Eq. 4).
# Inhibition: each spike in the ring adds w_inh to g_inh in every soma.
INHIBITION = Mechanism(
    """
    I_inh = (g_inh + g_erase) * (V - E_inh) : amp/meter**2
    dg_inh/dt = -g_inh / tau_inh : siemens/meter**2
    """,
    "I_inh",
)

# The rate that the readouts use: the cell's spikes, filtered twice.
RATE = """
dr/dt = (r_rise - r) / tau_rate : Hz
dr_rise/dt = -r_rise / tau_rate : Hz
theta : 1 (constant)   # preferred angle, in degrees
"""

# In context 1 the second stimulus is shut out; in context 2 it comes with inhibition.
GATE = Mechanism(
    """
    I_gate = (1 - leak) * second_on * (2 - context) * (I_inj_soma - I_stim_soma)
             + erase * second_on * (context - 1) * (V - E_inh) : amp/meter**2
    """,
    "I_gate",
)


class SpikingRingDrive(SpikingDrive):
    """Bumps of current, or of Poisson input."""

    Stimulus = SpikingRingStimulus

    @staticmethod
    def probe(name: str | float) -> dict[str, Any]:
        return {"amplitude": f"{name} * nA/mm**2", "location": 180}


class SpikingRingObservables(RingObservables):
    """The ring's quantities, with rates in Hz, and those of each cell."""

    floor: float = Field(5.0, ge=0)  # a lone spike raises r to 3.7 Hz

    def readouts(self, parameters: Any) -> dict[str, Readout]:
        cells = SpikingObservables().readouts(parameters).items()
        ring = super().readouts(parameters)
        del ring["feedback"]
        for name in ring:
            if name.endswith(("rate", "amplitude", "norm")):
                ring[name] = replace(ring[name], unit="Hz")
        return ring | {name: replace(x, dim=x.dim or "neuron") for name, x in cells}

    def coordinates(self, parameters: Any) -> dict[str, tuple[str, Any, dict[str, str]]]:
        offsets: dict[str, Any] = {"offset": ("dendrite", parameters.offsets, {})}
        cells = SpikingObservables().coordinates(parameters)
        return super().coordinates(parameters) | cells | offsets


class SpikingRing(RingGroup, SpikingModel):
    """Rings of spiking cells, each excitatory synapse on a bistable dendrite of its own.

    Parameters
    ----------
    n, n_dendrites : int
        Cells in a ring, and dendrites of each; 128 and 21.
    trials, seed, sigma, extra, dt, clock, namespace, name, order
        See `Model`. The step is 0.25 ms. The constants suit a `sigma` of 3 nA/mm**2.
    **parameters
        The other fields of `SpikingRingParameters`.

    Examples
    --------
    >>> ring = SpikingRing(sigma=3 * nA / mm**2)
    >>> ring.I_inj_soma = ring.gaussian(amplitude=10 * nA / mm**2, location=90)
    """

    preset = "spiking-ring"
    soma: ClassVar[dict[str, Mechanism]] = {**SpikingAutapse.soma, "inhibition": INHIBITION}
    dendrite: ClassVar[dict[str, Mechanism]] = {**SpikingAutapse.dendrite}
    cell = RATE
    sent = "recurrent * jump"
    at_spike: ClassVar[dict[str, str]] = {"r_rise": "1 / tau_rate"}
    at_any_spike: ClassVar[dict[str, str]] = {"g_inh_soma": "w_inh"}
    before_readout, up_array = "_rate = r\n_up = n_up", "_up"
    Parameters: ClassVar[type[SpikingRingParameters]] = SpikingRingParameters
    Drive: ClassVar[type[SpikingDrive]] = SpikingRingDrive
    Observables: ClassVar[type[RingObservables]] = SpikingRingObservables

    def _prepare(self) -> None:
        super()._prepare()
        self.variables.add_array("_rate", len(self), dtype=np.float64)
        self.variables.add_array("_up", len(self), dtype=np.int32)


class SpikingCircuitDrive(SpikingRingDrive):
    """The ring's stimuli, each marked as the task's first or second."""

    Stimulus = SpikingTaskStimulus

    def values(self, stimuli: Any, parameters: Any, dt: float) -> dict[str, Any]:
        return {**super().values(stimuli, parameters, dt), "second_on": shows_second(stimuli)}


class SpikingCircuitObservables(SpikingRingObservables, CircuitObservables):
    """With the quantities that a task scores."""


class SpikingOverwriteCircuit(SpikingRing):
    """The spiking ring in the Remember task. It keeps the first stimulus, or writes over it.

    Parameters
    ----------
    context : int
        1 for Remember 1st, and 2 for Remember 2nd.
    leak : float
        The share of the soma's input that passes the closed gate; 0.
    erase : Quantity
        The inhibition while a second stimulus is written.
    **others
        Those of `SpikingRing`.
    """

    preset = "spiking-overwrite"
    soma: ClassVar[dict[str, Mechanism]] = {**SpikingRing.soma, "gate": GATE}
    cell = RATE + "second_on : 1   # 1 while the second stimulus is shown"
    Parameters = SpikingOverwriteParameters
    Drive = SpikingCircuitDrive
    Observables = SpikingCircuitObservables
