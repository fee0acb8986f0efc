"""The spiking cell against Eqs. 1 to 4 as written, in mV, ms, uS and nF."""

from typing import ClassVar

import numpy as np
import pytest
from brian2 import Network, Quantity, SpikeGeneratorGroup, SpikeMonitor, StateMonitor, Synapses
from brian2.units import mm, ms, mV, nA, uS
from scipy import stats
from support import run

from brian_dendmem import Mechanism, SpikingAutapse

G_NMDA = 48 / (np.arange(1, 11) + 4.5) ** 0.54


def plain_cell(
    steps, soma=(), dendrite=(), which=slice(None), autapse=True, inject=0, scale=1, g_h=0
):
    """Voltages after each step. `soma` and `dendrite` are the steps before which spikes arrive."""
    vs, vd, stim, ampa, nmda, left = -70.0, np.full(10, -70.0), 0.0, np.zeros(10), np.zeros(10), 0
    h, out = np.zeros(10), []
    for step in range(steps):
        if step in soma:
            stim += 0.5 * (1 - stim)
        if step in dendrite:
            ampa[which] += 0.5 * (1 - ampa[which])
            nmda[which] += 0.5 * (1 - nmda[which])
        into_soma = inject + 17.2 - 0.5 * (vs + 80) - 0.007 * (vs - vd).sum() - 5.2 * stim * vs
        out_of_dendrite = (
            0.5 * (vd + 80)
            + 8.6 * (vd + 90) / (1 + np.exp(0.1 * (vd + 100)))
            + 2 * 0.007 * (vd - vs)
            + 0.38 * ampa * vd
            + scale * G_NMDA * nmda * vd / (1 + 0.15 * np.exp(-0.08 * vd))
            + g_h * h * (vd + 30)
        )
        h = h + 0.01 * (1 / (1 + np.exp((vd + 80) / 6)) - h) / 20
        vs = {0: vs + 0.001 * into_soma, 1: -80.0}.get(left, 30.0)
        vd, left = vd - 0.001 * out_of_dendrite, max(left - 1, 0)
        stim, ampa, nmda = stim * np.exp(-0.005), ampa * np.exp(-0.005), nmda * np.exp(-1e-4)
        if vs > -50 and not left:
            vs, left = 30.0, 300
            ampa, nmda = ampa + autapse * 0.5 * (1 - ampa), nmda + autapse * 0.5 * (1 - nmda)
        out.append([vs, *vd])
    return np.array(out)


def test_ports_and_parameters_by_cell_in_a_script(target):
    cells = SpikingAutapse(19, NMDA_scale=np.linspace(1, 2, 19), name="cells")
    cells.autapse[1] = 0
    cells.I_inj_soma = 3 * nA / mm**2
    source = SpikeGeneratorGroup(
        1, [0] * 5, np.arange(5) * 4 * ms, clock=cells.clock, name="source"
    )
    to_soma = Synapses(source, cells, on_pre=cells.port(), clock=cells.clock, name="to_soma")
    to_soma.connect(i=0, j=[0, 1])
    on_pre = cells.port("branch")
    to_branch = Synapses(
        source, cells, "branch : integer", on_pre=on_pre, clock=cells.clock, name="to_branch"
    )
    to_branch.connect(i=0, j=18)
    to_branch.branch = 3
    names = ["v_soma", *(f"v_dend_{i}" for i in range(1, 11))]
    monitor = StateMonitor(cells, names, record=[0, 1, 18], when="end", name="voltages")
    spikes = SpikeMonitor(cells, name="spikes")
    Network(cells, source, to_soma, to_branch, monitor, spikes).run(40 * ms)
    target()
    arrivals = range(1, 2000, 400)
    expected = [
        plain_cell(4000, soma=arrivals, inject=3),
        plain_cell(4000, soma=arrivals, inject=3, scale=1 + 1 / 18, autapse=False),
        plain_cell(4000, dendrite=arrivals, which=2, inject=3, scale=2),
    ]
    found = np.transpose([getattr(monitor, name) / mV for name in names], (1, 2, 0))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert spikes.count[0] > 0
    np.testing.assert_array_equal(spikes.count[:], cells.spike_count[:])


def traces(result):
    found = np.concatenate([result.v_soma.to_numpy()[..., None], result.v_dend], axis=-1)
    return found[..., 1:, :]


EVERY_STEP = {"every": "0.01 ms", "quantities": ["v_soma", "v_dend"]}


@pytest.mark.parametrize("backend", ["cpp", "cython", "numpy"])
def test_trains_and_currents_in_a_protocol(backend):
    stimuli = [{"rate": "250 Hz"}, {"rate": "300 Hz", "dendrite": 2}, {"current": "3 nA/mm**2"}]
    epochs = [
        {"duration": "20 ms", "stimulus": stimuli},
        {"duration": "20 ms", "stimulus": stimuli[2]},
    ]
    result = run(
        model="spiking-autapse", epochs=epochs, record=EVERY_STEP, how={"backend": backend}
    )
    dendrite = [0, 334, 667, 1000, 1334, 1667]  # and none at 2000, the epoch's end
    expected = plain_cell(4000, soma=range(0, 2000, 400), dendrite=dendrite, which=1, inject=3)
    np.testing.assert_allclose(traces(result)[0], expected, atol=1e-4)


