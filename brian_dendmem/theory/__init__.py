"""The dendrite paper's Mathematical Appendix, and the spiking cell's steady states.

Each function's `model` is a group, a model class for its defaults, or a class's ``Parameters``.
A group counts with its present values, and a model whose equations are not the paper's is refused.
Results are exact for the rate autapse. For the ring they assume that the bump has the shape of the
stimulus, a Gaussian whose SD is `width` degrees, and they concern the neuron at its peak.
"""

from brian_dendmem.theory.band import band_edges, fixed_points, memory_map
from brian_dendmem.theory.design import (
    design_weights,
    linear_band,
    linear_coefficients,
    linear_map,
)
from brian_dendmem.theory.membrane import bistable_range, iv_curve, mean_activation

__all__ = [
    "band_edges",
    "bistable_range",
    "design_weights",
    "fixed_points",
    "iv_curve",
    "linear_band",
    "linear_coefficients",
    "linear_map",
    "mean_activation",
    "memory_map",
]
