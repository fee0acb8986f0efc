"""Measures over many networks, the verdicts on the paper's claims, and the figures."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from brian_dendmem.builtin_figures import rep_efficiency, rep_fig4, rep_fig5
from brian_dendmem.builtin_figures._sources import Sources
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from brian_dendmem import InputError, analysis, rnn
from brian_dendmem.plotting.networks import plot_training
from brian_dendmem.rnn import claims, surveys
from brian_dendmem.tasks import balanced_trials


@pytest.fixture(scope="module")
def networks(trained_folder):
    return rnn.open_networks(trained_folder)


@pytest.fixture(scope="module")
def codes(networks):
    return surveys.survey_codes(networks[:4], 1, workers=1)


@pytest.fixture(scope="module")
def learning(networks):
    return surveys.survey_learning(networks[:4])


@pytest.fixture(scope="module")
def trade_off(networks):
    return surveys.survey_architectures(networks, 1, workers=1)


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(4, 30))
def test_partial_correlation_equals_the_precision_matrix(seed, count):
    a, b, control = np.random.default_rng(seed).normal(size=(3, count))
    precision = np.linalg.inv(np.cov([a + control, b - control, control]))
    wanted = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
    columns = np.column_stack([b - control, 3 * control])
    found = surveys.partial_correlation((a + control)[:, None], columns, control)
    np.testing.assert_allclose(found, [[wanted, np.nan]], atol=1e-6)


def test_error_profile_of_reports_that_lean():
    trials = balanced_trials()
    side = np.sign((trials.distractor - trials.target + 180) % 360 - 180)
    report = trials.target + np.where(trials.context == "R1", 40, -10) * side
    answers = xr.Dataset(
        {
            "attraction": ("trial", trials.attraction(report)),
            "correct": ("trial", trials.correct(report)),
        },
        {name: ("trial", getattr(trials, name)) for name in ("context", "target", "distractor")},
    )
    profile = surveys.error_profile(answers)
    assert profile["attraction"].values.tolist() == [40, -10]
    assert profile["errors"].idxmax("error").values.tolist() == [40, -10]
    assert profile["accuracy_by_distance"].values.tolist() == [[1, 0, 0, 0], [1, 1, 1, 1]]


def test_codes_hold_each_networks_own_measures(codes, networks):
    assert codes.rich.values.tolist() == [True, True, False, False]
    late = codes.temporal.isel(time=-1)
    assert (late.sel(context="R1", stimulus="first") > 0.95).all()
    assert abs(codes.temporal.isel(time=slice(6)).sel(stimulus="first").mean() - 0.5) < 0.1
    r = surveys.rdm_similarity(codes, analysis.rdm(rnn.hidden_activity(networks[2], seed=1)))
    assert r.idxmax() == networks[2].settings.name and r.max() > 0.999


def test_only_the_papers_decoding_depends_on_the_amplitude(codes, networks):
    def gain(found):
        late = found.temporal.sel(time=slice(2.7, None)).mean("time")
        return (found.amplified - late).sel(context="R1", stimulus="second")

    assert abs(gain(codes)).max() < 0.05
    assert gain(surveys.survey_codes(networks[:1], 1, recipe="paper", workers=1)) > 0.1
    assert (codes.amplitude.sel(context="R1")[:2].idxmax("stimulus") == "first").all()


def test_untrained_networks_get_no_strategy(networks):
    for network in networks[1:3]:
        found = analysis.classify(rnn.hidden_activity(network, 4, step=0), 2, 19, errors=True)
        assert found.verdict == "none"


def test_learning_runs_from_the_start_to_the_stop(learning, networks):
    np.testing.assert_array_equal(learning.step.max("checkpoint"), learning.stop_step)
    untrained = analysis.rotation(rnn.hidden_activity(networks[3], step=0), 0, errors=True)
    np.testing.assert_allclose(learning.rotation_before[3, 0], untrained.rotation_angle[0], atol=2)


def test_architectures_are_compared_at_one_gain_and_both_stops(trade_off, networks):
    assert trade_off.sizes["network"] == 6 and (trade_off.gain == 1).all()
    own, equal = (trade_off.sel(training=each) for each in ("own stop", "equal"))
    assert (equal.step == 600).all() and (own.step == own.stop_step).all()
    assert equal.energy[-1] == rnn.activity_energy(networks[-1], step=600, seed=1) != own.energy[-1]


def verdicts(found):
    return {claim.text: claim.verdict for claim in found}


@pytest.mark.parametrize(
    ("values", "verdict"),
    [([1, 1.1, 5, 5.1], "yes"), ([5, 5.1, 1, 1.1], "no"), ([1, 4, 2, 5], "no")],
)
def test_a_claim_needs_the_right_sign_and_significance(codes, values, verdict):
    planted = codes.assign(dimension=("network", values))
    found = verdicts(claims.code_claims(planted, {"PFC": codes.rdm[0]}))
    assert found["Rich networks have a lower dimension"] == verdict


def test_claims_in_parts(learning, trade_off):
    growth = xr.DataArray([[9, 9, -9, 0], [9.1, 9.1, -9.1, 0]] * 2, dims=("network", "epoch"))
    planted = learning.assign(rotation_after=learning.rotation_before + growth)
    found = verdicts(claims.learning_claims(planted))
    assert found["Training widens every angle when rich"] == "partly, 2 of 4"
    assert found["Training changes no angle when lazy"] == "partly, 1 of 4"
    energy = (
        ("network", "training"),
        np.array([[2, 2.1, 5, 5.1, 1, 1.1], [2, 2.1, *[5, 5.1] * 2]]).T,
    )
    for training, verdict in {"own stop": "partly, 1 of 2", "equal": "yes"}.items():
        found = list(claims.architecture_claims(trade_off.assign(energy=energy), training))
        assert verdicts(found)["Two heads take more energy"] == verdict
    assert "| 2.05 ± 0.07, 5.05 ± 0.07, 5.05 ± 0.07 | yes |" in claims.as_table(found)
    with pytest.raises(InputError, match="two or more networks"):
        list(claims.learning_claims(learning.isel(network=[0, 1])))


def test_figures_show_the_surveys(monkeypatch, trained_folder, codes, learning, trade_off):
    given = {"codes": codes, "learning": learning, "architectures": trade_off}
    for name, survey in given.items():
        monkeypatch.setattr(surveys, f"survey_{name}", lambda *_, survey=survey, **__: survey)
    monkeypatch.setattr(rep_fig4, "areas_in", lambda folder: ["PFC"])
    planted = analysis.planted_activity("Overwrite")
    monkeypatch.setattr(rep_fig4, "load_recordings", lambda *_: planted)
    sources = Sources(networks=trained_folder, recordings=Path("recordings"))

    similarity = surveys.rdm_similarity(codes, analysis.rdm(planted)).groupby("gain").mean()
    (ax,) = (ax for ax in rep_fig4.draw(sources).axes if ax.get_title("left").startswith("G"))
    np.testing.assert_allclose(ax.lines[0].get_ydata().astype(float), similarity)
    shown = rep_fig5.draw(sources).axes[0].lines[0].get_ydata().astype(float)
    np.testing.assert_allclose(shown, learning.rotation_before[:2].mean("network"))
    figure = rep_efficiency.draw(sources)
    assert "6 networks, trained at batch 16; all converged" in figure.get_suptitle()
    np.testing.assert_allclose(figure.axes[7].lines[0].get_ydata(), trade_off.energy[:2, 1])


def test_figure_command_with_one_network(dendmem, trained_folder):
    Path("one").mkdir()
    shutil.copy(trained_folder / "overwrite-k2-seed0.nc", "one")
    assert dendmem("figure", "rep-fig5", "--networks", "one", "-o", "out").exit_code == 0
    assert Path("out/rep-fig5.png").stat().st_size > 10_000
    result = dendmem("figure", "rep-efficiency", "--networks", "one")
    assert result.exit_code == 2 and "one: no gain has both" in result.stderr


def test_training_curves(networks):
    ax = plot_training(networks[:1], Figure().subplots())
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), networks[0].curves.loss)
    assert ax.lines[1].get_xdata() == networks[0].stop_step
