"""Spike recordings, as the common activity type."""

from brian_dendmem.recordings.lab import areas_in, load_recordings
from brian_dendmem.recordings.nwb import load_nwb
from brian_dendmem.recordings.phy import load_phy
from brian_dendmem.recordings.spikes import from_spike_times
from brian_dendmem.recordings.table import load_table
from brian_dendmem.recordings.virtual import circuit_activity, virtual_recording

__all__ = [
    "areas_in",
    "circuit_activity",
    "from_spike_times",
    "load_nwb",
    "load_phy",
    "load_recordings",
    "load_table",
    "virtual_recording",
]
