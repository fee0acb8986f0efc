"""The models as ordinary NeuronGroups."""

import brian2 as b
import numpy as np
import pytest
from brian2 import Network, StateMonitor, ms, mV, second
from support import DenseRing, ring_distances, run

from brian_dendmem import BistableRing, DendmemError, RateAutapse, SimulationError, SpikingAutapse


@pytest.mark.quick
def test_magic_run(numpy_target):
    ring = BistableRing()
    monitor = StateMonitor(ring, "r", record=True)
    ring.I_stim = ring.gaussian(amplitude=16, location=180)
    b.run(1 * second)
    ring.I_stim = 0
    b.run(1 * second)
    assert ring.r[180] == pytest.approx(8.3627, abs=1e-4)
    assert monitor.r.shape == (360, 2000)
    assert b.defaultclock.dt == 0.1 * ms


def test_extra_terms_synapses_changing_thresholds_and_readouts(target):
    adaptation = "I_extra = -0.3*a : 1\nda/dt = (r - a) / (80*ms) : 1"
    ring = BistableRing(trials=2, extra=adaptation, name="ring")
    source = b.NeuronGroup(1, "level : 1", clock=ring.clock, name="source")
    source.level = 2
    synapses = b.Synapses(
        source, ring, "w : 1\nI_ext_post = w*level_pre : 1 (summed)", clock=ring.clock, name="syn"
    )
    synapses.connect()
    cue = ring.gaussian(10, location=[20, 200])
    synapses.w = cue
    ring.run_regularly("T_up -= 0.01", name="lowering")
    readout = ring.readout(dt=100 * ms)
    monitor = StateMonitor(
        readout, ["location", "amplitude"], record=True, dt=100 * ms, name="bump"
    )
    Network(ring, source, synapses, monitor).run(401 * ms)
    target()

    plain, a = DenseRing(18 / (ring_distances(360) + 2) ** 2, 1, 1 / 360), 0
    for step in range(401):
        r = np.maximum(plain.v, 0)
        plain.step(2 * cue[:360] - 0.3 * a, T_up=9 - 0.01 * (step + 1))
        a = a + (r - a) / 80
    np.testing.assert_allclose(ring.v[:360], plain.v, atol=1e-9)
    np.testing.assert_allclose(monitor.location[:, -1], [20, 200])
    np.testing.assert_allclose(monitor.amplitude[:, -1], np.sort(r)[-10:].mean())


def test_a_seeded_trial_is_the_protocols_on_every_target(target):
    ring = BistableRing(trials=3, seed=7, sigma=10, name="ring")
    cells = SpikingAutapse(2, seed=7, sigma=9 * b.nA / b.mm**2, name="cells")
    Network(ring, cells).run(50 * ms)
    target()
    keys = {"seed": 7, "trials": 5}
    expected = run(
        model="ring", epochs={"duration": "50 ms", "noise": 10}, record={"epoch_ends": "v"}, **keys
    )
    np.testing.assert_allclose(ring.v[:], expected.v_end[:3].to_numpy().ravel(), atol=1e-12)
    epochs = {"duration": "50 ms", "noise": "9 nA/mm**2"}
    expected = run(model="spiking-autapse", epochs=epochs, record={"epoch_ends": "v_soma"}, **keys)
    np.testing.assert_allclose(cells.v_soma / mV, expected.v_soma_end[:2, 0], atol=1e-4)


def test_without_a_seed_noise_obeys_brian2s(target):
    ring = BistableRing(sigma=10, name="ring")
    monitor = StateMonitor(ring, "z", record=[0, 1], when="end", name="noise")
    network = Network(ring, monitor)
    for seed in (1, 2, 1):
        b.seed(seed)
        network.run(5 * ms)
    target()
    first, second_, third = np.split(monitor.z[:], 3, axis=1)
    assert np.all(first != second_)
    np.testing.assert_array_equal(first, third)


@pytest.mark.parametrize("seed", [None, 1])
def test_restore_gives_a_fresh_trial_unless_the_generator_is_restored(numpy_target, seed):
    ring = BistableRing(seed=seed, sigma=10)
    network = Network(ring)
    ring.I_stim = ring.gaussian(16, 180)
    network.run(200 * ms)
    counts = ring.n_up[:].copy()
    network.store()

    def trial(**options):
        network.restore(**options)
        np.testing.assert_array_equal(ring.n_up[:], counts)
        network.run(50 * ms)
        return ring.v[:].copy()

    network.run(50 * ms)
    original, fresh, another = ring.v[:].copy(), trial(), trial()
    assert np.all(original != fresh) and np.all(fresh != another)
    np.testing.assert_array_equal(trial(restore_random_state=True), original)
    assert np.all(trial() != original)


