"""The theory describes the model as it is now, or refuses it."""

from typing import ClassVar

import numpy as np
import pytest
from brian2 import Hz, Network, mm, ms, mV, second, uS
from hypothesis import given, settings
from hypothesis import strategies as st

from brian_dendmem import (
    BistableRing,
    InputError,
    Mechanism,
    OrdinalCircuit,
    OverwriteCircuit,
    PreallocateCircuit,
    RateAutapse,
    SpikingAutapse,
    design_nmda,
    refine_weights,
    simulated_memory,
    theory,
)

STIMULI = [8, 16, 24]
FUNCTIONS = [
    lambda model: theory.memory_map(model, STIMULI),
    lambda model: theory.band_edges(model, [5, 10]),
    lambda model: theory.fixed_points(model).rate,
    lambda model: theory.design_weights(model, lambda x: 0.5 * (x - 1.2), 20).values,
    lambda model: theory.linear_coefficients(model, 0.5, 1.2),
    lambda model: theory.linear_map(model, 1, 1),
    lambda model: theory.linear_band(model, 1, 1, [20]),
]


class Adapting(BistableRing):
    extra = "I_extra = -g_a * a : 1\nda/dt = (r - a) / (100*ms) : 1"

    class Parameters(BistableRing.Parameters):
        g_a: float = 0.5


class Biased(BistableRing):
    def add_objects(self):
        self.run_regularly("I_ext = 2")


def assigned(group, **values):
    for name, value in values.items():
        setattr(group, name, value)
    return group


def memory(group, stimulus):
    net = Network(group)
    for group.I_stim in (stimulus, 0):
        net.run(1 * second)
    return group.r[:].max()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BistableRing(extra="r = clip(v, 0, 5) : 1"), r"r = clip\(v, 0, 5\)"),
        (lambda: RateAutapse(extra="feedback = 2*beta*n_up : 1"), "feedback"),
        (lambda: RateAutapse(extra="dv/dt = (feedback - 2*v + I_stim) / tau : 1"), "dv/dt"),
        (lambda: RateAutapse(extra="I_extra = int(v > 1 and v < 2) : 1"), "I_extra"),
        (lambda: RateAutapse(extra="dI_ext/dt = r / tau : 1"), "I_ext"),
        (lambda: BistableRing(extra="beta = 2 : 1"), "beta = 2"),
        (lambda: assigned(BistableRing(extra="beta : 1"), beta="i / N"), "differ in beta"),
        (lambda: assigned(BistableRing(), I_ext=1), "I_ext"),
        (lambda: Adapting, "I_extra"),
        (lambda: assigned(Adapting(g_a=0), g_a=1), "I_extra"),
        (Adapting.Parameters, "g_a"),
        (lambda: Biased, "add_objects"),
        (Biased, "assigns to I_ext"),
        (lambda: OrdinalCircuit(gain=2), "gain of 2"),
        (lambda: assigned(OverwriteCircuit(), gain=0.5), "gain"),
        (lambda: PreallocateCircuit.Parameters(gain=2), "gain"),
        (lambda: OverwriteCircuit(extra="gate = 0.5 : 1"), "dv/dt"),
    ],
)
def test_other_equations_are_refused(numpy_target, make, message):
    model = make()
    for function in FUNCTIONS:
        with pytest.raises(InputError, match=message):
            function(model)


@pytest.mark.parametrize(
    "make",
    [
        lambda: BistableRing(extra="da/dt = (r - a) / tau : 1"),
        lambda: BistableRing(extra="feedback = -r_total*w_inh + 1.0*n_up*beta : 1"),
        lambda: Adapting(g_a=0),
        lambda: OverwriteCircuit(leak=0.3),
        lambda: OrdinalCircuit,
        PreallocateCircuit,
    ],
)
def test_what_leaves_the_rates_alone_is_accepted(make):
    np.testing.assert_array_equal(FUNCTIONS[0](make()), FUNCTIONS[0](BistableRing))


