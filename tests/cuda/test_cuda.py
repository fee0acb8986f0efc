"""The CUDA path: compiled with nvcc, run in an emulator, and run on a GPU where there is one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import brian2 as b
import numpy as np
import pytest
import xarray as xr
from networks.test_networks_against_scripts import check_noise, everything, two_areas
from support import run, table

from brian_dendmem import BistableRing, Protocol, RateAutapse, SpikingAutapse
from brian_dendmem.codegen.bump import Bump, read_bump, window_neurons
from brian_dendmem.engine.toolchain import kernel_resources


class Saturating(BistableRing):
    extra = "r = clip(v, 0, 12) : 1\nI_extra = z : 1"

    def add_objects(self):
        self.run_regularly("T_up -= 0.1", dt=5 * b.ms)


CUE = {"amplitude": "A", "location": 350}
MOVING = {"amplitude": 9, "final_amplitude": 20, "location": 90, "final_location": 120}
PROTOCOLS = {
    "own rate": {
        "model": {"preset": Saturating, "n": 70},
        "epochs": {"duration": "80 ms", "stimulus": {"amplitude": 30, "location": 0}},
        "record": {"every": "40 ms", "quantities": ["z", "n_up", "amplitude", "r_total"]},
    },
    "two rings": {
        "model": {"preset": two_areas, "n": 50, "ab.w": 1},
        "epochs": {
            "duration": "80 ms",
            "stimulus": {"group": "a", "amplitude": 30, "location": 0},
            "noise": {"b": 3},
        },
        "record": {"every": "40 ms", "quantities": ["b.v", "b.location"]},
    },
    "network": {
        "model": everything,
        "epochs": [{"duration": "15 ms"}, {"duration": "10 ms", "set": {"cells.drive": 2}}],
        "record": {
            "quantities": ["cells.v", "cells.spike_times", "late.spike_count"],
            "epoch_ends": ["plastic.w"],
        },
    },
    "ring": {
        # Neither a multiple of a block's threads, nor of the noise's 32 or the sum's 24.
        "model": {"preset": "ring", "n": 557, "T_up": 4, "weights": {"jitter": 0.1}},
        "sweep": {"A": [10, 30]},
        "epochs": [
            {"duration": "30 ms", "stimulus": [CUE, MOVING]},
            {"duration": "45 ms", "noise": 10, "stimulus": CUE, "set": {"T_up": "A / 5"}},
            {"duration": "20 ms", "stimulus": {"amplitude": -30}},
        ],
        "record": {
            "every": "20 ms",
            "quantities": ["rate", "z", "location", "item_amplitude", "item_width"],
            "windows": {"a": {"location": 0, "width": 90}, "b": {"location": 100, "width": 60}},
            "epoch_ends": ["n_up"],
            "epoch_means": {"quantities": ["feedback", "strength"], "last": "4 ms"},
        },
    },
    "circuit": {
        "model": {"preset": "ordinal", "n": 90, "leak": 0.2},
        "task": {
            "noise": 5,
            "pairs": [[0, 90]],
            "fixation": 0,
            "stimulus": "30 ms",
            "delay": "20 ms",
            "response": 0,
        },
    },
    "rate-autapse": {
        "model": "rate-autapse",
        "sweep": {"A": [5, 14]},
        "epochs": [{"duration": "1.2 s", "stimulus": {"amplitude": "A"}, "noise": 5}],
        "record": {"every": "1.1 s", "quantities": ["rate", "n_up"]},
    },
    "spiking-autapse": {
        "model": "spiking-autapse",
        "sweep": {"f": [200, 900]},
        "epochs": [
            {"duration": "9 ms", "stimulus": {"current": "60 nA/mm**2"}},
            {
                "duration": "20 ms",
                "stimulus": {"rate": "f * Hz", "poisson": True},
                "noise": "9 nA/mm**2",
            },
        ],
        "record": {
            "every": "1 ms",
            "quantities": ["v_dend", "spike_times"],
            "epoch_means": {"quantities": "v_soma"},
        },
    },
}


@pytest.mark.nvcc
@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_model_compiles_and_links(name, dendmem, nvcc):
    Protocol(**PROTOCOLS[name]).to_yaml("p.yaml")
    done = dendmem("run", "p.yaml", "--backend", "cuda", "--build-only", "8.0")
    assert done.exit_code == 0, done.stderr
    program = Path(done.stdout.removeprefix("Built ").strip(), "main")
    assert b"sm_80" in program.read_bytes()
    print(kernels := kernel_resources(program.parent))
    assert kernels and not any(each.spilled for each in kernels.values())
    assert (
        "not found" not in subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    )


@pytest.mark.parametrize("name", PROTOCOLS)
def test_each_model_agrees_with_the_cpu(name, device, capfd):
    protocol = Protocol(seed=1, trials=2, **PROTOCOLS[name])
    found, expected = run(protocol, how=device), run(protocol)
    xr.testing.assert_allclose(found, expected, atol=1e-4 if "spiking" in name else 1e-9, rtol=0)
    assert found.backend == "cuda" and "brian2cuda" not in capfd.readouterr().err
    first, alone = next(iter(found)), run(protocol.changed({"trials": 1}), how=device)
    xr.testing.assert_identical(alone[first], found[first].isel(trial=[0]))


class Signed(BistableRing):
    extra = "r = clip(v, -1, inf) : 1"


def test_a_warp_reads_what_numpy_reads(device):
    """With ties, negative rates, several memories, and windows of fewer neurons than threads."""
    cues = [{"amplitude": "A / 5"}]
    cues += [{"amplitude": f"A * {k}", "location": at} for k, at in ((1, 355), (1.5, 170))]
    windows = {"wide": {"location": 0, "width": 100}, "narrow": {"location": 170, "width": 5}}
    result = run(
        how=device,
        model={"preset": Signed, "n": 180, "beta": 2},
        seed=1,
        sweep={"A": [-5, 0, 30]},
        epochs=[{"duration": "120 ms", "stimulus": cues}, {"duration": "80 ms", "noise": 8}],
        record={
            "every": "40 ms",
            "quantities": ["rate", "n_up", *Bump._fields, *(f"item_{x}" for x in Bump._fields)],
            "windows": windows,
        },
    )
    assert result.bumps.max() == 2 and result.amplitude.min() < 0
    for item, window in {None: {"location": 0, "width": 360}, **windows}.items():
        rates, ups = result.rate.to_numpy(), result.n_up.to_numpy()
        expected = read_bump(rates, ups, neurons=window_neurons(180, **window))
        for name, values in expected._asdict().items():
            found = result[f"item_{name}"].sel(item=item) if item else result[name]
            np.testing.assert_allclose(found, values, atol=1e-8)


def test_a_networks_noise_follows_theory(device):
    check_noise(device)


def three_models():
    ring = BistableRing(n=90, trials=2, seed=1, sigma=10, extra="I_extra = t / ms : 1", name="ring")
    autapse = RateAutapse(trials=2, sigma=1, name="autapse")
    cells = SpikingAutapse(
        2, n_dendrites=2, seed=1, sigma=9 * b.nA / b.mm**2, dt=0.1 * b.ms, name="cells"
    )
    cells.I_inj_soma = 50 * b.nA / b.mm**2
    ring.I_stim = ring.gaussian(16, 180)
    readout = ring.readout()
    b.Network(ring, autapse, cells).run(20 * b.ms)
    return ring, autapse, cells, readout


@pytest.mark.nvcc
def test_a_script_compiles_and_links(cuda_script, tmp_path, nvcc):
    build = cuda_script(8.0)
    ring = BistableRing(sigma=10, name="ring")
    b.Network(ring, b.StateMonitor(ring, "r", record=[0], name="monitor")).run(1 * b.ms)
    build(run=False)
    assert b"sm_80" in (tmp_path / "my project/main").read_bytes()
    assert "-std=c++17" not in b.prefs.devices.cuda_standalone.cuda_backend.extra_compile_args_nvcc


def test_a_script_agrees_with_numpy_and_takes_run_args(device, cuda_script, numpy_target):
    expected = three_models()
    ring_v, dendrite, amplitude = (
        expected[0].v[:].copy(),
        expected[2].v_dend_1_[:].copy(),
        expected[3].amplitude[:].copy(),
    )
    del expected
    build = cuda_script()
    ring, autapse, cells, readout = three_models()
    build()
    np.testing.assert_allclose(ring.v[:], ring_v, atol=1e-9)
    np.testing.assert_allclose(readout.amplitude[:], amplitude, atol=1e-9)
    np.testing.assert_allclose(cells.v_dend_1_[:], dendrite, atol=1e-7)
    assert cells.spike_count[0] > 0 and autapse.v[0] != autapse.v[1]
    b.device.run(run_args={ring.I_stim: np.arange(180.0)})
    np.testing.assert_array_equal(ring.I_stim[:], np.arange(180))


def test_a_script_in_single_precision_agrees_with_the_cpu(
    device, cuda_script, numpy_target, monkeypatch
):
    monkeypatch.setitem(b.prefs, "core.default_float_dtype", np.float32)

    def state(ring, autapse, cells, readout):
        found = ring.v[:], ring.n_up[:], readout.amplitude[:], cells.v_dend_1_[:] * 1000
        return list(map(np.array, found))

    expected, build = state(*three_models()), cuda_script()
    models = three_models()
    plain = b.NeuronGroup(501, "dx/dt = xi / sqrt(ms) : 1", dt=b.ms, method="euler", name="plain")
    b.Network(plain).run(4 * b.ms)
    build()
    assert plain.x[:].dtype == np.float32
    for found, wanted in zip(state(*models), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=0.01)
    assert np.std(plain.x[:]) == pytest.approx(2, rel=0.15)


def test_each_noise_term_has_numbers_of_its_own(device, cuda_script):
    build = cuda_script()
    extra = "da/dt = xi_1 / sqrt(ms) : 1\ndc/dt = xi_2 / sqrt(ms) : 1"
    ring = BistableRing(trials=3, extra=extra, name="ring")
    autapses = RateAutapse(trials=1001, extra=extra, name="autapses")
    b.Network(ring, autapses).run(b.ms)
    build()
    for group in (ring, autapses):
        drawn = np.concatenate([group.a[:], group.c[:]])
        assert len(np.unique(drawn)) == len(drawn)
        assert np.std(drawn) == pytest.approx(1, rel=0.1)


def test_the_references_on_a_gpu(gpu):
    from reference.test_ring_tables import check_diffusion
    from reference.test_spiking_tables import check_staircase

    how = {"backend": "cuda"}
    for model, name in (("ring", "power"), ("ring-linear", "linear")):
        reference = table(f"ring-amplitude-{name}")
        found = run("fig4d", how=how, model=model, stimulus=reference["stimulus"]).isel(
            trial=0, epoch=1, neuron=0
        )
        np.testing.assert_allclose(found.rate_end, reference["memory_rate"], atol=1e-6, rtol=0)
        np.testing.assert_array_equal(found.n_up_end, reference["up_on_centre"])
    check_diffusion(diffusion := run("fig7ab", how=how))
    xr.testing.assert_allclose(diffusion, run("fig7ab"), atol=1e-9, rtol=0)
    check_staircase(run("fig2c", how=how))


def test_cuda_that_cannot_run_fails_at_once(tmp_path):
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", "brian_dendmem", "run", "fig7ab", "--backend", "cuda"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 2 and not list(tmp_path.iterdir())
    assert re.search("brian2cuda|nvcc|cuRAND|NVIDIA", done.stderr)
