"""Every p value and the verdict, on over-dispersed, drifting spikes with and without an effect.

DENDMEM_CALIBRATION_SEEDS sets the number of data sets of each kind; ``pytest -s`` prints the rates.
"""

import os
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from brian_dendmem import analysis
from brian_dendmem.analysis.significance import peak_p
from brian_dendmem.tasks import Timing, balanced_trials

SEEDS = int(os.environ.get("DENDMEM_CALIBRATION_SEEDS", 8))
SCHEDULES = ("random", "blocks", "halves")
TIMING = Timing(0.5, 0.5, 0.5, 0.5)
TIME = TIMING.times(0.25, "delay2")
WINDOWS = {"window": 0.5, "step": 0.5, "workers": 1}


def recording(seed, schedule, tuning=0.0, turn=0.0, sessions=5, size=4, repeats=8):
    """Units tuned to the latest location. `turn` gives R2 that share of another tuning.

    Each trial has a gain of its own, and rates wander and slide, in part together in a session.
    Contexts come at random, in alternating blocks or in two halves. The `drug` comes at random
    with the first, and otherwise in each condition's later trials. Errors come in spells.
    """
    rng, rates, labels = np.random.default_rng(seed), [], []
    for _ in range(sessions):
        table = balanced_trials(repeats)
        number = np.arange(count := 16 * repeats)
        block = {"random": 0, "blocks": number // 8, "halves": table.context == "R2"}[schedule]
        order = np.argsort(block + rng.random(count))
        trials = {key: values[order] for key, values in table._asdict().items()}
        repeat = pd.DataFrame(trials).groupby(list(trials)).cumcount().to_numpy()
        trials["drug"] = order >= count // 2 if schedule == "random" else repeat >= repeats // 2
        trials["correct"] = signal.lfilter([1], [1, -0.8], rng.normal(size=count)) < 2.3
        noise = rng.normal(size=(2, size + 1, count))
        slow = signal.lfilter([0.07], [1, -0.97], noise[0]) + 0.2 * noise[1]
        slow += rng.normal(0, 0.3, (size + 1, 1)) * np.linspace(-1, 1, count)
        location = np.radians(
            np.where(TIME < 1, trials["first"][:, None], trials["second"][:, None])
        )
        for own in slow[1:] + slow[0]:
            a, b = (np.cos(location - rng.uniform(0, 7)) * (TIME > 0) for _ in range(2))
            share = turn * (trials["context"] == "R2")[:, None]
            mean = rng.uniform(2, 8) * np.exp(own[:, None] + tuning * ((1 - share) * a + share * b))
            rates.append(rng.poisson(mean) / 0.25)
            labels.append(trials)
    names = np.arange(sessions).repeat(size)
    return analysis.pool_units(rates, TIME, labels, spikes=True, timing=TIMING, sessions=names)


def p_values(seed, schedule):
    """Of tests in which nothing is to be found."""
    blank, tuned, other = (recording(3 * seed + i, schedule, 0.8 * (i > 0)) for i in range(3))
    found = {"rotation": analysis.rotation(tuned, 19, errors=True, seed=seed).rotation_p}
    tests = {
        "groups": analysis.compare_groups(tuned, "drug", 39, errors=True, seed=seed),
        "errors": analysis.compare_errors(tuned, 39, seed=seed),
        "areas": analysis.compare_areas(tuned, other, 39, seed=seed),
    }
    for kind, test in tests.items():
        found |= {f"{kind} {name[:-2]}": test[name] for name in test if name.endswith("_p")}
    for label, activity in (("first", blank), ("context", tuned)):
        how = {"label": [label, *{"context", "first"} - {label}], "seed": seed, **WINDOWS}
        null = analysis.shuffled_null(activity, 19, 2, **how).temporal_null
        found[f"decoding of {label}"] = peak_p(
            analysis.decode(activity, 2, **how).temporal, null
        ).min()
    return found


@pytest.mark.filterwarnings("ignore:Left out")
def test_no_more_than_five_per_cent_are_false_positives():
    pooled = defaultdict(list)
    for seed in range(SEEDS):
        for number, schedule in enumerate(SCHEDULES):
            for name, p in p_values(3 * seed + number, schedule).items():
                pooled[name, schedule].append(np.ravel(p))
    for name in dict.fromkeys(name for name, _ in pooled):
        p = np.array([pooled[name, schedule] for schedule in SCHEDULES])
        print(f"{name}: {(p <= 0.05).mean(axis=(1, 2)).round(3)}, NaN {np.isnan(p).mean():.2f}")
        assert np.isfinite(p).mean() > 0.5, name
        # The epochs of a data set go together, so each data set counts once.
        assert (p <= 0.05).mean(axis=2).sum() <= stats.binom.ppf(0.99, 3 * SEEDS, 0.05), name
    every = np.concatenate([np.ravel(each) for each in pooled.values()])
    assert (every <= 0.05).mean() <= 0.06


def test_no_strategy_is_named_without_one():
    verdicts = [
        analysis.classify(recording(seed, schedule, tuning), 4, 19, workers=1).verdict.item()
        for seed in range(SEEDS // 4)
        for schedule in SCHEDULES
        for tuning in (0, 0.8)
    ]
    print({verdict: verdicts.count(verdict) for verdict in set(verdicts)})
    assert np.isin(verdicts, analysis.TEMPLATES).mean() <= 0.05


def test_the_papers_shuffles_take_drift_for_a_code():
    def significant(recipe):
        how = {"label": "context", "recipe": recipe, **WINDOWS}
        for activity in (recording(seed, "halves", sessions=6, size=4) for seed in range(4)):
            null = analysis.shuffled_null(activity, 19, 1, **how).temporal_null
            yield bool(peak_p(analysis.decode(activity, 4, **how).temporal, null).min() <= 0.05)

    assert sum(significant("paper")) >= 3
    assert sum(significant("default")) <= 1


def test_two_blocks_that_drift_cannot_be_told_apart_and_the_notes_say_so():
    found = analysis.rotation(recording(0, "halves", 0.8, turn=1), 19)
    assert "each value of context ran as one block" in found.notes
    assert (found.rotation_angle > 45).all()
    assert "one block" not in analysis.rotation(recording(0, "blocks", 0.8), 0).notes


@pytest.mark.parametrize("schedule", SCHEDULES[:2])
def test_planted_effects_are_found_through_the_drift(schedule):
    turned = recording(0, schedule, 0.8, turn=1, sessions=8)
    assert (analysis.rotation(turned, 59).rotation_p <= 0.05).all()
    how = {"label": "first", **WINDOWS}
    null = analysis.shuffled_null(turned, 19, 2, **how).temporal_null
    p = peak_p(analysis.decode(turned, 2, **how).temporal, null)
    assert p[0] > 0.05 >= p[1:3].max()
    areas = analysis.compare_areas(recording(1, schedule, 0.8, sessions=8), turned, 39)
    assert (areas.rotation_p <= 0.05).sum() >= 3
    assert (areas.rotation_change > 40).all()


@pytest.mark.parametrize("strategy", analysis.TEMPLATES)
def test_a_planted_strategy_is_found_through_drift(strategy):
    rng, exact = np.random.default_rng(0), analysis.planted_activity(strategy, 60, 8, spikes=False)
    slow = signal.lfilter([0.05], [1, -0.97], rng.normal(size=exact.shape[:2]))
    gain = np.exp(slow + 0.15 * rng.normal(size=slow.shape))[..., None]
    spikes = exact.copy(data=rng.poisson(exact.clip(0) * gain * 0.05) / 0.05)
    found = analysis.classify(spikes, 4, 19, workers=1)
    assert (found.drifts, found.verdict) == (1, strategy)


def test_a_balanced_schedule_and_drift_do_not_push_decoding_below_chance():
    def accuracy(recipe):
        how = {"label": ["first", "second", "context"], "recipe": recipe, "errors": True, **WINDOWS}
        blanks = (recording(seed, "blocks", sessions=12, size=2, repeats=4) for seed in range(10))
        return np.mean([analysis.decode(each, 4, **how).temporal for each in blanks])

    assert accuracy("default") == pytest.approx(0.5, abs=0.015)
    assert accuracy("paper") < 0.485
