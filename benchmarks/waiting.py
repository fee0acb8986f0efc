"""How long the command line keeps a user waiting."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from unittest import mock

import numpy as np

from benchmarks._timing import Row, apart, cores, dendmem, python, timed
from benchmarks.peers import ring


def rows() -> Iterator[Row]:
    """Whole processes, on two cores."""
    with cores(2), tempfile.TemporaryDirectory() as folder:
        for command in ("--help", "list"):
            yield Row(
                f"`dendmem {command}`", timed(lambda c=command: dendmem(c), 3), "Half a second", 0.5
            )

        values = itertools.count(5)

        def edited() -> None:
            dendmem("run", "fig4g", "--overwrite", "--set", f"T_up={next(values)}", cwd=folder)

        with mock.patch.dict(os.environ, DENDMEM_CACHE=folder):
            first, again = timed(edited), timed(edited, 3)
        imports = timed(lambda: python("-c", "import brian2, xarray"), 3)
        yield Row(
            "Editing a value and running again", again, "Importing brian2 and xarray", imports, 0.5
        )
        plain = timed(lambda: apart(ring.with_brian2, np.ones(1), 1))
        yield Row("The first run, with its build", first, "Plain Brian2's build", plain)
