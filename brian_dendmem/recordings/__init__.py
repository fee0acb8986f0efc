"""Spike recordings, as the common activity type."""
