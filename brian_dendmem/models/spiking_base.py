"""What the spiking models share: compartments made of mechanisms, the spike, and ports."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np
from brian2 import Equations, ms, volt
from brian2.equations.equations import (
    DIFFERENTIAL_EQUATION,
    INTEGER,
    PARAMETER,
    SUBEXPRESSION,
    SingleEquation,
)
from brian2.units.fundamentalunits import DIMENSIONLESS

from brian_dendmem.codegen.cell_step import CellStep
from brian_dendmem.errors import InputError, unknown
from brian_dendmem.models import ports
from brian_dendmem.models.base import Model, Reader
from brian_dendmem.models.mechanism import Mechanism, Unparsed
from brian_dendmem.parameters.spiking import CURRENT

# Past V_th, the soma is held at V_spike for t_spike, and then left at V_reset.
SPIKING = """
spiked : 1             # 1 if the last step held a spike, else 0
spike_left : second    # of the present spike
spike_count : 1
last_spike : second
interval : second      # between the last two spikes
firing_rate = 1 / clip(t - last_spike, interval, inf*second) : Hz
port_fault : 1         # not zero once a spike had no dendrite, or a weight out of range
sigma : amp/meter**2   # the SD of the somatic noise at a step of 1 ms
z : 1                  # standard normal, drawn anew each step while sigma > 0
"""


class SpikingModel(Model, abstract=True):
    """Base of `SpikingAutapse` and `SpikingRing`."""

    soma: ClassVar[dict[str, Mechanism]]
    dendrite: ClassVar[dict[str, Mechanism]]
    cell: ClassVar[str] = ""  # equations that belong to no compartment
    sent: ClassVar[str]  # the share of the closed channels that a cell's spike opens in dendrites
    at_spike: ClassVar[dict[str, str]] = {}  # what it adds to that cell's own variables
    at_any_spike: ClassVar[dict[str, str]] = {}  # and to those of every cell in its ring
    narrow = frozenset({"I_inj", "g_NMDA", "s_AMPA", "s_NMDA", "s_GABA"})  # float32 in dendrites
    Step = CellStep
    default_dt = 0.25 * ms
    noise_like = 1 * CURRENT
    shared_parameters = False
    group_defaults: ClassVar[dict[str, Any]] = {"reset": ""}  # or Brian2 would miss one
    bounds: ClassVar[dict[Any, float]] = {volt.dim: 1.0}

    @classmethod
    def own_equations(cls, parameters: Any) -> Equations:
        mechanisms = (tuple(each.values()) for each in (cls.soma, cls.dendrite))
        return _cell(*mechanisms, parameters.dendrites, cls.cell)

    @classmethod
    def declaration(cls, parameters: Any) -> tuple[Any, ...]:
        mechanisms = *cls.soma.items(), *cls.dendrite.items()
        rises = *cls.at_spike.items(), *cls.at_any_spike.items()
        return *super().declaration(parameters), *mechanisms, cls.sent, *rises

    @classmethod
    def dtype_of(cls, eq: SingleEquation) -> type:
        stem, _, number = eq.varname.rpartition("_")
        is_narrow = stem in cls.narrow and number.isdecimal() and eq.var_type == "float"
        return np.float32 if is_narrow else super().dtype_of(eq)

    @classmethod
    def group_options(cls, parameters: Any) -> dict[str, Any]:
        return {"threshold": "spiked > 0"}

    @classmethod
    def stems(cls) -> set[str]:
        """The variables that every dendrite has, less its number."""
        placed = _compartment(tuple(cls.dendrite.values()), "v_dend_0", "0")
        return {each.varname.removesuffix("_0") for each in placed}

    @classmethod
    def receptors(cls, in_soma: bool = False) -> dict[str, Mechanism]:
        """The mechanisms that have gates. The soma's ``stimulus`` is its AMPA synapse."""
        found = {k: m for k, m in (cls.soma if in_soma else cls.dendrite).items() if m.gates}
        if in_soma and "stimulus" in found and "AMPA" not in found:
            found = {"AMPA": found.pop("stimulus"), **found}
        return found

    @classmethod
    def gate_stems(cls, receptor: str | None = None, in_soma: bool = False) -> tuple[str, ...]:
        """The gates of one mechanism, or of all excitatory ones."""
        mechanisms = cls.receptors(in_soma)
        if receptor is None:
            return tuple(g for each in mechanisms.values() if each.excitatory for g in each.gates)
        if not isinstance(receptor, str) or receptor not in mechanisms:
            what = f"receptor of {'the soma' if in_soma else 'a dendrite'}"
            raise unknown(what, str(receptor), mechanisms, ("receptor",))
        return mechanisms[receptor].gates

    @classmethod
    def gates(cls, compartment: int, receptor: str | None = None) -> list[str]:
        """The variables that a spike raises in this dendrite, or for 0 in the soma."""
        stems = cls.gate_stems(receptor, in_soma=not compartment)
        return [f"{stem}_{compartment or 'soma'}" for stem in stems]

    def _prepare(self) -> None:
        if not self.event_codes["spike"]:
            self.contained_objects.remove(self.resetter.pop("spike"))
            del self.event_codes["spike"]

    def has_own_equation(self, name: str) -> bool:
        """Whether no extension has redefined `name`."""
        own, actual = self.own_equations(self.made_with)[name], self.equations[name]
        return actual.expr is own.expr

    def share_checks(self) -> str:
        """Statements that note a spike which would open too many channels, or too few."""
        return "".join(ports.noting_share(share, share) for share in (self.sent, "jump"))

    def get_ready(self, namespace: Mapping[str, Any]) -> None:
        ports.check_names(self, namespace)
        super().get_ready(namespace)

    def equations_to_check(self) -> Equations:
        """One dendrite stands for all that read alike."""
        kinds, stems = self.state_updater.kinds, self.stems()
        alike = {f"{stem}_{i}" for kind in kinds for i in kind.numbers[1:] for stem in stems}
        alike.update(filter(self.has_own_equation, ("n_up", "v_difference")))
        return Equations([eq for name, eq in self.equations.items() if name not in alike])

    def fault(self, read: Reader) -> str:
        if np.max(read("_strain")) > 1:
            dt = self.clock.dt_ * 1e3
            return (
                f"a mechanism or an input changes a cell too fast for the step of {dt:g} ms. "
                f"Lower dt, to {dt / 5:g} ms or less."
            )
        return ports.problem_of(read(ports.FAULT))

    def _check_for_invalid_states(self) -> None:
        noted = self.variables[ports.FAULT].get_value()
        faults, noted[:] = noted.copy(), 0  # so that a mended network can run on
        if problem := ports.problem_of(faults):
            raise InputError(problem, place=f"{self.name}[{np.flatnonzero(faults)[0]}]")
        try:
            super()._check_for_invalid_states()
        finally:
            self._read("_strain").fill(0)

    def __getitem__(self, item: Any) -> ports.CellSubgroup:
        return ports.CellSubgroup(self, item, range(len(self)))

    def port(
        self,
        dendrite: int | str | None = None,
        weight: str | float = "1",
        receptor: str | None = None,
    ) -> str:
        """The ``on_pre`` of Synapses onto these cells.

        Parameters
        ----------
        dendrite
            None for the soma, a dendrite's number from 1, ``"all"``, or the name of an integer
            variable of the Synapses that holds each synapse's dendrite.
        weight
            An expression from 0 to 1/jump that scales the spike's effect, such as ``"w"``.
        receptor
            The one mechanism to reach, such as ``"GABA"``. By default, all excitatory ones.

        A spike whose dendrite or weight is out of range makes the run raise `InputError`.
        """
        dendrites = self.made_with.dendrites
        if isinstance(dendrite, str):
            gates = {i: self.gates(i, receptor) for i in dendrites}
            return ports.on_pre(gates, weight, None if dendrite == "all" else dendrite)
        if dendrite is not None and (np.ndim(dendrite) or dendrite not in dendrites):
            raise InputError(f"must be from 1 to {len(dendrites)}, not {dendrite}", ("dendrite",))
        compartment = int(dendrite or 0)
        return ports.on_pre({compartment: self.gates(compartment, receptor)}, weight)


