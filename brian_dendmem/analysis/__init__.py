"""Population analyses, as free functions over one labelled activity type."""

from brian_dendmem.analysis._defaults import make_activity, pool_units
from brian_dendmem.analysis.activity import epochs_of, labels_of, with_epochs
from brian_dendmem.analysis.comparisons import compare_errors, compare_groups
from brian_dendmem.analysis.cost import coding_cost, minimum_cost, overwrite_error
from brian_dendmem.analysis.decoding import decode, shuffled_null
from brian_dendmem.analysis.files import open_activity, open_analysis, save_activity, save_analysis
from brian_dendmem.analysis.geometry import (
    canonical_correlation,
    participation_ratio,
    rdm,
    rdm_correlation,
    rotation,
    separability,
)
from brian_dendmem.analysis.regression import beta_rotation, beta_space
from brian_dendmem.analysis.report import analyze
from brian_dendmem.analysis.resampling import sample_sizes, usable_units
from brian_dendmem.analysis.single_units import information, selectivity
from brian_dendmem.analysis.strategies import TEMPLATES, classify, template_similarity, templates
from brian_dendmem.analysis.synthetic import planted_activity

__all__ = [
    "TEMPLATES",
    "analyze",
    "beta_rotation",
    "beta_space",
    "canonical_correlation",
    "classify",
    "coding_cost",
    "compare_errors",
    "compare_groups",
    "decode",
    "epochs_of",
    "information",
    "labels_of",
    "make_activity",
    "minimum_cost",
    "open_activity",
    "open_analysis",
    "overwrite_error",
    "participation_ratio",
    "planted_activity",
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
    "template_similarity",
    "templates",
    "usable_units",
    "with_epochs",
]
