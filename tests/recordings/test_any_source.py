"""Every source gives the same activity, and has the same guards, against plain histograms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import EPOCHS, ONSETS, SOURCES, TASK, TRAINS, TRIALS, histograms, trial_rows

from brian_dendmem import InputError
from brian_dendmem.analysis import open_activity, save_activity
from brian_dendmem.analysis.activity import epochs_of
from brian_dendmem.recordings import from_spike_times, load_table
from brian_dendmem.tasks import Timing, balanced_trials

EXPECTED = histograms()
STARTS = ONSETS[:, None] + np.linspace(-0.5, 1.45, 40)  # of the bins
every_source = pytest.mark.parametrize("load", SOURCES.values(), ids=list(SOURCES))
plain_sources = pytest.mark.parametrize("load", ["arrays", "files", "nwb"])


def only(keep):
    return {name: train[keep(train)] for name, train in TRAINS.items()}


def check_gap(activity, lost):
    """Bins in `lost` are NaN; so may be a few beside them, and the rest are exact."""
    missing = activity.isnull().to_numpy()
    assert missing[:, lost].all()
    assert missing[:, ~lost].mean() < 0.01
    np.testing.assert_array_equal(activity.to_numpy()[~missing], EXPECTED[~missing])


@every_source
def test_any_task(load):
    order = np.random.default_rng(0).permutation(48)
    activity = load(TRAINS, TRIALS.iloc[order], **TASK)
    np.testing.assert_array_equal(activity, EXPECTED[:, order])
    assert activity.unit.values.tolist() == [3, 8, 21]
    assert activity.trial_order.values.tolist() == order.tolist()
    assert activity.direction.values.tolist() == TRIALS.direction[order].tolist()
    assert activity.rule.values.tolist() == TRIALS.rule[order].tolist()
    assert (epochs_of(activity), activity.simultaneous, len({*activity.session.values})) == (
        EPOCHS,
        1,
        1,
    )
    save_activity(activity, "saved.nc")
    assert open_activity("saved.nc").equals(activity)


@every_source
@pytest.mark.parametrize("gap", [(0, 60), (70, 110), (150, 200)], ids=["late", "paused", "early"])
def test_a_recording_with_a_part_missing(load, gap):
    activity = load(only(lambda t: (t < gap[0]) | (t > gap[1])), TRIALS, **TASK)
    check_gap(activity, (gap[0] <= STARTS) & (gap[1] > STARTS + 0.05))
    assert "as if nothing was recorded" in activity.notes


@every_source
def test_aborted_trials(load):
    stop = ONSETS + np.where(np.arange(48) % 5, 2, 0.71)
    activity = load(TRAINS, TRIALS.assign(stop_time=stop), **TASK)
    np.testing.assert_array_equal(
        activity, np.where(stop[:, None] < STARTS + 0.05, np.nan, EXPECTED)
    )
    assert "10 trials that ended early" in activity.notes


def test_an_epoch_may_outlast_every_trial():
    trials = TRIALS.assign(start_time=ONSETS, stop_time=ONSETS + np.linspace(0.2, 0.9, 48))
    np.testing.assert_array_equal(from_spike_times(TRAINS, trials, **TASK), EXPECTED)


@every_source
def test_epochs_beyond_what_was_kept_of_each_trial(load):
    kept = only(lambda t: ((t > ONSETS[:, None] - 1) & (t < ONSETS[:, None] + 1)).any(axis=0))
    with pytest.raises(InputError, match=r"recorded only from -0.5 to 1 s"):
        load(kept, TRIALS, **TASK)


CLOCKS = {
    "--time-unit spikes=ms": (1000, ONSETS),
    "--time-unit trials=ms": (1, ONSETS * 1000),
    "--time-unit ms": (1000, ONSETS * 1000),
    "on one clock": (1, ONSETS + 5000),
    "one clock, or say": (1, ONSETS + 80),
    "not from each trial's start": (1, np.random.default_rng(0).uniform(1, 2, 48)),
}


@every_source
@pytest.mark.parametrize("cause", CLOCKS)
def test_another_unit_or_clock_is_refused_with_the_cause(load, cause):
    factor, onsets = CLOCKS[cause]
    with pytest.raises(InputError, match=cause):
        load({name: t * factor for name, t in TRAINS.items()}, TRIALS.assign(cue=onsets), **TASK)


@plain_sources
@pytest.mark.parametrize(
    ("unit", "spikes", "trials"),
    [("ms", 1e3, 1e3), ({"spikes": "30 kHz"}, 3e4, 1), ({"spikes": "s", "trials": "us"}, 1, 1e6)],
)
def test_time_units(load, unit, spikes, trials):
    times = {"cue": ONSETS, "start_time": ONSETS - 1, "stop_time": ONSETS + 2}
    table = TRIALS.assign(**{name: values * trials for name, values in times.items()})
    trains = {name: train * spikes for name, train in TRAINS.items()}
    np.testing.assert_array_equal(SOURCES[load](trains, table, time_unit=unit, **TASK), EXPECTED)


def test_valid_but_unusual_sessions_are_taken():
    late = {name: train + 1.7e9 for name, train in TRAINS.items()}
    unix = from_spike_times(late, TRIALS.assign(cue=ONSETS + 1.7e9), **TASK)
    np.testing.assert_array_equal(unix, EXPECTED)
    all_day = {name: np.append(t, np.arange(200, 86_400, 0.3)) for name, t in TRAINS.items()}
    np.testing.assert_array_equal(from_spike_times(all_day, TRIALS, **TASK), EXPECTED)
    rapid = TRIALS.assign(cue=10.00001 + 0.25 * np.arange(48))
    np.testing.assert_array_equal(
        from_spike_times(TRAINS, rapid, **TASK), histograms(onsets=rapid.cue)
    )


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 12), st.floats(0.05, 40), st.booleans())
def test_true_silence_stays_silence(seed, units, rate, one_direction):
    """Sparse or bursty units, and those that fire for one direction alone."""
    rng = np.random.default_rng(seed)
    gain = rng.gamma(2, 0.5, (units, 48))
    if one_direction:
        gain *= TRIALS.direction.to_numpy() == 60 * rng.integers(6, size=(units, 1))
    trains = {
        unit: np.repeat(ONSETS, n) + rng.uniform(-1, 3, n.sum())
        for unit, n in enumerate(rng.poisson(4 * rate * gain) + (np.arange(48) == 20) * 3)
    }
    if histograms(trains).any():
        np.testing.assert_array_equal(from_spike_times(trains, TRIALS, **TASK), histograms(trains))


def test_one_unit_that_stops_is_silent_but_named():
    trains = TRAINS | {8: TRAINS[8][TRAINS[8] < 100]}
    activity = from_spike_times(trains, TRIALS, **TASK)
    np.testing.assert_array_equal(activity, histograms(trains))
    assert activity.notes.endswith("--observed: 8")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 190), st.integers(0, 40)), max_size=6))
def test_observed_intervals_in_any_order(pairs):
    pairs = [(start + 0.0105, start + length + 0.0105) for start, length in [(1, 9), *pairs]]
    seconds = np.zeros(240, bool)
    for start, stop in pairs:
        seconds[int(start) : int(stop)] = True
    inside = [seconds[(STARTS + edge - 0.0105).astype(int)] for edge in (1e-3, 0.049)]
    activity = from_spike_times(TRAINS, TRIALS, observed={8: pairs}, **TASK)
    np.testing.assert_array_equal(activity[1], np.where(np.all(inside, 0), EXPECTED[1], np.nan))
    np.testing.assert_array_equal(activity[[0, 2]], EXPECTED[[0, 2]])


def test_what_the_user_says_was_observed_stands():
    trains = only(lambda t: t < 100)
    for observed in ([0, 200], np.ones((3, 48), bool), pd.DataFrame({"start": [0], "stop": [200]})):
        activity = from_spike_times(trains, TRIALS, observed=observed, **TASK)
        np.testing.assert_array_equal(activity, histograms(trains))
    mask = np.random.default_rng(0).random((3, 48)) < 0.8
    masked = from_spike_times(TRAINS, TRIALS, observed=mask, **TASK)
    np.testing.assert_array_equal(masked, np.where(mask[..., None], EXPECTED, np.nan))


def test_without_epochs_one_spans_the_usual_trial():
    task = {"labels": ["rule"], "align": "cue"}
    limits = TRIALS.assign(start_time=ONSETS - 0.5, stop_time=ONSETS + 1.5 - (np.arange(48) < 9))
    tidy = trial_rows().join(TRIALS.rule, on="trial")
    assert epochs_of(from_spike_times(TRAINS, limits, **task)) == {"trial": (-0.5, 1.5)}
    for activity, span in [
        (from_spike_times(TRAINS, TRIALS, **task), (0, 3.7)),
        (load_table(tidy, labels=["rule"]), (-1, 2)),
    ]:
        np.testing.assert_allclose(epochs_of(activity)["trial"], span, atol=0.11)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"cue": np.where(np.arange(48) % 9, ONSETS, 0)}, "two trials have theirs at 0 s"),
        ({"stop_time": 2.0}, "does not fit start_time and stop_time"),
        ({"stop_time": (ONSETS + 2) * 1000}, "does not fit start_time and stop_time"),
    ],
)
def test_events_that_cannot_be(columns, message):
    with pytest.raises(InputError, match=message):
        from_spike_times(TRAINS, TRIALS.assign(**columns), **TASK)


def test_milliseconds_at_a_rate_that_looks_ordinary():
    with pytest.raises(InputError, match="spikes=ms"):
        from_spike_times([np.arange(0, 196_000, 0.2)], TRIALS, **TASK)


def test_labels_as_values_and_other_bins():
    activity = from_spike_times(
        TRAINS, {"onset": ONSETS}, labels={"late": ONSETS > 99}, epochs=EPOCHS, bin_width=0.02
    )
    np.testing.assert_array_equal(activity, histograms(width=0.02))
    np.testing.assert_array_equal(activity.late, ONSETS > 99)


REFUSED = {
    "unknown option 'allign'. Did you mean 'align'": {"allign": "cue"},
    "first_onset: no such column.*--align": {"align": None},
    "cues: no such column, among: cue, direction, rule. Did you mean": {"align": "cues"},
    "colour: no such column": {"labels": ["colour"]},
    "labels: must name the columns": {"labels": []},
    "labels.rule: must have a value for each of 48": {"labels": {"rule": [1, 2]}},
    "epochs.delay: must be a start and a later stop": {"epochs": {"delay": (1, 0)}},
    "Give epochs in seconds": {"epochs": {"delay": (0, 1500)}},
    "epochs: .* 1 bins of 3 s": {"bin_width": 3, "epochs": {"delay": (0, 2)}},
    "bin_width: must be a positive": {"bin_width": 0},
    "time_unit: is 'hours'": {"time_unit": "hours"},
    "time_unit: unknown part 'spike'": {"time_unit": {"spike": "ms"}},
    "Remember task alone": {"timing": Timing(delay=1)},
    "names no areas": {"area": "V1"},
    "observed: must be pairs": {"observed": [[5, 1]]},
    "observed: names none of the units": {"observed": {"x": [0, 9]}},
    "no spike lies in the observed part": {"observed": [500, 600]},
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_options(message):
    with pytest.raises(InputError, match=message):
        from_spike_times(TRAINS, TRIALS, **TASK | REFUSED[message])


REMEMBER = pd.DataFrame(balanced_trials(2)._asdict()).assign(
    first_onset=ONSETS[0] + 6 * np.arange(32)
)


@pytest.mark.parametrize(
    "columns",
    [
        {"second_onset": REMEMBER.first_onset + 1.5},
        {"stop_time": REMEMBER.first_onset + 3.2},
        {"first_onset": ONSETS[0] + 3.5 * np.arange(32)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_delays_shorter_than_assumed(columns):
    with pytest.raises(InputError, match="pass --delay"):
        from_spike_times(TRAINS, REMEMBER.assign(**columns))
    assert (
        from_spike_times(TRAINS, REMEMBER.assign(**columns), timing=Timing(delay=1)).notnull().all()
    )


def test_a_trial_that_never_reached_its_response():
    response = (REMEMBER.first_onset + 4).mask(REMEMBER.index == 7)
    activity = from_spike_times(TRAINS, REMEMBER.assign(response_onset=response))
    lost = (activity.trial == 7) & (activity.time > 2)
    assert (activity.isnull() == lost).all()


def test_a_fixation_that_was_not_kept():
    kept = only(lambda t: (t - ONSETS[0]) % 6 < 4.5)
    activity = from_spike_times(kept, REMEMBER)
    np.testing.assert_array_equal(activity, histograms(kept, REMEMBER.first_onset, 0, 4))
    assert "recorded only from 0 to 4 s" in activity.notes


@pytest.mark.parametrize("name", ["Outcome", "error", "was correct", "hit", "success"])
def test_an_outcome_under_another_name(name):
    trials = REMEMBER.assign(**{name: np.arange(32) % 4 > 0})
    with pytest.raises(InputError, match=f"--column correct={name} if so"):
        from_spike_times(TRAINS, trials)
    assert from_spike_times(TRAINS, trials, columns={"correct": name}).correct.sum() == 24
    unused = from_spike_times(TRAINS, trials, columns={"correct": ""})
    assert (unused.correct.sum(), unused.notes) == (32, f"Columns that were not used: {name}")
