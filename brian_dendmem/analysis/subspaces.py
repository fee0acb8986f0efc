"""Linear algebra on clouds of points. Arrays end in (point, unit); leading axes are batches."""

from itertools import combinations

import numpy as np

from brian_dendmem.errors import InputError

CENTRINGS = ("each", "together")
_TINY = 1e-6  # a spread this far under the largest is rounding
_RELIABLE = 2  # SDs by which an axis must stand out of the noise


def centred(points: np.ndarray) -> np.ndarray:
    """Points less their mean, and exactly 0 where only rounding would be left."""
    mean = points.mean(axis=-2, keepdims=True)
    rest = points - mean
    return rest * (np.abs(rest) > _TINY * np.abs(mean))


def principal_scores(points: np.ndarray, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """The points on their first principal components, and the share of variance in those."""
    points = centred(points)
    # There are far fewer points than units, so their Gram matrix is the quick way.
    variances, vectors = np.linalg.eigh(points @ points.swapaxes(-1, -2))
    variances = np.maximum(variances[..., ::-1], 0)
    scores = vectors[..., ::-1][..., :count] * np.sqrt(variances[..., None, :count])
    scores = np.pad(scores, [(0, 0)] * (scores.ndim - 1) + [(0, count - scores.shape[-1])])
    with np.errstate(invalid="ignore"):
        return scores, variances[..., :count].sum(axis=-1) / variances.sum(axis=-1)


def joint_scores(
    a: np.ndarray, b: np.ndarray, centring: str = "each", count: int = 3
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two clouds on `count` common principal components, and the variance explained."""
    if centring not in CENTRINGS:
        raise InputError(f"must be {' or '.join(CENTRINGS)}, not {centring}", ("centring",))
    if centring == "each":
        a, b = centred(a), centred(b)
    scores, explained = principal_scores(np.concatenate([a, b], axis=-2), count)
    return scores[..., : a.shape[-2], :], scores[..., a.shape[-2] :, :], explained


def compare_clouds(
    a: np.ndarray, b: np.ndarray, centring: str = "each", count: int = 3
) -> dict[str, np.ndarray]:
    """The paper's comparison of two lines, for two points each, or of two best-fit planes.

    The clouds are first cut to `count` common principal components.

    Returns
    -------
    dict
        `angle`, from 0 to 90 degrees; `vaf`, the share of a's variance in its own line or plane
        that lies in b's; and `explained`, the share of all variance in the components. The
        first two are NaN where a cloud has too little spread to define its line or plane.
    """
    a, b, explained = joint_scores(a, b, centring, count)
    rank = min(2, a.shape[-2] - 1)
    (_, spread_a, axes_a), (_, spread_b, axes_b) = (
        np.linalg.svd(centred(cloud), full_matrices=False) for cloud in (a, b)
    )
    overlap = axes_a[..., :rank, :] @ axes_b[..., :rank, :].swapaxes(-1, -2)
    # The largest principal angle: for planes in three dimensions, that between their normals.
    cosine = np.linalg.svd(overlap, compute_uv=False)[..., -1]
    angle = np.degrees(np.arccos(np.minimum(cosine, 1)))
    variance = spread_a[..., :rank] ** 2
    with np.errstate(invalid="ignore"):
        vaf = (variance * (overlap**2).sum(axis=-1)).sum(axis=-1) / variance.sum(axis=-1)
    size = np.maximum(np.abs(a).max(axis=(-1, -2)), np.abs(b).max(axis=(-1, -2)))
    flat = np.minimum(spread_a[..., rank - 1], spread_b[..., rank - 1]) <= _TINY * size
    return {
        "angle": np.where(flat, np.nan, angle),
        "vaf": np.where(flat, np.nan, vaf),
        "explained": explained,
    }


def mean_canonical_correlation(a: np.ndarray, b: np.ndarray, count: int) -> np.ndarray:
    """The mean canonical correlation of two clouds, each cut to `count` principal components."""
    bases = []
    for cloud in (a, b):
        scores = principal_scores(cloud, count)[0]
        length = np.linalg.norm(scores, axis=-2, keepdims=True)
        bases.append(scores / np.where(length > _TINY * length[..., :1], length, np.inf))
    return np.linalg.svd(bases[0].swapaxes(-1, -2) @ bases[1], compute_uv=False).mean(axis=-1)


def effective_dimension(points: np.ndarray) -> np.ndarray:
    """The participation ratio of the eigenvalues of the points' covariance."""
    points = centred(points)
    gram = points @ points.swapaxes(-1, -2)
    with np.errstate(invalid="ignore"):
        return _trace(gram) ** 2 / (gram**2).sum(axis=(-1, -2))


def silhouette(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean silhouette score. A point that is alone in its cluster scores 0."""
    distances = np.linalg.norm(points[..., None, :] - points[..., None, :, :], axis=-1)
    member = labels[:, None] == np.unique(labels)
    sums, sizes = distances @ member, member.sum(axis=0)
    mates = member @ sizes - 1
    within = (sums * member).sum(axis=-1) / np.maximum(mates, 1)
    between = np.where(member, np.inf, sums / sizes).min(axis=-1)
    scores = (between - within) / np.maximum(np.maximum(within, between), 1e-300)
    return np.where(mates > 0, scores, 0).mean(axis=-1)


def crossvalidated_dimension(folds: np.ndarray) -> np.ndarray:
    """The participation ratio of the signal alone, from four independent copies of a cloud.

    Noise adds to the product of a copy with itself, but not, on average, to that of two copies.
    The ratio is tr(A) tr(B) / sum(A * B), where A and B are such products of two copies each.
    It is NaN where the signal does not stand out of the noise.
    """
    copies = centred(folds)
    products = {(i, j): _product(copies[i], copies[j]) for i, j in combinations(range(4), 2)}
    pairs = [(products[0, i], products[j, k]) for i, j, k in ((1, 2, 3), (2, 1, 3), (3, 1, 2))]
    squared_trace = sum(_trace(a) * _trace(b) for a, b in pairs)
    squares = sum((a * b).sum(axis=(-1, -2)) for a, b in pairs)
    signal = sum(map(_trace, products.values())) / np.sqrt(len(products))
    error = _noise_of_product(copies[0] - copies[1], axis=(-1, -2))
    valid = (squared_trace > 0) & (squares > 0) & (signal > (_RELIABLE + 1) * error)
    most = min(folds.shape[-2] - 1, folds.shape[-1])
    return np.clip(squared_trace / np.where(valid, squares, np.nan), 1, max(most, 1))


def _noise_of_product(difference: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The SD of the summed product of two copies of pure noise, from their difference."""
    return np.sqrt(np.square(difference**2).sum(axis=axis) / 12)


def _trace(matrices: np.ndarray) -> np.ndarray:
    return np.trace(matrices, axis1=-2, axis2=-1)


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = a @ b.swapaxes(-1, -2)
    return (product + product.swapaxes(-1, -2)) / 2


def crossvalidated_angle(clouds: np.ndarray, rank: int = 2) -> tuple[float, int]:
    """The largest principal angle between two centred clouds, without the part that noise adds.

    Parameters
    ----------
    clouds : array (copy, cloud, point, unit)
        One exact copy, or pairs of independent ones. All lengths come from the product of one copy
        with the other, averaged over the pairs.
    rank : int
        The most axes of a cloud to use. An axis counts only if the copies agree on it.

    Returns
    -------
    The angle in degrees, which is NaN if a cloud has no such axis, and the number of axes compared.
    """
    ones, others = (clouds, clouds) if len(clouds) == 1 else (clouds[::2], clouds[1::2])
    size, units = clouds.shape[2:]
    products = _product(*(each.reshape(-1, 2 * size, units) for each in (ones, others))).mean(
        axis=0
    )
    axes, least = [], _TINY**2 * np.abs(products).sum()
    for side, own in enumerate((products[:size, :size], products[size:, size:])):
        variances, vectors = np.linalg.eigh(own)
        variances, vectors = variances[: -rank - 1 : -1], vectors[:, : -rank - 1 : -1].T
        error = _noise_of_product(vectors @ (ones - others)[:, side], axis=-1).mean(axis=0)
        # The largest eigenvalue of pure noise grows with the root of the number of points.
        real = variances > (_RELIABLE + np.sqrt(2 * size - 4)) * error + least
        axes.append(vectors[real] / np.sqrt(variances[real, None]))
    if not (compared := min(map(len, axes))):
        return np.nan, 0
    overlap = axes[0] @ products[:size, size:] @ axes[1].T
    cosine = np.linalg.svd(overlap, compute_uv=False)[-1]
    return float(np.degrees(np.arccos(min(cosine, 1)))), compared
