"""The fast path against Eqs. 13 and 14 as written."""

import platform

import numpy as np
import pytest
from brian2 import Network, StateMonitor, ms, prefs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from support import DenseRing, ring_distances, run

from brian_dendmem import (
    BistableRing,
    RateAutapse,
    dendrite_thresholds,
    hysteresis,
    read_bump,
    weights,
)
from brian_dendmem.engine.toolchain import compiler

# Round values make w*r land exactly on thresholds, where T/w and w*r > T can disagree.
THRESHOLDS = st.lists(
    st.sampled_from([0, 0.3, 1, 2, 3]) | st.floats(0, 9), min_size=2, max_size=2
).map(sorted)


def random_weights(rng, n):
    w = (
        rng.choice([0, 0, 0.1, 0.5, 1, 3], (n, n))
        if rng.random() < 0.5
        else rng.exponential(1, (n, n))
    )
    return w * (rng.random(n) < 0.9)  # some neurons reach no dendrite at all


@pytest.mark.parametrize("backend", ["numpy", "cython"])
@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(1, 70), st.lists(THRESHOLDS, min_size=1, max_size=3))
def test_any_weights_thresholds_and_input_in_a_script(backend, seed, n, thresholds):
    rng, before = np.random.default_rng(seed), prefs.codegen.target
    n = n if backend == "numpy" else 67  # one size, so one compilation
    w, beta, w_inh = random_weights(rng, n), rng.uniform(0, 20 / n), rng.uniform(0, 2 / n)
    ring = BistableRing(n=n, trials=2, seed=seed, weights=w, beta=beta, w_inh=w_inh, name="ring")
    monitor = StateMonitor(ring, ["v", "z"], record=True, when="end", name="monitor")
    network, dense = Network(ring, monitor), [DenseRing(w, beta, w_inh) for _ in range(2)]
    try:
        prefs.codegen.target = backend
        for T_down, T_up in thresholds:
            drive, sigma = rng.normal(0, 8, (2, n)), rng.choice([0, 10])
            ring.T_up, ring.T_down, ring.I_stim, ring.sigma = T_up, T_down, drive.ravel(), sigma
            ring.v = np.round(ring.v[:], 1)
            for trial, plain in enumerate(dense):
                plain.v = ring.v[:].reshape(2, n)[trial].copy()
            network.run(60 * ms, namespace={})
            z, v = (x[:, -60:].reshape(2, n, 60).astype(float) for x in (monitor.z, monitor.v))
            for trial, plain in enumerate(dense):
                expected = [
                    plain.step(drive[trial] + sigma * each, T_up, T_down) for each in z[trial].T
                ]
                np.testing.assert_allclose(v[trial].T, expected, atol=1e-11)
                np.testing.assert_array_equal(ring.dendrites(trial).toarray(), plain.up)
    finally:
        prefs.codegen.target = before


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.lists(THRESHOLDS, min_size=1, max_size=4))
def test_any_weights_thresholds_and_input_in_a_protocol(seed, thresholds):
    rng, n = np.random.default_rng(seed), 75
    w, dense_drive, epochs = random_weights(rng, n), [], []
    for T_down, T_up in thresholds:
        amplitude, location, uniform = rng.uniform(-5, 30), rng.uniform(-400, 400), rng.normal(0, 3)
        distance = np.abs((np.arange(n) * 360 / n - location + 180) % 360 - 180)
        dense_drive.append(amplitude * np.exp(-(distance**2) / 800) + uniform)
        bump = {"amplitude": amplitude, "location": location, "width": 20}
        epochs.append(
            {
                "duration": "50 ms",
                "stimulus": [bump, {"amplitude": uniform}],
                "noise": rng.choice([0, 10]),
                "set": {"T_up": T_up, "T_down": T_down},
            }
        )
    result = run(
        model={"preset": "ring", "n": n, "beta": 0.2, "weights": sparse.csr_array(w)},
        seed=seed,
        epochs=epochs,
        record={"every": "1 ms", "quantities": ["v", "z", "n_up"]},
    ).isel(trial=0, time=slice(1, None))
    plain, z = DenseRing(w, 0.2, 1 / n), result.z.to_numpy().reshape(-1, 50, n)
    expected, counts = [], []
    for epoch, drive, noise in zip(epochs, dense_drive, z, strict=True):
        for each in noise:
            expected.append(plain.step(drive + epoch["noise"] * each, **epoch["set"]))
            counts.append(plain.up.sum(axis=1))
    np.testing.assert_allclose(result.v, expected, atol=1e-11)
    np.testing.assert_array_equal(result.n_up, counts)


