"""What all benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from typing import Any, NamedTuple


class Row(NamedTuple):
    """One comparison. `target` is the least wanted ratio of the peer's time to ours."""

    job: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float = 1.0
    unit: str = "s"


def timed(action: Callable[[], object], repeats: int = 1) -> float:
    """The shortest wall time of `action`, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def python(*arguments: object, cwd: object = None) -> str:
    """Run this interpreter with `arguments`, and return what it prints."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def dendmem(*arguments: object, cwd: object = None) -> str:
    """Run the command line, as a whole process."""
    return python("-m", "brian_dendmem", *arguments, cwd=cwd)


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Confine this process, and the processes that it starts, to `count` cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """Call `function` in a fresh process, which sees only the cores allowed now."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(*arguments: object, cwd: object = None) -> float:
    """The largest resident memory of the command line and all its children together."""
    import psutil

    process = psutil.Popen([sys.executable, "-m", "brian_dendmem", *map(str, arguments)], cwd=cwd)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.1)
    return peak / 1e6
