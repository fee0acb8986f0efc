"""The Remember-1st/Remember-2nd task, as the representation paper analyses it."""

from brian_dendmem.studies.remember.activity import make_activity, pool_units
from brian_dendmem.studies.remember.cost import coding_cost, minimum_cost, overwrite_error
from brian_dendmem.studies.remember.decoding import decode, shuffled_null
from brian_dendmem.studies.remember.geometry import (
    DESIGN,
    beta_rotation,
    beta_space,
    canonical_correlation,
    compare_areas,
    compare_errors,
    compare_groups,
    information,
    participation_ratio,
    rdm,
    rotation,
    sample_sizes,
    selectivity,
    separability,
    usable_units,
)
from brian_dendmem.studies.remember.report import analyze
from brian_dendmem.studies.remember.strategies import TEMPLATES, template_similarity, templates
from brian_dendmem.studies.remember.synthetic import planted_activity
from brian_dendmem.studies.remember.verdict import classify

__all__ = [
    "DESIGN",
    "TEMPLATES",
    "analyze",
    "beta_rotation",
    "beta_space",
    "canonical_correlation",
    "classify",
    "coding_cost",
    "compare_areas",
    "compare_errors",
    "compare_groups",
    "decode",
    "information",
    "make_activity",
    "minimum_cost",
    "overwrite_error",
    "participation_ratio",
    "planted_activity",
    "pool_units",
    "rdm",
    "rotation",
    "sample_sizes",
    "selectivity",
    "separability",
    "shuffled_null",
    "template_similarity",
    "templates",
    "usable_units",
]