def test_assigned_values_count_in_every_function():
    values = {"T_up": 6, "T_down": 1, "beta": 1.25, "w_inh": 0.002}
    ring = assigned(BistableRing(), **values)
    for function in FUNCTIONS:
        np.testing.assert_array_equal(function(ring), function(BistableRing.Parameters(**values)))


@settings(max_examples=6)
@given(st.floats(5, 12), st.floats(0.8, 1.1), st.sampled_from([{}, {"kind": "linear"}]))
def test_the_theory_is_exact_for_an_autapse_that_was_changed(numpy_target, T_up, beta, weights):
    cell = assigned(RateAutapse(weights=weights, n_dendrites=12), T_up=T_up, beta=beta)
    expected = theory.memory_map(cell, 14.3, continuous=False)
    assert memory(cell, 14.3) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "make", [Adapting, lambda: assigned(BistableRing(weights={"kind": "linear"}), T_up=7)]
)
def test_the_simulated_memory_is_the_groups(numpy_target, make):
    ring = make()
    found = simulated_memory(ring, [20], backend="numpy")
    assert found[0] == pytest.approx(memory(ring, ring.gaussian(20, 180)))


def test_what_a_protocol_or_the_design_would_miss_is_refused():
    with pytest.raises(InputError, match=r"I_extra = 1.* subclass"):
        simulated_memory(BistableRing(extra="I_extra = 1 : 1"), STIMULI)

    class Uneven(BistableRing):
        extra = "I_extra = bias : 1\nbias : 1"

    with pytest.raises(InputError, match="values of its own for bias"):
        simulated_memory(assigned(Uneven(), bias=2), STIMULI)
    with pytest.raises(InputError, match="I_extra"):
        refine_weights(Adapting, lambda x: 0.5 * (x - 1.2), 20)


def test_a_cell_counts_with_its_present_values():
    V = np.linspace(-90, 0, 7) * mV
    cell = assigned(SpikingAutapse(2), Kir_scale=0.5, g_NMDA_2=9 * uS / mm**2, tau_NMDA=50 * ms)
    same = {"n_dendrites": 1, "g_NMDA_each": [9 * uS / mm**2], "tau_NMDA": 50 * ms}
    for now, changes in ((0.5, {}), (1, {"Kir_scale": 1})):
        expected = theory.iv_curve(SpikingAutapse, V, 0.5, Kir_scale=now, **same)
        np.testing.assert_allclose(theory.iv_curve(cell, V, 0.5, dendrite=2, **changes), expected)
    expected = theory.mean_activation(SpikingAutapse, 20 * Hz, **same)
    assert theory.mean_activation(cell, 20 * Hz) == expected
    cell.Kir_scale = [0.5, 1]
    with pytest.raises(InputError, match="cells that differ"):
        theory.bistable_range(cell)


def test_a_changed_dendrite_is_refused():
    class Blocked(SpikingAutapse):
        extra = "I_Kir_2 = 0 * amp/meter**2 : amp/meter**2"

    class Brief(SpikingAutapse):
        nmda = SpikingAutapse.dendrite["NMDA"].equations.replace("tau_NMDA", "(20*ms)")
        dendrite: ClassVar = {
            **SpikingAutapse.dendrite,
            "NMDA": Mechanism(nmda, "I_NMDA", ("s_NMDA",)),
        }

    assert theory.bistable_range(Blocked) == theory.bistable_range(SpikingAutapse)
    for refused, message in [
        (lambda: theory.bistable_range(Blocked, dendrite=2), "I_Kir_2"),
        (lambda: theory.bistable_range(SpikingAutapse(extra="Mg = 0 : 1")), "Mg = 0"),
        (lambda: theory.bistable_range(SpikingAutapse.Parameters()), "Pass the class"),
        (lambda: design_nmda([20, 30] * Hz, Blocked), "I_Kir_2"),
        (lambda: theory.mean_activation(Brief, 20 * Hz), "s_NMDA_1"),
    ]:
        with pytest.raises(InputError, match=message):
            refused()
