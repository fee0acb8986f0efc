"""Two bistable rings, each neuron joined to its twin in the other ring.

dendmem run two_rings.yaml --plugin two_rings.py --plot
"""

from brian2 import Network, Synapses

from brian_dendmem import BistableRing, register_model

PROJECTION = """
w : 1
I_ext_post = w * r_pre : 1 (summed)
"""


def two_rings(n=360):
    """Rings `a` and `b` of `n` neurons. The projections `ab` and `ba` start with no weight."""
    a, b = BistableRing(n=n, name="a"), BistableRing(n=n, name="b")
    ab = Synapses(a, b, PROJECTION, clock=a.clock, name="ab")
    ba = Synapses(b, a, PROJECTION, clock=a.clock, name="ba")
    ab.connect(j="i")
    ba.connect(j="i")
    return Network(a, b, ab, ba)


register_model(two_rings)
