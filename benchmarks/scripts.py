"""The model classes in Brian2 scripts, on one core, beside the same models in plain Brian2."""

from collections.abc import Iterator

import numpy as np

from benchmarks._timing import Row, apart, cores
from benchmarks.peers import ring, spiking
from benchmarks.peers.devices import select_device, timed_run

NAMES = {"numpy": "numpy", "cython": "Cython", "cpp_standalone": "standalone"}


def our_ring(trials: int, steps: int, device: str) -> float:
    """The seconds of a noisy delay."""
    from brian2 import Network, ms

    from brian_dendmem import BistableRing

    select_device(device)
    group = BistableRing(trials=trials, T_up=4, T_down=2, sigma=10)
    group.v = np.tile(ring.bump(), trials)
    return timed_run(Network(group), steps * ms)


def our_cells(cells: int, steps: int, device: str) -> float:
    """The seconds of a stretch without input."""
    from brian2 import Network

    from brian_dendmem import SpikingAutapse

    select_device(device)
    group = SpikingAutapse(cells)
    return timed_run(Network(group), steps * group.clock.dt)


def rows() -> Iterator[Row]:
    """Each time is that of the run alone."""
    with cores(1):
        for device, name in NAMES.items():
            for trials, steps in ((1, 4000), (77, 200)):
                ours = apart(our_ring, trials, steps, device)
                peer, _ = apart(ring.with_brian2, np.ones(trials), steps, device)
                yield Row(
                    f"Ring, {trials} x {steps:,} steps, {name}", ours, "Plain Brian2", peer, 2
                )
        for device, name in NAMES.items():
            steps = {"numpy": 2000, "cython": 20_000}.get(device, 100_000)
            for cells in (1, 100):
                ours = apart(our_cells, cells, steps, device)
                peer, _ = apart(spiking.with_brian2, np.ones(cells), [(steps, 1)], True, device)
                yield Row(
                    f"Spiking, {cells} x {steps:,} steps, {name}", ours, "Plain Brian2", peer, 2
                )
