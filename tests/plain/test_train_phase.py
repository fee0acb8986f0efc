"""Trains that keep their phase, against the integral of their rate."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from brian_dendmem import InputError, Stimulus, dendrite_thresholds, hysteresis

CELL = {"preset": "spiking-autapse", "autapse": False}
# This gate neither decays nor saturates, so it counts the spikes.
COUNTER = {**CELL, "tau_AMPA": "1e12 s", "jump": 1e-9}
GATE = {"every": "0.25 ms", "quantities": ["s_stim_soma"]}


def spike_steps(gate):
    counts = np.diff(np.round(gate.to_numpy() / 1e-9)).astype(int)
    return np.repeat(np.arange(len(counts)), counts).tolist()


def whole_cycles(levels):
    """The step of each time at which the integral of the rate is a whole number."""
    phase, start, due, steps = Fraction(0), 0, 1, []
    for rate, length in levels:
        per_step = Fraction(rate, 4000)
        for step in range(length):
            while phase + (step + 1) * per_step > due:
                steps.append(start + step)
                due += 1
        phase, start = phase + length * per_step, start + length
    return steps


def train(rate, steps, **keys):
    return {"duration": f"{steps} * 0.25 ms", "stimulus": {"rate": f"{rate} * Hz", **keys}}


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(1, 9000), st.integers(0, 300)), min_size=1, max_size=8))
def test_spikes_come_at_whole_cycles(levels):
    levels = [(40, 150), *levels]
    epochs = [train(*level, in_phase=True) for level in levels]
    result = run(model=COUNTER, epochs=epochs, record=GATE)
    assert spike_steps(result.s_stim_soma[0]) == whole_cycles(levels)


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_each_condition_has_its_own_phase_and_a_pause_ends_it(backend):
    epochs = [
        train("f", 130, in_phase=True),
        train(28, 300, in_phase=True),
        train(0, 170, in_phase=True),
    ]
    epochs += [train(40, 150, in_phase=True), train(40, 150)]
    keys = {"sweep": {"f": [12, 44]}, "how": {"backend": backend}}
    result = run(model=COUNTER, epochs=epochs, record=GATE, **keys)
    for f in (12, 44):
        expected = [*whole_cycles([(f, 130), (28, 300)]), 700, 750, 850]
        assert spike_steps(result.s_stim_soma.sel(f=f, trial=0)) == expected


@pytest.mark.parametrize(
    "stimulus",
    [Stimulus(rate="level * Hz"), [{"current": "1 nA/mm**2"}, {"rate": "level * Hz"}]],
)
def test_hysteresis_keeps_the_phase_of_a_users_stimulus(stimulus):
    sweep = hysteresis(COUNTER, 13, 39, 13, hold="92.5 ms", stimulus=stimulus, record=GATE)
    result = run(sweep)
    levels = [(int(level), 370) for level in result.level]
    assert spike_steps(result.s_stim_soma[0]) == whole_cycles(levels)


@pytest.mark.parametrize(("start", "hold"), [(1, "1.4 s"), (10, "1.73 s"), (17, "1.4 s")])
def test_thresholds_are_those_of_a_steady_train_from_rest(start, hold):
    epochs = [{"duration": "100 ms"}, train("f", 5600, target="dendrites")]
    keys = {"sweep": {"f": range(17, 25)}, "record": {"epoch_ends": ["v_dend"]}}
    steady = run(model=CELL, epochs=epochs, **keys).v_dend_end[:, 0, 1, :2]
    found = dendrite_thresholds(run(hysteresis(CELL, start, 24, hold=hold))).up[0, :2]
    np.testing.assert_allclose(found, steady.f.where(steady > -40).min("f"), atol=0.5)


def test_a_current_has_no_phase():
    epoch = {"duration": "1 ms", "stimulus": {"current": "1 nA/mm**2", "in_phase": True}}
    with pytest.raises(InputError, match="in_phase: only a train"):
        run(model=CELL, epochs=[epoch])
