"""The population analyses on one core, at the size of the PFC recordings, with equal output.

The whole analysis runs on the recordings if DENDMEM_RECORDINGS names their folder. If
DENDMEM_RELEASE names a folder with an earlier brian_dendmem in it, that is timed on them too.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from mne.decoding import GeneralizingEstimator
from sklearn.base import clone
from sklearn.linear_model import Lasso
from sklearn.metrics import mutual_info_score, silhouette_score
from threadpoolctl import threadpool_limits

from benchmarks._timing import Row, cores, timed
from brian_dendmem.analysis import information, planted_activity, save_activity
from brian_dendmem.analysis.alignment import regressors
from brian_dendmem.analysis.decoding import Split
from brian_dendmem.analysis.regression import lasso
from brian_dendmem.analysis.resampling import Pool
from brian_dendmem.analysis.subspaces import silhouette
from brian_dendmem.analysis.windows import sliding_windows, span_rates
from brian_dendmem.studies.remember.decoding import Questions
from brian_dendmem.tasks import PAIRS
from tests.analysis.plain_decoders import classifier

UNITS, TRIALS, FEW_UNITS = 189, 6, 20


def fit_and_score(peer: Any, train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Cross-temporal decoding as a plain loop."""
    fitted = [clone(peer).fit(rates, labels) for rates in train]
    return np.array([[each.score(rates, labels) for rates in test] for each in fitted])


