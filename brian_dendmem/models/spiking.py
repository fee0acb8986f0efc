"""An integrate-and-fire soma with dendrites that NMDA and Kir channels make bistable."""

from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np
from brian2 import Equations, ms, volt

from brian_dendmem.codegen.cell_step import CellStep, SpikeReset, serve_spikes
from brian_dendmem.errors import InputError
from brian_dendmem.models import ports
from brian_dendmem.models.base import Model, Reader
from brian_dendmem.models.mechanism import Mechanism
from brian_dendmem.models.spiking_plugs import SpikingDrive, SpikingObservables
from brian_dendmem.parameters.spiking import CURRENT, SpikingParameters

# Eqs. 1 and 2: in each compartment, C dV/dt = -(the sum of its mechanisms' currents) + I_inj.

LEAK = Mechanism("I_L = g_L * (V - E_L) : amp/meter**2", "I_L")

# The soma (Eq. 1). v_difference is the sum over dendrites of v_soma - v_dend.
FROM_DENDRITES = Mechanism("I_d = g_ds * v_difference : amp/meter**2", "I_d")
TONIC = Mechanism("I_tonic = I_ton - sigma * sqrt(ms/dt) * z : amp/meter**2", "I_tonic")
STIMULUS = Mechanism(
    """
    I_stim = g_stim * s_stim * (V - E_AMPA) : amp/meter**2
    ds_stim/dt = -s_stim / tau_AMPA : 1
    """,
    "I_stim",
    gates=("s_stim",),
)

# A dendrite (Eqs. 3 and 4).
KIR = Mechanism(
    "I_Kir = Kir_scale * g_Kir * (V - E_Kir) / (1 + exp(k_Kir * (V - V_Kir))) : amp/meter**2",
    "I_Kir",
)
FROM_SOMA = Mechanism("I_s = eta * g_ds * (V - v_soma) : amp/meter**2", "I_s")
AMPA = Mechanism(
    """
    I_AMPA = g_AMPA * s_AMPA * (V - E_AMPA) : amp/meter**2
    ds_AMPA/dt = -s_AMPA / tau_AMPA : 1
    """,
    "I_AMPA",
    gates=("s_AMPA",),
)
NMDA = Mechanism(
    """
    I_NMDA = NMDA_scale * g_NMDA * s_NMDA * (V - E_NMDA) / (1 + Mg * exp(-k_Mg * V)) : amp/meter**2
    ds_NMDA/dt = -s_NMDA / tau_NMDA : 1
    g_NMDA : siemens/meter**2
    """,
    "I_NMDA",
    gates=("s_NMDA",),
)

# A spike holds the soma at V_spike for t_spike, and then leaves it at V_reset.
THRESHOLD = "v_soma > V_th and spike_steps == 0"
ON_SPIKE = """
v_soma = V_spike
spike_steps = floor(t_spike/dt + 0.5)
spike_count += 1
interval = t - last_spike
last_spike = t
"""
SPIKING = """
spike_steps : 1        # left of the present spike
spike_count : 1
last_spike : second
interval : second      # between the last two spikes
firing_rate = 1 / clip(t - last_spike, interval, inf*second) : Hz
port_fault : 1         # not zero once a spike had no dendrite, or a weight out of range
sigma : amp/meter**2   # the SD of the somatic noise at a step of 1 ms
z : 1                  # standard normal, drawn anew each step while sigma > 0
"""


