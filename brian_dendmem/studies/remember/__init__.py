"""The Remember-1st/Remember-2nd task, as the representation paper analyses it."""

from brian_dendmem.studies.remember.activity import make_activity, pool_units

__all__ = ["make_activity", "pool_units"]
