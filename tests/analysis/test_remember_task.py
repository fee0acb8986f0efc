"""The task, against the paper's Methods."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brian_dendmem import InputError
from brian_dendmem.tasks import (
    TIMING,
    Timing,
    Trials,
    angular_difference,
    balanced_trials,
    decoding_floor,
)


def test_timing():
    assert TIMING.bounds("fixation") == (-1, 0)
    assert TIMING.bounds("delay2") == (2.5, 4)
    assert Timing(delay=1).bounds("stimulus2") == (1.5, 2)
    time = TIMING.times(0.05)
    assert (len(time), time[0], time[-1]) == (110, -0.975, 4.475)
    assert TIMING.during(time, "stimulus2", "delay2").sum() == 40


def test_second_stimulus_is_displaced_as_in_the_paper():
    trials = balanced_trials()
    for first in (0, 180):
        own = (trials.first == first) & (trials.context == "R1")
        assert sorted(abs(angular_difference(trials.second[own], first))) == [0, 45, 90, 180]
    assert trials.condition.tolist() == list(range(16))
    assert (decoding_floor("first"), decoding_floor("second")) == (0.625, 0.25)


def test_scoring():
    context = np.array(["R1", "R2", "R2", "R1"])
    trials = Trials(context, np.zeros(4), np.array([315, 315, 180, np.nan]))
    report = [350, 351, np.nan, 35]
    np.testing.assert_array_equal(trials.error(report), [-10, 36, np.nan, 35])
    assert trials.correct(report).tolist() == [True, False, False, True]
    np.testing.assert_array_equal(trials.attraction(report), [10, 36, np.nan, np.nan])
    assert trials.condition[-1] == -1


@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4))
def test_angular_difference_is_the_short_way_round(a, b):
    difference = angular_difference(a, b)
    assert abs(difference) <= 180
    assert np.exp(1j * np.radians(difference)) == pytest.approx(np.exp(1j * np.radians(a - b)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Timing(delay=0), "delay: must be a positive"),
        (lambda: TIMING.times(0.3), "does not divide"),
        (lambda: TIMING.bounds("delay_1"), "Did you mean 'delay1'"),
    ],
)
def test_bad_timing(call, message):
    with pytest.raises(InputError, match=message):
        call()