def generalizing(peer: Any, train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The same in MNE. Naming the score lets it predict all times in one batch."""
    estimator = GeneralizingEstimator(peer, scoring="accuracy", verbose=False)
    return estimator.fit(train.transpose(1, 2, 0), labels).score(test.transpose(1, 2, 0), labels)


def decoding(activity: xr.DataArray, recipe: str, kind: str) -> Iterator[Row]:
    """One split of one map: 47 by 47 windows, and 80 pseudo-trials."""
    asked = Questions.of(activity, 0.4, 0.1, False, recipe)
    split = Split.of(asked.pool, np.random.default_rng(0))
    train, test = (half[:, 8:].reshape(47, 80, -1) for half in (split.train, split.test))

    def score(question: np.ndarray) -> np.ndarray:
        return split.across_time(split.fit(question), question)[0]

    for question in asked.locations[1]:
        ours, count = partial(score, question), question.max() + 1
        job = f"Decoding, {recipe} recipe, {count} locations, {kind}"
        for name, peer, target in (
            ("scikit-learn loop", fit_and_score, 15),
            ("MNE GeneralizingEstimator", generalizing, 2),
        ):
            theirs = partial(peer, classifier(recipe), train, test, question[8:].repeat(10))
            found: list[np.ndarray] = []
            seconds = timed(lambda theirs=theirs, found=found: found.append(theirs()), 2)
            assert abs(ours() - found[0]).mean() < 0.002  # a near tie may fall either way
            yield Row(job, timed(ours, 10), name, seconds, target)


def regression(activity: xr.DataArray, pool: Pool) -> Row:
    """Units have trials of their own, so the peer fits each apart, with all its windows at once."""
    r2 = activity.isel(trial=activity.context == "R2")
    rates = span_rates(r2, sliding_windows(activity, 0.4, 0.1))[:, :, -14:]
    matrix = regressors(pool.conditions[:8][["first", "second"]])[0]
    design, means = np.tile(matrix, (TRIALS, 1)), pool.means()[-14:, 8:].swapaxes(1, 2)
    ours = partial(lasso, matrix, means, np.full((UNITS, 8), TRIALS), 0.1)

    def theirs() -> np.ndarray:
        peer = Lasso(0.1, tol=1e-8, max_iter=10_000, precompute=True)
        return np.array([peer.fit(design, own).coef_ for own in rates]).swapaxes(0, 1)

    fitted = design - design.mean(axis=0)
    np.testing.assert_allclose(ours() @ fitted.T, theirs() @ fitted.T, atol=1e-3)
    return Row("Lasso betas, 14 windows", timed(ours, 3), "scikit-learn", timed(theirs, 2), 2)


def separability() -> Row:
    """400 clouds of eight points."""
    clouds, labels = np.random.default_rng(0).normal(size=(400, 8, 3)), np.array(PAIRS)[:, 1]
    ours = partial(silhouette, clouds, labels)

    def theirs() -> list[float]:
        return [silhouette_score(cloud, labels) for cloud in clouds]

    np.testing.assert_allclose(ours(), theirs(), atol=1e-9)
    return Row("Silhouette scores", timed(ours, 5), "scikit-learn", timed(theirs, 2), 2)


def bits(activity: xr.DataArray) -> Row:
    """The paper's 100 shuffles are slow, so this takes 20 units."""
    activity, rng = activity[:20], np.random.default_rng(0)
    rates = span_rates(activity, np.array([[2.5, 4.0]]))[:, :, 0]

    def theirs() -> np.ndarray:
        found = []
        for context, stimulus in (("R1", "first"), ("R2", "second")):
            chosen = activity.context.to_numpy() == context
            labels = activity[stimulus].to_numpy()[chosen].astype(int)
            for own in rates[:, chosen]:
                bins = np.digitize(own, np.quantile(own, [0.2, 0.4, 0.6, 0.8]), right=True)
                orders = [labels, *(rng.permutation(labels) for _ in range(100))]
                found.append([mutual_info_score(order, bins) / np.log(2) for order in orders])
        return np.array(found)

    ours = partial(information, activity)
    np.testing.assert_allclose(ours().information.to_numpy().ravel(), theirs()[:, 0], atol=1e-9)
    return Row("Information and its bias", timed(ours, 5), "scikit-learn", timed(theirs), 2)


def analysis(source: str, package: str | None = None) -> tuple[float, float]:
    """The seconds and peak gigabytes of ``dendmem analyze``, as a process on two cores."""
    with tempfile.TemporaryDirectory() as folder, cores(2):
        command = ["analyze", str(Path(source).resolve()), "-q", "-o", "out.nc"]
        # Linux would count this process's own memory in the child's ru_maxrss.
        script = (
            f"from brian_dendmem.cli import main; main({command}, standalone_mode=False); "
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        environment = os.environ | ({"PYTHONPATH": package} if package else {})
        run = partial(subprocess.check_output, cwd=folder, env=environment)
        said: list[bytes] = []
        seconds = timed(lambda: said.append(run([sys.executable, "-c", script])))
    return seconds, int(said[0].split()[-1]) * 1024 / 1e9


def whole(activity: xr.DataArray) -> Iterator[Row]:
    """The whole analysis, against its limits and an earlier release."""
    recordings, release = map(os.environ.get, ("DENDMEM_RECORDINGS", "DENDMEM_RELEASE"))
    with tempfile.TemporaryDirectory() as folder:
        planted = str(Path(folder) / "activity.nc")
        save_activity(activity.assign_coords(correct=activity.trial >= 16), planted)
        seconds, gigabytes = analysis(recordings or planted)
    name = "the PFC recordings" if recordings else "a planted population"
    job = f"Whole analysis of {name}, 100 splits, two cores"
    yield Row(f"{job} ({gigabytes:.2f} GB; limit 2)", seconds, "time limit", 180)
    if recordings and release:
        yield Row(job, seconds, "the first release", analysis(recordings, release)[0])


def rows() -> Iterator[Row]:
    """Every comparison. With few units, many windows have no plane that parts the locations."""
    activity = planted_activity("Overwrite", UNITS, TRIALS, rate=17, depth=1.5)
    activity = activity.assign_attrs(simultaneous=0)
    pool = Questions.of(activity, 0.4, 0.1, False, "paper").pool
    populations = {
        f"{UNITS} units": activity,
        f"{FEW_UNITS} units that overlap": activity[:FEW_UNITS],
    }
    found = []
    with cores(1), threadpool_limits(1):
        for recipe in ("default", "paper"):
            for kind, population in populations.items():
                found += decoding(population, recipe, kind)
        found += [regression(activity, pool), separability(), bits(activity)]
    yield from found
    yield from whole(activity)
