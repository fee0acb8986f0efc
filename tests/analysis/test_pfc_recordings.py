"""The PFC recordings, against the lab's stored rates and an independent plain analysis."""

import numpy as np
import pytest
from scipy.io import loadmat

from brian_dendmem.analysis import TEMPLATES, classify, decode, rotation, usable_units
from brian_dendmem.recordings import areas_in, load_recordings


@pytest.fixture(scope="module")
def pfc(recordings_folder):
    return load_recordings(recordings_folder, "PFC")


def test_counts(pfc):
    assert pfc[:, pfc.correct, 0].notnull().sum() == 24_362
    assert (len(pfc), len(usable_units(pfc))) == (205, 189)


@pytest.mark.parametrize(("field", "start"), [("cuerate", 0), ("samplerate", 2)])
def test_rates_equal_those_that_the_lab_stored(pfc, recordings_folder, field, start):
    equal = []
    for unit in pfc[::5, pfc.correct]:
        data = loadmat(recordings_folder / "ODRdistVar_Correct" / f"{unit.unit.item()}.mat")
        classes = data["MatData"]["class"].item()["ntr"].ravel()
        stored = [x.item() for trials in classes if trials.size for x in trials[field].ravel()]
        ours = unit.sel(time=slice(start, start + 0.5)).dropna("trial").mean("time")
        equal += np.isclose(np.sort(ours), np.sort(stored)).tolist()
    assert np.mean(equal) > 0.99


def test_decoding_and_rotation_match_the_reference(pfc):
    temporal = decode(pfc, 30, step=0.2, recipe="paper").temporal
    delay1, delay2 = (
        temporal.sel(time=slice(*span)).mean("time") for span in ((0.5, 1.9), (2.5, 4))
    )
    assert delay1[0, 0] == pytest.approx(0.852, abs=0.03)
    np.testing.assert_allclose(delay2, [[0.751, 0.238], [0.683, 0.294]], atol=0.03)
    angles = rotation(pfc, 0, recipe="paper").rotation_angle
    np.testing.assert_allclose(angles[[0, 1, 3]], [30, 41, 83], atol=5)
    assert classify(pfc, 10, 19, recipe="paper").verdict == "Overwrite"


def test_the_first_location_decodes_at_chance_before_it_is_shown(recordings_folder):
    for area in areas_in(recordings_folder):
        temporal = decode(load_recordings(recordings_folder, area), 100).temporal
        before = temporal.sel(stimulus="first", time=slice(-0.2))
        assert before.mean() == pytest.approx(0.5, abs=0.03), area


def with_shuffled_contexts(activity, rng):
    """Each unit's trials, dealt anew among those with the same locations and outcome."""
    rates, labels = activity.values.copy(), activity.trial.to_dataframe()
    for slots in labels.groupby(["first", "second", "correct"]).indices.values():
        for own in rates:
            seen = slots[~np.isnan(own[slots, 0])]
            own[seen] = own[rng.permutation(seen)]
    return activity.copy(data=rates)


def test_shuffled_contexts_get_no_strategy(pfc):
    for rng in map(np.random.default_rng, range(3)):
        assert classify(with_shuffled_contexts(pfc, rng), 10, 19).verdict not in TEMPLATES
