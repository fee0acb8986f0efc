"""Prints the tables of circuits.md in about ten minutes. Give it the recordings' folder."""

import sys

import numpy as np

from brian_dendmem import analysis, recordings
from brian_dendmem.experiments import circuit_studies as studies

print(studies.leak_study().to_dataframe().round(3).to_string())
print(studies.frontier().to_dataframe().round(2).to_string())

monkeys = recordings.load_recordings(sys.argv[1], "PFC")


def first_location(activity):
    """How well the first location is decoded in the first delay of Remember 1st."""
    decoded = analysis.decode(activity, 10, step=0.5).temporal
    return decoded.sel(context="R1", stimulus="first", time=slice(0.5, 1.9)).mean().item()


print(f"PFC: {first_location(monkeys):.2f}")
for name, activity in studies.circuit_activities().items():
    print(
        name,
        "with ample trials:",
        studies.recovery(activity, 10).to_series().value_counts().to_dict(),
    )
    for modulation in (0.5, 0.03, 0.01):
        sampling = {"like": monkeys, "modulation": modulation}
        recorded = [recordings.virtual_recording(activity, seed=k, **sampling) for k in range(3)]
        verdicts = studies.recovery(activity, 10, **sampling).to_series().value_counts().to_dict()
        print(name, modulation, f"{np.mean(list(map(first_location, recorded))):.2f}", verdicts)
