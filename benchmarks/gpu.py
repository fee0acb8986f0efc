"""The CUDA backend beside JAX, plain brian2cuda and our C++: ``python -m benchmarks.gpu``.

Each measurement has a process of its own, so one that fails or overruns costs only its rows.
"""

import argparse
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.__main__ import HEADER, line
from benchmarks._jobs import cells_job, ring_job
from benchmarks._timing import Row, timed
from benchmarks.peers import ring, second_order
from brian_dendmem import DendmemError, InputError, Protocol
from brian_dendmem.codegen.cuda_toolkit import find_toolkit, usable_gpu
from brian_dendmem.cores import allowed_cpus
from brian_dendmem.engine.pool import EnginePool
from brian_dendmem.engine.toolchain import Resources, kernel_resources
from brian_dendmem.protocols.job import Job as Work
from brian_dendmem.sweeps.children import PythonChild


class Size(NamedTuple):
    """How much is run."""

    trials: float  # as a share of each job's
    duration: float  # likewise
    batch: int | None
    deadline: float  # seconds, after which the remaining rows are left out


SIZES = {
    "tiny": Size(0, 0.002, 2, 3600),
    "short": Size(1, 1, None, 450),
    "full": Size(5, 1, None, 7200),
}


class Peer(NamedTuple):
    """A call that gives its own seconds first, and how many times more the job would take."""

    name: str
    call: tuple[Any, ...]
    scale: float = 1
    target: float = 2


class Job(NamedTuple):
    """A protocol, and the same work in other programs."""

    name: str
    protocol: Protocol
    peers: list[Peer]


def jobs(size: Size) -> Iterator[Job]:
    """The ring's peers take only its noisy delay and read out no bump, and only JAX records."""

    def trials(count: int) -> int:
        return max(1, round(count * size.trials))

    def ms(duration: int) -> int:
        return max(1, round(duration * size.duration))

    def fig7(count: int, **changes: Any) -> Protocol:
        lengths = {"cue": 1000, "settle": 1000, "delay": 10_000}
        changes |= {f"epochs.{name}.duration": f"{ms(n)} ms" for name, n in lengths.items()}
        changes["record.every"] = f"{ms(100)} ms"
        return Protocol.from_yaml("fig7ab", {"trials": count, **changes})

    for count in (1, 16):  # to show where the GPU overtakes the CPU
        yield Job(f"Fig. 7A,B, {11 * trials(count):,} trials", fig7(trials(count)), [])
    few, steps = np.ones(11 * min(trials(100), 100)), ms(10_000)
    for name, count, recorded in (
        ("Fig. 7A,B", trials(400), {}),
        ("Fig. 7A,B with all rates", trials(400), {"record.quantities": "rate"}),
        ("Fig. 7A,B", trials(9091), {}),
    ):
        gaps = np.repeat(np.linspace(0, 2, 11), count)
        scan = with_jax, size, ring.with_jax, gaps, steps, ms(100) * bool(recorded)
        plain = ring.with_brian2, few, steps // 20, "cuda_standalone"
        yield Job(
            f"{name}, {len(gaps):,} trials",
            fig7(count, **recorded),
            [
                Peer("JAX, float32", scan),
                Peer("Plain brian2cuda, scaled up", plain, 20 * len(gaps) / len(few)),
            ],
        )
    protocol, same = ring_job(count := trials(1024), ms(1000), ms(3000))
    scan = with_jax, size, second_order.with_jax, same, count
    yield Job(f"The spiking ring, {count:,} trials", protocol, [Peer("JAX, our method", scan)])
    protocol, same = cells_job(np.linspace(0.8, 1.3, 2), ms(1000), ms(9000), count := trials(2**16))
    noisy = protocol.changed({"epochs.0.noise": "1 nA/mm**2"})  # or one trial would stand for all
    scan = with_jax, size, second_order.with_jax, same
    yield Job(f"Spiking cells, {2 * count:,} trials", noisy, [Peer("JAX, our method", scan)])


def build(protocol: Protocol, size: Size) -> dict[str, Resources]:
    """Compile for the CPU and for the GPU, and give what the GPU's kernels take."""
    Work(protocol.plan(), EnginePool("cpp", 0)).compile()
    entries = Work(protocol.plan(), EnginePool("cuda", 0), size.batch, usable_gpu()).compile()
    return kernel_resources(entries[0])


def on_the_gpu(protocol: Protocol, size: Size) -> tuple[float, float]:
    """The seconds of a run that starts its program, and of a later one on the same simulator."""
    with protocol.simulator(backend="cuda", batch=size.batch) as simulator:
        return timed(simulator.run), timed(simulator.run, 2)


