"""Decoders against scikit-learn's, and decoding against planted codes."""

import warnings

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from plain_decoders import classifier
from scipy.spatial.distance import cosine
from sklearn.svm import SVC

from brian_dendmem.analysis import (
    TEMPLATES,
    classify,
    decode,
    make_activity,
    planted_activity,
    shuffled_null,
    template_similarity,
    templates,
)
from brian_dendmem.analysis.classifiers import discriminants, support_vectors
from brian_dendmem.analysis.decoding import Split
from brian_dendmem.studies.remember.decoding import Questions
from brian_dendmem.tasks import Timing, balanced_trials

COARSE = {"window": 0.5, "step": 0.5, "workers": 1}


def fitted(recipe, rates, labels):
    return classifier(recipe).fit(rates, labels)


@settings(max_examples=30)
@given(st.integers(2, 9), st.integers(2, 60), st.sampled_from([0.05, 1, 3]), st.integers(0, 999))
@pytest.mark.parametrize(
    ("recipe", "fit"), [("default", discriminants), ("paper", support_vectors)]
)
def test_predictions_equal_sklearns(recipe, fit, classes, units, scale, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(37) % classes)
    train, test = scale * (rng.normal(size=(2, 2, 37, units)) + labels[:, None] / 5)
    train[:, :, 0] = 7
    expected = np.array([list(map(fitted(recipe, x, labels).predict, test)) for x in train])
    decoders = fit(train, labels)
    # SVC stops short of the optimum, at which classes that overlap are solved here.
    assert (decoders.across_time(test) != expected).mean() <= 0.03 * (recipe == "paper")
    np.testing.assert_array_equal(decoders.in_time(test), decoders.across_time(test).diagonal().T)


@settings(max_examples=15)
@given(st.integers(1, 12), st.sampled_from([1, 5, 40]), st.integers(0, 999))
def test_overlapping_classes_reach_at_least_svcs_optimum(units, scale, seed):
    rng, labels = np.random.default_rng(seed), np.arange(60) % 2
    rates = scale * rng.poisson(3, (60, units)).astype(float)
    ours, peer = support_vectors(rates[None], labels), SVC(kernel="linear", max_iter=10**5)
    with warnings.catch_warnings(action="ignore"):
        peer.fit(rates, labels)

    def loss(weights, bias):
        return (
            weights @ weights / 2 + (1 - (2 * labels - 1) * (rates @ weights + bias)).clip(0).sum()
        )

    best = loss(peer.coef_[0], peer.intercept_[0])
    assert loss(-ours.weights[0, 0], -ours.biases[0, 0]) <= best * 1.001


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_every_map_equals_a_plain_loop(recipe):
    activity = planted_activity("Overwrite", 90, 4, depth=1, seed=1).assign_attrs(simultaneous=0)
    found = decode(activity, 1, window=1, step=2, recipe=recipe, seed=3)
    pool = Questions.of(activity, 1, 2, False, recipe).pool
    split = Split.of(pool, np.random.default_rng(3).spawn(1)[0])
    train, test = (half.reshape(2, 160, -1).astype(float) for half in (split.train, split.test))
    trials = {name: np.repeat(each, 10) for name, each in balanced_trials()._asdict().items()}
    shared = np.isin(trials["second"], (0, 180))

    def plain(rows, label, test_rows, test_label):
        fits = [fitted(recipe, x[rows], trials[label][rows]) for x in train]
        return [[f.score(y[test_rows], trials[test_label][test_rows]) for y in test] for f in fits]

    for context in ("R1", "R2"):
        own = trials["context"] == context
        for stimulus, other in (("first", "second"), ("second", "first")):
            one = found.sel(context=context, stimulus=stimulus)
            trained = own & shared, stimulus
            np.testing.assert_allclose(one.decoding, plain(own, stimulus, own, stimulus))
            np.testing.assert_allclose(one.temporal, np.diag(one.decoding))
            np.testing.assert_allclose(one.shared_decoding, np.diag(plain(*trained, *trained)))
            np.testing.assert_allclose(one.cross_order, plain(*trained, own & shared, other))
            for tested in (stimulus, other):
                expected = plain(*trained, ~own & shared, tested)
                np.testing.assert_allclose(one.cross_context.sel(test_stimulus=tested), expected)
    every = slice(None), "context"
    np.testing.assert_allclose(found.context_decoding, np.diag(plain(*every, *every)))


def test_a_strong_code_for_one_stimulus_does_not_mask_a_faint_one_for_the_other():
    rng, (context, *locations) = np.random.default_rng(0), balanced_trials(12)
    first, second = (
        rng.normal(size=(50, 2)) @ [np.cos(x), np.sin(x)] for x in np.radians(locations)
    )
    rates = (first + 0.02 * second)[..., None] + rng.normal(0, 0.003, (50, 192, 10))
    activity = make_activity(rates, Timing().times(0.5, "delay2"), context, *locations)
    assert decode(activity, 2, **COARSE).temporal.mean("time").min() > 0.95


