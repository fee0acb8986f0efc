"""How far does a distractor pull a memory? A ring holds a cue, and a 100 ms distractor of the same
amplitude follows. Up to 25 degrees away it fuses with the bump, and pulls its centre by about a
quarter of the distance. The cued neurons stay on, so the bump grows a flank instead of sliding.
Further away it is stored as a second bump, and the first stays put. The delay hardly matters.
"""

import matplotlib.pyplot as plt
import xarray as xr

from brian_dendmem import Protocol, read_bump

cue = {"amplitude": 20, "location": 180}
distractor = {"amplitude": 20, "location": "180 + distance"}
result = Protocol(
    model="ring-linear",
    seed=1,
    trials=10,
    sweep={"delay": [0, 200, 2000], "distance": {"from": 0, "to": 60, "step": 5}},
    epochs=[
        {"name": "cue", "duration": "500 ms", "stimulus": cue},
        {"name": "delay", "duration": "delay * ms", "noise": 3},
        {"name": "distractor", "duration": "100 ms", "stimulus": distractor, "noise": 3},
        {"name": "memory", "duration": "500 ms", "noise": 3},
    ],
    record={"epoch_ends": ["rate", "n_up"]},
).run()
rate, n_up = result.rate_end.isel(epoch=-1), result.n_up_end.isel(epoch=-1)

# A fixed window would cut through a distractor at its edge, so read the unbroken run of active
# neurons around the cue. Neurons in one run have the same number of silent ones before them.
active = (rate > 2.5) & (n_up > 0)
gaps = (~active).cumsum("neuron")
cued = active & (gaps == gaps.isel(neuron=180))
bump = read_bump(rate.where(cued, 0).values, n_up.where(cued, 0).values)
pull = xr.DataArray(bump.location - 180, dims=rate.dims[:-1], coords=rate.isel(neuron=0).coords)
print("Pull towards the distractor (degrees), by delay (ms) and distance (degrees)")
print(pull.mean("trial").to_pandas().round(1).to_string())

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for delay in pull.delay.values:
    trials = pull.sel(delay=delay)
    left.errorbar(pull.distance, trials.mean("trial"), trials.std("trial"), label=f"{delay:g} ms")
left.set(xlabel="distance of the distractor (°)", ylabel="pull, mean ± SD (°)")
left.legend(title="delay")
for distance in (0, 25, 55):
    profile = rate.sel(delay=2000, distance=distance).mean("trial")
    right.plot(rate.angle - 180, profile, label=f"{distance}°")
right.set(xlabel="angle from the cue (°)", ylabel="final rate (a.u.)", xlim=(-30, 80))
right.legend(title="distance")
figure.savefig("distractor.png")
