"""How a sweep grows with its size and its workers."""

import tempfile
import time
from collections.abc import Iterator

from benchmarks._timing import Row, cores, dendmem, peak_megabytes, timed

RUN = ("run", "fig7ab", "--overwrite", "-q")


def rows() -> Iterator[Row]:
    """Whole commands, on two cores."""
    from distributed import LocalCluster

    with cores(2), tempfile.TemporaryDirectory() as folder:

        def measured(trials: int, *more: object) -> tuple[float, float]:
            begun = time.perf_counter()
            peak = peak_megabytes(*RUN, "--set", f"trials={trials}", *more, cwd=folder)
            return time.perf_counter() - begun, peak

        dendmem(*RUN, "--set", "trials=1", cwd=folder)
        (seconds, memory), (longer, more) = measured(400), measured(4000)
        yield Row("`dendmem run fig7ab`", seconds, "Half a minute", 30)
        yield Row("Its memory, with all child processes", memory, "1 GB", 1000, unit="MB")
        yield Row("Ten times the trials", longer, "11 times the first row", 11 * seconds)
        yield Row("Its memory", more, "1.3 times the second row", 1.3 * memory, unit="MB")

        double = (*RUN, "--set", "trials=800")
        one, two = (timed(lambda n=n: dendmem(*double, "--workers", n, cwd=folder)) for n in (1, 2))
        yield Row("800 trials on two workers", two, "One worker", one, 1.8)
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=2, **options) as cluster:
            remote = ("--scheduler", cluster.scheduler_address)
            dendmem(*RUN, "--set", "trials=20", *remote, cwd=folder)
            on_dask = timed(lambda: dendmem(*double, *remote, cwd=folder))
        yield Row("The same on two Dask workers", on_dask, "Two local workers", two, 1 / 1.15)
