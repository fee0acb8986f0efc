"""Population analyses, as free functions over one labelled activity type."""

from brian_dendmem.analysis.activity import make_activity, open_activity, pool_units, save_activity

__all__ = ["make_activity", "open_activity", "pool_units", "save_activity"]