@pytest.mark.parametrize("flag", ["", "-mno-avx512f"][: 1 + (platform.machine() == "x86_64")])
def test_a_ring_of_several_blocks_with_and_without_wide_vectors(flag, monkeypatch):
    n = 805  # two blocks of 384 neurons, four vectors, and five neurons more
    keys = {
        "model": {"preset": "ring", "n": n, "T_up": 4},
        "seed": 1,
        "epochs": {"duration": "80 ms", "stimulus": {"amplitude": 20, "location": 0}, "noise": 20},
        "record": {"every": "1 ms", "quantities": ["v", "z", "rate", "n_up", "amplitude"]},
    }
    monkeypatch.setenv("CXX", " ".join([*compiler(), flag]))
    found = run(**keys).isel(trial=0)
    np.testing.assert_array_equal(found.z, run(how={"backend": "numpy"}, **keys).z[0])
    dense = DenseRing(18 / (ring_distances(n) + 2) ** 2, 360 / n, 1 / n)
    cue = 20 * np.exp(-(ring_distances(n)[0] ** 2) / 200)
    expected = [dense.step(cue + 20 * z, T_up=4) for z in found.z.to_numpy()[1:]]
    np.testing.assert_allclose(found.v[1:], expected, atol=1e-11)
    assert dense.up[:, -5:].any()
    bump = read_bump(found.rate.to_numpy(), found.n_up.to_numpy())
    np.testing.assert_allclose(found.amplitude, bump.amplitude, atol=1e-11)


@pytest.mark.parametrize("n", [1, 2, 7, 90])
@pytest.mark.parametrize(
    ("given_as", "expected"),
    [
        (weights.PowerLaw(scale=5, offset=1, power=1.5), lambda d: 5 / (d + 1) ** 1.5),
        ({"kind": "gaussian", "scale": 2, "width": 40}, lambda d: 2 * np.exp(-(d**2) / 3200)),
        ({"kind": "formula", "expression": "exp(-d/30) + 1/4"}, lambda d: np.exp(-d / 30) + 0.25),
        ({"kind": "table", "values": [4, 2], "spacing": 100}, lambda d: (4 - d / 50) * (d <= 100)),
        ({"max_distance": 60}, lambda d: 18 / (d + 2) ** 2 * (d <= 60)),
        (lambda d: 1 if d < 50 else 0.5, lambda d: np.where(d < 50, 1, 0.5)),
    ],
)
def test_profiles(n, given_as, expected):
    found = BistableRing.Parameters(n=n, weights=given_as).wiring().matrix().toarray()
    np.testing.assert_allclose(found, expected(ring_distances(n)), rtol=1e-12)


def test_asymmetry_and_jitter():
    def matrix(**options):
        return BistableRing.Parameters(weights=options).wiring().matrix().toarray()

    ratio = matrix(asymmetry=0.05) / matrix()
    np.testing.assert_allclose(
        ratio[[11, 9, 10, 190, 1], [10, 10, 10, 10, 359]], [1.05, 0.95, 1, 1, 1.05]
    )
    ratio = matrix(jitter=0.2, seed=4) / matrix()
    assert (ratio.mean(), ratio.std()) == pytest.approx((1, 0.2), abs=0.003)
    np.testing.assert_array_equal(matrix(jitter=0.2, seed=4), matrix(jitter=0.2, seed=4))
    assert not np.array_equal(matrix(jitter=0.2, seed=4), matrix(jitter=0.2, seed=5))


