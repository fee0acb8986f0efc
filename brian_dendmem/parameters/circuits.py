"""Parameters of the task, and of the circuits that do it."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from brian_dendmem.parameters.rate import RingParameters
from brian_dendmem.parameters.stimuli import RingStimulus


class TaskStimulus(RingStimulus):
    """A stimulus of the ring, and whether it is the task's first or second."""

    order: int = Field(1, ge=1, le=2)


class CircuitParameters(RingParameters):
    """What the three circuits share. All rings of a circuit have the same parameters."""

    fixed: ClassVar[tuple[str, ...]] = (*RingParameters.fixed, "context")

    context: int = Field(1, ge=1, le=2)
    leak: float = Field(0.0, ge=0, le=1)
    gain: float = Field(1.0, ge=0)

    def initial_state(self) -> dict[str, Any]:
        return {**super().initial_state(), "ring": np.repeat(np.arange(self.rings), self.n)}


class OverwriteParameters(CircuitParameters):
    """One ring, with `erase` of uniform inhibition as the second stimulus is written."""

    erase: float = Field(6.0, ge=0)


class OrdinalParameters(CircuitParameters):
    """Two rings, of which the context picks one to read."""

    rings: ClassVar[int] = 2

    @property
    def read_ring(self) -> int:
        return self.context - 1


class PreallocateParameters(CircuitParameters):
    """Two rings, of which the first is always read."""

    rings: ClassVar[int] = 2
