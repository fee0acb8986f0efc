"""The model classes in Brian2 scripts, on one core, beside the same models in plain Brian2."""

from collections.abc import Iterator

import numpy as np

from benchmarks._jobs import dense_weights
from benchmarks._timing import Row, apart, cores
from benchmarks.peers import ring, spiking
from benchmarks.peers.devices import select_device, timed_run

NAMES = {"numpy": "numpy", "cython": "Cython", "cpp_standalone": "standalone"}
MONITOR, MATRIX = ", every rate monitored", ", dense matrix"
RINGS = ((1, 4000, ""), (77, 200, ""), (10, 1000, MONITOR), (10, 1000, MATRIX))


def our_ring(
    trials: int, steps: int, device: str, monitor: bool = False, matrix: bool = False
) -> float:
    """The seconds of a noisy delay."""
    from brian2 import Network, StateMonitor, ms

    from brian_dendmem import BistableRing

    select_device(device)
    weights = dense_weights() if matrix else None
    group = BistableRing(trials=trials, T_up=4, T_down=2, sigma=10, weights=weights)
    group.v = np.tile(ring.bump(), trials)
    monitors = [StateMonitor(group, "r", record=True)] if monitor else []
    return timed_run(Network(group, monitors), steps * ms)


def our_cells(cells: int, milliseconds: int, device: str, poisson: bool = False) -> float:
    """The seconds of a stretch without input, or with a Poisson train to each cell."""
    from brian2 import Hz, Network, PoissonGroup, Synapses, ms

    from brian_dendmem import SpikingAutapse

    select_device(device)
    group = SpikingAutapse(cells)
    network = Network(group)
    if poisson:
        source = PoissonGroup(cells, 40 * Hz, clock=group.clock)
        synapses = Synapses(source, group, on_pre=group.port(), clock=group.clock)
        synapses.connect(j="i")
        network.add(source, synapses)
    return timed_run(network, milliseconds * ms)


def rows() -> Iterator[Row]:
    """Each time is that of the run alone. The peer's ring is banded, even beside a dense matrix."""
    with cores(1):
        for device, name in NAMES.items():
            for trials, steps, feature in RINGS:
                monitor = feature == MONITOR
                ours = apart(our_ring, trials, steps, device, monitor, feature == MATRIX)
                peer, _ = apart(ring.with_brian2, np.ones(trials), steps, device, monitor)
                job = f"Ring, {trials} x {steps:,} steps{feature}, {name}"
                yield Row(job, ours, "Plain Brian2", peer, 2)
        for device, name in NAMES.items():
            time = {"numpy": 100, "cython": 500}.get(device, 10_000)
            for cells, poisson in ((1, False), (100, False), (100, True)):
                ours = apart(our_cells, cells, time, device, poisson)
                train = [(100 * time, 40 if poisson else 1)]
                peer, _ = apart(spiking.with_brian2, np.ones(cells), train, True, device, poisson)
                job = f"Spiking, {cells} x {time:,} ms{', Poisson input' * poisson}, {name}"
                yield Row(job, ours, "Plain Brian2", peer, 10 if cells == 1 else 2)
