"""The spiking ring against plain Brian2, in which each dendrite is a synapse."""

import brian2 as b
import numpy as np
import pytest
import xarray as xr
from brian2.units import Hz, mm, ms, mV, nA, uS
from brian_dendmem.builtin_figures.spiking_ring import levels, memory_rate
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from benchmarks.peers.spiking_ring import cue, plain_ring
from brian_dendmem import InputError, Protocol, SpikingAutapse, SpikingRing, open_result, recordings

CURRENT, NOISE = nA / mm**2, "3 nA/mm**2"
SMALL = {"preset": "spiking-ring", "n": 36, "n_dendrites": 5}


def test_spikes_and_dendrites_are_those_of_plain_brian2(tmp_path):
    epochs = [
        {"duration": "200 ms", "stimulus": {"amplitude": "14 nA/mm**2", "location": 180}},
        {"duration": "200 ms"},
    ]
    record = {"quantities": ["spike_times"], "epoch_ends": ["v_dend"]}
    ours = run(model="spiking-ring", epochs=epochs, record=record).isel(trial=0, epoch=-1)
    b.set_device("cpp_standalone", build_on_run=False)
    try:
        network = plain_ring(0.005, sigma=0)
        network.add(spikes := b.SpikeMonitor(network["cells"], name="spikes"))
        for amplitude in (14, 0):
            network["cells"].cue = cue(amplitude)
            network.run(200 * ms, namespace={})
        b.device.build(directory=str(tmp_path))
        counts, trains = spikes.count[:], spikes.spike_trains()
        voltages = network["dendrites"].u[:].reshape(128, 21)
    finally:
        b.device.reinit()
        b.set_device("runtime")
    assert abs(ours.spike_times.count("spike") - counts).max() <= 1 and counts[64] > 15
    np.testing.assert_allclose(ours.spike_times[64, :15], trains[64][:15] / b.second, atol=3e-4)
    assert (voltages > -40).sum() > 150
    assert ((ours.v_dend_end > -40) != (voltages > -40)).sum() <= 4
    assert np.median(abs(ours.v_dend_end - voltages)) < 0.01


BUSY = {
    "model": {**SMALL, "jitter": 0.1},
    "seed": 1,
    "trials": 2,
    "epochs": {
        "duration": "60 ms",
        "noise": NOISE,
        "stimulus": [
            {"amplitude": "30 nA/mm**2", "location": 90},
            {"rate": "900 Hz", "location": 200},
            {"rate": "100 Hz", "receptor": "GABA", "dendrite": 2},
        ],
    },
    "record": {"every": "20 ms", "quantities": ["spike_times", "v_dend", "amplitude", "n_up"]},
}


@pytest.mark.parametrize("backend", ["numpy", "cython"])
def test_backends_agree(backend):
    expected = run(**BUSY)
    xr.testing.assert_allclose(run(how={"backend": backend}, **BUSY), expected, atol=2e-3)
    assert expected.v_dend.dims == ("trial", "time", "neuron", "dendrite")
    assert expected.offset.values.tolist() == [-2, -1, 0, 1, 2] and expected.n_up.max() > 0


def test_a_script_is_the_protocol(target):
    ring = SpikingRing(n=36, n_dendrites=5, trials=2, seed=1, sigma=3 * CURRENT, name="ring")
    ring.I_inj_soma = ring.gaussian(30 * CURRENT, 90)
    readout = ring.readout()
    b.Network(ring).run(100.25 * ms)
    target()
    stimulus = {"amplitude": "30 nA/mm**2", "location": 90}
    epochs = [{"duration": d, "noise": NOISE, "stimulus": stimulus} for d in ("100 ms", "0.25 ms")]
    record = {"epoch_ends": ["v_dend", "amplitude", "location"]}
    result = run(model=SMALL, seed=1, trials=2, epochs=epochs, record=record)
    np.testing.assert_allclose(
        ring.v_dend_4 / mV, result.v_dend_end[:, 1, :, 3].values.ravel(), atol=2e-3
    )
    np.testing.assert_allclose(readout.amplitude[:], result.amplitude_end[:, 0], rtol=1e-5)
    np.testing.assert_allclose(readout.location[:], 90, atol=5)