def _sum(terms: list[str], whole: str) -> str:
    """Brian2 runs out of depth on a long sum, so each 25 terms go into a call that keeps them."""
    if len(terms) > 25:
        terms = [whole.format(" + ".join(terms[k : k + 25])) for k in range(0, len(terms), 25)]
    return " + ".join(terms)


def _compartment(mechanisms: tuple[Mechanism, ...], V: str, suffix: str) -> list[SingleEquation]:
    """Eq. 1 or 2, and the equations of its mechanisms."""
    currents = "".join(f" - {each.current}_{suffix}" for each in mechanisms)
    slope = Unparsed(f"(I_inj_{suffix}{currents}) / C")
    return [
        SingleEquation(DIFFERENTIAL_EQUATION, V, volt.dim, expr=slope),
        SingleEquation(PARAMETER, f"I_inj_{suffix}", CURRENT.dim),
        *(eq for each in mechanisms for eq in each.placed(V, suffix)),
    ]


@cache
def _cell(
    soma: tuple[Mechanism, ...], dendrite: tuple[Mechanism, ...], dendrites: range, more: str
) -> Equations:
    total = _sum([f"v_dend_{i}" for i in dendrites], "clip({}, -inf*volt, inf*volt)")
    difference = Unparsed(f"{len(dendrites)}*v_soma - ({total})")
    up = Unparsed(_sum([f"int(v_dend_{i} > V_up)" for i in dendrites], "int({})"))
    equations = [
        SingleEquation(SUBEXPRESSION, "v_difference", volt.dim, expr=difference),
        SingleEquation(SUBEXPRESSION, "n_up", DIMENSIONLESS, INTEGER, up),
        *Equations(SPIKING + more).values(),
        *_compartment(soma, "v_soma", "soma"),
    ]
    for i in dendrites:
        equations += _compartment(dendrite, f"v_dend_{i}", str(i))
    return Equations(equations)
