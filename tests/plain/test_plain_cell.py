"""The spiking cell against its equations under an adaptive solver."""

from typing import ClassVar

import numpy as np
import pytest
from brian2 import (
    BrianObjectException,
    Function,
    Network,
    NeuronGroup,
    Quantity,
    SpikeGeneratorGroup,
    SpikeMonitor,
    StateMonitor,
    Synapses,
    TimedArray,
    device,
    linked_var,
    set_device,
    volt,
)
from brian2.units import mm, ms, mV, nA, uS
from hypothesis import given, settings
from hypothesis import strategies as st
from plain.cell_by_ode import ALL, SOMA, solved
from scipy import stats
from support import run

from brian_dendmem import InputError, Mechanism, Protocol, SimulationError, SpikingAutapse

NAMES = ["v_soma", *(f"v_dend_{i}" for i in range(1, 11))]
TRACES = {"every": "1 ms", "quantities": ["v_soma", "v_dend", "spike_times"]}


def traces(result):
    return np.concatenate([result.v_soma.to_numpy()[..., None], result.v_dend], axis=-1)


def error(result, **keys):
    """The greatest errors of a run's dendrites, in mV, and of its spike times, in ms."""
    expected, spikes = solved(result.time.to_numpy() * 1e3, **keys)
    found = result.spike_times.dropna("spike").to_numpy().ravel() * 1e3
    assert len(found) == len(spikes)
    voltages = traces(result).reshape(expected.shape)
    return abs(voltages - expected)[:, 1:].max(), abs(found - spikes).max(initial=0)


def train(rate, where, until, by_gaba=False):
    return [(t, where, by_gaba) for t in np.arange(0, until - 1e-9, 1e3 / rate)]


@pytest.mark.parametrize("target", ["numpy", "cpp"], indirect=True)
def test_ports_and_parameters_by_cell_in_a_script(target):
    cells = SpikingAutapse(19, NMDA_scale=np.linspace(1, 2, 19), name="cells")
    cells.autapse[1] = 0
    cells.I_inj_soma = 3 * nA / mm**2
    times, clock = np.arange(5) * 4, cells.clock
    source = SpikeGeneratorGroup(1, [0] * 5, times * ms, clock=clock, name="source")
    network = Network(cells, source)
    for name, on_pre, onto in (
        ("to_soma", cells.port(), [0, 1]),
        ("to_branch", cells.port("branch"), 18),
        ("inhibits", cells.port(2, receptor="GABA") + cells.port(receptor="GABA"), 18),
    ):
        synapses = Synapses(source, cells, "branch : integer", on_pre, clock=clock, name=name)
        synapses.connect(i=0, j=onto)
        synapses.branch = 3
        network.add(synapses)
    monitor = StateMonitor(cells, NAMES, record=[0, 1, 18], name="voltages")
    spikes = SpikeMonitor(cells, name="spikes")
    network.add(monitor, spikes)
    network.run(40 * ms)
    target()

    def at(*where):  # a Synapses' spike acts from the end of its step
        return [(t + 0.25, *where) for t in times]

    cases = [
        {"arrivals": at(SOMA)},
        {"arrivals": at(SOMA), "scale": 1 + 1 / 18, "autapse": False},
        {"arrivals": at(2) + at(1, True) + at(SOMA, True), "scale": 2},
    ]
    found = np.transpose([getattr(monitor, name) / mV for name in NAMES], (1, 2, 0))
    for cell, voltages, keys in zip([0, 1, 18], found, cases, strict=True):
        expected, fired = solved(monitor.t / ms, inject=3, **keys)
        np.testing.assert_allclose(voltages, expected, atol=0.3)
        assert np.median(abs(voltages - expected)) < 0.01
        np.testing.assert_allclose(
            spikes.spike_trains()[cell] / ms, np.floor(4 * np.array(fired)) / 4
        )
    assert spikes.count[0] > 0
    np.testing.assert_array_equal(spikes.count[:], cells.spike_count[:])


