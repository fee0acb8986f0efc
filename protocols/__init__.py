"""The built-in experiments, installed as ``brian_dendmem.builtin_protocols``."""
