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
        # The release took Euler steps of 0.01 ms in the spiking cell, and dated spikes by them.
        loose = {"v_soma": 1, "v_dend": 0.1, "spike_times": 2e-4}
        assert again.keys() == stored.keys()
        for name, values in stored.items():
            xr.testing.assert_allclose(again[name], values, atol=loose.get(name, 1e-8))
        assert any((each.isel(trial=0) != each.isel(trial=1)).any() for each in stored.values())
