"""The activity type, its files, and the resampling of its trials."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from brian_dendmem import InputError
from brian_dendmem.analysis import (
    decode,
    make_activity,
    open_activity,
    participation_ratio,
    pool_units,
    sample_sizes,
    save_activity,
    usable_units,
)
from brian_dendmem.analysis.resampling import Pool
from brian_dendmem.analysis.selection import select
from brian_dendmem.analysis.windows import sliding_windows, span_rates
from brian_dendmem.studies.remember import DESIGN
from brian_dendmem.tasks import TIMING, balanced_trials

TIME = TIMING.times(0.1, "delay2")
GOOD = {"rates": np.ones((3, 32, 50)), "time": TIME, **balanced_trials(2)._asdict()}


def with_rate(value):
    rates = np.ones((3, 32, 50))
    rates[1, 4, 7] = value
    return rates


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rates": np.ones((32, 50))}, "must have the axes"),
        ({"rates": np.ones((32, 3, 50))}, "Order the rates as"),
        ({"rates": with_rate(np.inf)}, r"rates\[1\]\[4\]: is infinite"),
        ({"epochs": {"delay": (1, 0)}}, "epochs.delay: must be a start and a later stop"),
        ({"epochs": {"delay": (0, 1)}}, "lacks the Remember task's stimulus1"),
        ({"rate": 1}, "cannot be named 'rate'"),
        ({"trial_order": np.full(32, np.nan)}, "trial_order: must be a number"),
        ({"rates": with_rate(-1), "spikes": True}, "cannot be negative"),
        ({"time": TIME**3}, "equal steps"),
        ({"context": "r1"}, "Did you mean 'R1'"),
        ({"first": "left"}, "first: must be degrees"),
        ({"correct": "no"}, "true or false"),
        ({"time": TIME * 1000}, "Are the times in seconds"),
        ({"time": TIME + 100}, "does not fit"),
        ({"first": np.radians(GOOD["first"])}, "need two locations in common"),
        ({"correct": False}, "no unit has 2 correct trials"),
    ],
)
def test_bad_activity(change, message):
    with pytest.raises(InputError, match=message):
        decode(make_activity(**GOOD | change), 1)


def test_geometry_refuses_activity_that_ends_early():
    with pytest.raises(InputError, match="needs 0 to 4 s"):
        participation_ratio(make_activity(**GOOD).sel(time=slice(3)))


def test_file_round_trip_and_guards(ragged, tmp_path):
    path = tmp_path / "a.nc"
    save_activity(ragged, path)
    xr.testing.assert_identical(open_activity(path), ragged)
    with pytest.raises(InputError, match="--overwrite"):
        save_activity(ragged[:2], path)
    assert len(open_activity(path)) == len(ragged)
    assert list(tmp_path.iterdir()) == [path]

    xr.load_dataset(path).assign_attrs(format_version=3).to_netcdf(tmp_path / "new.nc")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "foreign.nc")
    (tmp_path / "cut.nc").write_bytes(path.read_bytes()[:5000])
    problems = {"new": "newer", "foreign": "no activity", "cut": "not a whole", "no": "not exist"}
    for name, problem in problems.items():
        with pytest.raises(InputError, match=f"{name}.nc: .*{problem}"):
            open_activity(tmp_path / f"{name}.nc")


def test_windows_are_plain_means(ragged):
    spans = sliding_windows(ragged, 0.4, 0.1)
    assert (len(spans), *spans[0], *spans[-1]) == (47, -1, -0.6, 3.6, 4)
    expected = ragged.rolling(time=4).mean()[:, :, 3:]
    np.testing.assert_allclose(span_rates(ragged, spans), expected, atol=1e-4)
    assert sliding_windows(ragged.sel(time=slice(-0.7, None)), 0.5, 0.5)[0, 0] == -0.5


def numbered(counts):
    """Units whose rate in a trial is 1000 * unit + 10 * condition + the trial's number."""
    rates, labels = [], []
    for unit, own in enumerate(counts):
        rows = np.repeat(np.arange(16), own)
        numbers = np.concatenate([np.arange(count) for count in own])
        rates.append(np.outer(1000 * unit + 10 * rows + numbers, np.ones(len(TIME))))
        labels.append({key: value[rows] for key, value in balanced_trials()._asdict().items()})
    return pool_units(rates, TIME, labels)


