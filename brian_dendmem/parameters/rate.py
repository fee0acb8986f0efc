"""Parameters of the two rate models. The defaults are the paper's."""

from functools import cached_property, lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from brian2.units import ms
from brian2.units.fundamentalunits import Quantity
from pydantic import Field, model_validator

from brian_dendmem import limits
from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters import uneven
from brian_dendmem.parameters.arithmetic import Names
from brian_dendmem.parameters.coupling import Coupling, ring_coupling
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.uneven import THRESHOLDS, Spread
from brian_dendmem.parameters.units import as_text
from brian_dendmem.parameters.weights import (
    Array,
    Feedback,
    Linear,
    Matrix,
    PowerLaw,
    Table,
    Weights,
)
from brian_dendmem.parameters.wiring import Wiring, autapse_wiring, ring_wiring

Uneven = Any  # one number, or any other value that `uneven.parse` gives

_LIKE = {"T_up": 1.0, "T_down": 1.0, "tau": 50 * ms, "beta": 1.0}


class RateParameters(ModelParameters):
    """Rate neurons with two-state dendrites. Rates and thresholds are plain numbers."""

    fixed: ClassVar[tuple[str, ...]] = ("weights",)

    tau: Uneven = 50 * ms
    T_up: Uneven = 9.0
    T_down: Uneven = 2.0
    weights: Weights = PowerLaw()

    @classmethod
    def _evaluate_field(cls, key: str, value: Any, names: Names) -> Any:
        if key in _LIKE:
            return uneven.parse(key, value, _LIKE[key], names)
        return super()._evaluate_field(key, value, names)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if _is_one(self.T_up) and _is_one(self.T_down) and self.T_down > self.T_up:
            raise InputError(
                f"T_down ({self.T_down:g}) is above T_up ({self.T_up:g}). "
                "Lower T_down or raise T_up.",
                ("T_down" if "T_down" in self.model_fields_set else "T_up",),
            )
        if self._shortest_tau == 0:
            raise InputError("must be above zero, but is 0 s", ("tau",))
        return self

    @property
    def n_alike(self) -> int:
        """The neurons that share one wiring: a ring's, or the autapse's one."""
        return self.neurons // self.rings

    @cached_property
    def _uneven(self) -> list[str]:
        return [name for name in _LIKE if not _is_one(getattr(self, name))]

    @property
    def _shortest_tau(self) -> float:
        tau = np.asarray(uneven.by_neuron("tau", self.tau, self.n_alike))
        return float(tau.min() if tau.ndim else tau)

    @property
    def varying(self) -> set[str]:
        names = super().varying.union(self._uneven)
        return names if names.isdisjoint(THRESHOLDS) else names | {*THRESHOLDS}

    @property
    def words(self) -> int:
        """The 32-bit words that hold the state of one neuron's outgoing dendrites.

        Two marks come before the bits. Even thresholds need none.
        """
        if "T_up" not in self.varying:
            return 0
        words = 2 + (int(self.wiring().counts.max()) + 31) // 32
        if words * self.neurons > limits.SYNAPSES:
            problem = "reach too many dendrites for uneven thresholds. Set max_distance or lower n."
            raise InputError(problem, ("weights",))
        return words

    def form(self) -> tuple[Any, ...]:
        return *super().form(), self.words

    def values(self) -> dict[str, Any]:
        values = super().values()
        for name in self._uneven:
            value = uneven.by_neuron(name, getattr(self, name), self.n_alike)
            values[name] = (
                np.tile(value, self.rings) if np.size(value) == self.n_alike > 1 else value
            )
        return values

    def reassigned(self, name: str, value: Any) -> Self:
        """With another value for one of `varying`, and the same wiring and variables."""
        changes = {name: value}
        if isinstance(self.weights, Linear):
            table = self.weights.at(self.distances, self.circuit)
            options = {key: getattr(self.weights, key) for key in Weights.model_fields}
            spacing = np.max(self.distances[:2]) or 1
            changes["weights"] = Table(values=table, spacing=spacing, **options)
        if isinstance(value, int | float | np.ndarray) and np.size(value) == 1:
            changes[name] = {"mean": np.squeeze(value), "cv": 0}
        return self.replace(**changes)

    def _mean(self, name: str) -> float:
        value = getattr(self, name)
        value = value.mean if isinstance(value, Spread) else uneven.by_neuron(name, value, 1)
        return value if type(value) is float else float(np.mean(value))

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
        wiring, n = self.wiring(), self.n_alike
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

    def coupling(self) -> Coupling | None:
        """The inhibition, if it is not uniform."""
        return None

    def tables(self) -> dict[str, np.ndarray]:
        wiring, coupling = self.wiring(), self.coupling()
        tables = {"_row": wiring.row, "_reach": wiring.offset, "_weight": wiring.weight}
        return {**tables, **self.later_tables(self), **(coupling.tables() if coupling else {})}

    def later_tables(self, made: Self) -> dict[str, np.ndarray]:
        tables = {}
        for name in THRESHOLDS if "T_up" in made.varying else ():
            with under(name):
                table = uneven.threshold_table(name, getattr(self, name), made.wiring())
            tables[f"_each_{name}"] = table
        return tables

    def check_step(self, dt: Quantity) -> None:
        if (shortest := self._shortest_tau) < float(dt):
            raise InputError(
                f"{as_text(Quantity(shortest, dim=ms.dim))} is shorter than the time step of "
                f"{as_text(dt)}, so the integration would overshoot. Raise tau or lower dt.",
                ("tau",),
            )

    @classmethod
    def portable(cls, values: dict[str, Any]) -> dict[str, Any]:
        values = dict(values)
        for key, value in values.items():
            with under(key):
                if key in ("weights", "inhibition") and key in cls.model_fields:
                    values[key] = Weights.portable(value, cls.model_fields[key].default)
                elif key in THRESHOLDS and uneven.is_matrix(value):
                    values[key] = uneven.parse(key, value, 1.0, {})
        return values


