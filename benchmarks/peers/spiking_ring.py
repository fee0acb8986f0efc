"""The spiking ring in plain Brian2, where each dendrite is a synapse. Units: mV, ms, uS and nF."""

from typing import Any

import numpy as np

from benchmarks.peers.devices import select_device, timed_run

CELL = """
dv/dt = (21 + cue - 0.5*(v + 80) - 0.01*(21*v - total) - g_inh*(v + 80)) / (10*ms)
        + sigma / 10 * xi / ms**0.5 : 1 (unless refractory)
dampa/dt = -ampa / (2*ms) : 1
dnmda/dt = -nmda / (100*ms) : 1
g_inh : 1 (linked)
total : 1
cue : 1
"""
DENDRITE = """
du/dt = -(0.5*(u + 80) + 8.6*(u + 90) / (1 + exp(0.1*(u + 100))) + 0.014*(u - v_post)
          + 0.38*ampa_pre*u + g*nmda_pre*u / (1 + 0.15*exp(-0.08*u))) / (10*ms) : 1 (clock-driven)
g : 1 (constant)
total_post = u : 1 (summed)
"""


def plain_ring(dt: float, n: int = 128, sigma: float = 3) -> Any:
    """A Network with Euler steps of `dt` ms. Its groups are ``cells`` and ``dendrites``."""
    import brian2 as b

    euler = {"method": "euler", "clock": b.Clock(dt * b.ms, name="plain_clock")}
    cells = b.NeuronGroup(
        n,
        CELL,
        threshold="v > -50",
        reset="v = 30; ampa += 0.5*(1 - ampa); nmda += 0.5*(1 - nmda)",
        refractory=(3 + dt) * b.ms,
        events={"end": "v > 0 and t - lastspike > 3*ms - dt/2"},
        namespace={"sigma": sigma},
        name="cells",
        **euler,
    )
    cells.run_on_event("end", "v = -80")
    cells.v = -70
    dendrites = b.Synapses(cells, cells, DENDRITE, name="dendrites", **euler)
    target, k = np.repeat(np.arange(n), 21), np.tile(np.arange(-10, 11), n)
    dendrites.connect(i=(target + k) % n, j=target)
    dendrites.u, dendrites.g = -70, 48 / (1.25 * np.abs(k) + 7.5) ** 0.54
    pool = b.NeuronGroup(1, "dg/dt = -g / (10*ms) : 1", name="pool", **euler)
    inhibition = b.Synapses(cells, pool, on_pre="g_post += 0.002", name="inhibition")
    inhibition.connect()
    cells.g_inh = b.linked_var(pool, "g")
    return b.Network(cells, dendrites, pool, inhibition)


def cue(amplitude: float, n: int = 128) -> np.ndarray:
    """A bump of current at 180 degrees."""
    return amplitude * np.exp(-0.5 * ((np.arange(n) * 360 / n - 180) / 22.5) ** 2)


def with_brian2(seconds: float, device: str = "cpp_standalone") -> tuple[float, int]:
    """The time for a cue of 10 nA/mm**2 that lasts `seconds`, at 0.1 ms, and the dendrites up."""
    from brian2 import second

    select_device(device)
    network = plain_ring(0.1)
    network["cells"].cue = cue(10)
    return timed_run(network, seconds * second), int(np.sum(network["dendrites"].u[:] > -40))
