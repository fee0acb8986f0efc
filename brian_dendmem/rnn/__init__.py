"""GRU networks for the Remember-1st/Remember-2nd task. Running one needs the ``rnn`` extra."""

from brian_dendmem.rnn.evaluation import (
    NOISE_LEVELS,
    accuracy_under_noise,
    activity_energy,
    hidden_activity,
    responses,
)
from brian_dendmem.rnn.network import Network, open_network, open_networks, overview
from brian_dendmem.rnn.settings import ARCHITECTURES, RICH_GAIN, Settings
from brian_dendmem.rnn.sweep import Sweep
from brian_dendmem.rnn.training import train

__all__ = [
    "ARCHITECTURES",
    "NOISE_LEVELS",
    "RICH_GAIN",
    "Network",
    "Settings",
    "Sweep",
    "accuracy_under_noise",
    "activity_energy",
    "hidden_activity",
    "open_network",
    "open_networks",
    "overview",
    "responses",
    "train",
]