class WithH(SpikingAutapse):
    dendrite: ClassVar = {
        **SpikingAutapse.dendrite,
        "h": Mechanism(
            """
            I_h = g_h * h * (V + 30*mV) : amp/meter**2
            dh/dt = (1 / (1 + exp((V + 80*mV) / (6*mV))) - h) / (20*ms) : 1
            """,
            "I_h",
        ),
    }

    class Parameters(SpikingAutapse.Parameters):
        g_h: Quantity = 1 * uS / mm**2


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_a_subclass_with_an_extra_channel_runs_in_a_protocol(backend):
    epochs = [{"duration": "40 ms", "stimulus": {"rate": "250 Hz"}}]
    keys = {"sweep": {"g_h": [0, "2 uS/mm**2"]}, "epochs": epochs, "record": EVERY_STEP}
    result = run(model=WithH, how={"backend": backend}, **keys)
    expected = [plain_cell(4000, soma=range(0, 4000, 400), g_h=g_h) for g_h in (0, 2)]
    np.testing.assert_allclose(traces(result)[:, 0], expected, atol=1e-4)
    assert result.g_h.values.tolist() == [0, 2] and result.g_h.units == "uS/mm**2"


class OneBlocked(SpikingAutapse):
    extra = "I_NMDA_3 = 0*amp/meter**2 : amp/meter**2"


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_a_dendrite_may_differ_from_the_others(backend):
    epochs = {"duration": "20 ms", "stimulus": {"rate": "250 Hz", "target": "dendrites"}}
    result = run(model=OneBlocked, epochs=epochs, record=EVERY_STEP, how={"backend": backend})
    expected = plain_cell(2000, dendrite=range(0, 2000, 400), scale=np.arange(10) != 2)
    np.testing.assert_allclose(traces(result)[0], expected, atol=1e-4)


@pytest.mark.parametrize("model", ["spiking-autapse", OneBlocked])
def test_a_cell_alone_and_among_others_with_more_dendrites_than_a_vector_holds(model):
    stimulus = {"rate": "300 Hz", "poisson": True, "target": "dendrites"}
    keys = {"model": {"preset": model, "n_dendrites": 17}, "seed": 1}
    keys.update(epochs={"duration": "50 ms", "stimulus": stimulus}, record={"every": "1 ms"})
    alone, among = run(**keys), run(trials=16, **keys)
    np.testing.assert_array_equal(traces(alone)[0], traces(among)[0])
    assert np.ptp(alone.v_dend[0, -1].to_numpy()) > 1


def test_restore_puts_every_dendrite_back(numpy_target):
    cells = SpikingAutapse(2)
    cells.s_NMDA_4[1] = 1
    network = Network(cells)
    network.store()
    ends = []
    for _ in range(2):
        network.restore()
        network.run(5 * ms, namespace={})
        ends.append(cells.v_dend_4 / mV)
    np.testing.assert_array_equal(*ends)
    assert ends[0][0] == pytest.approx(plain_cell(500)[-1, 4]) and ends[0][1] > ends[0][0] + 1


def test_poisson_trains_and_noise_follow_theory():
    """With jump = 1 and no decay, the gate shows whether any spike has come: 1 - exp(-rate t)."""
    quiet = {"preset": "spiking-autapse", "g_stim": 0, "g_ds": 0, "I_ton": 0, "V_init": "-80 mV"}
    stimulus = {"rate": "20 Hz", "poisson": True}
    keys = {
        "seed": 3,
        "trials": 1000,
        "record": {"every": "50 ms", "quantities": ["s_stim_soma", "v_soma"]},
    }
    model = {**quiet, "tau_AMPA": "1e9 s", "jump": 1e-6}
    result = run(
        model=model,
        epochs={"duration": "200 ms", "stimulus": stimulus, "noise": "10 nA/mm**2"},
        **keys,
    )
    counts = np.diff((result.s_stim_soma / 1e-6).round()).ravel()
    observed = np.bincount(np.minimum(counts, 4).astype(int))
    expected = [*stats.poisson.pmf(range(4), 1), stats.poisson.sf(3, 1)]
    assert stats.chisquare(observed, np.multiply(expected, counts.size)).pvalue > 1e-3
    # An Ornstein-Uhlenbeck process with tau = 20 ms, kicked by 10 nA * 1 ms / 10 nF = 1 mV each ms.
    assert result.v_soma[:, -1].std() == pytest.approx(np.sqrt(20 / 2), rel=0.08)


def test_random_input_is_the_same_on_each_backend_and_in_any_batch():
    stimulus = {"rate": "400 Hz", "poisson": True}
    epochs = [
        {"duration": "5 ms"},
        {"duration": "30 ms", "stimulus": stimulus, "noise": "20 nA/mm**2"},
    ]
    keys = {
        "model": "spiking-autapse",
        "seed": 1,
        "epochs": epochs,
        "record": {"quantities": ["v_dend", "spike_times"]},
    }
    many, few = run(trials=40, **keys), run(trials=2, **keys)
    np.testing.assert_array_equal(many.v_dend[:2], few.v_dend)
    assert len(np.unique(many.spike_times[:, 0])) > 30
    on_numpy = run(trials=2, how={"backend": "numpy"}, **keys)
    np.testing.assert_allclose(on_numpy.v_dend, few.v_dend, atol=1e-4)
    np.testing.assert_array_equal(on_numpy.spike_times, few.spike_times)


def test_spikes_before_the_trials_part_ways_belong_to_all():
    epochs = [
        {"duration": "30 ms", "stimulus": {"current": "50 nA/mm**2"}},
        {"duration": "1 ms", "noise": "1 nA/mm**2"},
    ]
    record = {"quantities": ["spike_times", "spike_count"], "every": "31 ms"}
    result = run(model="spiking-autapse", trials=5, epochs=epochs, record=record)
    np.testing.assert_array_equal(result.spike_times.count("spike"), result.spike_count[:, -1])
    assert result.spike_count[:, -1].min() >= 3