@pytest.mark.parametrize("target", ["cpp"], indirect=True)
def test_run_args_reach_the_thresholds(target):
    ring = BistableRing(name="ring")
    ring.I_stim = ring.gaussian(16, 180)
    Network(ring).run(300 * ms)
    target()
    default = ring.n_up[:].sum()
    b.device.run(run_args={ring.T_up: 3})
    assert ring.n_up[:].sum() > 1.5 * default
    with pytest.raises(DendmemError, match="T_down"):
        b.device.run(run_args={ring.T_up: 1})


def test_noise_has_the_same_effect_at_any_step(numpy_target):
    rings = [
        BistableRing(trials=10, seed=1, sigma=10, beta=0, w_inh=0, dt=dt)
        for dt in (1 * ms, 0.25 * ms)
    ]
    Network(rings).run(250 * ms)
    for ring in rings:
        assert np.std(ring.v[:]) == pytest.approx(10 / np.sqrt(2 * 50), rel=0.04)


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (BistableRing, {"T_down": 10}, r"T_down \(10\) is above T_up \(9\)"),
        (BistableRing, {"T_up": np.nan}, "T_up: must be a finite"),
        (BistableRing, {"T_up": 3 * mV}, "T_up: must be a plain number"),
        (BistableRing, {"T_up": [9, 8]}, "T_up: has 2 values, but n is 360"),
        (BistableRing, {"tau": 50}, "tau: 50 has no unit"),
        (BistableRing, {"tau": 5 * mV}, "tau: 5 mV has the wrong unit"),
        (BistableRing, {"tau": 0.2 * ms}, "tau: .* shorter than the time step"),
        (BistableRing, {"tau": [1, 2] * ms}, "tau: has 2 values, but n is 360"),
        (BistableRing, {"T_upp": 3}, "Did you mean 'T_up'"),
        (BistableRing, {"n": 2.5}, "n: must be a whole number"),
        (BistableRing, {"trials": 0}, "trials: must be greater"),
        (BistableRing, {"sigma": -1}, "sigma: .* negative"),
        (BistableRing, {"weights": -np.eye(360)}, r"weights: .* entry \(0, 0\) is -1"),
        (BistableRing, {"weights": np.eye(360) * np.nan}, "weights: must be a finite"),
        (BistableRing, {"weights": np.eye(3)}, "weights: is 3 neurons wide"),
        (BistableRing, {"weights": np.ones((3, 4))}, "weights: must be a square"),
        (BistableRing, {"weights": lambda d: 5 - d}, "weights: .* -1 at distance 6"),
        (BistableRing, {"weights": {"kind": "gauss"}}, "Did you mean 'gaussian'"),
        (BistableRing, {"extra": "T_up : 1"}, "T_up: must stay as"),
        (RateAutapse, {"weights": np.eye(3)}, "no matrix"),
        (SpikingAutapse, {"g_L": -1 * b.uS / b.mm**2}, "g_L: cannot be negative"),
        (SpikingAutapse, {"g_L": 1 * b.uS}, "g_L: .* wrong unit"),
        (SpikingAutapse, {"dt": 4 * ms}, "needs a step under 3 ms"),
        (SpikingAutapse, {"N": 3, "eta": [1, 2]}, "eta: has 2 values"),
        (SpikingAutapse, {"method": "rk4"}, "a method of its own"),
    ],
)
def test_bad_parameters(model, keys, message):
    with pytest.raises(DendmemError, match=message):
        model(**keys)


def test_bad_changes_after_construction(numpy_target):
    ring = BistableRing()
    with pytest.raises(DendmemError, match="fixed once"):
        ring.weights = np.eye(360)
    ring.T_down = 12
    with pytest.raises(b.BrianObjectException) as caught:
        Network(ring).run(1 * ms)
    assert "above T_up" in str(caught.value.__cause__)


def test_thresholds_that_cross_during_a_run(target):
    ring = BistableRing(name="ring")
    ring.run_regularly("T_down = 2 + 10*int(t < 3*ms)", name="crossing")
    with pytest.raises(SimulationError, match="T_down <= T_up"):
        Network(ring).run(9 * ms)
        target()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence(numpy_target):
    ring = BistableRing(extra="I_extra = 9*v + 1 : 1")
    with pytest.raises(SimulationError, match="diverged: v"):
        Network(ring).run(500 * ms)


@pytest.mark.parametrize("model", [BistableRing, RateAutapse, SpikingAutapse])
def test_the_preset_file_holds_the_classs_defaults(model):
    from brian_dendmem import Protocol

    _, values = Protocol(model=model.preset, epochs={"duration": "1 ms"}).model
    assert values and model.Parameters(**values).plain().keys() <= {"beta", "w_inh"}
