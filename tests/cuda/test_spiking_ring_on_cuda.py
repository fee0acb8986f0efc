"""The spiking ring on CUDA, against the CPU."""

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
