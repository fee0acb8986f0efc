"""Equation strings and the NeuronGroups made from them."""