@pytest.mark.parametrize("backend", ["cpp", "cython", "numpy"])
def test_trains_and_currents_in_a_protocol(backend):
    stimuli = [
        {"current": "3 nA/mm**2"},
        {"rate": "230 Hz"},
        {"rate": "300 Hz", "dendrite": 2},
        {"rate": "70 Hz", "target": "dendrites", "receptor": "GABA"},
    ]
    epochs = [
        {"duration": "20 ms", "stimulus": stimuli},
        {"duration": "20 ms", "stimulus": stimuli[0]},
    ]
    arrivals = train(230, SOMA, 20) + train(300, 1, 20) + train(70, ALL, 20, True)
    keys = {"model": "spiking-autapse", "epochs": epochs, "record": TRACES}
    coarse, fine = (
        np.array(error(run(dt=dt, how={"backend": backend}, **keys), arrivals=arrivals, inject=3))
        for dt in ("0.25 ms", "0.025 ms")
    )
    assert (coarse < [0.1, 0.05]).all() and (fine < coarse / 30).all()  # of second order


@settings(max_examples=10)
@given(st.floats(20, 3000), st.floats(20, 9000), st.floats(0, 30), st.floats(0.3, 2))
def test_any_trains_converge_to_the_equations(to_soma, to_dendrite, current, scale):
    stimuli = [{"rate": f"{to_soma} Hz", "current": f"{current} nA/mm**2"}]
    stimuli += [{"rate": f"{to_dendrite} Hz", "dendrite": 4}]
    model = {"preset": "spiking-autapse", "NMDA_scale": scale}
    epochs = {"duration": "15 ms", "stimulus": stimuli}
    result = run(model=model, dt="0.02 ms", epochs=epochs, record=TRACES)
    arrivals = train(to_soma, SOMA, 15) + train(to_dendrite, 3, 15)
    voltages, spikes = error(result, arrivals=arrivals, inject=current, scale=scale)
    assert voltages < 0.02 and spikes < 2e-3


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


def h_channel(g):
    return lambda v, h: (g * h * (v + 30), (1 / (1 + np.exp((v + 80) / 6)) - h) / 20)


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_a_subclass_with_an_extra_channel_runs_in_a_protocol(backend):
    epochs = [{"duration": "40 ms", "stimulus": {"rate": "250 Hz"}}]
    keys = {"sweep": {"g_h": [0, "2 uS/mm**2"]}, "epochs": epochs, "record": TRACES}
    result = run(model=WithH, how={"backend": backend}, **keys)
    for g in (0, 2):
        found = error(result.sel(g_h=g), arrivals=train(250, SOMA, 40), channel=h_channel(g))
        assert found[0] < 0.3 and found[1] < 0.03
    assert result.g_h.units == "uS/mm**2"


def with_channel(place, equations):
    """A cell with a mechanism whose conductance is `g_x` and whose time constant is `tau_x`."""

    class Parameters(SpikingAutapse.Parameters):
        g_x: Quantity = 1 * uS / mm**2
        tau_x: Quantity = 1 * ms

    mechanisms = {**getattr(SpikingAutapse, place), "x": Mechanism(equations, "I_x")}
    return type(f"With_{place}", (SpikingAutapse,), {place: mechanisms, "Parameters": Parameters})


POTASSIUM = """
I_x = g_x * x**2 * (V + 90*mV) : amp/meter**2
dx/dt = ((1 + tanh((V + 30*mV) / (15*mV))) / 2 - x) / tau_x : 1
"""


