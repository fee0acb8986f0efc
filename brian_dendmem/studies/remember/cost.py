"""The representation paper's formulas for the cost of a linear code and the error of overwriting.

An encoder U (unit, variable) turns m variables z into rates r = U z, and a decoder W (variable,
unit) with W U = I reads them back.
"""

import numpy as np
from numpy.typing import ArrayLike

from brian_dendmem.errors import InputError


def _positive(**values: ArrayLike) -> None:
    for name, value in values.items():
        if not (np.asarray(value) > 0).all():
            raise InputError(f"must be positive, not {value!r}", (name,))


def coding_cost(encoder: ArrayLike, decoder: ArrayLike, tradeoff: float = 1.0) -> float:
    """The cost of activity and of weights, |U|^2 + lambda |W|^2, in Frobenius norms."""
    _positive(tradeoff=tradeoff)
    u, w = np.asarray(encoder), np.asarray(decoder)
    if u.ndim != 2 or u.shape != w.T.shape or not np.allclose(w @ u, np.eye(len(w)), atol=1e-6):
        raise InputError("must undo the encoder: decoder @ encoder is the identity", ("decoder",))
    return float((u**2).sum() + tradeoff * (w**2).sum())


def minimum_cost(variables: ArrayLike, tradeoff: ArrayLike = 1.0) -> np.ndarray:
    """The least `coding_cost` of m variables, 2 m sqrt(lambda)."""
    _positive(variables=variables, tradeoff=tradeoff)
    return 2 * np.asarray(variables) * np.sqrt(tradeoff)


def overwrite_error(
    leak: ArrayLike, power: ArrayLike = 1.0, noise: ArrayLike = 0.0, decoder: ArrayLike = 1.0
) -> np.ndarray:
    """The mean squared error of a shared subspace, alpha^2 E|z1|^2 + sigma^2 |W|^2.

    Parameters
    ----------
    leak : float or array
        alpha, the share of the other item that remains. It is 0 for separate subspaces.
    power : float or array
        E|z1|^2, that item's mean squared length.
    noise : float or array
        sigma, the standard deviation of each unit's noise.
    decoder : array or float
        W, or its Frobenius norm.
    """
    return np.square(leak) * np.asarray(power) + np.square(noise) * np.square(decoder).sum()
