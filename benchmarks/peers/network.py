"""A plain spiking network, and Brian2's own best way to sweep it."""

import time
from multiprocessing import get_context

import brian2 as b
import numpy as np

CELLS, SYNAPSES = 400, 8000
_built = {}  # what the pool's processes inherit


def balanced():
    """Noisy integrate-and-fire cells, a fifth of them inhibitory, with delayed random synapses."""
    cells = b.NeuronGroup(
        CELLS,
        """
        dv/dt = (drive - v) / (20*ms) + 0.2 * xi / sqrt(20*ms) : 1 (unless refractory)
        drive : 1 (shared, constant)
        """,
        threshold="v > 1",
        reset="v = 0",
        refractory=2 * b.ms,
        method="euler",
        name="cells",
    )
    links = b.Synapses(cells, cells, "w : 1 (constant)", on_pre="v += w", name="links")
    # Drawn here, so that the standalone program does not draw them again in each run.
    rng = np.random.default_rng(0)
    source, target = np.sort(rng.integers(CELLS, size=SYNAPSES)), rng.integers(CELLS, size=SYNAPSES)
    links.connect(i=source, j=target)
    links.w = np.where(source < 0.8 * CELLS, 0.02, -0.1)
    links.delay = rng.uniform(1, 3, SYNAPSES) * b.ms
    cells.v = rng.random(CELLS)
    return b.Network(cells, links)


def _one_run(number: int, drive: float) -> tuple[np.ndarray, np.ndarray]:
    arguments = {_built["cells"].drive: drive}
    b.device.run(results_directory=f"results_{number}", run_args=arguments, with_output=False)
    return np.array(_built["spikes"].i), np.array(_built["spikes"].t_)


def with_run_args(
    drives: np.ndarray, seconds: float, workers: int, folder: str
) -> tuple[float, int]:
    """The best of two sweeps' times, less the build, and its spikes. Needs a process of its own."""
    b.set_device("cpp_standalone", build_on_run=False)
    network = balanced()
    _built.update(cells=network["cells"], spikes=b.SpikeMonitor(network["cells"], name="spikes"))
    network.add(_built["spikes"])
    network.run(seconds * b.second, namespace={})
    b.device.build(folder, run=False, with_output=False)
    times = []
    for _ in range(2):
        begun = time.perf_counter()
        with get_context("fork").Pool(workers) as pool:
            spikes = pool.starmap(_one_run, enumerate(drives))
        times.append(time.perf_counter() - begun)
    return min(times), sum(len(neurons) for neurons, _ in spikes)
