"""The C++ headers, the templates around them, and their NumPy counterparts."""

from brian_dendmem.codegen import bump, noise

TEMPLATE_CONSTANTS = {"noise": noise, "bump": bump}
