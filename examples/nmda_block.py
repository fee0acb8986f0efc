"""What does a partial NMDA block do to the spiking cell's memory? It makes a memory harder to
write, but barely harder to hold. Blocking half the conductance raises the rate that turns the first
dendrite on from 20 to 94 Hz, and the lowest rate that keeps it on only from 6 to 8 Hz. Cues of up
to 130 Hz still reach all ten levels under a 20% block, but seven under 40% and three under 50%.
"""

import matplotlib.pyplot as plt
import numpy as np

from brian_dendmem import Protocol, dendrite_thresholds, hysteresis

block = {"NMDA_scale": [1, 0.8, 0.6, 0.5]}

# Half a second is a whole number of periods at even rates, so no two trains crowd their spikes.
open_loop = {"preset": "spiking-autapse", "autapse": False}
loop = hysteresis(open_loop, 2, 100, 2, hold="500 ms", last="100 ms", sweep=block).run()
thresholds = dendrite_thresholds(loop).sel(trial=0)

result = Protocol(
    model="spiking-autapse",
    sweep={**block, "f": {"from": 14, "to": 130, "step": 4}},
    epochs=[
        {"name": "rest", "duration": "100 ms"},
        {"name": "cue", "duration": "500 ms", "stimulus": {"rate": "f * Hz"}},
        {"name": "memory", "duration": "1 s"},
    ],
    record={"epoch_ends": ["n_up"]},
).run()
memory = result.n_up_end.isel(trial=0, epoch=-1)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
print("block  dendrite 1 on  stays on to  levels")
for scale in block["NMDA_scale"]:
    label = f"{1 - scale:.0%}"
    cell, held = thresholds.sel(NMDA_scale=scale), memory.sel(NMDA_scale=scale)
    first, levels = cell.sel(dendrite=1), np.count_nonzero(np.unique(held))
    print(f"{label:>5} {first.up.item():11.0f} Hz {first.down.item():9.0f} Hz {levels:7}")
    (line,) = left.plot(cell.dendrite, cell.up, "^-")
    left.plot(cell.dendrite, cell.down, "v--", color=line.get_color())
    right.step(held.f, held, where="mid", label=label)
left.set(xlabel="dendrite", ylabel="input rate (Hz)", title="Thresholds: on ▲, off ▼")
right.set(xlabel="cue rate (Hz)", ylabel="dendrites up 1 s after the cue", title="Memory")
figure.legend(title="NMDA block", loc="outside right upper")
figure.savefig("nmda_block.png")
