"""A network in a protocol is the network that a plain script runs."""

import brian2 as b
import numpy as np
import pytest
import xarray as xr
from brian2 import Hz, Network, NeuronGroup, Synapses, ms, mV
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import run

from brian_dendmem import BistableRing, Protocol, SpikingAutapse

BACKENDS = ["cpp", "cython", "numpy"]


def two_areas(n=90):
    one, other = BistableRing(n=n, name="a"), BistableRing(n=n, name="b")
    ab = Synapses(
        one, other, "w : 1\nI_ext_post = w * r_pre : 1 (summed)", clock=one.clock, name="ab"
    )
    ab.connect(j="i")
    return Network(one, other, ab)


def everything(tau=10 * ms):
    """Each kind of object that needs no noise, on three clocks."""
    pulse = b.TimedArray([0, 1.5, 0.5], dt=10 * ms, name="pulse")
    cells = NeuronGroup(
        12,
        """
        dv/dt = (drive + pulse(t) + slow + gap - v) / tau : 1 (unless refractory)
        drive : 1 (constant)
        gap : 1
        slow : 1 (linked)
        """,
        threshold="v > 1",
        reset="v = 0",
        refractory=1 * ms,
        method="euler",
        namespace={"pulse": pulse},
        name="cells",
    )
    cells.v, cells.drive = "rand()", "0.8 + i / 10"
    source = NeuronGroup(
        1, "dx/dt = (0.3 - x) / tau : 1", dt=0.25 * ms, method="exact", name="slow"
    )
    cells.slow = b.linked_var(source, "x")
    clicks = b.SpikeGeneratorGroup(2, [0, 1], [1, 4] * ms, period=7 * ms, name="clicks")
    kicks = Synapses(clicks, cells[:6], on_pre="v += 0.2", delay=2 * ms, name="kicks")
    kicks.connect()
    plastic = Synapses(
        cells,
        b.Subgroup(cells, 4, 12, name="late"),
        """
        w : 1
        dbefore/dt = -before / tau : 1 (event-driven)
        dafter/dt = -after / tau : 1 (event-driven)
        """,
        on_pre="v_post += w; before += 0.01; w = clip(w - after, 0, 0.2)",
        on_post="after += 0.01; w = clip(w + before, 0, 0.2)",
        name="plastic",
    )
    plastic.connect(p=0.4)
    plastic.w, plastic.delay = "0.1 * rand()", "5 * ms * rand()"
    gaps = Synapses(cells, cells, "gap_post = 0.1 * (v_pre - v_post) : 1 (summed)", name="gaps")
    gaps.connect("abs(i - j) == 1")
    cells.run_regularly("v *= 0.99", dt=2 * ms)
    return Network(cells, source, clicks, kicks, plastic, gaps)


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_kind_of_object(backend, numpy_target):
    result = run(
        model={"preset": everything, "plastic.delay": "lag"},
        seed=5,
        trials=2,
        sweep={"lag": ["4 ms", "1 ms"]},
        epochs=[
            {"duration": "15 ms"},
            {"duration": "10 ms", "set": {"cells.drive": 2, "late.v": 0.5}},
            {"duration": "15 ms", "set": {"kicks.delay": "3 ms"}},
        ],
        record={
            "every": "5 ms",
            "quantities": ["cells.v", "cells.spike_times", "late.spike_count", "slow.x"],
            "epoch_ends": ["plastic.w", "plastic.delay", "plastic.v_post"],
        },
        how={"backend": backend, "workers": 1},
    )
    for lag in (4, 1):
        b.seed(5)
        net, names = everything(), {"tau": 10 * ms}
        cells, plastic = net["cells"], net["plastic"]
        plastic.delay = lag * ms
        spikes = b.SpikeMonitor(cells)
        states = b.StateMonitor(cells, "v", record=True, dt=5 * ms, when="before_start")
        net.add(spikes, states)
        net.run(15 * ms, namespace=names)
        drive, cells.drive, cells.v[4:] = cells.drive[:].copy(), 2, 0.5
        net.run(10 * ms, namespace=names)
        cells.drive, net["kicks"].delay = drive, 3 * ms
        net.run(15 * ms, namespace=names)
        for trial in range(2):
            found = result.sel(lag=lag / 1e3, trial=trial)
            sampled = np.delete(found.cells_v[:-1].T, 3, axis=1)  # at 15 ms, before the set
            np.testing.assert_allclose(sampled, np.delete(states.v, 3, axis=1), atol=1e-12)
            np.testing.assert_allclose(found.plastic_w_end[-1], plastic.w[:], atol=1e-12)
            np.testing.assert_allclose(found.plastic_v_post_end[-1], plastic.v_post[:], atol=1e-12)
            np.testing.assert_allclose(found.plastic_delay_end, lag / 1e3)
            np.testing.assert_array_equal(found.late_spike_count[-1], spikes.count[4:])
            for neuron, times in spikes.spike_trains().items():
                own = found.cells_spike_times[neuron].dropna("cells_spike")
                np.testing.assert_allclose(own, times / b.second, atol=1e-12)
        assert spikes.num_spikes > 30
    np.testing.assert_allclose(found.slow_x[:, 0], 0.3 * (1 - np.exp(-result.time / 0.01)))


