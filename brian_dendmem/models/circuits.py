"""Three ways for bistable rings to solve the Remember-1st/Remember-2nd task.

These circuits are this project's proposal, and stand in neither paper. A circuit sees the
stimulus, the context and whether the second stimulus is on, and nothing else.
"""

from typing import Any, ClassVar

import numpy as np

from brian_dendmem.codegen.bump import FLOOR, read_bump
from brian_dendmem.errors import InputError
from brian_dendmem.models.ring import BistableRing, RingDrive
from brian_dendmem.models.ring_readout import WHOLE, RingObservables
from brian_dendmem.parameters.circuits import (
    CircuitParameters,
    OrdinalParameters,
    OverwriteParameters,
    PreallocateParameters,
    TaskStimulus,
)
from brian_dendmem.parameters.weights import Array

# Eq. 13 for each ring, with a gate on the stimulus and a gain on all excitation.
SOMA = """
dv/dt = (-v + feedback + gain*gate*I_stim - I_erase + I_ext + I_extra + I_noise) / tau : 1
r = clip(v, 0, inf) : 1
feedback = gain*beta*n_up - w_inh*r_inh : 1
gate = leak + (1 - leak)*routed : 1   # routed is 1 where the stimulus is meant to go, else 0
theta : 1 (constant)                  # preferred angle, in degrees
ring : 1 (constant)                   # 0, or 1 in the second ring
context : 1 (shared)                  # 1 to remember the first stimulus, 2 the second
second_on : 1 (shared)                # 1 while the second stimulus is shown
"""

# One ring. In context 1 the second stimulus is shut out; in context 2 it comes with inhibition.
OVERWRITE = """
routed = 1 - second_on*(2 - context) : 1
I_erase = erase*second_on*(context - 1) : 1
"""

# Ring 0 takes the first stimulus, and ring 1 the second. The context picks the ring to read.
ORDINAL = """
routed = 1 - abs(ring - second_on) : 1
I_erase = 0 : 1
"""

# Ring 0 takes the target, and ring 1 the distractor. Ring 0 is read.
PREALLOCATE = """
is_distractor = abs(second_on - (context - 1)) : 1
routed = 1 - abs(ring - is_distractor) : 1
I_erase = 0 : 1
"""


def shows_second(stimuli: Any) -> float:
    """The value of ``second_on`` under an epoch's stimuli."""
    if len({each.order for each in stimuli}) > 1:
        raise InputError("shows the first and the second at once. Give each its own epoch.")
    return float(any(each.order == 2 for each in stimuli))


class CircuitDrive(RingDrive):
    """The ring's stimuli, each marked as the task's first or second."""

    Stimulus = TaskStimulus

    def values(self, stimuli: Any, parameters: Any, dt: float) -> dict[str, Any]:
        return {**super().values(stimuli, parameters, dt), "second_on": shows_second(stimuli)}


class CircuitObservables(RingObservables):
    """The quantities of the ring that is read, and of each as ``ring_location`` and so on."""

    def sources(self, parameters: Any) -> dict[str, Any]:
        return {**super().sources(parameters), "rings": (WHOLE, range(parameters.rings))}

    def coordinates(self, parameters: Any) -> dict[str, tuple[str, Any, dict[str, str]]]:
        found = super().coordinates(parameters)
        return {
            **found,
            "ring": ("ring", np.arange(parameters.rings), {}),
            "neuron_ring": ("neuron", found["neuron"][1] // parameters.n, {}),
        }


class Circuit(BistableRing, abstract=True):
    """Base of the three circuits. Each trial holds its rings one after the other.

    Parameters
    ----------
    context : int
        1 for Remember 1st, and 2 for Remember 2nd.
    leak : float
        The share of a stimulus that passes a closed gate; 0.
    gain : float
        Scales the stimulus and the dendrites' output, as a neuromodulator might; 1.
    **others
        Those of `BistableRing`.
    """

    Parameters: ClassVar[type[CircuitParameters]]
    Drive = CircuitDrive
    Observables = CircuitObservables

    def _prepare(self) -> None:
        super()._prepare()
        self.uniform.add("ring")
        self.variables["ring"].read_only = True

    def show(self, order: int, location: Any, amplitude: Any = 30, width: Any = 10) -> None:
        """Turn the first or the second stimulus on. `order` is 1 or 2."""
        self.second_on = TaskStimulus(amplitude=0, order=order).order - 1
        self.I_stim = self.gaussian(amplitude, location, width)

    def blank(self) -> None:
        """Turn the stimulus off."""
        self.second_on, self.I_stim = 0, np.zeros(len(self))

    def report(self, floor: float = FLOOR) -> Array:
        """Each trial's answer in degrees, from the present state; NaN if it holds none."""
        read = self.parameters.replace(context=self.variables["context"].item()).read_ring
        r, n_up = (
            np.reshape(x[:], (self.trials, -1, self.n))[:, read] for x in (self.r, self.n_up)
        )
        return read_bump(r, n_up, floor=floor).location


class OverwriteCircuit(Circuit):
    """One ring. `erase`, 6 by default, inhibits it while a second stimulus is written."""

    preset = "overwrite"
    soma = SOMA + OVERWRITE
    Parameters = OverwriteParameters


class OrdinalCircuit(Circuit):
    """A ring for each stimulus."""

    preset = "ordinal"
    soma = SOMA + ORDINAL
    Parameters = OrdinalParameters


class PreallocateCircuit(Circuit):
    """A ring for the target, and one for the distractor."""

    preset = "preallocate"
    soma = SOMA + PREALLOCATE
    Parameters = PreallocateParameters
