"""Two spiking cells that hold a memory between them, with no self-connection.

A brief train to the first cell's soma turns dendrites of the second on. The second then fires by
itself, and holds up dendrites of the first in return.
"""

import matplotlib.pyplot as plt
import numpy as np
from brian2 import (
    Network,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    ms,
    mV,
    second,
    set_device,
)

from brian_dendmem import SpikingAutapse

set_device("cpp_standalone", directory=None)

cells = SpikingAutapse(2, autapse=False)
mutual = Synapses(cells, cells, on_pre=cells.port("all"), clock=cells.clock)
mutual.connect("i != j")

times = np.arange(300, 700, 25) * ms
cue = SpikeGeneratorGroup(1, np.zeros(len(times), int), times, clock=cells.clock)
to_soma = Synapses(cue, cells, on_pre=cells.port(), clock=cells.clock)
to_soma.connect(i=0, j=0)

spikes = SpikeMonitor(cells)
names = [f"v_dend_{i}" for i in range(1, 7)]
voltages = StateMonitor(cells, names, record=True, dt=1 * ms)
Network(cells, mutual, cue, to_soma, spikes, voltages).run(2.5 * second)

figure, axes = plt.subplots(2, sharex=True, layout="constrained")
for cell, (ax, train) in enumerate(zip(axes, spikes.spike_trains().values(), strict=True)):
    for name in names:
        ax.plot(voltages.t / second, getattr(voltages, name)[cell] / mV, lw=0.8)
    ax.eventplot(train / second, lineoffsets=12, linelengths=10, color="black", lw=0.5)
    ax.set(title=f"Cell {cell}", ylabel="dendrites (mV)")
    rate = np.sum(train > 1.5 * second)
    print(f"Cell {cell}: {cells.n_up[cell]} dendrites up, {rate} Hz in the last second")
axes[1].set_xlabel("time (s)")
figure.savefig("spiking_network.png")
