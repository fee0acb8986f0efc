"""Experiments as plain data: epochs, sweeps and YAML."""
