"""Linear classifiers, one for each time window, each tested at all times at once.

`discriminants` predicts as scikit-learn's ``StandardScaler`` and ``LinearDiscriminantAnalysis``,
with equal priors and the shrinkage that ``oas`` finds for the pooled residuals. `support_vectors`,
the representation paper's choice, predicts as ``SVC(kernel="linear", C=1)`` on unscaled rates.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from brian_dendmem.extras import need

_PATIENCE = 25  # libsvm's steps for each trial


@dataclass(frozen=True)
class Decoders:
    """Each has a score for each class or, if there are `pairs`, a vote in each pair of them."""

    weights: np.ndarray  # (time, class or pair, unit)
    biases: np.ndarray  # (time, class or pair)
    pairs: np.ndarray | None = None  # a positive margin is a vote for the pair's earlier class

    def across_time(self, rates: np.ndarray) -> np.ndarray:
        """Predictions (train time, test time, trial) for rates (time, trial, unit)."""
        return self._predict(rates.reshape(-1, rates.shape[-1]).T).reshape(-1, *rates.shape[:2])

    def in_time(self, rates: np.ndarray) -> np.ndarray:
        """Predictions (time, trial), each time by its own classifier."""
        return self._predict(rates.swapaxes(1, 2))

    def _predict(self, samples: np.ndarray) -> np.ndarray:
        def margin(index: int) -> np.ndarray:
            weights = self.weights[:, index]
            found = weights @ samples if samples.ndim == 2 else (weights[:, None] @ samples)[:, 0]
            found += self.biases[:, index, None]
            return found

        # One margin at a time stays in the cache.
        margins: Iterator[np.ndarray] = map(margin, range(self.weights.shape[1]))
        shape = (len(self.weights), samples.shape[-1])
        if self.pairs is None:
            best, scores = np.zeros(shape, samples.dtype), margins  # the first class scores 0
        else:
            votes = np.zeros((self.pairs.max() + 1, *shape), np.int16)
            for (earlier, later), found in zip(self.pairs, margins, strict=True):
                votes[earlier] += (won := found > 0)
                votes[later] += ~won
            best, scores = votes[0], iter(votes[1:])
        winners = np.zeros(shape, np.int16)
        for index, score in enumerate(scores, 1):
            np.maximum(winners, (score > best) * np.int16(index), out=winners)
            np.maximum(best, score, out=best)
        return winners


def discriminants(rates: np.ndarray, classes: np.ndarray) -> Decoders:
    """Fit rates (time, trial, unit) to classes (trial) numbered from 0."""
    member = (classes == np.arange(classes.max() + 1)[:, None]).astype(rates.dtype)
    sizes = member.sum(axis=1)
    means = (member / sizes[:, None]) @ rates
    centre = sizes / len(classes) @ means
    rest = rates - means[:, classes]
    means -= centre[:, None]
    variance = (np.einsum("tnu,tnu->tu", rest, rest) + sizes @ means**2) / len(classes)
    # A spread so small is rounding, which scaling would turn into a signal.
    scale = np.where(variance > 1e-10 * centre**2, variance, np.inf)[:, None]
    scale = 1 / np.sqrt(scale)
    means *= scale
    rest *= scale
    rest *= (len(sizes) * sizes[classes, None]) ** -0.5
    trials, units = rest.shape[1:]
    turned = rest.swapaxes(1, 2)
    products = rest @ turned if trials < units else turned @ rest
    ridge = _ridge(products, trials, units)
    np.einsum("tii->ti", products)[:] += ridge
    apart = (means[:, 1:] - means[:, :1]).swapaxes(1, 2)
    if trials < units:  # Woodbury's identity leaves the smaller system
        weights = (apart - turned @ np.linalg.solve(products, rest @ apart)) / ridge[..., None]
    else:
        weights = np.linalg.solve(products, apart)
    weights = weights.swapaxes(1, 2)
    middles = (means[:, 1:] + means[:, :1]) / 2 + centre[:, None] * scale
    return Decoders(weights * scale, -(weights * middles).sum(axis=2))


def _ridge(products: np.ndarray, trials: int, units: int) -> np.ndarray:
    """What to add to the covariance's diagonal (time, 1), by the oracle approximating shrinkage.

    It is large for independent noise, and small where a few directions hold most of the variance,
    so that they cannot mask a faint code.
    """
    level = np.einsum("tii->t", products) / units
    squares = np.einsum("tij,tij->t", products, products) / units**2
    uneven = np.maximum((trials + 1) * (squares - level**2 / units), 1e-30)
    shrinkage = np.minimum((squares + level**2) / uneven, 0.9999)
    return (shrinkage / (1 - shrinkage) * level + 1e-6)[:, None]


def support_vectors(rates: np.ndarray, classes: np.ndarray) -> Decoders:
    """Fit rates (time, trial, unit) to classes (trial) numbered from 0, one against one."""
    # Beneath SVC, whose checks take twice as long as a fit of this size.
    libsvm = need("sklearn.svm._libsvm", "analysis")
    libsvm.set_verbosity_wrap(0)
    pairs = np.array(list(combinations(range(classes.max() + 1), 2)))
    earlier, later = pairs.T
    dual = np.zeros((len(rates), classes.max(), len(classes)))
    biases = np.empty((len(rates), len(pairs)))
    for time, sample in enumerate(rates):
        how = {"kernel": "precomputed", "C": 1.0, "max_iter": _PATIENCE * len(classes)}
        fitted = libsvm.fit(sample @ sample.T, classes.astype(float), **how)
        if fitted[7]:  # out of steps: the classes overlap, and libsvm would take many more
            return _overlapping(rates, classes, pairs)
        dual[time][:, fitted[0]], biases[time] = fitted[3:5]
    # libsvm lists a trial's coefficients against each other class in turn.
    by_pair = dual[:, later - 1] * (classes == earlier[:, None])
    by_pair += dual[:, earlier] * (classes == later[:, None])
    return Decoders(by_pair @ rates, biases, pairs)


def _overlapping(rates: np.ndarray, classes: np.ndarray, pairs: np.ndarray) -> Decoders:
    weights, biases = [], []
    for earlier, later in pairs:
        own = (classes == earlier) | (classes == later)
        centre = rates[:, own].mean(axis=1, keepdims=True)
        points = rates[:, own] - centre
        axes = np.linalg.qr(points.swapaxes(1, 2))[0]  # no more of them than points or units
        found = _interior_point(points @ axes, np.where(classes[own] == earlier, 1, -1))
        weights.append((axes @ found[:, :-1])[..., 0])
        biases.append(found[:, -1, 0] - (weights[-1] * centre[:, 0]).sum(axis=1))
    return Decoders(np.stack(weights, axis=1), np.stack(biases, axis=1), pairs)


def _interior_point(points: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The weights and then the bias (time, axis + 1, 1) that minimise the SVM's loss at C = 1.

    Newton's method on the optimality conditions takes some twenty steps however the classes
    overlap. Each trial has a `margin + shortfall - excess` of 1, and a multiplier `alpha`.
    """
    rows = np.concatenate([points, np.ones_like(points[..., :1])], axis=2) * signs[:, None]
    columns, penalty = rows.swapaxes(1, 2), np.diag([1.0] * points.shape[2] + [0.0])
    weights, ones = np.zeros_like(columns[..., :1]), np.ones_like(rows[..., :1])
    positive, step = np.stack([ones / 2, ones / 2, ones, ones]), np.zeros((len(rows), 1, 1))
    for _ in range(100):
        alpha, spare, excess, shortfall = positive  # spare is 1 - alpha
        gap = (alpha * excess + spare * shortfall).mean(axis=1, keepdims=True)
        if not (going := gap > 1e-6 * alpha.mean(axis=1, keepdims=True)).any():
            break
        aim = gap / 2 * np.clip((1 - step) ** 2, 0.03, 0.5)
        ease = 1 / (shortfall / spare + excess / alpha)
        pull = (1 - rows @ weights - aim / spare + aim / alpha) * ease
        slope = columns @ (alpha + pull) - penalty @ weights
        move = np.linalg.solve(penalty + columns @ (ease * rows), slope)
        rise = pull - ease * (rows @ move)
        slacks = (
            (aim - excess * rise) / alpha - excess,
            (aim + shortfall * rise) / spare - shortfall,
        )
        change = np.stack([rise, -rise, *slacks])
        step = going / np.maximum((-change / positive).max(axis=(0, 2))[..., None] / 0.99, 1)
        weights, positive = weights + step * move, positive + step * change
    return weights
