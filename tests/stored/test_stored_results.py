"""Results that a release wrote open whole, and run again with the same noise."""

from pathlib import Path

import pytest
import xarray as xr

from brian_dendmem import Protocol, open_result

RESULTS = sorted(Path(__file__).parent.glob("*/result-*.nc"))
each_result = pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.stem)


def test_the_files_are_here():
    assert len(RESULTS) >= 4


@each_result
def test_a_result_opens_whole(path):
    with open_result(path) as result:
        xr.testing.assert_identical(result, xr.load_dataset(path, decode_timedelta=False))


@each_result
@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_a_result_runs_again_with_its_noise(path, backend):
    again = Protocol.from_result(path).run(backend=backend, progress=False)
    with open_result(path) as stored:
        # The spiking cell's gates are in single precision in C++.
        xr.testing.assert_allclose(again, stored, atol=1e-3 if "v_soma" in stored else 1e-8)
        assert any((each.isel(trial=0) != each.isel(trial=1)).any() for each in stored.values())
