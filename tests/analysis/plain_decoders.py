"""The decoders of both recipes, from scikit-learn's parts."""

from typing import Any, Self

import numpy as np
from sklearn.covariance import oas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


class Discriminant(LinearDiscriminantAnalysis):
    """With equal priors, and one shrinkage for the residuals of all classes."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        _, index, sizes = np.unique(y, return_inverse=True, return_counts=True)
        means = np.array([X[index == k].mean(axis=0) for k in range(len(sizes))])
        rest = (X - means[index]) / np.sqrt(sizes[index, None])
        self.shrinkage = float(oas(rest, assume_centered=True)[1])
        self.priors = np.full(len(sizes), 1 / len(sizes))
        return super().fit(X, y)


def classifier(recipe: str) -> Any:
    """An estimator that is not yet fitted."""
    if recipe == "paper":
        return SVC(kernel="linear")
    return make_pipeline(StandardScaler(), Discriminant(solver="lsqr"))
