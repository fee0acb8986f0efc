"""The built-in parameter sets, installed as ``brian_dendmem.builtin_models``."""
