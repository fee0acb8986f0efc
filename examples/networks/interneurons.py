"""A bistable ring whose inhibition comes from a population of its own.

dendmem run interneurons.yaml --plugin interneurons.py --plot

The ring's Eq. 13 subtracts the mean rate at once. Here interneurons follow the ring with a time
constant, so untuned ones give the same steady states, by a different path.
"""

from brian2 import Network, NeuronGroup, Synapses, ms

from brian_dendmem import BistableRing, register_model

INTERNEURON = """
dr/dt = (-r + excitation) / tau : 1
excitation : 1
tau : second (shared)
"""
EXCITATION = "w : 1\nexcitation_post = w * r_pre : 1 (summed)"
INHIBITION = "w : 1\nI_ext_post = -w * r_pre : 1 (summed)"


def ring_with_interneurons(n=360, n_inh=36, tuning=0.0):
    """`tuning`, from 0 to 1, is how much an interneuron prefers the neurons at its own angle."""
    ring = BistableRing(n=n, w_inh=0, name="ring")
    inh = NeuronGroup(n_inh, INTERNEURON, method="euler", clock=ring.clock, name="inh")
    inh.tau = 10 * ms

    excite = Synapses(ring, inh, EXCITATION, clock=ring.clock, name="excite")
    inhibit = Synapses(inh, ring, INHIBITION, clock=ring.clock, name="inhibit")
    for synapses in (excite, inhibit):
        synapses.connect()
        synapses.w = f"(1 + {tuning} * cos(2 * pi * (i / N_pre - j / N_post))) / N_pre"
    return Network(ring, inh, excite, inhibit)


register_model(ring_with_interneurons)
