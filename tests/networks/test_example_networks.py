"""Each example network, run from its YAML, is the network that a plain script runs."""

import runpy
from functools import cache
from pathlib import Path

import brian2 as b
import numpy as np
import pytest
from brian2 import ms, pA

from brian_dendmem import Protocol

FOLDER = Path(__file__).parents[2] / "examples" / "networks"
pytestmark = pytest.mark.usefixtures("numpy_target")


@cache
def plugin(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))


def from_yaml(name, durations, changes):
    plugin(name)
    shorter = {f"epochs.{epoch}.duration": f"{t} ms" for epoch, t in durations.items()}
    protocol = Protocol.from_yaml(FOLDER / f"{name}.yaml", {**shorter, **changes})
    return protocol.run(progress=False, workers=1)


def assert_same_mean(ours, script):
    """Two samples of independent trials, within four standard errors."""
    ours, script = np.asarray(ours), np.asarray(script)
    error = ours.std(ddof=1) * np.sqrt(1 / len(ours) + 1 / len(script))
    assert 0 < error < abs(ours.mean()) / 12
    assert abs(ours.mean() - script.mean()) < 4 * error


def two_rings_script(noise):
    net = plugin("two_rings")["two_rings"](90)
    first, second = net["a"], net["b"]
    net["ab"].w, net["ba"].w = 0.5, 0.1
    ends = []
    for stimulus, sigma in ((first.gaussian(20, 90), 0), (0, noise), (-60, 0), (0, noise)):
        first.I_stim, first.sigma, second.sigma = stimulus, sigma, sigma
        net.run(100 * ms)
        ends.append([first.r[:], second.r[:]])
    return np.array(ends)


@pytest.mark.parametrize("noise", [0, 3])
def test_two_rings(noise):
    changes = {f"epochs.{epoch}.noise": {"a": noise, "b": noise} for epoch in ("delay", "after")}
    durations = dict.fromkeys(("cue", "delay", "erase", "after"), 100)
    result = from_yaml("two_rings", durations, {**changes, "n": 90, "trials": 40})
    ours = result.sel(coupling=0.5)
    if noise:
        b.seed(1)
        script = np.array([two_rings_script(noise) for _ in range(3)])
        assert_same_mean(ours.a_rate_end[:, 1].sum("a_neuron"), script[:, 1, 0].sum(-1))
        assert_same_mean(ours.b_rate_end[:, 3].sum("b_neuron"), script[:, 3, 1].sum(-1))
    else:
        script = two_rings_script(0)
        np.testing.assert_allclose(ours.a_rate_end[0], script[:, 0], atol=1e-10)
        np.testing.assert_allclose(ours.b_rate_end[0], script[:, 1], atol=1e-10)
        assert script[1, 1].max() > 1


def interneurons_script(noise):
    net = plugin("interneurons")["ring_with_interneurons"](90, tuning=0.5)
    ring, inh = net["ring"], net["inh"]
    ring.I_stim, inh.tau = ring.gaussian(20, 180), 50 * ms
    net.run(200 * ms)
    ring.I_stim, ring.sigma = 0, noise
    net.run(200 * ms)
    return ring.r[:], inh.r[18]


@pytest.mark.parametrize("noise", [0, 3])
def test_a_ring_with_interneurons(noise):
    changes = {"n": 90, "tuning": 0.5, "trials": 40, "epochs.delay.noise": {"ring": noise}}
    result = from_yaml("interneurons", {"cue": 200, "delay": 200}, changes)
    ours = result.sel(lag=0.05).isel(time=-1, inh_neuron=0)
    if noise:
        b.seed(1)
        rates, inhibition = zip(*(interneurons_script(noise) for _ in range(4)), strict=True)
        assert_same_mean(ours.ring_rate.sum("ring_neuron"), np.sum(rates, axis=1))
        assert_same_mean(ours.inh_r, inhibition)
    else:
        rates, inhibition = interneurons_script(0)
        np.testing.assert_allclose(ours.ring_rate[0], rates, atol=1e-10)
        np.testing.assert_allclose(ours.inh_r[0], inhibition, atol=1e-10)
        assert inhibition > 0.1


def compte_script(n, poisson, noise_seed):
    names = plugin("compte2000")
    b.seed(1)
    net = names["compte_ring"](n, poisson=poisson)
    b.seed(noise_seed)
    monitors = {name: b.SpikeMonitor(net[name]) for name in ("exc", "inh")}
    net.add(monitors.values())
    net["exc"].cue_location = 180
    for cue in (0, 200, 0):
        net["exc"].cue = cue * pA
        net.run(50 * ms, namespace=names)
    return monitors


@pytest.mark.parametrize("poisson", [False, True])
def test_the_spiking_ring(poisson):
    n = 2048 if poisson else 128  # a small noisy ring varies too much for a sharp comparison
    changes = {"n": n, "poisson": poisson, "trials": 20 if poisson else 1}
    result = from_yaml("compte2000", dict.fromkeys(("rest", "cue", "delay"), 50), changes)
    scripts = [compte_script(n, poisson, seed) for seed in range(2, 7 if poisson else 3)]
    for name in ("exc", "inh"):
        times = result[f"{name}_spike_times"].to_numpy()
        if poisson:
            counts = [each[name].num_spikes for each in scripts]
            assert_same_mean(np.isfinite(times).sum((1, 2)), counts)
            continue
        assert scripts[0][name].num_spikes > 10
        for neuron, train in scripts[0][name].spike_trains().items():
            own = times[0, neuron]
            np.testing.assert_allclose(own[np.isfinite(own)], train / b.second, atol=1e-12)


def test_the_fourier_modes_give_the_footprint():
    names = plugin("compte2000")
    net = names["compte_ring"](128)
    net.run(0 * ms, namespace=names)
    spread, gather = (net[name].w[:].reshape(-1, 128) for name in ("spread", "gather"))
    expected = np.roll(names["footprint"](128, 1.62, 18), 40)
    np.testing.assert_allclose(128 * spread.T @ gather[:, 40], expected, atol=1e-3)


def test_the_spiking_ring_holds_a_bump_where_it_was_cued():
    result = from_yaml("compte2000", {"rest": 250, "delay": 1000}, {"exc.cue_location": 90})
    times = result.exc_spike_times[0].to_numpy()
    before, late = 4 * (times < 0.25).sum(1), 4 * (times >= 1.25).sum(1)
    near = np.abs(np.arange(2048) * 360 / 2048 - 90)
    assert before.mean() < 3
    assert late[near < 20].mean() > 15
    assert late[near > 120].mean() < 3
