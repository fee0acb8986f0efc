"""Parameters and stimuli of the spiking cell. The defaults are the paper's."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from brian2.units import Hz, mm, ms, mV, nA, nF, uS
from brian2.units.fundamentalunits import Quantity
from pydantic import Field, model_validator

from brian_dendmem import limits
from brian_dendmem.errors import InputError
from brian_dendmem.parameters.frozen import Frozen, NotNegative, Positive
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.units import as_text

CONDUCTANCE = uS / mm**2
CURRENT = nA / mm**2


class CellParameters(ModelParameters):
    """The constants of Eqs. 1 to 4."""

    sizes: ClassVar[tuple[str, ...]] = ("n_dendrites",)
    fixed: ClassVar[tuple[str, ...]] = ("V_init",)
    indirect: ClassVar[tuple[str, ...]] = ("NMDA_offset", "NMDA_power")

    n_dendrites: int = Field(10, ge=1, le=limits.DENDRITES)
    # Each dendrite's NMDA conductance, in place of the formula below.
    g_NMDA_each: NotNegative = Quantity([], dim=CONDUCTANCE.dim)

    C: Positive = 10 * nF / mm**2
    g_L: NotNegative = 0.5 * CONDUCTANCE
    E_L: Quantity = -80 * mV
    g_ds: NotNegative = 0.007 * CONDUCTANCE
    eta: NotNegative = Quantity(2.0)  # the soma's area over a dendrite's

    I_ton: Quantity = -17.2 * CURRENT
    g_stim: NotNegative = 5.2 * CONDUCTANCE
    V_th: Quantity = -50 * mV
    V_spike: Quantity = 30 * mV
    t_spike: Positive = 3 * ms
    V_reset: Quantity = -80 * mV

    g_Kir: NotNegative = 8.6 * CONDUCTANCE
    E_Kir: Quantity = -90 * mV
    V_Kir: Quantity = -100 * mV
    k_Kir: Quantity = 0.1 / mV
    Kir_scale: NotNegative = Quantity(1.0)  # 0 is a full block

    g_AMPA: NotNegative = 0.38 * CONDUCTANCE
    E_AMPA: Quantity = 0 * mV
    tau_AMPA: Positive = 2 * ms

    # Dendrite i, counted from 1, has g_NMDA / (i + NMDA_offset) ** NMDA_power.
    g_NMDA: NotNegative = 48 * CONDUCTANCE
    NMDA_offset: NotNegative = Quantity(4.5)
    NMDA_power: NotNegative = Quantity(0.54)
    NMDA_scale: NotNegative = Quantity(1.0)  # 0 is a full block
    E_NMDA: Quantity = 0 * mV
    Mg: NotNegative = Quantity(0.15)
    k_Mg: Quantity = 0.08 / mV
    tau_NMDA: Positive = 100 * ms

    g_GABA: NotNegative = 10 * CONDUCTANCE
    E_GABA: Quantity = -80 * mV
    tau_GABA: Positive = 10 * ms

    jump: NotNegative = Quantity(0.5)  # the share of closed channels that a spike opens
    V_init: Quantity = -70 * mV
    V_up: Quantity = -40 * mV  # a dendrite above it counts as up; it has no effect on the cell

    @model_validator(mode="after")
    def _check(self) -> Self:
        own = self._in_si()
        each = np.atleast_1d(own.pop("g_NMDA_each"))
        sizes = {value.size for value in own.values()} - {1}
        if len(sizes) > 1:
            raise InputError(f"has arrays of the lengths {sorted(sizes)}. Give one value per cell.")
        if each.size and each.shape != (self.n_dendrites,):
            raise InputError(f"needs n_dendrites = {self.n_dendrites} values", ("g_NMDA_each",))
        if (own["V_reset"] >= own["V_th"]).any():
            raise InputError("must lie below V_th, or the cell never stops firing", ("V_reset",))
        if (own["jump"] > 1).any():
            raise InputError("is a share of the closed channels, so at most 1", ("jump",))
        return self

    def _in_si(self) -> dict[str, np.ndarray]:
        """The fields without their units, whose checks would slow a sweep of many values."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @property
    def dendrites(self) -> range:
        """The dendrites' numbers."""
        return range(1, self.n_dendrites + 1)

    @property
    def angles(self) -> np.ndarray:
        """Each cell's preferred angle, in degrees."""
        return np.arange(self.neurons) * 360 / self.neurons

    @property
    def offsets(self) -> np.ndarray:
        """For each dendrite, how many cells further on lies the one whose spikes it takes."""
        return np.zeros(self.n_dendrites, int)

    def ranks(self) -> np.ndarray:
        """What stands for i in the formula of `g_NMDA`, with a row for each dendrite."""
        return np.array(self.dendrites, float)[:, None]

    def conductances(self) -> np.ndarray:
        """Those of NMDA in SI, before `NMDA_scale`, by dendrite; and by cell if cells differ."""
        if self.g_NMDA_each.size:
            return np.asarray(self.g_NMDA_each).reshape(-1, 1)
        divisors = (self.ranks() + np.asarray(self.NMDA_offset)) ** np.asarray(self.NMDA_power)
        return np.asarray(self.g_NMDA) / divisors

    def nmda(self, i: int) -> Quantity:
        """The NMDA conductance of dendrite `i`, before `NMDA_scale`."""
        return Quantity(self.conductances()[i - 1].squeeze(), dim=CONDUCTANCE.dim)

    def values(self) -> dict[str, Any]:
        rows = self.conductances()
        each = rows[:, 0].tolist() if rows.shape[1] == 1 else rows
        values = super().values() | {f"g_NMDA_{i}": row for i, row in enumerate(each, 1)}
        del values["g_NMDA_each"], values["g_NMDA"]
        return values

    def initial_state(self) -> dict[str, Any]:
        voltages = ["v_soma", *(f"v_dend_{i}" for i in self.dendrites)]
        return {**dict.fromkeys(voltages, self.V_init), "last_spike": -np.inf, "interval": np.inf}

    def check_step(self, dt: Quantity) -> None:
        soma = np.asarray(self.g_L) + self.n_dendrites * np.asarray(self.g_ds)
        tau = np.asarray(self.C) / np.maximum(soma, 1e-300)
        if float(dt) > (longest := np.min(np.minimum(tau, np.asarray(self.t_spike)))):
            raise InputError(
                f"with its conductances, C and t_spike, the cell needs a step under "
                f"{longest * 1e3:.3g} ms, but dt is {as_text(dt)}. Lower dt."
            )