def test_profiles_need_no_square_array():
    wiring = BistableRing.Parameters(n=200_000, weights={"asymmetry": 0.1}).wiring()
    assert wiring.weight.size == 200_001


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_ramps_and_moving_bumps(backend):
    stimuli = [
        {"amplitude": 5, "final_amplitude": 25, "location": 350, "final_location": 380, "width": 8},
        {"amplitude": 0, "final_amplitude": -2},
        {"amplitude": 9, "location": 100},
    ]
    epochs = [
        {"duration": "20 ms"},
        {"duration": "300 ms", "stimulus": stimuli},
        {"duration": "80 ms"},
    ]
    record = {"every": "1 ms", "quantities": "v"}
    result = run(model="ring", epochs=epochs, record=record, how={"backend": backend})

    def bump(location, width):
        return np.exp(-(((np.arange(360) - location + 180) % 360 - 180) ** 2) / (2 * width**2))

    during = [
        (5 + 20 * x) * bump(350 + 30 * x, 8) - 2 * x + 9 * bump(100, 10)
        for x in np.arange(300) / 300
    ]
    plain = DenseRing(18 / (ring_distances(360) + 2) ** 2, 1, 1 / 360)
    expected = [plain.step(drive) for drive in [*[0] * 20, *during, *[0] * 80]]
    np.testing.assert_allclose(result.v[0, 1:], expected, atol=1e-10)


def settled(w, drive, up, T_up=9, T_down=2):
    """The fixed point of Eqs. 5 to 8 that is reached from `up` dendrites, by enumeration."""
    stable = [
        k
        for k in range(len(w) + 1)
        if not np.any(w[k:] * max(k + drive, 0) > T_up) and np.all(w[:k] * (k + drive) > T_down)
    ]
    rising = np.any(w[up:] * (up + drive) > T_up)
    return min(k for k in stable if k >= up) if rising else max(k for k in stable if k <= up)


def test_rate_autapse_lands_on_enumerated_fixed_points(target):
    stimuli, w = np.arange(0.13, 25, 0.5), 30 / (np.arange(60) + 9) ** 1.4
    cells = RateAutapse(
        trials=len(stimuli), n_dendrites=60, weights=lambda x: 30 / (x + 9) ** 1.4, name="cells"
    )
    network = Network(cells)
    cells.I_stim = stimuli
    network.run(4000 * ms)
    cells.I_stim = 0
    network.run(4000 * ms)
    target()
    expected = [settled(w, 0, settled(w, drive, 0)) for drive in stimuli]
    assert len(set(expected)) > 10
    np.testing.assert_array_equal(cells.n_up[:], expected)
    np.testing.assert_allclose(cells.r[:], expected, atol=1e-9)


def test_rate_hysteresis_thresholds():
    levels, w = np.arange(-8.05, 8, 0.1).round(2), 4 / (np.arange(360) + 1)
    result = hysteresis("rate-autapse", -8.05, 7.95, 0.1, hold="3 s").run(progress=False)
    up, counts = 0, []
    for level in [*levels, *levels[::-1]]:
        counts.append(up := settled(w, level, up))
    np.testing.assert_array_equal(result.n_up_mean[0].round(), counts)
    found = dendrite_thresholds(result).isel(trial=0)
    k = found.dendrite.to_numpy()
    # Dendrite k turns on when k - 1 + I > 9k/4, and stays on while k + I > 2k/4.
    np.testing.assert_allclose(found.up, 1.25 * k + 1, atol=0.101)
    np.testing.assert_allclose(found.down[-1], -0.5 * k[-1], atol=0.101)


def test_ring_hysteresis_keeps_dendrites_up_on_the_way_back():
    result = hysteresis("ring", -6, 20, 2).run(progress=False)
    found = dendrite_thresholds(result).sel(trial=0, neuron=180).dropna("dendrite", how="all")
    np.testing.assert_array_equal(found.up[:5], [4, 4, 4, 6, 6])  # as in the table of Fig. 4D
    assert (found.down < found.up).all()
