"""``python -m brian_dendmem``, the same as ``dendmem``."""

from brian_dendmem.cli import script

script()
