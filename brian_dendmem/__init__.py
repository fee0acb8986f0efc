"""Working memory with bistable dendrites, as a Brian2 plugin."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0.dev0"

# Imported on first use, so that the command line can answer without loading Brian2.
_HOMES = {
    "BistableRing": "models.ring",
    "Draw": "protocols.description",
    "Epoch": "protocols.description",
    "EpochMeans": "protocols.description",
    "Projection": "models.projection",
    "Protocol": "protocols.protocol",
    "Range": "protocols.ranges",
    "Record": "protocols.description",
    "Repeat": "protocols.description",
    "Stimulus": "protocols.description",
    "DendmemError": "errors",
    "InputError": "errors",
    "SimulationError": "errors",
    "Mechanism": "models.mechanism",
    "RateAutapse": "models.rate_autapse",
    "SpikingAutapse": "models.spiking",
    "SpikingRing": "models.spiking_ring",
    "SpikingOverwriteCircuit": "models.spiking_ring",
    "dendrite_thresholds": "experiments.hysteresis",
    "hysteresis": "experiments.hysteresis",
    "open_result": "result_files",
    "design_nmda": "experiments.cell_tuning",
    "refine_weights": "experiments.ring_tuning",
    "simulated_band": "experiments.bands",
    "simulated_memory": "experiments.ring_tuning",
    "OrdinalCircuit": "models.circuits",
    "OverwriteCircuit": "models.circuits",
    "PreallocateCircuit": "models.circuits",
    "Task": "protocols.task",
    "read_bump": "codegen.bump",
    "register_model": "protocols.presets",
    "weights": "parameters.weights",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES[name]}")
    return getattr(module, name, module)


def __dir__() -> list[str]:
    return __all__