def test_workers_do_not_change_the_result(ragged):
    one, two = (
        decode(ragged.copy(data=ragged / 10), 3, window=1, step=1, workers=n) for n in (1, 2)
    )
    xr.testing.assert_identical(one, two)


@pytest.mark.parametrize("strategy", TEMPLATES)
@pytest.mark.parametrize("timing", [Timing(), Timing(delay=1)])
def test_a_planted_strategy_is_recovered(strategy, timing):
    found = classify(planted_activity(strategy, trials=8, timing=timing), 4, 19, workers=1)
    assert found.verdict == strategy
    assert found.fit.sel(template=strategy) > 0.9
    assert found.fit.drop_sel(template=strategy).max() < 0.7


def test_noise_gets_no_verdict_though_the_papers_cosine_is_high():
    found = classify(planted_activity("Overwrite", trials=8, depth=0), 6, 19, workers=1)
    assert found.verdict == "none"
    assert abs(found.fit).max() < 0.3
    assert found.cosine.min() > 0.85
    assert found.euclidean_chance.sel(analysis="cross-temporal").idxmax() == "Overwrite"


def test_shuffled_labels_give_chance():
    activity = planted_activity("Ordinal", trials=10).assign_attrs(simultaneous=0)
    assert decode(activity, 2, **COARSE).temporal[..., -1].min() > 0.8
    shuffled = decode(activity, 12, shuffle=True, **COARSE)
    null = shuffled_null(activity, 12, 1, **COARSE)
    for accuracy in (shuffled.decoding, null.temporal_null):
        first, second = accuracy.mean([dim for dim in accuracy.dims if dim != "stimulus"])
        assert first == pytest.approx(0.5, abs=0.03)
        assert 0.19 < second < 0.26  # between an even guess and that of the commonest locations
    for accuracy in (shuffled.cross_order, shuffled.cross_context, null.context_null):
        assert accuracy.mean() == pytest.approx(0.5, abs=0.03)


@pytest.fixture(scope="module")
def decoded():
    return decode(planted_activity("Overwrite", trials=4, depth=1.5), 2, **COARSE)


@pytest.mark.parametrize(
    ("name", "index", "train", "test", "expected"),
    [  # Ordinal, Pre-allocate, Overwrite
        ("decoding", (1, 0), 3.25, 3.25, [0.95, 0.95, 0.5]),
        ("decoding", (0, 1), 3.25, 3.25, [0.95, 0.95, 0.2]),
        ("decoding", (0, 1), 2.25, 2.25, [0.95, 0.95, 0.95]),
        ("decoding", (0, 0), -0.25, 1.25, [0.5, 0.5, 0.5]),
        ("cross_order", (1, 0), 1.25, 3.25, [0.5, 0.5, 0.95]),
        ("cross_order", (0, 0), 1.25, 3.25, [0.5, 0.5, 0.5]),
        ("cross_context", (0, 0, 0), 1.25, 1.25, [0.95, 0.5, 0.95]),
        ("cross_context", (0, 0, 1), 3.25, 3.25, [0.5, 0.95, 0.95]),
        ("cross_context", (0, 1, 0), 3.25, 3.25, [0.5, 0.95, 0.5]),
    ],
)
def test_templates_say_what_the_strategies_predict(decoded, name, index, train, test, expected):
    cell = templates(decoded)[name][:, *index].sel(train_time=train, test_time=test)
    assert cell.values.tolist() == expected


@pytest.mark.parametrize(("weighting", "power"), [("printed", 2), ("described", 1)])
def test_similarity_follows_the_papers_equation(decoded, weighting, power):
    found = template_similarity(decoded, weighting).sel(analysis="cross-temporal")
    v = decoded.temporal.rename(time="test_time")
    weighted = (decoded.decoding**power / v).values.ravel()
    for model, ours, near in zip(
        templates(decoded).decoding, found.cosine, found.euclidean, strict=True
    ):
        assert ours == pytest.approx(1 - cosine(weighted, model.values.ravel()))
        assert near == pytest.approx(1 - float(((decoded.decoding - model) ** 2).mean() ** 0.5))


def test_fit_does_not_depend_on_the_codes_strength(decoded):
    model = templates(decoded).sel(template="Ordinal", drop=True)
    faint = decoded.assign(
        decoding=0.1 * model.decoding + 0.9 * model.chance,
        cross_order=0.1 * model.cross_order + 0.45,
        cross_context=0.1 * model.cross_context + 0.45,
    )
    found = template_similarity(faint)
    assert found.fit.sel(template="Ordinal") == pytest.approx(1)
    assert found.euclidean.sel(analysis="cross-temporal").idxmax() == "Overwrite"
