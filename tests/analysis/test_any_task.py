"""The analyses on another task and on other designs of the Remember task, against planted codes."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score

from brian_dendmem import InputError, analysis
from brian_dendmem.analysis.significance import p_variable
from brian_dendmem.plotting.population_summary import plot_analysis
from brian_dendmem.tasks import TIMING, balanced_trials

TIME = np.arange(20) * 0.1 - 0.45
EPOCHS = {"baseline": (-0.5, 0), "cue": (0, 0.5), "delay": (0.5, 1.5)}
QUICK = {"window": 0.5, "step": 0.5, "workers": 1}


def reaching(angle=0.0, repeats=10, directions=6, units=60, seed=0, spikes=True):
    """Directions in a plane from time 0, which the rule "anti" tilts by `angle` in the delay."""
    rng = np.random.default_rng(seed)
    rows = list(product(np.arange(directions) * 360 / directions, ("pro", "anti"))) * repeats
    labels = pd.DataFrame(rows, columns=["direction", "rule"]).sample(frac=1, random_state=seed)
    phase = np.radians(labels.direction.to_numpy())[:, None]
    tilt = np.radians(angle) * np.outer(labels.rule == "anti", TIME > 0.5)
    x, y = np.cos(phase), np.sin(phase)
    latent = np.stack([x * np.cos(tilt), y * np.cos(tilt), x * np.sin(tilt), y * np.sin(tilt)])
    axes = np.linalg.qr(rng.normal(size=(units, 4)))[0] * 3 * units**0.5
    rates = (20 + np.tensordot(axes, latent * (TIME > 0), 1)).clip(0)
    rates = rng.poisson(rates * 0.1) / 0.1 if spikes else rates
    return analysis.make_activity(rates, TIME, labels=labels, epochs=EPOCHS, spikes=spikes)


@pytest.fixture(scope="module")
def turned():
    return reaching(90)


@pytest.mark.parametrize("directions", [3, 12])
def test_decoding_across_time_and_across_a_label(directions):
    found = analysis.decode(
        reaching(90, 8, directions), 3, label="direction", across="rule", **QUICK
    )
    assert found.decoding.dims == ("train_time", "test_time")
    assert found.cross.dims == ("train_rule", "test_rule", "time")
    assert found.chance == 1 / directions
    assert found.temporal[0] == pytest.approx(1 / directions, abs=0.13)
    assert found.cross.sel(time=0.25).min() > 0.2 + 1 / directions
    assert found.cross.sel(train_rule="pro", test_rule="pro")[-1] > 0.25 + 1 / directions
    assert found.cross.sel(train_rule="pro", test_rule="anti")[-1] < 1 / directions + 0.2
    assert found.n_trials == 60 * 16 * directions


@settings(max_examples=8)
@given(st.integers(-12, 12), st.integers(0, 999))
def test_decoding_ignores_each_units_scale_and_offset(power, seed):
    activity, rng = (
        reaching(units=20, repeats=4).assign_attrs(units="1"),
        np.random.default_rng(seed),
    )
    gains, offsets = rng.uniform(0.01, 10, (2, 20, 1, 1))
    other = activity.copy(data=10.0**power * gains * (activity.values - 9 * offsets))
    one, two = (analysis.decode(each, 2, label="direction", **QUICK) for each in (activity, other))
    np.testing.assert_allclose(one.decoding, two.decoding, atol=0.011)


@settings(max_examples=10)
@given(st.floats(1, 90), st.integers(4, 9))
def test_geometry_of_a_planted_plane(angle, directions):
    activity = reaching(angle, 2, directions, spikes=False)
    how = {"label": "direction", "between": "rule"}
    found = analysis.rotation(activity, 0, **how)
    np.testing.assert_allclose(found.rotation_angle, [np.nan, 0, angle], atol=0.1)
    assert found.rotation_rank.values.tolist() == [0, 2, 2]
    assert found.vaf[2] == pytest.approx(np.cos(np.radians(angle)) ** 2, abs=1e-4)
    assert analysis.beta_rotation(activity, penalty=0, **how)[2] == pytest.approx(angle, abs=0.1)
    np.testing.assert_allclose(analysis.canonical_correlation(activity, 0, **how).cca[1:], 1, 1e-4)
    dimension = analysis.participation_ratio(activity, **how).sel(period=["cue", "delay"])
    np.testing.assert_allclose(dimension, [2, 4 / (1 + np.cos(np.radians(angle)) ** 2)], 1e-4)


def test_rdm_betas_and_units_equal_plain_versions(turned):
    delay = turned.sel(time=slice(0.5, 1.5)).astype(float).mean("time")
    means = delay.groupby("direction").mean().transpose("direction", "unit").values
    found = analysis.rdm(turned, label="direction", epochs="delay")
    np.testing.assert_allclose(found, cdist(means, means), rtol=1e-5)
    assert found.row_direction.values.tolist() == [0, 60, 120, 180, 240, 300]
    betas = analysis.beta_space(turned, label="direction", penalty=0, window=1, step=0.5).beta
    np.testing.assert_allclose(betas.sel(time=1), means - means.mean(axis=0), atol=1e-4)
    high, low = means.max(axis=0), means.min(axis=0)
    index = analysis.selectivity(turned, label="direction").sel(epoch="delay")
    np.testing.assert_allclose(index, (high - low) / (high + low), atol=1e-5)
    counts = delay[5].values.round()
    bins = np.digitize(counts, np.quantile(counts, [0.2, 0.4, 0.6, 0.8]), right=True)
    bits = analysis.information(turned, label="direction").information.sel(epoch="delay", unit=5)
    assert bits == pytest.approx(mutual_info_score(turned.direction.astype(int), bins) / np.log(2))


def test_separability_by_one_label_or_two(turned):
    alone = analysis.separability(turned, 5, label="direction").separability.mean("resample")[0]
    assert alone.sel(epoch="baseline") < 0.1 < 0.6 < alone.sel(epoch="cue")
    both = analysis.separability(turned, 5, label=["direction", "rule"]).separability
    assert both.sel(epoch="cue", label="direction").min() > 0.5
    assert both.sel(epoch="cue", label="rule").max() < 0


def test_groups_and_areas_differ_where_they_were_planted_to(turned):
    still = reaching(0)
    both = xr.concat(
        [
            still.assign_coords(drug=("trial", ["off"] * 120)),
            turned.assign_coords(drug=("trial", ["on"] * 120)),
        ],
        "trial",
    )
    how = {"label": "direction", "between": "rule"}
    for found in (
        analysis.compare_groups(both, "drug", 39, **how),
        analysis.compare_areas(still, turned, 39, **how),
    ):
        assert found.rotation_change.sel(epoch="delay") == pytest.approx(90, abs=12)
        assert found.dimension_change.sel(period="delay") == pytest.approx(2, abs=0.4)
        assert found.rotation_p.sel(epoch="delay") == found.rotation_p.floor == 0.05
        assert found.rotation_p.sel(epoch="cue") > 0.05


@pytest.mark.parametrize(
    ("extreme", "shuffles", "sides", "text"),
    [
        (0, 19, 1, "p ≤ 0.05"),
        (1, 19, 1, "p = 0.1"),
        (0, 40, 1, "p ≤ 0.025"),
        (0, 999, 2, "p ≤ 0.002"),
    ],
)
def test_a_floored_p_is_printed_as_a_bound(extreme, shuffles, sides, text):
    null = np.where(np.arange(shuffles) < extreme, 2.0, 0.0)
    assert analysis.p_text(xr.DataArray(p_variable((), 1.0, null, sides))) == text


def test_shuffles_that_give_nothing_do_not_count():
    null = np.array([[np.nan, 0], [np.nan, 0], [0, 0], [0, 2]])
    p = xr.DataArray(p_variable("epoch", np.ones(2), null))
    assert list(map(analysis.p_text, p)) == ["p ≤ 0.34", "p = 0.4"]


def test_what_is_left_out_is_counted(turned):
    direction, rates = turned.direction.values.copy(), turned.values.copy()
    direction[:3], direction[3] = np.nan, 17
    rates[:, 4:6, 8:], rates[0, 8:], rates[:, :, -2:] = np.nan, np.nan, np.nan
    labels = {"direction": direction, "correct": ~np.isin(np.arange(120), [6, 7])}
    activity = analysis.make_activity(rates, TIME, labels, epochs=EPOCHS | {"late": (2, 3)})
    with pytest.warns(UserWarning, match="too rare or unmatched: 17"):
        found = analysis.decode(activity, 1, label="direction", window=0.2, step=0.2)
    assert (found.n_units, found.n_trials, found.time[-1]) == (59, 59 * 112, 1.3)
    for said in ("1 of 60 units", "epochs .*: late", "177 .*lack", "118 .*errors", "118 .*long"):
        assert pd.Series(found.notes.splitlines()).str.contains(said).sum() == 1, said


def test_a_few_unobserved_bins_are_not_silence(turned):
    gaps = turned.where(
        np.arange(20) % 5 != turned.trial.values[:, None] % 5 + 0 * turned[0].values
    )
    delay = gaps.sel(time=slice(0.5, 1.5)).mean("time").groupby("rule").mean()
    expected = np.linalg.norm(delay.diff("rule"))
    assert analysis.rdm(gaps, label="rule", epochs="delay")[0, 1] == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: analysis.decode(a), "Name one of its labels: direction, rule"),
        (lambda a: analysis.classify(a), "lacks the Remember task's context"),
        (lambda a: analysis.decode(a, label="drection"), "Did you mean 'direction'"),
        (lambda a: analysis.decode(a, across="rule"), "across: goes with a label"),
        (lambda a: analysis.decode(a, label="rule", across="rule"), "rule: is named twice"),
        (lambda a: analysis.decode(a, label="rule", recipe="Paper"), "Did you mean 'paper'"),
        (lambda a: analysis.decode(a, label="rule", window=0.25), "not a whole number of"),
        (lambda a: analysis.decode(a, label="rule", window=5), "does not fit"),
        (lambda a: analysis.decode(a[:, a.rule == "pro"], label="rule"), "has only pro"),
        (lambda a: analysis.decode(a.assign_coords(rt=a.trial), label="rt"), "into bins"),
        (lambda a: analysis.rotation(a, label="direction"), "between: must name the label"),
        (lambda a: analysis.rotation(a, label="rule", between="direction"), "must take two values"),
        (lambda a: analysis.rdm(a, label="rule", epochs=["dely"]), "Did you mean 'delay'"),
        (lambda a: analysis.rdm(a[..., :12], label="rule", epochs="delay"), "needs 0.5 to 1.5 s"),
        (lambda a: analysis.analyze(a, label="rule", centring="each"), "applies to a rotation"),
        (
            lambda a: analysis.compare_areas(a, a[:, a.direction > 0], label="direction"),
            "different conditions, 6 and 5",
        ),
        (
            lambda a: analysis.rotation(
                a.assign_coords(twin=a.direction + 1), label=["direction", "twin"], between="rule"
            ),
            "direction: cannot be told apart from twin",
        ),
    ],
)
def test_what_cannot_work_is_refused(turned, call, message):
    with pytest.raises(InputError, match=message):
        call(turned)


@pytest.mark.parametrize("label", ["rule", "correct"])
def test_the_least_design_gets_a_whole_analysis(turned, label):
    labels = {label: (turned.rule == "pro").values}
    activity = analysis.make_activity(turned[:3], TIME, labels, spikes=True).sel(time=slice(0, 2))
    found = analysis.analyze(activity, 1, label=label, workers=1)
    assert (found.n_trials, found.chance, found.epoch) == (360, 0.5, "trial")
    assert "cuts an epoch short" in found.notes


def test_labels_of_any_name_and_type_are_stored(tmp_path):
    labels = pd.DataFrame(
        {
            "cue side": pd.Categorical(["left", None, "right"]),
            "größe": pd.array([1, 2, None], dtype="Int64"),
            "session": [True, False, True],
        }
    )
    activity = analysis.make_activity(np.ones((2, 3, 20)), TIME, labels, epochs=EPOCHS)
    analysis.save_activity(activity, tmp_path / "a.nc")
    opened = analysis.open_activity(tmp_path / "a.nc")
    xr.testing.assert_identical(opened, activity)
    assert opened["cue side"].values.tolist() == ["left", "", "right"]
    assert analysis.epochs_of(opened) == EPOCHS


def test_the_command_sums_up_any_task_and_keeps_its_names_as_text(dendmem, tmp_path):
    odd = {"$x^$": (0, 0.5), "_late": (0.5, 1.5)}
    for name, angle in (("a", 90), ("b", 0)):
        activity = analysis.with_epochs(reaching(angle, 4, units=20), odd).rename(rule="group")
        analysis.save_activity(activity.assign_attrs(source=f"_{name} $^$"), f"{name}.nc")
    options = ["--label", "direction", "--across", "group", "--versus", "b.nc", "--splits", 2]
    done = dendmem("analyze", "a.nc", *options, "--plot")
    assert done.exit_code == 0, done.output
    assert "Decoding of direction: at best" in done.output
    assert "(p ≤ 0.5); chance is 0.17" in done.output
    assert "Rotation, _b $^$ less _a $^$" in done.output
    result = analysis.open_analysis("a-analysis.nc")
    assert result.areas_rotation_change.sel(epoch="_late") < -45
    assert result.rotation_p.floor == 1 / 3
    titles = [ax.get_title("left") for ax in plot_analysis(result).axes]
    assert {"Within and across group", "Rotation in two areas"} <= set(titles)
    assert (tmp_path / "a-analysis.png").stat().st_size > 50_000
    refused = dendmem("analyze", "b.nc")
    assert refused.exit_code == 2
    assert "b.nc: label: this activity lacks" in refused.stderr


def remembering(pairs, repeats, held):
    """Units that hold each location in a plane, where ``held(stimulus, R2, time)`` numbers one."""
    rng, time = np.random.default_rng(0), TIMING.times(0.25, "delay2")
    rows = [(context, *pair) for context in ("R1", "R2") for pair in pairs] * repeats
    context, *locations = map(np.array, zip(*rows, strict=True))
    rates, axes = rng.normal(size=(40, len(rows), len(time))), rng.normal(size=(3, 40, 2))
    for stimulus, angles in enumerate(np.radians(locations)):
        planes = held(stimulus, context[:, None] == "R2", time) * (time > 2 * stimulus)
        for plane in (1, 2):
            code = axes[plane] @ [np.cos(angles), np.sin(angles)]
            rates += code[:, :, None] * (planes == plane)
    return analysis.make_activity(rates, time, context, *locations)


PAIRS = np.array(balanced_trials()[1:]).T[:8]


@pytest.mark.parametrize(
    ("pairs", "repeats"), [(PAIRS + 45, 6), (list(product(range(0, 360, 45), repeat=2)), 4)]
)
def test_the_remember_study_takes_any_pairs_and_all_their_trials(pairs, repeats):
    activity = remembering(pairs, repeats, lambda stimulus, r2, time: 1 + (r2 != stimulus))
    found = analysis.classify(activity, 2, 19, workers=1)
    assert (found.verdict, found.n_trials, found.notes) == (
        "Pre-allocate",
        activity[..., 0].size,
        "",
    )
    assert analysis.rotation(activity, 0).rotation_angle.min() > 65
    assert len(analysis.rdm(activity)) == 4 * len(pairs)


@pytest.mark.parametrize(
    "held",
    [
        lambda stimulus, r2, time: time < 2 * stimulus + 0.5,
        lambda stimulus, r2, time: (1 + stimulus) * (time < 2 * stimulus + 1),
        lambda stimulus, r2, time: time < 2 * stimulus + 2,
        lambda stimulus, r2, time: (1 + stimulus) * (time < 2 * stimulus + 2),
        lambda stimulus, r2, time: stimulus == 0,
        lambda stimulus, r2, time: stimulus == 1,
        lambda stimulus, r2, time: 1,
    ],
    ids=["shown", "fading", "latest", "latest by order", "first", "second", "mixed"],
)
def test_a_code_that_cannot_do_the_task_gets_no_strategy(held):
    found = analysis.classify(remembering(PAIRS, 6, held), 3, 19, workers=1)
    assert found.verdict.item() in ("none", "ambiguous"), found.verdict_reason


def test_an_even_mix_of_two_strategies_is_ambiguous():
    parts = [
        analysis.planted_activity(name, 40, 8, depth=0.7, seed=1) for name in analysis.TEMPLATES[:2]
    ]
    found = analysis.classify(xr.concat(parts, "unit"), 4, 19, workers=1)
    assert found.verdict == "ambiguous"
    assert found.verdict_p <= 0.05
