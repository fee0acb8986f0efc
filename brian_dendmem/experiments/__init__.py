"""Experiments built on the runner: hysteresis, simulated bands and tuning."""
