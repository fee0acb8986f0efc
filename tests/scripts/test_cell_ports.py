"""Spikes reach the gates that their port names, and those that cannot are refused."""

import numpy as np
import pytest
from brian2 import Network, SpikeGeneratorGroup, StateMonitor, Synapses, ms, mV
from brian2.core.base import BrianObjectException
from brian2.utils.logger import catch_logs
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from brian_dendmem import InputError, SpikingAutapse

MODEL = "branch : integer\nw : 1"


def wired(cells, on_pre, onto=None, model=MODEL, sources=1, times=(0,)):
    """Every source spikes at the given steps, onto every cell."""
    who, when = np.repeat(range(sources), len(times)), np.tile(times, sources) * 0.25 * ms
    source = SpikeGeneratorGroup(sources, who, when, clock=cells.clock, name="source")
    onto = cells if onto is None else onto
    synapses = Synapses(source, onto, model, on_pre=on_pre, clock=cells.clock, name="inputs")
    synapses.connect()
    return Network(cells, source, synapses), synapses


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 9)), min_size=1, max_size=3))
def test_spikes_arrive_or_are_refused(numpy_target, spikes):
    branch, w = np.array(spikes).T / [[1], [4]]
    cells = SpikingAutapse(3, n_dendrites=2)
    part = cells[1:][1:]
    net, synapses = wired(cells, part.port("branch", "w"), part, sources=len(w))
    synapses.branch, synapses.w = branch, w
    if not (np.isin(branch, [1, 2]).all() and (w >= 0).all() and (w <= 2).all()):
        with pytest.raises(InputError, match=r"\[2\]: .*('branch'|'\(w\) \* jump')"):
            net.run(0.25 * ms)
        return
    net.run(0.25 * ms)
    for k in (1, 2):
        expected = [0, 0, 1 - np.prod(1 - w[branch == k] / 2)]
        np.testing.assert_allclose(getattr(cells, f"s_NMDA_{k}")[:], expected, rtol=1e-6)


def test_a_weight_that_learns_its_way_out_of_range(target):
    cells = SpikingAutapse(n_dendrites=1, name="cells")
    net, _ = wired(cells, cells.port(1, "w") + "w += 1.5 - 2.5 * w * int(w > 2)", times=range(5))
    with pytest.raises(InputError, match=r"cells\[0\]: '\(w\) \* jump' was outside 0 to 1"):
        net.run(2.5 * ms)
        target()


def test_a_branch_assigned_later_and_then_mended(numpy_target):
    cells = SpikingAutapse(n_dendrites=2)
    net, synapses = wired(cells, cells.port("branch"), model="branch : 1", times=range(3))
    for branch in (2, 1.5, 1):
        synapses.branch = branch
        if branch == 1.5:
            with pytest.raises(InputError, match=r"'branch' named a dendrite .* from 1 to 2"):
                net.run(0.25 * ms)
        else:
            net.run(0.25 * ms)
    assert cells.s_NMDA_1[0] == 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["brnach"], "port.dendrite: 'brnach' is not a variable of inputs. Did you mean 'branch'"),
        (["All"], "Did you mean 'all'"),
        (["soma"], "None for the soma"),
        ([1, "2 * strength"], "port.weight: 'strength' is not a variable"),
        (["all dendrites"], "dendrite: must be a number or a variable"),
        ([1, "1", "gaba"], "receptor: .*Did you mean 'GABA'"),
        ([None, "1", "NMDA"], "receptor of the soma"),
        ([[1, 2]], "must be from 1 to 2"),
    ],
)
def test_wrong_arguments(numpy_target, arguments, message):
    cells = SpikingAutapse(n_dendrites=2)
    with pytest.raises((InputError, BrianObjectException)) as caught:
        wired(cells, cells.port(*arguments))[0].run(0.25 * ms)
    with pytest.raises(InputError, match=message):
        raise caught.value.__cause__ or caught.value
    wired(cells, cells.port(2))[0].run(0 * ms)  # the refused Synapses are still alive


@pytest.mark.parametrize(("name", "values"), [("autapse", [1, 3]), ("jump", [0.5, 1.5])])
def test_the_cells_own_spike_stays_in_range(numpy_target, name, values):
    cells = SpikingAutapse(2, n_dendrites=1)
    cells.v_soma = -40 * mV
    cells.run_regularly(f"{name} = {values[0]} + int(t < dt) * i * {values[1] - values[0]}")
    with pytest.raises(InputError, match=rf"\[1\]: .*{name}"):
        Network(cells).run(0.5 * ms)


def test_only_a_users_own_statements_get_the_warning_about_order(numpy_target):
    def warnings(more):
        cells = SpikingAutapse(n_dendrites=2)
        with catch_logs() as logs:
            wired(cells, cells.port("branch", "w") + more)[0].run(0 * ms)
        return [text for _, _, text in logs if "order of execution" in text]

    assert not warnings("") and warnings("I_inj_1_post = w * amp / meter**2")


STEEP = {"n_dendrites": 1, "k_Kir": "40 / mV", "k_Mg": "20 / mV", "Mg": 0}


def test_steep_gates_saturate_on_every_target(target):
    cells = SpikingAutapse(17, **STEEP, dt=0.001 * ms, name="cells")
    cells.s_NMDA_1 = 0.1
    monitor = StateMonitor(cells, "v_dend_1", record=[0, 16], when="end", name="voltage")
    Network(cells, monitor).run(0.001 * ms)
    target()
    # Kir is shut, and without magnesium NMDA is open.
    current = 0.5 * 10 + 48 / 5.5**0.54 * 0.1 * -70
    np.testing.assert_allclose(monitor.v_dend_1[:, 0] / mV, -70 - 1e-4 * current, atol=1e-5)


def test_a_steep_sigmoid_in_a_protocol():
    def v_dend(**changes):
        model = {"preset": "spiking-autapse", "n_dendrites": 1, **changes}
        return run(model=model, epochs=[{"duration": "5 ms"}], record={"epoch_ends": "v_dend"})

    np.testing.assert_allclose(v_dend(**STEEP).v_dend_end, v_dend(Kir_scale=0).v_dend_end)


def test_a_receptor_takes_the_spike_alone(numpy_target):
    def raised(*arguments, **options):
        cells = SpikingAutapse(n_dendrites=2)
        wired(cells, cells[:].port(*arguments, **options))[0].run(0.25 * ms)
        return {name for name in cells.equations if name[:2] == "s_" and cells.state(name)[0]}

    assert raised(2) == {"s_AMPA_2", "s_NMDA_2"}
    assert raised(2, receptor="NMDA") == {"s_NMDA_2"}
    assert raised("all", receptor="GABA") == {"s_GABA_1", "s_GABA_2"}
    assert raised() == raised(receptor="AMPA") == {"s_stim_soma"}
    assert raised(receptor="GABA") == {"s_GABA_soma"}
