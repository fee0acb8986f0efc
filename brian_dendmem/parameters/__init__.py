"""Validated values: units, arithmetic, weights, stimuli and model parameters."""