@pytest.mark.parametrize("place", ["soma", "dendrite"])
def test_a_channel_is_right_or_refused_however_fast(place):
    model, right = with_channel(place, POTASSIUM), 0
    stimuli = [{"rate": "150 Hz", "target": "dendrites"}, {"current": "20 nA/mm**2"}]
    protocol = Protocol(
        model=model, epochs={"duration": "60 ms", "stimulus": stimuli}, record=TRACES
    )
    for g, tau in [(g, tau) for g in (1, 30, 3000) for tau in (0.005, 0.2, 10)]:

        def channel(v, x, g=g, tau=tau):
            return g * x**2 * (v + 90), ((1 + np.tanh((v + 30) / 15)) / 2 - x) / tau

        changes = {"model.g_x": f"{g} uS/mm**2", "model.tau_x": f"{tau} ms"}
        try:
            result = run(protocol.changed(changes))
        except SimulationError as refusal:
            assert "Lower dt" in str(refusal) and g > 1
            continue
        keys = {"channel": channel, "in_soma": place == "soma", "inject": 20}
        voltages, spikes = error(result, arrivals=train(150, ALL, 60), **keys)
        # On a switching dendrite's flank, 3 mV are a fraction of a step.
        assert voltages < 3 and spikes < 0.4, (g, tau)
        right += 1
    assert right >= 6


@pytest.mark.parametrize(
    "extra",
    [
        "dx/dt = (y + 1) / (0.1*ms) : 1\ndy/dt = -x / (0.1*ms) : 1",  # a fast oscillator
        "dx/dt = (x + 1e-9) / (0.1*ms) : 1",
        "I_s_2 = 50*usiemens/mm**2 * (v_dend_2 - v_dend_1) : amp/meter**2",
        "I_L_1 = -60*usiemens/mm**2 * clip(v_dend_1 + 80*mV, 0*mV, 15*mV) : amp/meter**2",
    ],
)
def test_other_equations_that_are_too_fast_are_refused(numpy_target, extra):
    with pytest.raises(SimulationError, match=r"too fast for the step of 0.25 ms"):
        Network(SpikingAutapse(n_dendrites=2, extra=extra)).run(2 * ms)
    Network(SpikingAutapse(n_dendrites=2, extra=extra, dt=0.001 * ms)).run(0.05 * ms)


class OneBlocked(SpikingAutapse):
    extra = "I_NMDA_3 = 0*amp/meter**2 : amp/meter**2"


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_a_dendrite_may_differ_from_the_others(backend):
    epochs = {"duration": "20 ms", "stimulus": {"rate": "250 Hz", "target": "dendrites"}}
    result = run(model=OneBlocked, epochs=epochs, record=TRACES, how={"backend": backend})
    assert error(result, arrivals=train(250, ALL, 20), scale=np.arange(10) != 2)[0] < 0.2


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
    assert ends[0][0] == pytest.approx(solved([5])[0][0, 4], abs=0.01)
    assert ends[0][1] > ends[0][0] + 1


def test_a_parameter_acts_from_the_step_at_which_it_changes(target):
    cells = SpikingAutapse(
        3, n_dendrites=1, g_ds=0 * uS / mm**2, I_ton=0 * nA / mm**2, name="cells"
    )
    cells.v_soma = -80 * mV
    network = Network(cells)
    network.run(1 * ms)
    cells.E_L = -60 * mV
    network.run(10 * ms)
    cells.run_regularly("E_L = -60*mV - 20*mV * int(t > 20.9*ms)", name="lowers")
    network.run(20 * ms)
    target()
    np.testing.assert_allclose(cells.v_soma / mV, -80 + 20 * (1 - np.exp(-1)) * np.exp(-0.5))


@pytest.mark.parametrize(("t_spike", "current"), [("0.25 ms", 500), ("3 ms", 40), ("20 ms", 300)])
def test_every_spike_is_logged_at_its_time(t_spike, current):
    """A passive soma under a steady current fires with a period that theory gives."""
    passive = {"preset": "spiking-autapse", "g_ds": 0, "I_ton": 0, "V_init": "-80 mV"}
    epochs = [{"duration": "211 ms", "stimulus": {"current": f"{current} nA/mm**2"}}] * 2
    record = {"quantities": ["spike_times"], "epoch_ends": ["spike_count"]}
    result = run(model={**passive, "t_spike": t_spike}, epochs=epochs, record=record)
    rise = -20 * np.log(1 - 15 / current)
    expected = np.arange(rise, 422, rise + float(t_spike.split()[0]))
    np.testing.assert_allclose(result.spike_times[0] * 1e3, expected, rtol=1e-3)
    assert result.spike_count_end[0, -1] == len(expected)