class SpikingParameters(CellParameters):
    """The paper's cell. In a script, each constant may be an array with one value per cell."""

    autapse: bool = True  # whether the cell's spikes reach its own dendrites

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if np.any(np.diff(np.atleast_1d(np.asarray(self.g_NMDA_each))) > 0):
            raise InputError("must fall: put the strongest first", ("g_NMDA_each",))
        return self


class CellStimulus(Frozen):
    """A spike train, an injected current, or both.

    Parameters
    ----------
    rate
        A periodic train starts with a spike at the epoch's onset, and stops before its end.
    in_phase
        Whether it instead finishes, at its own rate, the cycle that the previous epoch's train
        had begun; if none is under way, its first spike comes after one period. Of several
        trains, the first follows the first, and so on.
    poisson
        Whether the train is random, and drawn anew for each trial.
    receptor
        The one mechanism that the train reaches, such as GABA. By default, all excitatory ones.
    target
        The soma, or all dendrites. Give `dendrite`, counted from 1, for a single one.
    """

    current_key: ClassVar[str]

    rate: NotNegative = 0 * Hz
    in_phase: bool = False
    poisson: bool = False
    receptor: str | None = None
    target: Literal["soma", "dendrites"] = "soma"
    dendrite: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given, current = self.model_fields_set, getattr(self, self.current_key)
        if not {"rate", self.current_key} & given or self.rate.ndim or current.ndim:
            raise InputError(f"needs one rate or one {self.current_key}, as in {{rate: 20 Hz}}")
        if float(self.rate) > limits.TRAIN_HZ:
            raise InputError(f"is over {limits.TRAIN_HZ:,} Hz. Use a current instead.", ("rate",))
        for key, what in (("in_phase", "a phase"), ("receptor", "a receptor")):
            if getattr(self, key) and "rate" not in given:
                raise InputError(f"only a train has {what}. Add a rate, or drop it.", (key,))
        if self.dendrite and self.target == "soma" and "target" in given:
            raise InputError("names a dendrite, but the target is the soma. Drop one.", ("target",))
        return self

    @property
    def injected(self) -> float:
        """The current in SI; positive depolarises."""
        return float(getattr(self, self.current_key))

    def shape(self, angles: np.ndarray) -> Any:
        """The share of the rate and the current that each cell gets."""
        return 1.0

    def reaches(self, compartment: int) -> bool:
        """Whether it goes to this dendrite, or for 0 to the soma."""
        if self.dendrite:
            return compartment == self.dendrite
        return (compartment == 0) == (self.target == "soma")


class SpikingStimulus(CellStimulus):
    """The single cell's stimulus: a `rate`, a `current`, or both."""

    current_key = "current"

    current: Quantity = 0 * CURRENT
