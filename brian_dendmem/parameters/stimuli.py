"""Stimuli as data. A protocol's epoch holds a list of them, which is summed."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from brian_dendmem.errors import InputError
from brian_dendmem.parameters.frozen import Frozen
from brian_dendmem.parameters.weights import Array
from brian_dendmem.tasks import angular_difference


def bell(angles: Array, location: float, width: float) -> Array:
    """A Gaussian of height 1 on the circle, whose SD is `width` degrees."""
    return np.exp(angular_difference(angles, location) ** 2 / (-2 * width**2))


class UniformStimulus(Frozen):
    """The same input to every neuron, ramped over the epoch if it has a `final_amplitude`."""

    amplitude: float
    final_amplitude: float | None = None

    @property
    def rise(self) -> float:
        """The change of amplitude over the epoch."""
        return 0.0 if self.final_amplitude is None else self.final_amplitude - self.amplitude

    @property
    def travel(self) -> float:
        """Degrees moved over the epoch."""
        return 0.0

    def shape(self, angles: Array) -> Array:
        """The input at the epoch's start, for an amplitude of 1."""
        return np.ones_like(angles)


class RingStimulus(UniformStimulus):
    """A Gaussian bump whose SD is `width` degrees, or uniform input if it has no `location`.

    With a `final_location` it moves there at constant speed: from 350 to 370 is 20 degrees up.
    """

    location: float | None = None
    final_location: float | None = None
    width: float = Field(10.0, gt=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.location is None and {"width", "final_location"} & self.model_fields_set:
            raise InputError("a bump needs a location. Add one, in degrees.", ("location",))
        return self

    @property
    def travel(self) -> float:
        if self.location is None or self.final_location is None:
            return 0.0
        return self.final_location - self.location

    def shape(self, angles: Array) -> Array:
        if self.location is None:
            return super().shape(angles)
        return bell(angles, self.location, self.width)
