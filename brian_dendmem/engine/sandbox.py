"""A Brian2 of the runner's own, in which a model is built as a fresh script would build it."""

import random
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from brian2 import BrianObject, prefs
from brian2.core.tracking import InstanceFollower, InstanceTrackerSet
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice

_devices: Any = import_module("brian2.devices.device")
_one_at_a_time = threading.RLock()


class Sandbox(RuntimeDevice):
    """A runtime device that notes what is done with it."""

    def __init__(self) -> None:
        super().__init__()
        self.touched: set[ArrayVariable] = set()  # read or written
        self.drew = False  # whether anything used a random generator; known at the end

    def get_value(self, var: ArrayVariable, access_data: bool = True) -> Any:
        self.touched.add(var)
        return super().get_value(var, access_data)

    def fill_with_array(self, var: ArrayVariable, arr: Any) -> None:
        self.touched.add(var)
        super().fill_with_array(var, arr)


def seed_words(seed: int) -> Any:
    """A seed of up to 64 bits for NumPy's global generator. A small one is as in a script."""
    seed %= 2**64
    return seed if seed < 2**32 else [seed % 2**32, seed >> 32]


@contextmanager
def sandbox(seed: int) -> Iterator[Sandbox]:
    """Swap out the caller's device, clock, preferences, generators and objects' names."""
    with _one_at_a_time:
        before = _devices.active_device, InstanceFollower.instance_sets, dict(prefs.prefs)
        scope, generators = BrianObject._scope_current_key, _generators()
        try:
            InstanceFollower.instance_sets = defaultdict(InstanceTrackerSet)
            prefs.prefs.update({"codegen.target": "numpy", "core.default_float_dtype": np.float64})
            _devices.active_device = device = Sandbox()
            device.activate()
            np.random.seed(seed_words(seed))
            random.seed(seed)
            seeded = _generators()
            yield device
            device.drew = _positions(_generators()) != _positions(seeded)
        finally:
            _devices.active_device, InstanceFollower.instance_sets, settings = before
            prefs.prefs.update(settings)
            BrianObject._scope_current_key = scope
            np.random.set_state(generators[0])
            random.setstate(generators[1])


def _generators() -> tuple[Any, Any]:
    return np.random.get_state(), random.getstate()


def _positions(generators: tuple[Any, Any]) -> tuple[Any, ...]:
    (_, words, position, *_), python = generators
    return words.tobytes(), position, python