def _is_one(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, Quantity) and not value.ndim)


@lru_cache(maxsize=4)
def _preferred(n: int, rings: int) -> Array:
    """One array for all conditions, which a batch then sends once."""
    angles = np.tile(np.arange(n) * 360 / n, rings)
    angles.flags.writeable = False
    return angles


class RingParameters(RateParameters):
    """Eqs. 13 and 14. Unless given, `beta` is 360/n and `w_inh` is 1/n."""

    sizes = ("n",)
    fixed: ClassVar[tuple[str, ...]] = ("weights", "inhibition")
    indirect: ClassVar[tuple[str, ...]] = ("inh_total",)

    n: int = Field(360, ge=1, le=limits.NEURONS)
    beta: Uneven = Field(default_factory=lambda known: 360 / known.get("n", 360))
    w_inh: float = Field(default_factory=lambda known: 1 / known.get("n", 360), ge=0)
    inhibition: Weights | None = None

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        for name in self._uneven:
            value = getattr(self, name)
            if isinstance(value, Matrix) and (width := value.entries().shape[0]) != self.n:
                raise InputError(
                    f"is {width} neurons wide, but n is {self.n}. Make them agree.", (name,)
                )
            if isinstance(value, np.ndarray) and value.ndim and value.size % self.n:
                problem = (
                    f"has {value.size} values, but n is {self.n}. Give one, or one for each neuron."
                )
                raise InputError(problem, (name,))
        return self

    def form(self) -> tuple[Any, ...]:
        return *super().form(), self.inhibition is None

    def coupling(self) -> Coupling | None:
        with under("inhibition"):
            return None if self.inhibition is None else ring_coupling(self.inhibition, self.n)

    def values(self) -> dict[str, Any]:
        coupling = self.coupling()
        return super().values() | ({"inh_total": float(coupling.most)} if coupling else {})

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
        return Feedback(
            self._mean("T_up"), 2 * self._mean("beta") * density, self.w_inh * density, is_ring=True
        )

    @property
    def distances(self) -> Array:
        return self.angles[: self.n // 2 + 1]

    def _wire(self, circuit: Feedback | None) -> Wiring:
        return ring_wiring(self.weights, self.n, circuit)


class RateAutapseParameters(RateParameters):
    """Eqs. 5 to 8, with the weights 4/(x+1) of Fig. 3B."""

    fixed = ("n_dendrites", "weights")

    n_dendrites: int = Field(360, ge=1, le=limits.NEURONS)
    beta: Uneven = 1.0
    weights: Weights = PowerLaw(scale=4, offset=1, power=1)

    @model_validator(mode="after")
    def _find_dendrites(self) -> Self:
        """Thresholds for each dendrite are indexed as the weights, and kept as a tuple."""
        for name in THRESHOLDS:
            if isinstance(value := getattr(self, name), Matrix):
                problem = (
                    f"an autapse has no matrix. List its {self.n_dendrites} dendrites' values."
                )
                raise InputError(problem, (name,))
            if isinstance(value, np.ndarray) and value.size == self.n_dendrites:
                vars(self)[name] = tuple(value.tolist())
        return self

    @property
    def circuit(self) -> Feedback:
        return Feedback(self._mean("T_up"), self._mean("beta"), 0.0, is_ring=False)

    @property
    def distances(self) -> Array:
        return np.arange(self.n_dendrites, dtype=float)

    def _wire(self, circuit: Feedback | None) -> Wiring:
        return autapse_wiring(self.weights, self.n_dendrites, circuit)