COUNTS = st.lists(st.lists(st.integers(2, 7), min_size=16, max_size=16), min_size=1, max_size=4)


def pooled(activity, drifts=False, recipe="default"):
    return replace(Pool.of(select(activity, DESIGN, np.array([[0, 1]])), recipe), drifts=drifts)


@settings(max_examples=25)
@given(COUNTS, st.booleans(), st.integers(0, 1000))
def test_no_trial_is_in_both_training_and_test(counts, drifts, seed):
    activity, rng = numbered(counts), np.random.default_rng(seed)
    np.testing.assert_array_equal(sample_sizes(activity).trials, counts)
    halves = pooled(activity, drifts).split(rng)
    train, test = (np.hstack([half.draw(rng)[0] for _ in range(9)]) for half in halves)
    assert not set(train.ravel()) & set(test.ravel())
    assert len(set(train.ravel())) == (np.array(counts) // 2).sum()
    assert len(set(train.ravel()) | set(test.ravel())) == np.sum(counts)
    home = 100 * np.arange(len(counts)) + np.arange(16)[:, None, None]
    assert (train // 10 == home).all()
    assert (test // 10 == home).all()


@settings(max_examples=25)
@given(COUNTS, st.booleans(), st.integers(0, 1000))
def test_shuffles_stay_within_a_unit_and_a_context(counts, drifts, seed):
    pool, rng = pooled(numbered(counts), drifts), np.random.default_rng(seed)
    shuffled = pool.shuffler(["first", "second"])
    before, *afters = (each.values[each.rows].ravel() for each in (pool, *map(shuffled, [rng] * 5)))
    for after in afters:
        np.testing.assert_array_equal(np.sort(after), before)
        np.testing.assert_array_equal(after // 1000, before // 1000)
        np.testing.assert_array_equal(after % 1000 >= 80, before % 1000 >= 80)
    assert (np.array(afters) // 10 != before // 10).mean() > 0.5


@pytest.mark.parametrize("drifts", [False, True])
def test_the_units_of_a_session_are_split_and_shuffled_together(drifts):
    activity = numbered([[6] * 16] * 3).assign_coords(session=("unit", ["a", "b", "a"]))
    pool, rng = pooled(activity, drifts), np.random.default_rng(1)
    for changed in (pool.split(rng)[0], pool.shuffler(["first", "second"])(rng)):
        a, b, also_a = changed.values[changed.rows].reshape(3, -1) % 1000
        assert (a == also_a).all()
        assert (a != b).any()


def test_under_drift_a_split_holds_out_one_stretch_of_time():
    order = np.random.default_rng(0).permutation(8)
    activity = numbered([[8] * 16])
    activity["trial_order"] = "trial", 16 * np.tile(order, 16) + np.arange(16).repeat(8)
    for seed in range(5):
        train = pooled(activity, drifts=True).split(np.random.default_rng(seed))[0]
        when = order[train.values[train.rows].reshape(16, 4).astype(int) % 10]
        assert (when == when[0]).all()
        assert set(np.diff(when[0])) <= {1, 5}


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("simultaneous", [0, 1])
def test_only_simultaneous_units_are_drawn_together(simultaneous, recipe):
    activity = numbered([[4] * 16] * 3).assign_attrs(simultaneous=simultaneous)
    drawn = pooled(activity, recipe=recipe).draw(np.random.default_rng(0)) % 1000
    assert (drawn == drawn[..., :1]).all() == simultaneous


def test_units_with_too_few_trials_are_left_out():
    activity = numbered([[2] * 16, [5] * 15 + [1], [3] * 16])
    assert usable_units(activity).unit.values.tolist() == [0, 2]
    assert sample_sizes(activity).rate[0] == pytest.approx(75.5)
