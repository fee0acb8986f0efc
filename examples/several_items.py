"""How does a ring cope with several items at once? They share its inhibition, so each one's
amplitude falls from about 10 alone to 5 among six. With weak noise all six last 2 s, with errors
near 0.1 degrees. Stronger noise sets a capacity: at an SD of 5 up to four items always survive, and
at 8 only two. Beyond that items are lost, and the survivors' errors rise to about 1 degree.
"""

import matplotlib.pyplot as plt
import xarray as xr

from brian_dendmem import Protocol

# Evenly spaced items, of which only the first `load` have any amplitude.
items = [
    {"amplitude": f"20 * min(1, max(0, load - {k}))", "location": f"30 + {k} * 360 / load"}
    for k in range(6)
]
result = Protocol(
    model="ring-linear",
    seed=1,
    trials=50,
    sweep={"load": [1, 2, 3, 4, 5, 6], "sigma": [2, 5, 8]},
    epochs=[
        {"name": "cue", "duration": "500 ms", "stimulus": items},
        {"name": "delay", "duration": "2 s", "noise": "sigma"},
    ],
    record={
        "epoch_ends": ["item_amplitude", "item_location"],
        # By symmetry, the first item stands for all.
        "windows": {"first": {"location": 30, "width": 60}},
    },
).run()
end = result.isel(epoch=-1, item=0, drop=True)

held = end.item_location_end.notnull()
enough = held.sum("trial") >= 10
error = end.item_location_end - 30
summary = xr.Dataset(
    {
        "amplitude (a.u.)": end.item_amplitude_end.where(held).mean("trial").where(enough),
        "survival (%)": 100 * held.mean("trial"),
        "RMS error (°)": (error**2).mean("trial").where(enough) ** 0.5,
    }
)
print(summary.to_dataframe().unstack("sigma").round(2).to_string())

figure, axes = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
for ax, (label, values) in zip(axes, summary.items(), strict=True):
    for sigma in values.sigma.values:
        ax.plot(values["load"], values.sel(sigma=sigma), "o-", label=f"{sigma:g}")
    ax.set(xlabel="items stored", ylabel=label, xticks=values["load"])
    ax.set_ylim(bottom=0)
axes[0].legend(title="noise SD (a.u.)")
figure.savefig("several_items.png")
