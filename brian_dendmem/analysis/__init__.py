"""Population analyses, as free functions over one labelled activity type."""

from brian_dendmem.analysis.activity import make_activity, open_activity, pool_units, save_activity
from brian_dendmem.analysis.decoding import decode, shuffled_null
from brian_dendmem.analysis.geometry import (
    canonical_correlation,
    participation_ratio,
    rdm,
    rdm_correlation,
    rotation,
    separability,
)
from brian_dendmem.analysis.regression import beta_rotation, beta_space
from brian_dendmem.analysis.resampling import sample_sizes, usable_units
from brian_dendmem.analysis.strategies import TEMPLATES, classify, template_similarity, templates
from brian_dendmem.analysis.synthetic import planted_activity

__all__ = [
    "TEMPLATES",
    "beta_rotation",
    "beta_space",
    "canonical_correlation",
    "classify",
    "decode",
    "make_activity",
    "open_activity",
    "participation_ratio",
    "planted_activity",
    "pool_units",
    "rdm",
    "rdm_correlation",
    "rotation",
    "sample_sizes",
    "save_activity",
    "separability",
    "shuffled_null",
    "template_similarity",
    "templates",
    "usable_units",
]
