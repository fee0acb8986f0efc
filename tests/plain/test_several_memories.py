"""Counting memories and reading the strongest, against planted bumps and cued ones."""

import ctypes
import subprocess

import numpy as np
import pytest
from brian2 import Network, StateMonitor, ms
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from brian_dendmem import BistableRing, read_bump
from brian_dendmem.codegen.bump import FLOOR, shortest_run, top_count
from brian_dendmem.codegen.trials import CppCode
from brian_dendmem.engine.toolchain import compiler

EXPORT = """
extern "C" void read_window(
    int* p, double floor, double* v, int32_t* n_up, double* c, double* s, double* o) {
    dendmem_bump(p[0], p[1], p[2], p[3], floor, v, n_up, c, s, o + 6,
                 o, o + 1, o + 2, o + 3, o + 4, o + 5, p[4]);
}
"""
SEEDS = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def in_cpp(tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("bump"), CppCode.templater.env
    text = "\n".join(env.get_template(name).render() for name in ("common.h", "bump.h"))
    (folder / "bump.cpp").write_text(text + EXPORT)
    flags = ["-std=c++11", "-shared", "-fPIC", "-O1", "bump.cpp", "-o", "bump.so"]
    subprocess.run([*compiler(), *flags], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "bump.so"))

    def read(rates, n_up, neurons):
        n = len(rates)
        sizes = np.array([n, *neurons, top_count(n), shortest_run(n)], np.int32)
        angles, out = np.arange(n) * 2 * np.pi / n, np.zeros(6 + top_count(n))
        arrays = sizes, rates, n_up.astype(np.int32), np.cos(angles), np.sin(angles), out
        first, *rest = (each.ctypes.data_as(ctypes.c_void_p) for each in arrays)
        library.read_window(first, ctypes.c_double(FLOOR), *rest)
        return out[:6]

    return read


def planted(n, centres, heights, half_width=20):
    distance = (np.arange(n) * 360 / n - np.c_[centres] + 180) % 360 - 180
    rates = (np.c_[heights] * np.maximum(1 - (distance / half_width) ** 2, 0)).sum(axis=0)
    return rates, np.ceil(rates)


def away(a, b):
    return np.abs((a - b + 180) % 360 - 180)


@settings(max_examples=150)
@given(st.integers(60, 2000), st.integers(1, 5), st.sampled_from([0.3, 10]), st.booleans(), SEEDS)
def test_planted_bumps_are_counted_and_the_highest_is_read_as_if_alone(n, count, scale, lit, seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(0, 360) + np.arange(count) * 360 / count
    heights = scale * rng.permutation([1, 0.7, 0.5, 0.3, 0.1][:count])
    rates, n_up = planted(n, centres, heights)
    found = read_bump(rates, n_up + (lit and count > 1))  # a uniform input raises dendrites too
    alone = read_bump(*planted(n, [centres[heights.argmax()]], [scale]))
    assert (found.bumps, alone.bumps) == (count, 1)
    assert away(found.location, alone.location) < (1e-6 if scale > FLOOR else 180 / n)
    assert found.width == pytest.approx(alone.width, abs=720 / n)


@settings(max_examples=600)
@given(st.integers(1, 800), st.integers(0, 6), st.sampled_from([0, 0.01, 0.1, 0.6]), SEEDS)
def test_the_header_reads_what_numpy_reads(in_cpp, n, count, flips, seed):
    rng = np.random.default_rng(seed)
    heights = rng.choice([1, 8, 8, 20], count)
    rates, n_up = planted(n, rng.integers(0, 24, count) * 15, heights, rng.uniform(2, 30))
    flipped = rng.random(n) < flips
    n_up = np.where(flipped, n_up == 0, n_up) + (rng.random() < 0.2)
    rates = rates + flipped * rng.random(n) - rng.choice([0, 0, 0.5, 30])
    for neurons in ((0, n), (rng.integers(n), rng.integers(1, n)) if n > 1 else (0, 1)):
        found, expected = in_cpp(rates, n_up, neurons), read_bump(rates, n_up, neurons=neurons)
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("n", [72, 360, 1440])
def test_negative_rates_count_in_the_amplitude_and_the_norm(in_cpp, n):
    rates = np.random.default_rng(n).normal(-3, 1, n)
    expected = np.sort(rates)[-n // 36 :].mean(), np.sqrt(np.sum(rates**2))
    for found in (read_bump(rates, np.zeros(n)), in_cpp(rates, np.zeros(n), (0, n))):
        np.testing.assert_allclose((found[0], found[4]), expected)


def delay(model, cues, noise=0, trials=1, **record):
    stimuli = [{"amplitude": amplitude, "location": at} for amplitude, at in cues]
    epochs = [{"duration": "1 s", "stimulus": stimuli}, {"duration": "2 s", "noise": noise}]
    record = {"every": "20 ms", "quantities": ["bumps", "location", "rate"], **record}
    result = run(model=model, epochs=epochs, record=record, seed=3, trials=trials)
    return result.sel(time=slice(1.3, None))


@pytest.mark.parametrize(
    ("model", "cues", "noise", "places"),
    [
        ("ring", [(16, 180), (24, 359)], 5, [359]),
        ("ring", [(20, 0), (20, 180)], 10, [0, 180]),
        ("ring", [(20, 0), (20, 120), (20, 240)], 0, [120]),
        ("ring", [(30, 90), (25, 140)], 0, [90]),
        ("ring-linear", [(3, 90), (3, 270)], 1, [90, 270]),
    ],
)
def test_cued_memories(model, cues, noise, places):
    result = delay(model, cues, noise, trials=5)
    assert (result.bumps == len(cues)).all()
    assert (np.min([away(result.location, place) for place in places], axis=0) < 3).all()


@pytest.mark.parametrize(
    ("model", "amplitude", "noise"),
    [("ring", 15, 10), ("ring-step", 15, 10), ("ring-linear", 20, 10), ("ring-linear", 3, 2)],
)
def test_a_noisy_bump_is_one_and_keeps_the_papers_centre_of_mass(model, amplitude, noise):
    result = delay(model, [(amplitude, 2)], noise, trials=20)
    np.testing.assert_array_equal(result.bumps, result.location.notnull())
    assert result.bumps.mean() > 0.95
    if amplitude > 10:
        mass = np.maximum(result.rate - FLOOR, 0) * np.exp(1j * np.deg2rad(result.angle))
        assert away(result.location, np.angle(mass.sum("neuron"), deg=True)).max() < 1e-8


@pytest.mark.parametrize("noise", [5, 10, 20, 50])
def test_noise_alone_holds_none(noise):
    assert not delay("ring", [(0, 0)], noise, trials=20).bumps.any()


def test_a_script_counts_in_each_window(target):
    ring = BistableRing(name="ring")
    items = ring.readout(dt=100 * ms, windows=[(0, 360), (0, 200), (180, 60), (250, 40)])
    monitor = StateMonitor(items, ["bumps", "location"], record=True, dt=100 * ms, name="items")
    ring.I_stim = ring.gaussian(14, 310) + ring.gaussian(18, 50) + ring.gaussian(22, 180)
    Network(ring, monitor).run(400 * ms)
    target()
    assert monitor.bumps[:, 0].tolist() == [0] * 4 and monitor.bumps[:, -1].tolist() == [3, 2, 1, 0]
    np.testing.assert_allclose(monitor.location[:, -1], [180, 50, 180, np.nan], atol=1e-3)
