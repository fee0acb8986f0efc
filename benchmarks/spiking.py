"""The spiking cell and ring on one core, beside JAX, Numba and plain Brian2."""

import os
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import yaml

from benchmarks._jobs import cells_job, ring_job
from benchmarks._timing import Row, apart, cores, dendmem, timed
from benchmarks.peers import second_order, spiking_ring
from benchmarks.peers import spiking as peers
from benchmarks.peers.devices import select_device, timed_run
from brian_dendmem import Protocol

SCALES = 0.8 + 0.002 * np.arange(256)
STAIRCASE = [(120_000, 0), *(e for f in range(20, 70, 5) for e in ((40_000, f), (80_000, 0)))]
LOOP = [(140_000, f) for f in (*range(1, 72), *range(71, 0, -1))]
ENDS = {"record": "{epoch_ends: [v_dend]}"}
SWEEP = {"sweep.NMDA_scale": "{from: 0.8, to: 1.31, step: 0.002}", **ENDS}


def seconds_of(protocol: Protocol) -> tuple[float, Any]:
    """Those of `Protocol.run` with its program in the cache, and the result."""
    result = protocol.run(progress=False)
    return timed(lambda: protocol.run(progress=False), 3), result


def by_the_papers_step() -> Iterator[Row]:
    """A peer runs the first epochs, which must leave the same dendrites up, and is scaled up."""
    jobs = (
        ("Fig. 2C for 256 cells", "fig2c", SWEEP, SCALES, STAIRCASE, 5, True, 25),
        ("Fig. 2B, one cell", "fig2b", ENDS, np.ones(1), LOOP, 36, False, 2),
    )
    for job, name, changes, scales, epochs, part, autapse, target in jobs:
        parsed = {key: yaml.safe_load(text) for key, text in changes.items()}
        ours, result = seconds_of(Protocol.from_yaml(name, parsed))
        with tempfile.TemporaryDirectory() as folder:
            run = ("run", name, "-q", *(f"--set={key}={text}" for key, text in changes.items()))
            command = timed(lambda run=run: dendmem(*run, "--overwrite", cwd=folder), 2)
        ends = result.v_dend_end.isel(trial=0, epoch=part - 1).to_numpy()
        share = sum(steps for steps, _ in epochs[:part]) / sum(steps for steps, _ in epochs)
        for label, peer in (("JAX", peers.with_jax), ("Plain Brian2", peers.with_brian2)):
            seconds, voltages = apart(peer, scales, epochs[:part], autapse)
            assert np.mean((voltages > -40) == (ends > -40)) > 0.99, label
            yield Row(job, ours, f"{label}, Euler at 0.01 ms", seconds / share, target)
            if label == "JAX":
                yield Row(f"{job}, as a command", command, "The same", seconds / share, 2)


def ring_in_a_script(seconds: float) -> float:
    """The run alone, in standalone mode."""
    from brian2 import Network, mm, nA, second

    from brian_dendmem import SpikingRing

    select_device("cpp_standalone")
    ring = SpikingRing(sigma=3 * nA / mm**2)
    ring.I_inj_soma = ring.gaussian(10 * nA / mm**2, 180)
    return timed_run(Network(ring), seconds * second)


def by_our_step() -> Iterator[Row]:
    """Each peer must leave as many dendrites up as we do, within 5%."""
    cells, ring = cells_job(SCALES, 1000, 9000), ring_job(1, 1000, 19_000)
    for job, (protocol, same) in {"256 cells for 10 s": cells, "The ring for 20 s": ring}.items():
        ours, result = seconds_of(protocol)
        up = float(result.n_up_end.isel(epoch=-1).sum())
        for label, call in (
            ("JAX, our method", (second_order.with_jax, same)),
            ("Numba, our method", (second_order.with_numba, same)),
            ("Numba, our method and an `exp` of its own", (second_order.with_numba, same, True)),
        ):
            seconds, theirs = apart(*call)
            assert abs(theirs / up - 1) < 0.05, label
            yield Row(job, ours, label, seconds, 2)
    peer, plain = "Plain Brian2, Euler at 0.1 ms", 5 * apart(spiking_ring.with_brian2, 4)[0]
    yield Row("The ring for 20 s", ours, peer, plain, 20)
    yield Row("The same in a standalone script", apart(ring_in_a_script, 20), peer, plain, 20)

    large, _ = seconds_of(ring_job(1, 250, 1000, n=2048)[0])
    yield Row("2,048 cells for 1.25 s", large, "128 cells for 20 s", ours, 0.8)


def first_run(count: int) -> float:
    """The seconds of a protocol that must be compiled."""
    with tempfile.TemporaryDirectory() as os.environ["DENDMEM_CACHE"]:
        model = {"preset": "spiking-autapse", "n_dendrites": count}
        return timed(lambda: Protocol(model=model, epochs={"duration": "1 ms"}).run(progress=False))


def by_dendrites() -> Iterator[Row]:
    """Both sizes take as many steps of a dendrite."""

    def seconds(count: int) -> float:
        model = {"preset": "spiking-autapse", "n_dendrites": count}
        epochs = {"duration": f"{100 / count} s", "noise": "1 nA/mm**2"}
        keys = {"trials": 256, "epochs": epochs, "record": {"epoch_ends": "v_soma"}}
        return seconds_of(Protocol(model=model, **keys))[0]

    yield Row(
        "256 cells of 200 dendrites, 0.5 s", seconds(200), "10 dendrites, 10 s", seconds(10), 0.8
    )
    builds = [apart(first_run, count) for count in (200, 10)]
    yield Row("Building a cell of 200 dendrites", builds[0], "10 dendrites", builds[1], 0.67)


def rows() -> Iterator[Row]:
    """Ours is the whole of `Protocol.run`, unless the row says otherwise."""
    with cores(1):
        for part in (by_the_papers_step, by_our_step, by_dendrites):
            yield from part()
