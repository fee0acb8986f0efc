"""Population analyses of any task, as free functions over one labelled activity type.

Each takes the `label` of the trials that it is about. Without one, it gives what the study of the
Remember task does, whose other names are also here.
"""

from typing import Any

from brian_dendmem.analysis import (
    alignment,
    comparisons,
    decoding,
    geometry,
    regression,
    report,
    selection,
    single_units,
)
from brian_dendmem.analysis._defaults import (
    compare_groups,
    from_study,
    make_activity,
    or_study,
    pool_units,
)
from brian_dendmem.analysis.activity import epochs_of, labels_of, with_epochs
from brian_dendmem.analysis.files import open_activity, open_analysis, save_activity, save_analysis
from brian_dendmem.analysis.geometry import rdm_correlation
from brian_dendmem.analysis.significance import p_text

analyze = or_study(report.analyze)
beta_rotation = or_study(regression.beta_rotation)
beta_space = or_study(regression.beta_space)
canonical_correlation = or_study(alignment.canonical_correlation)
compare_areas = or_study(comparisons.compare_areas)
compare_errors = or_study(comparisons.compare_errors)
decode = or_study(decoding.decode)
information = or_study(single_units.information)
participation_ratio = or_study(geometry.participation_ratio)
rdm = or_study(geometry.rdm)
rotation = or_study(alignment.rotation)
sample_sizes = or_study(selection.sample_sizes)
selectivity = or_study(single_units.selectivity)
separability = or_study(geometry.separability)
shuffled_null = or_study(decoding.shuffled_null)
usable_units = or_study(selection.usable_units)

_OF_THE_STUDY = [
    "TEMPLATES",
    "classify",
    "coding_cost",
    "minimum_cost",
    "overwrite_error",
    "planted_activity",
    "template_similarity",
    "templates",
]
__all__ = [
    "analyze",
    "beta_rotation",
    "beta_space",
    "canonical_correlation",
    "compare_areas",
    "compare_errors",
    "compare_groups",
    "decode",
    "epochs_of",
    "information",
    "labels_of",
    "make_activity",
    "open_activity",
    "open_analysis",
    "p_text",
    "participation_ratio",
    "pool_units",
    "rdm",
    "rdm_correlation",
    "rotation",
    "sample_sizes",
    "save_activity",
    "save_analysis",
    "selectivity",
    "separability",
    "shuffled_null",
    "usable_units",
    "with_epochs",
]
__all__ += _OF_THE_STUDY


def __getattr__(name: str) -> Any:
    if name not in _OF_THE_STUDY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return from_study(name)


def __dir__() -> list[str]:
    return __all__
