"""Example networks, installed as ``brian_dendmem.builtin_networks`` for the figures."""
