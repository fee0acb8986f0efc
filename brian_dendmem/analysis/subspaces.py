"""Linear algebra on clouds of points. Arrays end in (point, unit); leading axes are batches."""

import numpy as np

from brian_dendmem.errors import InputError

CENTRINGS = ("each", "together")
_TINY = 1e-6  # a spread this far under the largest is rounding


def centred(points: np.ndarray) -> np.ndarray:
    """Points less their mean."""
    return points - points.mean(axis=-2, keepdims=True)


def principal_scores(points: np.ndarray, count: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """The points on their first principal components, and the share of variance in those."""
    points = centred(points)
    # There are far fewer points than units, so their Gram matrix is the quick way.
    variances, vectors = np.linalg.eigh(points @ points.swapaxes(-1, -2))
    variances = np.maximum(variances[..., ::-1], 0)
    scores = vectors[..., ::-1][..., :count] * np.sqrt(variances[..., None, :count])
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
        return np.trace(gram, axis1=-2, axis2=-1) ** 2 / (gram**2).sum(axis=(-1, -2))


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
