"""Prints the numbers of remember.md in about three minutes. Give it the recordings' folder."""

import sys

import numpy as np

from brian_dendmem import analysis, recordings

SPANS = {"before": (-1, -0.2), "delay 1": (0.5, 1.9), "delay 2": (2.5, 3.8)}


def show(name, values, p=None):
    tests = "" if p is None else [analysis.p_text(each) for each in p]
    print(f"{name}: {np.round(np.ravel(values), 3).tolist()} {tests}")


def report(result):
    """Lists go R1 first, R1 second, R2 first, R2 second; or by epoch, period or template."""
    print(f"\n{result.source}, {result.recipe}: {result.n_units} units")
    for name, span in SPANS.items():
        own = result.sel(time=slice(*span))
        show(name, own.temporal.mean("time"))
        show("  its least p", own.temporal_p.min("time"))
    show("context", [result.context_decoding.mean(), result.context_p.min()])
    show("fit", result.fit)
    print(
        result.verdict.item(), result.verdict_reason.item(), result.cosine.idxmax("template").values
    )
    show("rotation", result.rotation_angle, result.rotation_p)
    for name in ("rotation_resampled", "rotation_shuffled", "rotation_poisson", "separability"):
        show(name, result[name].mean("resample"))
        show("  its SD", result[name].std("resample"))
    for name in ("variance_explained", "vaf", "cca", "dimension"):
        show(name, result[name])
    for name in ("errors_rotation", "errors_dimension", "areas_dimension", "areas_information"):
        if name in result:
            show(name, result[name], result[f"{name}_p"])
            show("  its null's mean", result[f"{name}_null"].mean("permutation"))


if __name__ == "__main__":
    pfc, ppc = (recordings.load_recordings(sys.argv[1], area) for area in ("PFC", "PPC"))
    for recipe in ("paper", "default"):
        report(analysis.analyze(pfc, recipe=recipe, versus=ppc))
        report(analysis.analyze(ppc, recipe=recipe))
