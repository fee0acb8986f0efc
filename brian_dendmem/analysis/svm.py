"""Linear support vector machines, one for each time window, each tested at all times at once.

The fit is scikit-learn's own libsvm, and predictions equal those of ``SVC(kernel="linear", C=1)``.
The speed comes from handing it a ready kernel, and from predicting by one matrix product.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from brian_dendmem.extras import need


@dataclass(frozen=True)
class Decoders:
    """One-against-one classifiers. A positive margin is a vote for the pair's earlier class."""

    classes: np.ndarray
    weights: np.ndarray  # (time, pair of classes, unit)
    biases: np.ndarray  # (time, pair of classes)

    def across_time(self, rates: np.ndarray) -> np.ndarray:
        """Predictions (train time, test time, trial) for rates (time, trial, unit)."""
        samples = rates.reshape(-1, rates.shape[-1]).T
        # Time by time, the margins of all pairs would leave the cache before they were counted.
        pairs = range(self.weights.shape[1])
        votes = [self.weights[:, i] @ samples > -self.biases[:, i, None] for i in pairs]
        return self._elect(votes).reshape(-1, *rates.shape[:2])

    def in_time(self, rates: np.ndarray) -> np.ndarray:
        """Predictions (time, trial), each time by its own classifier."""
        votes = self.weights @ rates.swapaxes(1, 2) > -self.biases[..., None]
        return self._elect(list(votes.swapaxes(0, 1)))

    def _elect(self, votes: list[np.ndarray]) -> np.ndarray:
        ballot = np.zeros(votes[0].shape, np.uint16)
        for vote in reversed(votes):
            ballot += ballot
            ballot += vote
        return self.classes[_winners(len(self.classes))].take(ballot)


@cache
def _winners(classes: int) -> np.ndarray:
    """The class that wins each ballot, a ballot having one bit for each pair. Ties go low."""
    pairs = np.array(list(combinations(range(classes), 2)))
    bits = np.arange(2 ** len(pairs))[:, None] >> np.arange(len(pairs)) & 1
    chosen = np.where(bits, pairs[:, 0], pairs[:, 1])
    return (chosen[..., None] == np.arange(classes)).sum(axis=1).argmax(axis=1)


def fit_decoders(rates: np.ndarray, labels: np.ndarray) -> Decoders:
    """Fit rates (time, trial, unit) to labels (trial) of two to six classes."""
    # Beneath SVC, whose checks take twice as long as a fit of this size.
    libsvm = need("sklearn.svm._libsvm", "analysis")
    libsvm.set_verbosity_wrap(0)
    classes, index = np.unique(labels, return_inverse=True)
    if not 2 <= len(classes) <= 6:
        raise ValueError(f"cannot tell {len(classes)} classes apart; two to six can be")
    earlier, later = np.array(list(combinations(range(len(classes)), 2))).T
    dual = np.zeros((len(rates), len(classes) - 1, len(labels)))
    biases = np.empty((len(rates), len(earlier)))
    targets = index.astype(float)
    for time, sample in enumerate(rates):
        fitted = libsvm.fit(sample @ sample.T, targets, kernel="precomputed", C=1.0)
        dual[time][:, fitted[0]], biases[time] = fitted[3:5]
    # libsvm lists a trial's coefficients against each other class in turn.
    by_pair = dual[:, later - 1] * (index == earlier[:, None])
    by_pair += dual[:, earlier] * (index == later[:, None])
    return Decoders(classes, by_pair @ rates, biases)


def cross_temporal_accuracy(
    train: np.ndarray, train_labels: np.ndarray, test: np.ndarray, test_labels: np.ndarray
) -> np.ndarray:
    """Accuracy (train time, test time) for rates (time, trial, unit)."""
    return (fit_decoders(train, train_labels).across_time(test) == test_labels).mean(axis=2)