@pytest.mark.parametrize("backend", BACKENDS)
def test_two_rings(backend, numpy_target):
    result = run(
        model={"preset": two_areas, "n": 60, "ab.w": "coupling", "b.T_up": 7},
        sweep={"coupling": [0, 1]},
        epochs=[
            {"duration": "200 ms", "stimulus": {"group": "a", "amplitude": 15, "location": 90}},
            {"duration": "100 ms", "set": {"ab.w": "coupling / 2", "a.tau": "20 ms"}},
            {"duration": "100 ms"},
        ],
        record={"quantities": ["b.location"], "epoch_ends": ["a.amplitude", "b.v"]},
        how={"backend": backend, "workers": 1},
    )
    net = two_areas(60)
    first, second, ab = (net[name] for name in ("a", "b", "ab"))
    first.I_stim, second.T_up, ab.w = first.gaussian(15, 90), 7, 1
    net.run(200 * ms)
    first.I_stim, first.tau, ab.w = 0, 20 * ms, 0.5
    net.run(100 * ms)
    first.tau, ab.w = 50 * ms, 1
    net.run(100 * ms)
    assert result.b_v_end.dims == ("coupling", "trial", "epoch", "b_neuron")
    np.testing.assert_allclose(result.b_v_end[1, 0, -1], second.v[:], atol=1e-10)
    np.testing.assert_allclose(result.b_location[:, 0, -1], [np.nan, 90])
    np.testing.assert_array_equal(result.b_angle, np.arange(60) * 6)


def cell_pairs():
    cells = SpikingAutapse(3, n_dendrites=2, dt=0.1 * ms, name="cells")
    cells.I_inj_soma = [30, 0, 0] * b.nA / b.mm**2
    chain = Synapses(cells, cells, "w : 1", on_pre=cells.port(weight="w"), name="chain")
    chain.connect(i=0, j=1)
    chain.w = 2
    return Network(cells, chain)


def test_our_cells_with_ports_and_a_current_of_their_own(numpy_target):
    stimulus = {"current": "1 nA/mm**2"}
    record = {"epoch_ends": ["cells.v_dend", "cells.spike_count"], "cells.neurons": [2, 1]}
    result = run(
        model=cell_pairs, epochs={"duration": "60 ms", "stimulus": stimulus}, record=record
    )
    net = cell_pairs()
    cells = net["cells"]
    cells.I_inj_soma = [31, 1, 1] * b.nA / b.mm**2
    net.run(60 * ms)
    assert result.cells_v_dend_end.dims[-2:] == ("cells_neuron", "cells_dendrite")
    expected = np.transpose([cells.v_dend_1 / mV, cells.v_dend_2 / mV])[[2, 1]]
    np.testing.assert_allclose(result.cells_v_dend_end[0, 0], expected, atol=1e-4)
    np.testing.assert_array_equal(result.cells_spike_count_end[0, 0], cells.spike_count[[2, 1]])
    assert cells.spike_count[1] > cells.spike_count[2]


def noisy():
    walk = NeuronGroup(
        500, "dx/dt = -x / (5*ms) + xi * (2.5*ms)**-0.5 : 1", method="euler", name="walk"
    )
    counts = NeuronGroup(500, "few : 1\nmany : 1", name="counts")
    clicks = b.PoissonGroup(500, 200 * Hz, name="clicks")
    few, many = (b.PoissonInput(counts, x, n, 1000 * Hz, 1) for x, n in (("few", 2), ("many", 900)))
    rings = [BistableRing(n=500, sigma=3, name=name) for name in "ab"]
    return Network(walk, counts, clicks, few, many, *rings)


