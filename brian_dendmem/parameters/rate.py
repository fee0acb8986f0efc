"""Parameters of the two rate models. The defaults are the paper's."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from brian2.units import ms
from brian2.units.fundamentalunits import Quantity
from pydantic import Field, model_validator

from brian_dendmem import limits
from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.frozen import Positive, plain
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.units import as_text
from brian_dendmem.parameters.weights import (
    Array,
    Feedback,
    Matrix,
    Points,
    PowerLaw,
    Weights,
)
from brian_dendmem.parameters.wiring import Wiring, autapse_wiring, ring_wiring


class RateParameters(ModelParameters):
    """Rate neurons with two-state dendrites. Rates and thresholds are plain numbers."""

    fixed: ClassVar[tuple[str, ...]] = ("weights",)

    tau: Positive = 50 * ms
    T_up: float = Field(9.0, ge=0)
    T_down: float = Field(2.0, ge=0)
    weights: Weights = PowerLaw()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.T_down > self.T_up:
            raise InputError(
                f"T_down ({self.T_down:g}) is above T_up ({self.T_up:g}). "
                "Lower T_down or raise T_up.",
                ("T_down" if "T_down" in self.model_fields_set else "T_up",),
            )
        if self.tau.ndim:
            raise InputError("must be one value", ("tau",))
        return self

    @property
    def circuit(self) -> Feedback:
        """The constants of the theory."""
        raise NotImplementedError

    @property
    def distances(self) -> Array:
        """The distances at which the model has weights, from 0 in even steps."""
        raise NotImplementedError

    @property
    def reach(self) -> float:
        """The end of the continuum of distances."""
        return 180.0 if self.circuit.is_ring else float(len(self.distances))

    def incoming(self) -> tuple[Array, Array]:
        """The weights onto neuron 0's dendrites, and the degrees to each one's source."""
        wiring, n = self.wiring(), self.neurons // self.rings
        if wiring.row.any():
            row = wiring.matrix()[[0]].tocoo()
            w, steps = row.data, row.col
        else:
            w, steps = wiring.weight[:-1], wiring.offset[:-1]
        return w, np.minimum(steps, n - steps) * 360 / n

    def _wire(self, circuit: Feedback | None) -> Wiring:
        raise NotImplementedError

    def wiring(self) -> Wiring:
        """The sorted dendrites."""
        with under("weights"):
            return self._wire(self.circuit if self.weights.designed else None)

    def tables(self) -> dict[str, np.ndarray]:
        wiring = self.wiring()
        return {"_row": wiring.row, "_reach": wiring.offset, "_weight": wiring.weight}

    def check_step(self, dt: Quantity) -> None:
        if self.tau < dt:
            raise InputError(
                f"{as_text(self.tau)} is shorter than the time step of {as_text(dt)}, so the "
                "integration would overshoot. Raise tau or lower dt.",
                ("tau",),
            )

    @classmethod
    def portable(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "weights" not in values:
            return values
        with under("weights"):
            weights = Weights.completed(values["weights"], cls.model_fields["weights"].default)
            if not isinstance(weights, Mapping):
                weights = Weights.parse(weights, {})
            elif weights["kind"] == Matrix.kind:
                source = {key: weights[key] for key in Matrix.SOURCES if key in weights}
                rest = {key: value for key, value in weights.items() if key not in source}
                weights = {**rest, "data": Matrix.from_keys(source, {}).data}
        weights = plain(weights)
        if isinstance(points := weights.get("points"), Points):  # its own, as it may read more
            weights["points"] = Points(points.function, points.known)
        return {**values, "weights": weights}


@lru_cache(maxsize=4)
def _preferred(n: int, rings: int) -> Array:
    """One array for all conditions, which a batch then sends once."""
    angles = np.tile(np.arange(n) * 360 / n, rings)
    angles.flags.writeable = False
    return angles


class RingParameters(RateParameters):
    """Eqs. 13 and 14. Unless given, `beta` is 360/n and `w_inh` is 1/n."""

    sizes = ("n",)

    n: int = Field(360, ge=1, le=limits.NEURONS)
    beta: float = Field(default_factory=lambda known: 360 / known.get("n", 360), ge=0)
    w_inh: float = Field(default_factory=lambda known: 1 / known.get("n", 360), ge=0)

    @property
    def neurons(self) -> int:
        return self.rings * self.n

    @property
    def read_ring(self) -> int:
        """The ring whose bump is the trial's."""
        return 0

    @property
    def angles(self) -> Array:
        """Each neuron's preferred angle, in degrees."""
        return np.arange(self.n) * 360 / self.n

    def initial_state(self) -> dict[str, Any]:
        return {"theta": _preferred(self.n, self.rings)}

    @property
    def circuit(self) -> Feedback:
        density = self.n / 360
        return Feedback(self.T_up, 2 * self.beta * density, self.w_inh * density, is_ring=True)

    @property
    def distances(self) -> Array:
        return self.angles[: self.n // 2 + 1]

    def _wire(self, circuit: Feedback | None) -> Wiring:
        return ring_wiring(self.weights, self.n, circuit)


class RateAutapseParameters(RateParameters):
    """Eqs. 5 to 8, with the weights 4/(x+1) of Fig. 3B."""

    fixed = ("n_dendrites", "weights")

    n_dendrites: int = Field(360, ge=1, le=limits.NEURONS)
    beta: float = Field(1.0, ge=0)
    weights: Weights = PowerLaw(scale=4, offset=1, power=1)

    @property
    def circuit(self) -> Feedback:
        return Feedback(self.T_up, self.beta, 0.0, is_ring=False)

    @property
    def distances(self) -> Array:
        return np.arange(self.n_dendrites, dtype=float)

    def _wire(self, circuit: Feedback | None) -> Wiring:
        return autapse_wiring(self.weights, self.n_dendrites, circuit)
