"""Geometry against planted codes, the paper's equations, SciPy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, stats
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso
from sklearn.metrics import silhouette_score

from brian_dendmem import InputError
from brian_dendmem.analysis import (
    beta_rotation,
    beta_space,
    canonical_correlation,
    coding_cost,
    make_activity,
    minimum_cost,
    overwrite_error,
    participation_ratio,
    planted_activity,
    rdm,
    rdm_correlation,
    rotation,
    separability,
    subspaces,
)
from brian_dendmem.analysis.regression import lasso
from brian_dendmem.tasks import CONDITIONS, PAIRS, TIMING, balanced_trials

TIME = TIMING.times(0.1, "delay2")
DESIGN = pd.get_dummies(pd.DataFrame(PAIRS), columns=[0, 1]).to_numpy(float)
SEEDS = st.integers(0, 9999)


def tilted(angle, offset=0.0, seed=0):
    """The latest location, in a plane that R2 tilts by `angle` and moves by `offset`."""
    trials = balanced_trials()
    location = np.radians(np.where(TIME < 2, trials.first[:, None], trials.second[:, None]))
    r2 = (trials.context == "R2")[:, None]
    x, y, tilt = np.cos(location), np.sin(location), np.radians(angle) * r2
    latent = np.stack([x * np.cos(tilt), y, x * np.sin(tilt), offset * r2 + 0 * x])
    axes = stats.ortho_group.rvs(20, random_state=seed)[:, :4]
    return make_activity(np.tensordot(axes, latent, 1), TIME, *trials)


@settings(max_examples=20)
@given(st.floats(1, 90), st.floats(0, 5), SEEDS)
def test_a_planted_angle_is_recovered(angle, offset, seed):
    activity = tilted(angle, offset, seed)
    found = rotation(activity, 0)
    np.testing.assert_allclose(found.rotation_angle, angle, atol=0.01)
    np.testing.assert_allclose(found.rotation_full, angle, atol=0.01)
    np.testing.assert_allclose(found.vaf[:2], np.cos(np.radians(angle)) ** 2, atol=1e-5)
    np.testing.assert_allclose(found.variance_explained, 1, atol=1e-5)
    np.testing.assert_allclose(beta_rotation(activity, penalty=0), angle, atol=0.01)
    np.testing.assert_allclose(canonical_correlation(activity, 0).cca, 1, atol=1e-5)


def test_the_papers_centring_hides_an_angle_behind_an_offset():
    assert rotation(tilted(30, offset=3), 0, centring="together").rotation_angle[3] < 5


def test_the_papers_three_components_can_hide_distinct_planes():
    activity = planted_activity("Ordinal", angle=30, spikes=False)
    found = rotation(activity, 0, recipe="paper").isel(epoch=3)
    assert found.rotation_angle < 1
    assert found.rotation_full == pytest.approx(30, abs=0.01)


def test_the_papers_means_let_the_first_location_into_the_seconds_plane():
    activity = planted_activity("Pre-allocate", spikes=False)
    assert rotation(activity, 0, recipe="paper").rotation_full[3] < 1
    assert beta_rotation(activity, recipe="paper")[3] > 85


@settings(max_examples=10)
@given(st.floats(0, 90), SEEDS)
def test_each_strategys_angles_are_recovered_in_every_epoch(angle, seed):
    # Overwrite holds R1's distractor in another plane, and only while it is shown.
    planted = {
        "Ordinal": [angle] * 4,
        "Pre-allocate": [90] * 4,
        "Overwrite": [angle, angle, 90, np.nan],
    }
    for strategy, expected in planted.items():
        activity = planted_activity(strategy, 20, 2, angle=angle, spikes=False, seed=seed)
        np.testing.assert_allclose(rotation(activity, 0).rotation_angle, expected, atol=0.1)


@pytest.mark.parametrize("angle", [0, 30, 60])
def test_noise_does_not_widen_the_angle(angle):
    noisy = [
        planted_activity("Ordinal", 150, 6, depth=2, angle=angle, seed=seed) for seed in range(4)
    ]
    ours, plain = (
        np.mean([rotation(each, 0)[name] for each in noisy], axis=0)
        for name in ("rotation_angle", "rotation_full")
    )
    # No estimate lies under 0, so there its scatter still shows as a bias.
    assert (abs(ours - angle) < (5 if angle else 0.7 * plain)).all()
    assert plain[2] > ours[2] + 3


def test_noise_alone_has_no_angle_and_no_dimension():
    for seed in range(5):
        noise = planted_activity("Ordinal", 50, 4, depth=0, seed=seed)
        assert rotation(noise, 0).rotation_angle.isnull().all()
        assert participation_ratio(noise).isnull().all()


@pytest.mark.parametrize("trials", [4, 8, 16])
def test_the_dimension_does_not_depend_on_the_number_of_trials(trials):
    def dimension(**how):
        return [planted_activity("Overwrite", 200, depth=1, seed=seed, **how) for seed in range(3)]

    exact = participation_ratio(dimension(trials=1, spikes=False)[0])
    noisy = dimension(trials=trials)
    found = np.mean(list(map(participation_ratio, noisy)), axis=0)
    np.testing.assert_allclose(found, exact, rtol=0.2)
    assert (participation_ratio(noisy[0], recipe="paper") > 1.4 * exact).all()


def test_three_noisy_trials_give_no_dimension():
    with pytest.raises(InputError, match="needs 4 trials"):
        participation_ratio(planted_activity("Overwrite", 10, 3))


def test_a_cloud_without_spread_has_no_angle():
    activity = tilted(30)
    activity[:, :8] = 1.0
    assert rotation(activity, 2).rotation_angle.isnull().all()


def plain_means(activity, start, end, **labels):
    chosen = np.logical_and.reduce(
        [activity[k] == v for k, v in labels.items()] + [activity.correct]
    )
    return activity[:, chosen].sel(time=slice(start, end)).astype(float).mean(["trial", "time"])


def test_rotation_and_vaf_follow_the_papers_equations(ragged):
    clouds = [
        [plain_means(ragged, 2.5, 4, context=c, second=s) for s in (0, 180, 225, 270, 315)]
        for c in ("R1", "R2")
    ]
    pca = PCA(3)
    a, b = np.split(pca.fit_transform(np.concatenate(clouds)), 2)
    v1, v2 = (PCA(2).fit(cloud).components_.T for cloud in (a, b))
    angle = np.degrees(np.arccos(abs(np.cross(*v1.T) @ np.cross(*v2.T))))
    in_plane = v1 @ ((a - a.mean(axis=0)) @ v1).T
    vaf = np.sum((v2 @ v2.T @ in_plane) ** 2) / np.sum(in_plane**2)
    full = linalg.subspace_angles(*(PCA(2).fit(np.array(c)).components_.T for c in clouds)).max()
    found = rotation(ragged, 0, centring="together").sel(epoch="delay2")
    np.testing.assert_allclose(
        [found.rotation_angle, found.vaf, found.variance_explained, found.rotation_full],
        [angle, vaf, pca.explained_variance_ratio_.sum(), np.degrees(full)],
        rtol=1e-5,
    )


def test_controls_tell_a_rotation_from_noise():
    still, turned = (
        rotation(planted_activity("Ordinal", trials=10, angle=angle), 40).sel(epoch="delay1")
        for angle in (0, 45)
    )
    assert turned.rotation_angle == pytest.approx(45, abs=3)
    assert turned.rotation_resampled.mean() == pytest.approx(45, abs=3)
    assert turned.rotation_p == 1 / 41
    assert still.rotation_p > 0.05
    for control in (still.rotation_poisson, still.rotation_shuffled, turned.rotation_poisson):
        assert control.mean() < 3


def test_the_papers_controls_equal_the_angle_that_noise_gives():
    found = rotation(planted_activity("Ordinal", trials=10), 40, recipe="paper").sel(epoch="delay1")
    for control in (found.rotation_poisson, found.rotation_shuffled):
        assert control.mean() == pytest.approx(float(found.rotation_angle), abs=1.5)


@pytest.mark.parametrize("dimension", [1, 2, 5, 9])
def test_a_planted_dimension_is_recovered(dimension):
    rng = np.random.default_rng(dimension)
    latent = rng.normal(size=(16, dimension))
    latent = np.linalg.qr(latent - latent.mean(axis=0))[0]
    rates = np.linalg.qr(rng.normal(size=(30, dimension)))[0] @ latent.T + 7
    activity = make_activity(rates[..., None] + 0 * TIME, TIME, *balanced_trials())
    np.testing.assert_allclose(participation_ratio(activity), dimension, rtol=1e-4)


def test_rdm_and_dimension_equal_scipys(ragged):
    means = [
        plain_means(ragged, *span, context=context, first=first, second=second)
        for span in ((0.5, 2), (2.5, 4))
        for context, first, second in CONDITIONS
    ]
    found, other = rdm(ragged), rdm(ragged, errors=True)
    np.testing.assert_allclose(found, cdist(means, means), rtol=1e-5)
    upper = np.triu_indices(32, 1)
    r = stats.pearsonr(found.values[upper], other.values[upper]).statistic
    assert rdm_correlation(found, other) == pytest.approx(r)
    assert r < 0.9999
    variances = linalg.eigvalsh(np.cov(means, rowvar=False))
    expected = variances.sum() ** 2 / (variances**2).sum()
    assert participation_ratio(ragged, recipe="paper").sel(period="delays") == pytest.approx(
        expected
    )


@settings(max_examples=20)
@given(SEEDS)
def test_cca_equals_the_textbook_eigenproblem(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 8, 30))
    x, y = (PCA(2).fit_transform(cloud) for cloud in (a, b))
    squares = linalg.eigvals(linalg.solve(x.T @ x, x.T @ y) @ linalg.solve(y.T @ y, y.T @ x))
    expected = np.sqrt(squares.real).mean()
    assert subspaces.mean_canonical_correlation(a, b, 2) == pytest.approx(expected)


@settings(max_examples=25)
@given(st.lists(st.integers(0, 4), min_size=6, max_size=12).filter(lambda x: len({*x}) > 1), SEEDS)
def test_silhouette_equals_sklearns(labels, seed):
    points = np.random.default_rng(seed).normal(size=(len(labels), 3))
    expected = silhouette_score(points, labels)
    assert subspaces.silhouette(points, np.array(labels)) == pytest.approx(expected)


def test_separability_follows_a_code_that_changes_in_the_delay():
    activity = planted_activity("Overwrite", trials=8, rate=40, depth=15)
    early = (activity.time > 2.5) & (activity.time < 3.2)
    activity[:, :, early] = activity.values[:, :, 40:54]  # delay 1 goes on
    found = separability(activity, 10).separability.mean("resample").sel(context="R2")
    assert found.sel(stimulus="first", phase="early") > 0.7
    assert found.sel(stimulus="first", phase="late") < 0.1
    assert found.sel(stimulus="second", phase="early") < 0
    assert found.sel(stimulus="second", phase="late") > 0.5


@settings(max_examples=25)
@given(st.floats(0.005, 1), SEEDS)
def test_lasso_equals_sklearns_on_single_trials(alpha, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(2, 9, 8)
    pair = np.repeat(np.arange(8), counts)
    rates = rng.normal(size=8)[pair] * 2 + rng.normal(size=len(pair))
    peer = Lasso(alpha, tol=1e-12, max_iter=100_000).fit(DESIGN[pair], rates)
    betas = lasso(DESIGN, np.bincount(pair, rates) / counts, counts, alpha)
    # The design is not of full rank: the fit and the penalty are unique, the betas are not.
    np.testing.assert_allclose(np.diff(DESIGN @ betas), np.diff(DESIGN @ peer.coef_), atol=1e-5)
    assert abs(betas).sum() == pytest.approx(abs(peer.coef_).sum(), abs=1e-5)


def test_betas_show_which_stimulus_is_held():
    found = beta_space(planted_activity("Overwrite", spikes=False, trials=1)).sel(delay_time=3.5)
    for size in (abs(found.beta).mean("unit"), abs(found.beta_trajectory).sum("component")):
        by_stimulus = size.groupby("regressor_stimulus").mean().transpose("context", ...).values
        assert np.diag(by_stimulus).min() > 10 * np.diag(by_stimulus[::-1]).max()


@settings(max_examples=25)
@given(st.integers(1, 4), st.floats(0.01, 100), SEEDS)
def test_the_minimum_cost_is_reached_and_never_beaten(m, tradeoff, seed):
    encoder = np.random.default_rng(seed).normal(size=(12, m))
    best = np.linalg.qr(encoder)[0] * tradeoff**0.25
    least = minimum_cost(m, tradeoff)
    assert coding_cost(best, np.linalg.pinv(best), tradeoff) == pytest.approx(least)
    assert coding_cost(encoder, np.linalg.pinv(encoder), tradeoff) >= least
    with pytest.raises(InputError, match="must undo the encoder"):
        coding_cost(encoder, 2 * np.linalg.pinv(encoder))


def test_overwrite_error_equals_a_simulation():
    rng = np.random.default_rng(0)
    encoder = rng.normal(size=(6, 2))
    decoder, (first, second) = np.linalg.pinv(encoder), rng.normal(size=(2, 2, 100_000))
    rates = encoder @ (second + 0.3 * first) + 0.5 * rng.normal(size=(6, 100_000))
    simulated = ((decoder @ rates - second) ** 2).sum(axis=0).mean()
    assert overwrite_error(0.3, 2, 0.5, decoder) == pytest.approx(simulated, rel=0.02)