@pytest.mark.parametrize("backend", BACKENDS)
def test_noise_follows_theory_and_belongs_to_its_trial(backend):
    check_noise({"backend": backend})


def check_noise(how):
    ends = ["walk.x", "counts.few", "counts.many", "clicks.spike_count", "a.z", "b.z"]
    keys = {
        "model": noisy,
        "seed": 1,
        "epochs": {"duration": "30 ms"},
        "record": {"epoch_ends": ends},
    }
    result = run(trials=6, how={**how, "workers": 1}, **keys)
    for name, mean, variance in (
        ("walk_x", 0, 1),
        ("counts_few", 60, 54),
        ("counts_many", 27000, 24300),
        ("clicks_spike_count", 6, 5.88),
        ("a_z", 0, 1),
    ):
        values = result[f"{name}_end"].to_numpy()[:, 0]
        assert values.mean() == pytest.approx(mean, abs=4 * (variance / values.size) ** 0.5)
        assert values.var() == pytest.approx(variance, rel=0.11)
        assert np.abs(np.triu(np.corrcoef(values), 1)).max() < 0.2
    assert abs(np.corrcoef(result.a_z_end[0, 0], result.b_z_end[0, 0])[0, 1]) < 0.2
    fewer = run(trials=2, how={**how, "workers": 2}, **keys)
    xr.testing.assert_equal(fewer, result.isel(trial=[0, 1]))


def tangle(p=0.5, longest=5.0):
    """Noisy and plastic, and so active that spikes are always in flight at a trial's end."""
    cells = NeuronGroup(
        8,
        "dv/dt = (drive - v) / (2*ms) + 0.3 * xi * ms**-0.5 : 1 (unless refractory)\ndrive : 1",
        threshold="v > 1",
        reset="v = 0; drive *= 0.99",
        refractory=0.5 * ms,
        method="euler",
        name="cells",
    )
    cells.v = "rand()"
    links = Synapses(
        cells,
        cells,
        """
        w : 1
        dtag/dt = -tag / (5*ms) : 1 (event-driven)
        dused/dt = -used / (9*ms) : 1 (clock-driven)
        """,
        on_pre="v_post += w * int(rand() > used); tag += 0.1; used += 0.1",
        on_post="w = clip(w + tag - 0.05, -0.5, 0.5)",
        method="euler",
        name="links",
    )
    links.connect(p=p)
    links.w, links.delay = "0.2 * randn()", np.random.uniform(0, longest, len(links)) * ms
    links.post.delay = "rand() * ms"
    clicks = b.SpikeGeneratorGroup(1, [0, 0], [1, 3] * ms, name="clicks")
    kicks = Synapses(clicks, cells, on_pre="v += 0.5", delay=longest * ms, name="kicks")
    kicks.connect()
    return Network(cells, links, clicks, kicks)


@pytest.fixture(scope="module", params=["cpp", "numpy"])
def tangles(request):
    """One program runs all the examples, so that each could also leak into the next."""
    protocol = Protocol(
        model={"preset": tangle, "cells.drive": "drive"},
        sweep={"drive": [1]},
        epochs=[{"duration": "4 ms", "set": {"links.used": "drive / 10"}}, {"duration": "4 ms"}],
        record={"every": "1 ms", "quantities": ["cells.v", "cells.spike_times", "links.w"]},
    )
    with protocol.simulator(backend=request.param, workers=1) as simulator:
        yield simulator


@settings(max_examples=8, phases=[Phase.generate])
@given(
    st.integers(0, 2**40),
    st.floats(0.1, 1),
    st.floats(0, 9),
    st.lists(st.sampled_from([1, 2, 3, 5, 9]), min_size=2, max_size=3, unique=True),
)
def test_nothing_leaks_from_one_trial_into_the_next(tangles, seed, p, longest, drives):
    network = {"seed": seed, "p": p, "longest": longest}
    together = tangles.run({**network, "trials": 2, "drive": drives})
    backward = tangles.run({**network, "trials": 3, "drive": drives[::-1]})
    backward = backward.sel(drive=drives, trial=[0, 1]).dropna("cells_spike", how="all")
    xr.testing.assert_equal(together, backward)
    assert not together.cells_v[0, 0].equals(together.cells_v[0, 1])
    assert (together.links_w.isel(time=0) == together.links_w[0, 0, 0]).all()
