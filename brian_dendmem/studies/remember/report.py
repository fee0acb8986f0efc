"""The representation paper's whole analysis of one population."""

from typing import Any

import xarray as xr

from brian_dendmem.analysis.report import Report
from brian_dendmem.analysis.significance import peak_p
from brian_dendmem.studies.remember import geometry
from brian_dendmem.studies.remember.decoding import decode, shuffled_null
from brian_dendmem.studies.remember.geometry import DESIGN, WINDOWS, of_the_task
from brian_dendmem.studies.remember.strategies import template_similarity
from brian_dendmem.studies.remember.verdict import classify
from brian_dendmem.tasks import CONTEXTS


def analyze(
    activity: xr.DataArray,
    splits: int = 100,
    *,
    window: float | None = None,
    step: float | None = None,
    centring: str | None = None,
    errors: bool = False,
    compare: str | None = None,
    versus: xr.DataArray | None = None,
    recipe: str = "default",
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """As `analysis.analyze`, with the paper's maps, the templates and the verdict."""
    activity = of_the_task(activity)
    report = Report(
        activity, DESIGN, splits, centring, errors, compare, versus, recipe, seed, workers
    )
    given = {"window": window, "step": step}
    windows: dict[str, Any] = WINDOWS | {
        key: value for key, value in given.items() if value is not None
    }
    options: dict[str, Any] = report.random | {"workers": workers}
    with report.running(progress) as (chosen, advance):
        kept = chosen.activity

        def decoded(trials: xr.DataArray, errors: bool) -> xr.Dataset:
            own: dict[str, Any] = options | {"errors": errors}
            maps = decode(trials, splits, advance=advance, **own, **windows)
            return maps.merge(template_similarity(maps), compat="override")

        maps = decoded(kept, errors)
        null = shuffled_null(kept, **report.null_options(advance), **options, **windows)
        verdict = classify(kept, shuffles=max(splits - 1, 19), **options)
        parts = [
            maps.assign(
                temporal_p=peak_p(maps.temporal, null.temporal_null),
                context_p=peak_p(maps.context_decoding, null.context_null),
            ),
            null,
            verdict[[name for name in verdict if name not in maps]],
            *report.geometry(kept, len(chosen.conditions), len(CONTEXTS)),
            geometry.rdm(kept, **report.how),
            geometry.separability(kept, splits, **report.random),
            geometry.beta_space(kept, **windows, **report.how),
            *report.tests(chosen, decoded, maps, advance),
        ]
        if kept.attrs["units"] == "Hz":
            parts.append(geometry.selectivity(kept, **report.how))
    return report.merged(chosen, parts, maps)
