"""An integrate-and-fire soma with dendrites that NMDA and Kir channels make bistable."""

from typing import Any, ClassVar

from brian_dendmem.models.mechanism import Mechanism
from brian_dendmem.models.spiking_base import SpikingModel
from brian_dendmem.models.spiking_plugs import SpikingDrive, SpikingObservables
from brian_dendmem.parameters.spiking import SpikingParameters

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

# Not in the paper, and shut until a spike names it as its receptor.
GABA = Mechanism(
    """
    I_GABA = g_GABA * s_GABA * (V - E_GABA) : amp/meter**2
    ds_GABA/dt = -s_GABA / tau_GABA : 1
    """,
    "I_GABA",
    gates=("s_GABA",),
    excitatory=False,
)


class SpikingAutapse(SpikingModel):
    """Spiking cells, each with conductance-based dendrites and, by default, a synapse onto them.

    The voltages are ``v_soma`` and ``v_dend_1``, ``v_dend_2``, ... The variables ``I_inj_soma``,
    ``I_inj_1``, ... inject current. To add or replace a channel, subclass it and change
    `dendrite` or `soma`.

    Parameters
    ----------
    N : int
        Cells, which are independent until Synapses join them. ``trials`` means the same.
    seed, sigma, extra, dt, clock, namespace, name, order
        See `Model`. The step is 0.25 ms, and spikes are timed within it.
    **parameters
        The fields of `SpikingParameters`.
    """

    preset = "spiking-autapse"
    soma: ClassVar[dict[str, Mechanism]] = {
        "leak": LEAK,
        "coupling": FROM_DENDRITES,
        "stimulus": STIMULUS,
        "tonic": TONIC,
        "GABA": GABA,
    }
    dendrite: ClassVar[dict[str, Mechanism]] = {
        "leak": LEAK,
        "Kir": KIR,
        "coupling": FROM_SOMA,
        "AMPA": AMPA,
        "NMDA": NMDA,
        "GABA": GABA,
    }
    sent = "autapse * jump"
    Parameters = SpikingParameters
    Drive = SpikingDrive
    Observables = SpikingObservables

    def __init__(self, N: int = 1, **options: Any) -> None:
        super().__init__(**{"trials": N, **options})

    @classmethod
    def has_own_init(cls) -> bool:
        return cls.__init__ is not SpikingAutapse.__init__