def on_the_cpu(protocol: Protocol, most: int = 400) -> float:
    """The seconds of a run, scaled up if it has more than so many trials."""
    part = protocol.changed({"trials": min(protocol.trials, most)})
    return timed(lambda: part.run(progress=False)) * protocol.trials / part.trials


class Session:
    """Measures until its deadline, and keeps what failed."""

    def __init__(self, size: Size) -> None:
        self.size, self.end = size, time.monotonic() + size.deadline
        self.failures: list[str] = []
        self.kernels: dict[str, Resources] = {}

    def attempt(self, label: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """What the call gives in a fresh process; None if it fails, or passes the deadline."""
        problem = "no time was left"
        if (left := self.end - time.monotonic()) > 0:
            with closing(PythonChild()) as child:
                (alarm := threading.Timer(left, child.interrupt)).start()
                try:
                    return child.ask(function, *arguments)
                except DendmemError as error:
                    problem = str(error) if time.monotonic() < self.end else problem
                finally:
                    alarm.cancel()
        self.failures.append(f"{label}: {problem}")
        print(f"Failed: {self.failures[-1]}", file=sys.stderr)
        return None

    def rows(self, jobs: Iterable[Job]) -> Iterator[Row]:
        """Nobody is charged for compiling, and against a peer nobody for starting CUDA."""
        size, cpu, warm = self.size, f"Our C++ on {allowed_cpus()} cores", {}
        named = {job.name: job for job in jobs}
        with ThreadPoolExecutor(allowed_cpus()) as pool:
            builds = list(
                pool.map(lambda name: self.attempt(name, build, named[name].protocol, size), named)
            )
        for job, kernels in zip(named.values(), builds, strict=True):
            self.kernels |= kernels or {}
            if kernels and (times := self.attempt(job.name, on_the_gpu, job.protocol, size)):
                cold, warm[job.name] = times
                if seconds := self.attempt(f"{job.name}, {cpu}", on_the_cpu, job.protocol):
                    yield Row(f"{job.name}, from the start", cold, cpu, seconds)
        found: dict[bytes, float | None] = {}
        pairs = [(name, peer) for name in warm for peer in named[name].peers]
        # JAX goes first, as brian2cuda takes a minute to compile.
        for name, peer in sorted(pairs, key=lambda pair: pair[1].name):
            if (call := pickle.dumps(peer.call)) not in found:
                found[call] = self.attempt(f"{name}, {peer.name}", seconds_of, *peer.call)
            if seconds := found[call]:
                yield Row(name, warm[name], peer.name, seconds * peer.scale, peer.target)

    def report(self, jobs: Iterable[Job]) -> Iterator[str]:
        """The lines of a page, each as soon as it is known."""
        yield f"On one {usable_gpu().name}, with CUDA {find_toolkit().release}.\n\n{HEADER}"
        yield from map(line, self.rows(jobs))
        yield "\n| Kernel | Registers | Bytes spilled |\n|---|--:|--:|"
        for name, (registers, spilled) in self.kernels.items():
            yield f"| {name} | {registers} | {spilled} |"
        yield from (f"\nFailed: {failure}" for failure in self.failures)


def with_jax(size: Size, peer: Callable[..., Any], *arguments: Any) -> Any:
    """JAX would fall back to the CPU in silence, which only the tiny size allows."""
    import jax

    if size.trials and jax.default_backend() != "gpu":
        raise InputError("JAX finds no GPU. Run: pip install 'jax[cuda13]', or 'jax[cuda12]'")
    return peer(*arguments)


def seconds_of(function: Callable[..., Any], *arguments: Any) -> float:
    """A peer's time, without its results."""
    return function(*arguments)[0]


def rows() -> Iterator[Row]:
    """Without a GPU there are none."""
    try:
        usable_gpu()
    except InputError as error:
        print(f"Not timed: {error}")
        return
    yield from Session(SIZES["short"]).rows(jobs(SIZES["short"]))


def main() -> None:
    """Run from the command line. The exit status is 1 if anything failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="short", help="short ends in 8 minutes")
    parser.add_argument("--output", type=Path, default=Path("gpu-benchmark.md"))
    arguments = parser.parse_args()
    try:
        usable_gpu()
    except InputError as error:
        sys.exit(str(error))
    session = Session(SIZES[arguments.size])
    with arguments.output.open("a") as file:
        for text in session.report(jobs(session.size)):
            for stream in (file, sys.stdout):
                print(text, file=stream, flush=True)
    sys.exit(bool(session.failures))


if __name__ == "__main__":
    main()
