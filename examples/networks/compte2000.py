"""A spiking ring that holds a location by NMDA reverberation, in plain Brian2.

dendmem run compte2000.yaml --plugin compte2000.py --plot

The model is the control network of Compte, Brunel, Goldman-Rakic and Wang (2000), Cerebral Cortex
10:910-923, with its constants as public reimplementations give them. It departs in these ways:

- The footprint between pyramidal cells is cut to its first Fourier modes, and the NMDA gates are
  summed through them once a millisecond. The work then grows as n, and not as n squared.
- It takes Euler steps of 0.1 ms, so spikes fall on that grid.
- The cue, a box of current, is this example's own.
"""

import numpy as np
from brian2 import (
    Hz,
    Network,
    NeuronGroup,
    PoissonInput,
    Synapses,
    linked_var,
    ms,
    mV,
    nF,
    nS,
)

from brian_dendmem import register_model

V_L, V_th, V_reset, V_E, V_I = -70 * mV, -50 * mV, -60 * mV, 0 * mV, -70 * mV
tau_AMPA, tau_GABA, tau_NMDA, tau_x, alpha = 2 * ms, 10 * ms, 100 * ms, 2 * ms, 0.5 / ms
BACKGROUND = 1800 * Hz

CELL = """
dV/dt = (-g_L*(V - V_L) - I_AMPA - I_NMDA - I_GABA + I_cue) / C : volt (unless refractory)
I_AMPA = g_ext * s_ext * (V - V_E) : amp
I_NMDA = G_NMDA * S_NMDA * (V - V_E) / (1 + exp(-0.062*V/mV) / 3.57) : amp
I_GABA = G_GABA * S_GABA * (V - V_I) : amp
ds_ext/dt = -s_ext / tau_AMPA + steady : 1
S_NMDA : 1 (linked)         # the mean gate of the pyramidal cells, weighted by the footprint
S_GABA : 1 (linked)         # the mean gate of the interneurons
G_NMDA : siemens (shared)   # of all of a cell's synapses together, so the same at any size
G_GABA : siemens (shared)
g_ext : siemens (shared)
"""
PYRAMIDAL = """
ds/dt = -s / tau_NMDA + alpha * x * (1 - s) : 1
dx/dt = -x / tau_x : 1
away = abs(360.0 * i / N - cue_location) : 1
I_cue = cue * int(abs(away - 180) > 162) : amp   # within 18 degrees, round the circle
cue : amp (shared)
cue_location : 1 (shared)   # in degrees, from 0 to 360
"""


def footprint(n, J_plus, sigma):
    """W at each of `n` angles: a Gaussian of height `J_plus`, on a floor that makes its mean 1."""
    away = np.minimum(np.arange(n), n - np.arange(n)) * 360 / n
    bell = np.exp(-0.5 * (away / sigma) ** 2)
    J_minus = (1 - J_plus * bell.mean()) / (1 - bell.mean())
    return J_minus + (J_plus - J_minus) * bell


def compte_ring(n=2048, J_plus=1.62, sigma=18.0, modes=10, poisson=True):
    """`n` pyramidal cells and n/4 interneurons. Without `poisson`, the background is its mean."""
    steady = 0 * Hz if poisson else BACKGROUND
    both = {"threshold": "V > V_th", "method": "euler"}
    exc = NeuronGroup(
        n,
        CELL + PYRAMIDAL,
        reset="V = V_reset; x += 1",
        refractory=2 * ms,
        namespace={"C": 0.5 * nF, "g_L": 25 * nS, "steady": steady},
        name="exc",
        **both,
    )
    inh = NeuronGroup(
        n // 4,
        CELL + "I_cue = 0*amp : amp",
        reset="V = V_reset",
        refractory=1 * ms,
        namespace={"C": 0.2 * nF, "g_L": 20 * nS, "steady": steady},
        name="inh",
        **both,
    )
    # One synapse's conductance, times the 2,048 or 512 cells for which it is given.
    exc.g_ext, exc.G_NMDA, exc.G_GABA = 3.1 * nS, 2048 * 0.381 * nS, 512 * 1.336 * nS
    inh.g_ext, inh.G_NMDA, inh.G_GABA = 2.38 * nS, 2048 * 0.292 * nS, 512 * 1.024 * nS
    exc.V, inh.V = (V_L + np.random.rand(len(each)) * (V_th - V_L) for each in (exc, inh))

    # Inhibition is uniform and its gates are linear, so one variable stands for them all.
    gaba = NeuronGroup(1, "dS/dt = -S / tau_GABA : 1", method="euler", name="gaba")
    release = Synapses(inh, gaba, on_pre="S_post += 1.0 / N_pre", name="release")
    release.connect()

    # The gates are projected on cosines and sines, which the footprint scales and sends back.
    k = np.r_[0 : modes + 1, 1 : modes + 1]
    phase = np.outer(k, np.arange(n)) * 2 * np.pi / n
    waves = np.where(np.arange(len(k))[:, None] <= modes, np.cos(phase), np.sin(phase))
    gains = np.where(k, 2, 1) * (np.cos(phase) @ footprint(n, J_plus, sigma)) / n
    spectrum = NeuronGroup(len(k), "S : 1", dt=1 * ms, name="spectrum")
    nmda = NeuronGroup(n, "S : 1", dt=1 * ms, order=1, name="nmda")
    gather = Synapses(exc, spectrum, "w : 1\nS_post = w * s_pre : 1 (summed)", name="gather")
    spread = Synapses(spectrum, nmda, "w : 1\nS_post = w * S_pre : 1 (summed)", name="spread")
    mode, cell = np.divmod(np.arange(waves.size), n)
    gather.connect(i=cell, j=mode)
    spread.connect(i=mode, j=cell)
    gather.w, spread.w = waves.ravel() / n, (gains[:, None] * waves).ravel()

    exc.S_NMDA = linked_var(nmda, "S")
    inh.S_NMDA = linked_var(spectrum, "S", index=np.zeros(len(inh), int))
    exc.S_GABA, inh.S_GABA = linked_var(gaba, "S"), linked_var(gaba, "S")
    network = Network(exc, inh, gaba, release, spectrum, nmda, gather, spread)
    if poisson:
        network.add(PoissonInput(each, "s_ext", 1000, BACKGROUND / 1000, 1) for each in (exc, inh))
    return network


register_model(compte_ring)
