"""Single units against plain versions, and tests between groups against planted effects."""

import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import mutual_info_score

from brian_dendmem import InputError
from brian_dendmem.analysis import (
    compare_errors,
    compare_groups,
    information,
    planted_activity,
    rotation,
    selectivity,
)


def test_selectivity(ragged):
    delay = ragged[:, ragged.correct & (ragged.context == "R2")].sel(time=slice(0.5, 2))
    a, b = (delay[:, delay["first"] == x].mean(["trial", "time"]) for x in (0, 180))
    np.testing.assert_allclose(selectivity(ragged).sel(context="R2"), (a - b) / (a + b), atol=1e-5)


@pytest.mark.parametrize(("context", "target"), [("R1", "first"), ("R2", "second")])
@pytest.mark.parametrize("simultaneous", [False, True])
def test_information_equals_sklearns_with_real_shuffles(ragged, context, target, simultaneous):
    activity = planted_activity("Overwrite", 6, 4, rate=2) if simultaneous else ragged
    found = information(activity).sel(context=context, unit=3)
    own = activity[3, activity.correct & (activity.context == context)].dropna("trial")
    counts = np.round(own.sel(time=slice(2.5, 4)).mean("time").values * 1.5)
    bins = np.digitize(counts, np.quantile(counts, [0.2, 0.4, 0.6, 0.8]), right=True)
    labels, rng = own[target].values.astype(int), np.random.default_rng(0)
    bits = mutual_info_score(labels, bins) / np.log(2)
    null = [mutual_info_score(rng.permutation(labels), bins) / np.log(2) for _ in range(400)]
    assert found.information == pytest.approx(bits)
    assert found.information_bias == pytest.approx(np.mean(null), abs=4 * np.std(null) / 20)
    expected = (bits - float(found.information_bias)) / counts.mean()
    assert found.information_per_spike == pytest.approx(expected)


def test_rates_that_are_not_spikes_are_refused():
    with pytest.raises(InputError, match="needs spike rates"):
        information(planted_activity("Ordinal", 6, 2, spikes=False))


def joined(label, values, **second):
    """One population, whose second group of trials differs by the options `second`."""
    rng, parts = np.random.default_rng(second.pop("seed", 1)), []
    for value, options in zip(values, ({}, second), strict=True):
        exact = planted_activity("Overwrite", 40, spikes=False, **{"trials": 6, **options})
        part = exact.copy(data=rng.poisson(np.maximum(exact, 0) * 0.05) / 0.05)
        parts.append(part.assign_coords({label: ("trial", [value] * part.sizes["trial"])}))
    return xr.concat(parts, "trial").assign_attrs(units="Hz")


def test_planted_stimulation_is_detected():
    activity = joined("stimulated", (False, True), angle=60, rate=25)
    found = compare_groups(activity, "stimulated", 49)
    assert found.group.values.tolist() == ["False", "True"]
    assert found.rotation.sel(group="True", epoch="delay1") == pytest.approx(60, abs=5)
    assert found.dimension_change.sel(period="delays") > 0
    assert (found.information_change < 0).all()
    for p in (found.rotation_p[1], found.dimension_p[1], found.information_p[0]):
        assert p == pytest.approx(2 / 50)


def test_errors_without_rotation_are_detected():
    activity = joined("correct", (False, True), angle=60)
    found = compare_errors(activity, 49)
    expected = [rotation(activity, 0, errors=errors).rotation_angle for errors in (False, True)]
    np.testing.assert_allclose(found.rotation, expected)
    assert found.rotation_change[1] == pytest.approx(-30, abs=6)
    assert found.rotation_p[1] == pytest.approx(2 / 50)


def test_more_trials_alone_shrink_the_papers_angle_but_are_not_significant():
    found = [
        compare_errors(joined("correct", (True, False), seed=seed), 39, recipe="paper").isel(
            epoch=1
        )
        for seed in range(12)
    ]
    assert np.mean([each.rotation_change for each in found]) < -2
    p = np.array([each.rotation_p for each in found])
    assert (p <= 0.05).sum() <= 2
    assert 0.3 < p.mean() < 0.8


@pytest.mark.parametrize(
    ("values", "label", "message"),
    [
        (0, "stimulate", "Did you mean 'stimulated'"),
        (0, "stimulated", "needs two or more values"),
        (np.arange(64) // 16 % 3, "stimulated", "needs two or more values"),
        (0, "context", "is named twice"),
        (np.arange(64) < 3, "stimulated", "needs two or more values"),
    ],
)
def test_bad_groups(values, label, message):
    activity = planted_activity("Ordinal", 6, 4)
    activity["stimulated"] = "trial", np.broadcast_to(values, 64)
    with pytest.raises(InputError, match=message):
        compare_groups(activity, label)