@settings(max_examples=8)
@given(st.integers(0, 4), st.integers(0, 7), st.data())
def test_a_spike_reaches_one_dendrite_of_each_neighbour(numpy_target, half, spare, data):
    n = 2 * half + 2 + spare
    ring, j = SpikingRing(n=n, n_dendrites=2 * half + 1, trials=2), data.draw(st.integers(0, n - 1))
    ring.v_soma[n + j] = -40 * mV
    b.Network(ring).run(0.25 * ms)
    for k in range(-half, half + 1):
        assert np.flatnonzero(ring.state(f"s_NMDA_{k + half + 1}")[:]).tolist() == [n + (j - k) % n]
    np.testing.assert_allclose(ring.g_inh_soma / (uS / mm**2), [0] * n + [0.002] * n)


def test_poisson_cues_have_their_rates():
    model = {**SMALL, "tau_AMPA": "1e9 s", "jump": 1e-7, "g_stim": 0}
    epochs = {"duration": "1 s", "stimulus": {"rate": "5000 Hz", "location": 350, "width": 40}}
    result = run(model=model, seed=1, epochs=epochs, record={"epoch_ends": ["s_stim_soma"]})
    expected = 5000 * np.exp(-0.5 * (((result.angle - 170) % 360 - 180) / 40) ** 2)
    z = ((result.s_stim_soma_end.squeeze() / 1e-7 - expected) / np.sqrt(expected))[expected > 20]
    assert abs(z).max() < 4 and 0.5 < z.std() < 1.5


def test_each_kind_of_parameter_can_be_swept():
    epochs = [
        {"duration": "300 ms", "stimulus": {"amplitude": "14 nA/mm**2", "location": 0}},
        {"duration": "400 ms"},
    ]
    keys = {"model": "spiking-ring", "epochs": epochs, "record": {"epoch_ends": ["amplitude"]}}
    sweeps = {
        "NMDA_slope": [1.25, 3],
        "jitter": [0, 0.5],
        "w_inh": ["0.002 uS/mm**2", "0.02 uS/mm**2"],
    }
    amplitudes = run(sweep=sweeps, **keys).amplitude_end[..., -1].to_numpy().squeeze()
    assert len(np.unique(amplitudes.round(3))) == 8
    assert (amplitudes[0] > amplitudes[1]).all() and (amplitudes[..., 0] > amplitudes[..., 1]).all()
    sizes = run(sweep={"n": [64, 128]}, how={"backend": "numpy"}, **keys).amplitude_end
    assert 20 < sizes[0, 0, -1] < sizes[1, 0, -1]


def test_the_memory_stays_in_place_until_it_is_erased():
    result = run("spiking-ring", record={"epoch_ends": ["amplitude", "location", "n_up"]})
    ends = result.swap_dims(epoch="epoch_name").isel(trial=0)
    assert ends.amplitude_end.sel(epoch_name="memory") > 40
    assert abs(ends.location_end.sel(epoch_name="memory") - 180) < 1
    assert ends.n_up_end[-1].sum() == 0 and ends.location_end[-1].isnull()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model.n_dendrites": 20}, "n_dendrites: must be odd"),
        ({"model.n": 12}, "at most n = 12"),
        ({"model.autapse": False}, "autapse"),
        ({"model.g_L": ["0.5 uS/mm**2"] * 3}, "g_L: has 3 values"),
        ({"epochs.1.stimulus.amplitude": 10}, "amplitude"),
        ({"epochs.1.stimulus": {"rate": "1 Hz", "width": 5}}, "needs a location"),
        ({"epochs.1.stimulus": {"rate": "1 Hz", "receptor": "NMDA"}}, "receptor of the soma"),
        ({"epochs.1.stimulus": {"rate": "11 kHz"}}, "is over 10,000 Hz"),
        ({"epochs.1.stimulus.receptor": "GABA"}, "only a train has a receptor"),
    ],
)
def test_bad_input(keys, message):
    with pytest.raises(InputError, match=message):
        run(Protocol.from_yaml("spiking-ring", keys))


