"""The spiking models on CUDA, against the CPU."""

import pytest
import xarray as xr
from plain.test_plain_spiking_ring import BUSY
from reference.test_spiking_tables import check_ring
from support import run

from brian_dendmem import Protocol


def test_the_ring_agrees_with_the_cpu(device):
    xr.testing.assert_allclose(run(how=device, **BUSY), run(**BUSY), atol=2e-3)


@pytest.mark.nvcc
def test_the_ring_compiles_and_links(nvcc):
    assert b"sm_80" in (Protocol(**BUSY).build_for_gpu(8.0)[0] / "main").read_bytes()


def test_the_rings_reference_on_a_gpu(gpu):
    check_ring(gpu)


def test_idle_cells_that_would_fire_leave_no_spikes(device):
    model = {"preset": "spiking-autapse", "V_th": "-72 mV", "n_dendrites": 1}
    keys = {"model": model, "seed": 1, "trials": 3, "record": {"quantities": "spike_times"}}
    keys["epochs"] = {"duration": "60 ms", "noise": "5 nA/mm**2"}
    expected = run(**keys)
    xr.testing.assert_allclose(run(how={**device, "batch": 8}, **keys), expected, atol=1e-7)
    assert expected.spike_times.count("spike").min() > 3