def test_a_duration_that_the_step_does_not_divide_names_one_that_does():
    keys = {
        "model": "spiking-autapse",
        "epochs": [{"duration": "1.1 ms"}],
        "record": {"epoch_ends": "n_up"},
    }
    with pytest.raises(InputError, match=r"steps of 0.25 ms. Round it, or set dt: 0.05 ms"):
        run(**keys)
    assert run(dt="0.05 ms", **keys).dt == pytest.approx(5e-5)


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
    np.testing.assert_allclose(on_numpy.v_dend, few.v_dend, atol=1e-3)
    np.testing.assert_allclose(on_numpy.spike_times, few.spike_times, atol=1e-8)


def test_spikes_before_the_trials_part_ways_belong_to_all():
    epochs = [
        {"duration": "30 ms", "stimulus": {"current": "50 nA/mm**2"}},
        {"duration": "1 ms", "noise": "1 nA/mm**2"},
    ]
    record = {"quantities": ["spike_times", "spike_count"], "every": "31 ms"}
    result = run(model="spiking-autapse", trials=5, epochs=epochs, record=record)
    np.testing.assert_array_equal(result.spike_times.count("spike"), result.spike_count[:, -1])
    assert result.spike_count[:, -1].min() >= 3


def test_a_standalone_program_sets_and_saves_any_dendrite(tmp_path):
    set_device("cpp_standalone", build_on_run=False)
    try:
        cells = SpikingAutapse(2, n_dendrites=200, name="cells")
        Network(cells).run(1 * ms)
        device.build(directory=str(tmp_path), run=False)
        device.run(run_args={cells.s_NMDA_170: np.array([0, 0.5]), cells.v_dend_3: -20 * mV})
        np.testing.assert_allclose(cells.s_NMDA_170[:], [0, 0.5 * np.exp(-0.01)], rtol=1e-6)
        assert cells.v_dend_170[1] > cells.v_dend_170[0] == cells.v_dend_200[0] < -70 * mV
        assert (cells.v_dend_3[:] > -30 * mV).all()
    finally:
        device.reinit()
        set_device("runtime")


def test_a_reset_of_ones_own_runs_at_each_spike(numpy_target):
    cells = SpikingAutapse(n_dendrites=1, extra="mine : 1", reset="mine += 2")
    cells.I_inj_soma = 100 * nA / mm**2
    Network(cells).run(20 * ms)
    assert cells.mine[0] == 2 * cells.spike_count[0] > 4


def test_a_wrong_unit_is_found_in_any_dendrite(numpy_target):
    cells = SpikingAutapse(extra="I_L_7 = g_L * v_dend_7 / mV : amp/meter**2")
    with pytest.raises(BrianObjectException) as caught:
        Network(cells).run(1 * ms)
    assert "I_L_7" in str(caught.value.__cause__)


def test_a_voltage_or_a_gate_may_be_a_plain_variable(numpy_target):
    cells = SpikingAutapse(n_dendrites=2, extra="v_dend_1 : volt\ns_NMDA_2 : 1")
    cells.v_dend_1, cells.I_inj_soma = -20 * mV, 50 * nA / mm**2
    Network(cells).run(20 * ms)
    assert cells.v_dend_1[0] == -20 * mV and cells.spike_count[0] == 3
    assert cells.s_NMDA_2[0] == pytest.approx(1 - 0.5**3)
    with pytest.raises(InputError, match="v_dend_1: must stay a variable"):
        SpikingAutapse(extra="v_dend_1 = -20*mV : volt")


