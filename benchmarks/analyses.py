"""The population analyses on one core, at the size of the PFC recordings, with equal output.

The whole analysis runs on the recordings if DENDMEM_RECORDINGS names their folder.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from mne.decoding import GeneralizingEstimator
from sklearn.linear_model import Lasso
from sklearn.metrics import mutual_info_score, silhouette_score
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks._timing import Row, cores, timed
from brian_dendmem.analysis import information, planted_activity, save_activity
from brian_dendmem.analysis.regression import DESIGN, lasso
from brian_dendmem.analysis.resampling import LOCATIONS, Pool, sliding_windows, span_rates
from brian_dendmem.analysis.subspaces import silhouette
from brian_dendmem.analysis.svm import cross_temporal_accuracy

UNITS, TRIALS = 189, 6


def fit_and_score(train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Cross-temporal decoding as a plain loop."""
    fitted = [SVC(kernel="linear").fit(rates, labels) for rates in train]
    return np.array([[svc.score(rates, labels) for rates in test] for svc in fitted])


def generalizing(train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The same in MNE. Naming the score lets it predict all times in one batch."""
    estimator = GeneralizingEstimator(SVC(kernel="linear"), scoring="accuracy", verbose=False)
    return estimator.fit(train.transpose(1, 2, 0), labels).score(test.transpose(1, 2, 0), labels)


def decoding(pool: Pool) -> Iterator[Row]:
    """One split of one map: 47 by 47 windows, and 80 pseudo-trials."""
    rng = np.random.default_rng(0)
    train, test = (half.draw(rng, 10)[:, 8:].reshape(-1, 80, UNITS) for half in pool.split(rng))
    for locations in LOCATIONS:
        labels = locations.repeat(10)
        ours = partial(cross_temporal_accuracy, train, labels, test, labels)
        job = f"Cross-temporal decoding, {len(set(labels))} locations"
        for name, peer, target in (
            ("scikit-learn loop", fit_and_score, 15),
            ("MNE GeneralizingEstimator", generalizing, 2),
        ):
            theirs = partial(peer, train, test, labels)
            np.testing.assert_allclose(ours(), theirs(), atol=1e-12)
            yield Row(job, timed(ours, 10), name, timed(theirs, 2), target)


def regression(activity: xr.DataArray, pool: Pool) -> Row:
    """Units have trials of their own, so the peer fits each apart, with all its windows at once."""
    r2 = activity.isel(trial=activity.context == "R2")
    rates = span_rates(r2, sliding_windows(activity, 0.4, 0.1))[:, :, -14:]
    design = np.tile(DESIGN, (TRIALS, 1))
    means, counts = pool.summary()
    ours = partial(lasso, means[-14:, 1].swapaxes(1, 2), counts[1].T, 0.1)

    def theirs() -> np.ndarray:
        peer = Lasso(0.1, tol=1e-8, max_iter=10_000, precompute=True)
        return np.array([peer.fit(design, own).coef_ for own in rates]).swapaxes(0, 1)

    fitted = design - design.mean(axis=0)
    np.testing.assert_allclose(ours() @ fitted.T, theirs() @ fitted.T, atol=1e-3)
    return Row("Lasso betas, 14 windows", timed(ours, 3), "scikit-learn", timed(theirs, 2), 2)


def separability() -> Row:
    """400 clouds of eight points."""
    clouds, labels = np.random.default_rng(0).normal(size=(400, 8, 3)), LOCATIONS[1]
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


def whole(activity: xr.DataArray) -> Row:
    """``dendmem analyze`` as a process on two cores, with its peak memory."""
    with tempfile.TemporaryDirectory() as folder, cores(2):
        source, name = os.environ.get("DENDMEM_RECORDINGS"), "the PFC recordings"
        if not source:
            source, name = str(Path(folder) / "activity.nc"), "a planted population"
            correct = activity.trial >= 16
            save_activity(activity.assign_coords(correct=correct), source)
        command = ["analyze", source, "-q", "-o", str(Path(folder) / "out.nc")]
        # Linux would count this process's own memory in the child's ru_maxrss.
        script = (
            f"from brian_dendmem.cli import main; main({command}, standalone_mode=False); "
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        said: list[bytes] = []
        seconds = timed(
            lambda: said.append(subprocess.check_output([sys.executable, "-c", script]))
        )
    gigabytes = int(said[0].split()[-1]) * 1024 / 1e9
    job = f"Whole analysis of {name}, 100 splits, two cores ({gigabytes:.2f} GB; limit 2)"
    return Row(job, seconds, "time limit", 180)


def rows() -> Iterator[Row]:
    """Every comparison."""
    activity = planted_activity("Overwrite", UNITS, TRIALS, rate=17, depth=1.5)
    activity = activity.assign_attrs(simultaneous=0)
    pool = Pool.of(activity, sliding_windows(activity, 0.4, 0.1))
    with cores(1), threadpool_limits(1):
        found = [*decoding(pool), regression(activity, pool), separability(), bits(activity)]
    yield from found
    yield whole(activity)