@pytest.mark.parametrize("target", ["numpy", "cpp"], indirect=True)
def test_no_spike_is_lost_or_doubled_across_clocks(target):
    """Between cells at 0.25 ms and groups on the default clock, in both directions."""
    cells = SpikingAutapse(2, n_dendrites=1, jump=1e-4, tau_AMPA=1e9 * b.second, name="cells")
    cells.I_inj_soma, cells.g_stim = [30, 200] * CURRENT, 0 * uS / mm**2
    source = b.PoissonGroup(1, 4000 * Hz, name="source")
    sink = b.NeuronGroup(2, "got : 1", name="sink")
    into = b.Synapses(source, cells, on_pre=cells.port(), name="into")
    out = b.Synapses(cells, sink, on_pre="got += 1", name="out")
    into.connect()
    out.connect(j="i")
    sent, fired = b.SpikeMonitor(source, name="sent"), b.SpikeMonitor(cells, name="fired")
    b.Network(cells, source, sink, into, out, sent, fired).run(100 * ms)
    target()
    np.testing.assert_allclose(np.log1p(-cells.s_stim_soma[:]) / np.log1p(-1e-4), sent.count[0])
    assert list(sink.got[:]) == list(fired.count[:]) == list(cells.spike_count[:])
    assert sink.got[0] > 3


def test_no_spike_is_lost_or_doubled_across_clocks_in_a_protocol():
    def relay():
        cells = SpikingAutapse(n_dendrites=1, jump=1e-4, tau_AMPA=1e9 * b.second, name="cells")
        cells.I_inj_soma, cells.g_stim = 60 * CURRENT, 0 * uS / mm**2
        source = b.PoissonGroup(1, 4000 * Hz, name="source")
        sink = b.NeuronGroup(1, "got : 1", name="sink")
        into = b.Synapses(source, cells, on_pre=cells.port(), name="into")
        out = b.Synapses(cells, sink, on_pre="got += 1", name="out")
        into.connect()
        out.connect()
        return b.Network(cells, source, sink, into, out)

    ends = ["sink.got", "source.spike_count", "cells.s_stim_soma"]
    record = {"quantities": ["cells.spike_times"], "epoch_ends": ends}
    result = run(model=relay, epochs=[{"duration": "70.05 ms"}] * 2, record=record).isel(epoch=-1)
    arrived = np.log1p(-result.cells_s_stim_soma_end.item()) / np.log1p(-1e-4)
    assert arrived == pytest.approx(result.source_spike_count_end.item()) and arrived > 400
    intervals = np.diff(result.cells_spike_times[0])
    assert len(intervals) + 1 == result.sink_got_end.item() > 10
    np.testing.assert_allclose(intervals[5:], intervals[-1], rtol=0.01)


def test_drift_is_small_where_linear_dendrites_wander():
    def squared(model, trials):
        where = run("spiking-ring-drift", model=model, trials=trials).location
        return ((where.isel(time=-1) - where.sel(time=2.3, method="nearest")) ** 2).mean(
            skipna=False
        )

    assert squared("spiking-ring", 8) < 0.1 and squared("spiking-ring-linear", 4) > 5


def test_the_ring_holds_fifteen_levels():
    assert levels(memory_rate(run("spiking-ring-levels"))) >= 15
    made_up = xr.DataArray(np.add.outer([0, 20, 21, 30], [-1, 0, 1]), dims=["cue", "trial"])
    assert levels(made_up) == levels(made_up[1:]) == 2


def test_the_irregular_preset():
    noise, cue = {"noise": "40 nA/mm**2"}, {"amplitude": "40 nA/mm**2", "location": 180}
    epochs = [{"duration": "1 s", "stimulus": cue, **noise}, {"duration": "5 s", **noise}]
    record = {"quantities": ["spike_times"]}
    times = run(model="spiking-ring-irregular", seed=1, epochs=epochs, record=record).spike_times[0]
    intervals = times.where(times > 2).sel(neuron=slice(59, 69)).diff("spike")
    assert (intervals.std("spike") / intervals.mean("spike")).mean() > 0.5
    assert intervals.mean() < 0.04 and times.sel(neuron=slice(0, 30)).count() < 31 * 6 * 5


def test_the_circuit_does_the_task_and_its_spikes_are_analysed(dendmem):
    done = dendmem("run", "spiking-task", "--set", "trials=2", "-q")
    assert done.exit_code == 0, done.stderr
    with open_result("spiking-task.nc") as result:
        assert result.correct.all()
        activity = recordings.circuit_activity(result)
        spikes = result.spike_count.sel(time=activity.time[-1].item() + 1.025, method="nearest")
        assert activity.units == "Hz" and activity.sum() * 0.05 == pytest.approx(spikes.sum())
