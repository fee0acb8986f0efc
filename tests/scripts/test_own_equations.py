"""The kernels do what the equations say, whatever a user makes of them."""

import brian2 as b
import numpy as np
import pytest
from brian2 import Network, ms
from support import DenseRing, ring_distances, run

from brian_dendmem import (
    BistableRing,
    DendmemError,
    InputError,
    OrdinalCircuit,
    Protocol,
    RateAutapse,
    SpikingAutapse,
    read_bump,
)

N = 60
WEIGHTS = 18 / (ring_distances(N) + 2) ** 2
RATES = {
    "capped": ("r = clip(v, 0, 12) : 1", lambda v: np.clip(v, 0, 12)),
    "smooth": ("r = 20 / (1 + exp(2 - v/3)) : 1", lambda v: 20 / (1 + np.exp(2 - v / 3))),
    "signed": ("r = 1.5 * v - 1 : 1", lambda v: 1.5 * v - 1),
}


def dense(rate, cue, steps):
    ring = DenseRing(WEIGHTS, 360 / N, 1 / N, of=rate)
    for _ in range(steps):
        ring.step(cue)
    return ring


def test_dendrites_inhibition_and_readouts_follow_r_in_a_script(target):
    extra, rate = RATES["smooth"]
    ring = BistableRing(n=N, extra=extra, name="ring")
    ring.I_stim = cue = ring.gaussian(20, 120, 20)
    readout = ring.readout()
    Network(ring).run(201 * ms)
    target()
    np.testing.assert_allclose(ring.v[:], dense(rate, cue, 201).v, atol=1e-9)
    before = rate(dense(rate, cue, 200).v)
    assert readout.amplitude[0] == pytest.approx(np.sort(before)[-2:].mean())
    np.testing.assert_allclose(ring.r_total[:], before.sum())


@pytest.mark.parametrize(
    ("name", "backend"), [("capped", "cpp"), ("signed", "cpp"), ("smooth", "numpy")]
)
def test_and_in_a_protocol(name, backend):
    class Own(BistableRing):
        extra = RATES[name][0]

    stimulus = {"amplitude": 20, "location": 120, "width": 20}
    end = run(
        model={"preset": Own, "n": N},
        epochs={"duration": "200 ms", "stimulus": stimulus},
        record={"epoch_ends": ["rate", "n_up", "norm", "location"]},
        how={"backend": backend},
    ).isel(trial=0, epoch=0)
    plain = dense(RATES[name][1], 20 * np.exp(-(ring_distances(N)[20] ** 2) / 800), 200)
    rates, n_up = RATES[name][1](plain.v), plain.up.sum(axis=1)
    np.testing.assert_allclose(end.rate_end, rates, atol=1e-9)
    np.testing.assert_array_equal(end.n_up_end, n_up)
    assert n_up.any() and end.norm_end == pytest.approx(np.linalg.norm(rates))
    assert end.location_end == pytest.approx(read_bump(rates, n_up).location)


def test_a_rate_may_have_an_equation_of_its_own(numpy_target):
    cell = RateAutapse(extra="dr/dt = (clip(v, 0, 6) - r) / (10*ms) : 1")
    cell.I_stim = 100
    Network(cell).run(300 * ms)
    assert cell.n_up[0] == np.sum(4 / np.arange(1, 361) * 6 > 9)


@pytest.mark.parametrize("model", [BistableRing, RateAutapse, OrdinalCircuit, SpikingAutapse])
@pytest.mark.parametrize("user", ["equation", "statement", "synapses", "none"])
def test_z_is_drawn_for_whatever_uses_it(model, user, numpy_target):
    extra = "x : 1\n" + "dy/dt = z / ms : 1" * (user == "equation")
    group = model(trials=3, seed=1, extra=extra)
    network = Network(group)
    if user == "statement":
        group.run_regularly("x += z")
    if user == "synapses":
        links = b.Synapses(group, group, "x_post = z_pre : 1 (summed)", clock=group.clock)
        links.connect(j="i")
        network.add(links)
    network.run(2 * group.clock.dt, namespace={})
    assert np.all((group.z[:] != 0) == (user != "none"))


@pytest.mark.parametrize("model", [BistableRing, SpikingAutapse])
def test_z_is_drawn_without_noise_in_each_trial_of_a_protocol(model):
    class Wandering(model):
        extra = "dx/dt = z / sqrt(dt * ms) : 1"

    x = run(
        model=Wandering, seed=1, trials=400, epochs={"duration": "4 ms"}, record={"epoch_ends": "x"}
    )
    assert x.x_end.var("trial").mean() == pytest.approx(4, rel=0.25)


@pytest.mark.parametrize(
    "keys",
    [
        {"w_inh": 0.3},
        {"tau": 1 * ms},
        {"extra": "I_extra = -r_total : 1"},
        {"extra": "r = 200 * clip(v, 0, inf) : 1"},
        {"extra": "I_extra = -g * r_total : 1", "namespace": {"g": 2}},
    ],
)
def test_a_step_that_the_inhibition_makes_unstable_is_refused(keys, numpy_target):
    with pytest.raises(b.BrianObjectException) as caught:
        Network(BistableRing(**keys)).run(1 * ms, namespace={})
    assert "Lower dt" in str(caught.value.__cause__)


@pytest.mark.parametrize(
    "keys",
    [
        {"sweep": {"w_inh": [0.01, 1]}, "epochs": {"duration": "5 ms"}},
        {"epochs": {"duration": "5 ms", "set": {"w_inh": 1}}},
    ],
)
def test_and_so_is_its_protocol(keys):
    with pytest.raises(InputError, match=r"unstable at steps of 0.277 ms .* Lower dt to 0.1 ms"):
        Protocol(model="ring", **keys)


def test_the_step_that_the_message_names_gives_the_steady_state():
    epochs = {"duration": "50 ms", "stimulus": {"amplitude": 100}}
    result = run(model={"preset": "ring", "w_inh": 1}, dt="0.1 ms", epochs=epochs)
    assert result.amplitude[0, -1] == pytest.approx(100 / 361)


def test_inhibition_that_grows_unstable_during_a_run_gives_no_result():
    class Growing(BistableRing):
        def add_objects(self):
            self.run_regularly("w_inh += 0.01")

    with pytest.raises(DendmemError, match="unstable"):
        run(model=Growing, epochs={"duration": "50 ms"}, how={"backend": "numpy"})


def test_thresholds_that_cross_during_a_protocol_give_no_result():
    class Crossing(BistableRing):
        def add_objects(self):
            self.run_regularly("T_down = 2 + 10 * int(t < 3*ms)")

    with pytest.raises(DendmemError, match="T_down <= T_up"):
        run(model=Crossing, epochs={"duration": "9 ms"}, how={"backend": "numpy"})


def test_a_weight_function_is_read_when_its_group_is_made():
    made = []
    for scale in (1, 3):
        made.append(BistableRing.Parameters(weights=lambda d: scale / (d + 1)))  # noqa: B023
        made[-1].wiring()
    assert [each.wiring().matrix()[0, 0] for each in made] == [1, 3]


def test_the_most_dendrites_run(numpy_target):
    cell = SpikingAutapse(n_dendrites=200)
    Network(cell).run(cell.clock.dt)
    cell.v_dend_200 = 0 * b.mV
    assert cell.n_up[0] == 1
    dendrites = sum(getattr(cell, f"v_dend_{k}")[0] for k in range(1, 201))
    assert abs(cell.v_difference[0] - (200 * cell.v_soma[0] - dendrites)) < 1e-9 * b.mV