@pytest.mark.parametrize(
    "extra",
    [
        "I_inj_1 = steps(t) : amp/meter**2",
        "I_inj_soma = 10*nA/mm**2 * sin(2*pi*80*Hz*t) : amp/meter**2",
        "I_inj_1 = 20*nA/mm**2 * own(v_dend_1) + abs(v_soma) * g_L : amp/meter**2",
        "dx_1/dt = (1 / exprel(v_dend_1 / (30*mV)) - x_1) / ms : 1\n"
        "I_inj_1 = 9*nA/mm**2 * x_1**3 / (1 + x_1) : amp/meter**2",
        "dx/dt = (v_dend_2 / mV - x) / (5*ms) : 1\nI_inj_1 = -x * 0.1*nA/mm**2 : amp/meter**2",
    ],
)
def test_other_terms_converge_to_brian2s_own_runge_kutta(numpy_target, extra):
    own = Function(
        lambda v: np.array([np.tanh(x / 0.04) for x in np.asarray(v)]),
        arg_units=[volt],
        return_unit=1,
    )
    own.implementations.add_implementation("numpy", own.pyfunc)
    names = {"steps": TimedArray([0, 30, -10] * nA / mm**2, dt=2 * ms), "own": own}
    cells = SpikingAutapse(2, n_dendrites=2, extra=extra)
    plain = NeuronGroup(2, cells.equations, method="rk4", dt=0.02 * ms)
    plain.set_states(cells.get_states(sorted(cells.stored_names)))
    Network(cells, plain).run(5 * ms, namespace=names)
    for name in NAMES[:3]:
        np.testing.assert_allclose(cells.state(name) / mV, plain.state(name) / mV, atol=0.05)


def test_a_parameter_may_be_linked(numpy_target):
    cells = SpikingAutapse(n_dendrites=1, extra="E_L : volt (linked)", g_ds=0 * uS / mm**2)
    source = NeuronGroup(1, "E : volt")
    source.E, cells.I_ton = -60 * mV, 0 * nA / mm**2
    cells.E_L = linked_var(source, "E")
    Network(cells, source).run(20 * ms)
    assert cells.v_soma[0] / mV == pytest.approx(-60 - 10 / np.e)


@pytest.mark.parametrize("backend", ["numpy", "cpp"])
def test_coloured_noise_has_its_variance_or_is_refused(backend):
    def cells(tau=2):
        extra = f"dx/dt = -x / ({tau}*ms) + sqrt(2 / ({tau}*ms)) * xi : 1"
        return Network(SpikingAutapse(400, n_dendrites=1, extra=extra, name="cells"))

    keys = {"epochs": {"duration": "60 ms"}, "record": {"every": "6 ms", "quantities": "cells.x"}}
    x = run(model=cells, seed=1, how={"backend": backend}, **keys).cells_x[0, 2:]
    assert x.var() == pytest.approx(1, abs=0.08)
    with pytest.raises(SimulationError, match="too fast"):
        run(model={"preset": cells, "tau": 0.2}, how={"backend": "numpy"}, **keys)


def test_a_summed_input_acts_at_each_step_of_a_protocol():
    def driven():
        passive = {"g_ds": 0 * uS / mm**2, "I_ton": 0 * nA / mm**2, "V_init": -80 * mV}
        cells = SpikingAutapse(n_dendrites=1, name="cells", **passive)
        model = "I_inj_soma_post = 5*nA/mm**2 * int(t > 9.9*ms) : amp/meter**2 (summed)"
        drive = Synapses(cells, cells, model, clock=cells.clock, name="drive")
        drive.connect()
        return Network(cells, drive)

    result = run(model=driven, epochs={"duration": "30 ms"}, record={"epoch_ends": "cells.v_soma"})
    assert result.cells_v_soma_end.item() == pytest.approx(-70 - 10 / np.e)