class SpikingAutapse(Model):
    """Spiking cells, each with conductance-based dendrites and, by default, a synapse onto them.

    The voltages are ``v_soma`` and ``v_dend_1``, ``v_dend_2``, ... The variables ``I_inj_soma``,
    ``I_inj_1``, ... inject current. To add or replace a channel, subclass it and change
    `dendrite` or `soma`.

    Parameters
    ----------
    N : int
        Cells, which are independent until Synapses join them. ``trials`` means the same.
    seed, sigma, extra, dt, clock, namespace, name, order
        See `Model`. The step is 0.01 ms. Variables that only decay do so exactly, and the others
        take Euler steps.
    **parameters
        The fields of `SpikingParameters`.
    """

    preset = "spiking-autapse"
    soma: ClassVar[dict[str, Mechanism]] = {
        "leak": LEAK,
        "coupling": FROM_DENDRITES,
        "stimulus": STIMULUS,
        "tonic": TONIC,
    }
    dendrite: ClassVar[dict[str, Mechanism]] = {
        "leak": LEAK,
        "Kir": KIR,
        "coupling": FROM_SOMA,
        "AMPA": AMPA,
        "NMDA": NMDA,
    }
    Parameters = SpikingParameters
    Drive = SpikingDrive
    Observables = SpikingObservables
    Step = CellStep
    default_dt = 0.01 * ms
    noise_like = 1 * CURRENT
    shared_parameters = False
    bounds: ClassVar[dict[Any, float]] = {volt.dim: 1.0}

    def __init__(self, N: int = 1, **options: Any) -> None:
        super().__init__(**{"trials": N, **options})

    @classmethod
    def has_own_init(cls) -> bool:
        return cls.__init__ is not SpikingAutapse.__init__

    @classmethod
    def own_equations(cls, parameters: Any) -> Equations:
        return _cell(tuple(cls.soma.values()), tuple(cls.dendrite.values()), parameters.dendrites)

    @classmethod
    def gates(cls, compartment: int) -> list[str]:
        """The variables that a spike raises in this dendrite, or for 0 in the soma."""
        mechanisms, suffix = (cls.dendrite, compartment) if compartment else (cls.soma, "soma")
        return [f"{gate}_{suffix}" for each in mechanisms.values() for gate in each.gates]

    @classmethod
    def arrival(cls, compartment: int, weight: str = "1") -> str:
        """Eq. 4 for one compartment, as statements of the cell itself."""
        gates = cls.gates(compartment)
        return "".join(f"{gate} += ({weight}) * jump * (1 - {gate})\n" for gate in gates)

    @classmethod
    def group_options(cls, parameters: Any) -> dict[str, Any]:
        own_spike = "".join(cls.arrival(i, "autapse") for i in parameters.dendrites)
        check = ports.noting_share("autapse * jump", "autapse * jump")
        return {"threshold": THRESHOLD, "reset": ON_SPIKE + check + own_spike}

    def _prepare(self) -> None:
        self.contained_objects.remove(self.resetter["spike"])
        self.resetter["spike"] = SpikeReset(self)
        self.contained_objects.append(self.resetter["spike"])

    def get_ready(self, namespace: Mapping[str, Any]) -> None:
        ports.check_names(self, namespace)
        super().get_ready(namespace)

    def before_run(self, run_namespace: Any = None) -> None:
        serve_spikes(self)
        super().before_run(run_namespace)

    def fault(self, read: Reader) -> str:
        return ports.problem_of(read(ports.FAULT))

    def _check_for_invalid_states(self) -> None:
        noted = self.variables[ports.FAULT].get_value()
        faults, noted[:] = noted.copy(), 0  # so that a mended network can run on
        if problem := ports.problem_of(faults):
            raise InputError(problem, place=f"{self.name}[{np.flatnonzero(faults)[0]}]")
        super()._check_for_invalid_states()

    def __getitem__(self, item: Any) -> ports.CellSubgroup:
        return ports.CellSubgroup(self, item, range(len(self)))

    def port(self, dendrite: int | str | None = None, weight: str | float = "1") -> str:
        """The ``on_pre`` of Synapses onto these cells.

        Parameters
        ----------
        dendrite
            None for the soma, a dendrite's number from 1, ``"all"``, or the name of an integer
            variable of the Synapses that holds each synapse's dendrite.
        weight
            An expression from 0 to 1/jump that scales the spike's effect, such as ``"w"``.

        A spike whose dendrite or weight is out of range makes the run raise `InputError`.
        """
        dendrites = self.made_with.dendrites
        if isinstance(dendrite, str):
            gates = {i: self.gates(i) for i in dendrites}
            return ports.on_pre(gates, weight, None if dendrite == "all" else dendrite)
        if dendrite is not None and (np.ndim(dendrite) or dendrite not in dendrites):
            raise InputError(f"must be from 1 to {len(dendrites)}, not {dendrite}", ("dendrite",))
        compartment = int(dendrite or 0)
        return ports.on_pre({compartment: self.gates(compartment)}, weight)


def _sum(terms: list[str], whole: str) -> str:
    """Brian2 runs out of depth on a long sum, so each 25 terms go into a call that keeps them."""
    if len(terms) > 25:
        terms = [whole.format(" + ".join(terms[k : k + 25])) for k in range(0, len(terms), 25)]
    return " + ".join(terms)


@cache
def _cell(
    soma: tuple[Mechanism, ...], dendrite: tuple[Mechanism, ...], dendrites: range
) -> Equations:
    total = _sum([f"v_dend_{i}" for i in dendrites], "clip({}, -inf*volt, inf*volt)")
    up = _sum([f"int(v_dend_{i} > V_up)" for i in dendrites], "int({})")
    parts = [
        f"v_difference = {len(dendrites)}*v_soma - ({total}) : volt",
        f"n_up = {up} : integer",
        SPIKING,
    ]
    equations = []
    compartments = [
        ("v_soma", "soma", soma),
        *((f"v_dend_{i}", str(i), dendrite) for i in dendrites),
    ]
    for V, suffix, mechanisms in compartments:
        currents = "".join(f" - {each.current}_{suffix}" for each in mechanisms)
        parts += [
            f"d{V}/dt = (I_inj_{suffix}{currents}) / C : volt",
            f"I_inj_{suffix} : amp/meter**2",
        ]
        equations += [eq for each in mechanisms for eq in each.placed(V, suffix).values()]
    return Equations([*Equations("\n".join(parts)).values(), *equations])
