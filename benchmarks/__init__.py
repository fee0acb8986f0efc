"""Each module's ``rows()`` times a feature beside its peers. Run ``python -m benchmarks``."""
