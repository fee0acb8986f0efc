"""Parameters and stimuli of the spiking ring. Constants that are not named here are the cell's."""

from typing import Any, ClassVar, Self

import numpy as np
from brian2.units import ms, mV
from brian2.units.fundamentalunits import Quantity
from pydantic import Field, model_validator

from brian_dendmem import limits
from brian_dendmem.errors import InputError
from brian_dendmem.parameters.frozen import NotNegative, Positive
from brian_dendmem.parameters.spiking import CONDUCTANCE, CURRENT, CellParameters, CellStimulus
from brian_dendmem.parameters.stimuli import bell
from brian_dendmem.parameters.wiring import log_normal


class SpikingRingParameters(CellParameters):
    """Each constant may also be an array, with one value for each cell of the ring."""

    sizes: ClassVar[tuple[str, ...]] = ("n", "n_dendrites")
    fixed: ClassVar[tuple[str, ...]] = ("V_init", "jitter_seed")
    indirect: ClassVar[tuple[str, ...]] = (*CellParameters.indirect, "NMDA_slope", "jitter")
    read_ring: ClassVar[int] = 0

    n: int = Field(128, ge=2, le=limits.RING_CELLS)
    n_dendrites: int = Field(21, ge=1, le=limits.DENDRITES)
    recurrent: bool = True  # whether spikes reach the dendrites of the cells around

    g_ds: NotNegative = 0.01 * CONDUCTANCE
    eta: NotNegative = Quantity(1.4)
    I_ton: Quantity = -21 * CURRENT

    # The dendrite for the cell k places on has g_NMDA / (NMDA_slope |k| + NMDA_offset)**NMDA_power,
    # times a log-normal factor of mean 1 whose coefficient of variation is `jitter`.
    NMDA_slope: NotNegative = Quantity(1.25)
    NMDA_offset: Positive = Quantity(7.5)
    jitter: float = Field(0.0, ge=0, le=10)
    jitter_seed: int = Field(0, ge=0)

    w_inh: NotNegative = 0.002 * CONDUCTANCE  # what each spike adds to every soma's inhibition
    tau_inh: Positive = 10 * ms
    E_inh: Quantity = -80 * mV
    g_erase: NotNegative = 0 * CONDUCTANCE  # steady inhibition on top

    tau_rate: Positive = 100 * ms  # of the filter that gives r; it has no effect on the cells

    @model_validator(mode="before")
    @classmethod
    def _check_lengths(cls, values: Any) -> Any:
        n = values.get("n", cls.model_fields["n"].default)
        for name, value in values.items():
            if name != "g_NMDA_each" and isinstance(value, np.ndarray) and value.size not in (1, n):
                raise InputError(f"has {value.size} values. Give 1, or one per cell.", (name,))
        return values

    @model_validator(mode="after")
    def _check_ring(self) -> Self:
        if self.n_dendrites % 2 == 0 or self.n_dendrites > self.n:
            raise InputError(
                f"must be odd, and at most n = {self.n}: a cell has one dendrite for its own "
                "spikes, and as many for the cells on either side",
                ("n_dendrites",),
            )
        return self

    @property
    def neurons(self) -> int:
        return self.n

    @property
    def offsets(self) -> np.ndarray:
        return np.arange(self.n_dendrites) - self.n_dendrites // 2

    def ranks(self) -> np.ndarray:
        return np.abs(self.offsets)[:, None] * np.asarray(self.NMDA_slope)

    def conductances(self) -> np.ndarray:
        if not self.jitter:
            return super().conductances()
        factors = log_normal(self.jitter, self.jitter_seed, self.n_dendrites * self.n)
        return super().conductances() * factors.reshape(-1, self.n)

    def initial_state(self) -> dict[str, Any]:
        return {**super().initial_state(), "theta": self.angles}


class SpikingRingStimulus(CellStimulus):
    """A current of this `amplitude`, Poisson trains of this `rate`, or both.

    They fall off as a Gaussian whose SD is `width` degrees; without a `location` they are uniform.
    """

    current_key = "amplitude"

    amplitude: Quantity = 0 * CURRENT
    poisson: bool = True
    location: float | None = None
    width: float = Field(22.5, gt=0)

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if self.location is None and "width" in self.model_fields_set:
            raise InputError("a bump needs a location. Add one, in degrees.", ("location",))
        return self

    def shape(self, angles: np.ndarray) -> Any:
        return 1.0 if self.location is None else bell(angles, self.location, self.width)


class SpikingOverwriteParameters(SpikingRingParameters):
    """The ring, with `erase` of uniform inhibition as the second stimulus is written."""

    fixed: ClassVar[tuple[str, ...]] = (*SpikingRingParameters.fixed, "context")

    context: int = Field(1, ge=1, le=2)
    leak: float = Field(0.0, ge=0, le=1)
    erase: NotNegative = 0.5 * CONDUCTANCE


class SpikingTaskStimulus(SpikingRingStimulus):
    """A stimulus of the spiking ring, and whether it is the task's first or second."""

    order: int = Field(1, ge=1, le=2)
