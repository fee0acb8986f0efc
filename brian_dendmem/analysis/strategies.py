"""The Ordinal, Pre-allocate and Overwrite strategies, and how well decoding fits each.

A strategy says which subspace holds which stimulus when. Its template follows from one rule: a
decoder works just where the stimulus that it is tested on lies in the subspace it was trained on.
"""

import numpy as np
import xarray as xr

from brian_dendmem.analysis.activity import check_activity, timing_of
from brian_dendmem.analysis.decoding import Scores, labelled, prepare, split_scores
from brian_dendmem.analysis.parallel import repeated
from brian_dendmem.analysis.resampling import CONTEXT_OF, Seed
from brian_dendmem.errors import InputError, at_least
from brian_dendmem.tasks import MEMORY_EPOCHS

# The subspace of each stimulus in stimulus 1, delay 1, stimulus 2 and delay 2; "-" is none.
# Overwrite's R1 distractor is seen while it is shown, but never enters the shared subspace.
_SUBSPACES = {
    # R1: first, second; R2: first, second
    "Ordinal": (("AAAA", "--BB"), ("AAAA", "--BB")),
    "Pre-allocate": (("TTTT", "--DD"), ("DDDD", "--TT")),
    "Overwrite": (("SSSS", "--V-"), ("SS--", "--SS")),
}
TEMPLATES = tuple(_SUBSPACES)
ANALYSES = {
    "cross-temporal": "decoding",
    "cross-order": "cross_order",
    "cross-context": "cross_context",
}
DECODABLE = 0.95
NO_VERDICT = "none"


def templates(decoded: xr.Dataset) -> xr.Dataset:
    """What each `template` predicts for the three maps of `decoded`, a result of `decode`."""
    timing, time = timing_of(decoded), decoded.train_time.to_numpy()
    held = np.full((len(TEMPLATES), 2, 2, len(time)), "-")
    table = np.array([[list(map(list, row)) for row in rows] for rows in _SUBSPACES.values()])
    for index, epoch in enumerate(MEMORY_EPOCHS):
        held[..., timing.during(time, epoch)] = table[..., index, None]

    def same(trained: np.ndarray, tested: np.ndarray) -> np.ndarray:
        return (trained[..., None] == tested[..., None, :]) & (trained[..., None] != "-")

    works = {
        "decoding": same(held, held),
        "cross_order": same(held, held[:, :, ::-1]),
        "cross_context": same(held[:, :, :, None], held[:, ::-1, None]),
    }
    chance = _chance(decoded)
    variables = {
        name: (("template", *chance[name].dims), np.where(where, DECODABLE, chance[name]))
        for name, where in works.items()
    }
    return xr.Dataset(variables, {**chance.coords, "template": list(TEMPLATES)}, decoded.attrs)


def _chance(decoded: xr.Dataset) -> xr.Dataset:
    """The maps of a population that holds nothing."""
    maps = xr.full_like(decoded[list(ANALYSES.values())], 0.5)
    maps["decoding"] = maps.decoding.copy(data=decoded.chance.broadcast_like(maps.decoding))
    return maps


def template_similarity(decoded: xr.Dataset, weighting: str = "printed") -> xr.Dataset:
    """Compare decoding maps with the three templates.

    Parameters
    ----------
    decoded : xarray.Dataset
        A result of `decode`.
    weighting : {"printed", "described", "none"}
        How a map D is scaled by the temporal decoding v at each test time, for the paper's cosine:
        D * D / v as in its equation, D / v as in its text, or not at all.

    Returns
    -------
    xarray.Dataset
        - `cosine` and `euclidean` (analysis, template): the paper's measures. The second is 1
          minus the root mean square difference between map and template.
        - `cosine_chance` and `euclidean_chance`: the same for maps at chance. They are high, and
          favour Overwrite, so read each measure beside its baseline.
        - `fit` (template): the cosine of all three maps with a template, once chance is taken from
          both. It is 0 for noise, on average, and 1 for the template at any strength.
    """
    powers = {"printed": (2, 1), "described": (1, 1), "none": (1, 0)}
    if weighting not in powers:
        raise InputError(f"must be one of {', '.join(powers)}, not {weighting}", ("weighting",))
    own, divisor = powers[weighting]
    predicted, chance = templates(decoded), _chance(decoded)
    shared = decoded.shared_decoding.to_numpy()[..., None, :]
    at_test_time = {
        "decoding": decoded.decoding.to_numpy().diagonal(0, 2, 3)[..., None, :],
        "cross_order": shared[:, ::-1],
        "cross_context": shared[::-1, None],
    }
    found: dict[str, list[np.ndarray]] = {}
    for name in ANALYSES.values():
        model = predicted[name].to_numpy().reshape(len(TEMPLATES), -1)
        empty = chance[name].to_numpy()
        # A decoder that is always wrong has v = 0.
        cases = {"": (decoded[name].to_numpy(), at_test_time[name]), "_chance": (empty, empty)}
        for suffix, (maps, v) in cases.items():
            weighted = maps**own / np.maximum(v, 0.01) ** divisor
            distance = np.sqrt(np.mean((maps.ravel() - model) ** 2, axis=1))
            found.setdefault(f"cosine{suffix}", []).append(_cosine(weighted.ravel(), model))
            found.setdefault(f"euclidean{suffix}", []).append(1 - distance)
    result = xr.Dataset(
        {name: (("analysis", "template"), np.array(rows)) for name, rows in found.items()},
        {"analysis": list(ANALYSES), "template": list(TEMPLATES)},
    )
    result["fit"] = "template", _cosine(_above(decoded, chance), _above(predicted, chance))
    return result


def _above(maps: xr.Dataset | Scores, chance: xr.Dataset) -> np.ndarray:
    """The three maps less chance, end to end along the last axis."""
    parts = []
    for name in ANALYSES.values():
        excess = np.asarray(maps[name]) - chance[name].to_numpy()
        parts.append(excess.reshape(*excess.shape[: -chance[name].ndim], -1))
    return np.concatenate(parts, axis=-1)


def _cosine(vector: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return rows @ vector / np.maximum(np.linalg.norm(rows, axis=1) * np.linalg.norm(vector), 1e-300)


def classify(
    activity: xr.DataArray,
    splits: int = 20,
    shuffles: int = 19,
    *,
    errors: bool = False,
    seed: Seed = 0,
    workers: int | None = None,
) -> xr.Dataset:
    """Which strategy does a population follow? A quick answer, from the rates and labels alone.

    It decodes in windows as long as a stimulus, which do not overlap or straddle two epochs.

    Parameters
    ----------
    splits : int
        Random splits to average over.
    shuffles : int
        Splits with shuffled locations, to test whether anything is decoded at all. With 0 there
        is no test, and the verdict is always a template.

    Returns
    -------
    xarray.Dataset
        As from `template_similarity`, with `verdict`: the template of the highest `fit`, or "none"
        if `verdict_p` is over 0.05. That is the chance that shuffled data lie as far along any
        template. It says that there is a code, not that the best template beats the next.
    """
    at_least(1, splits=splits)
    if shuffles:
        at_least(19, shuffles=shuffles)  # fewer can never reach p = 0.05
    width = timing_of(check_activity(activity)).stimulus
    pool, labels = prepare(activity, width, width, errors)
    real, null = np.random.default_rng(seed).spawn(2)
    found = list(repeated(lambda rng: split_scores(pool, rng), splits, real, workers))
    mean = {name: np.mean([scores[name] for scores in found], axis=0) for name in found[0]}
    decoded = labelled(mean, labels)
    chance = _chance(decoded)
    directions = _above(templates(decoded), chance)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300

    def evidence(scores: Scores) -> float:
        return float((directions @ _above(scores, chance)).max())

    def shuffled(rng: np.random.Generator) -> Scores:
        return split_scores(pool.shuffled(rng, CONTEXT_OF), rng)

    nulls = np.array([evidence(each) for each in repeated(shuffled, shuffles, null, workers)])
    p = (1 + (nulls >= evidence(mean)).sum()) / (1 + shuffles) if shuffles else np.nan
    result = template_similarity(decoded)
    return result.assign(verdict=verdict(result.fit, p), verdict_p=p).assign_attrs(labels.attrs)


def verdict(fit: xr.DataArray, p: float) -> str:
    """The template that fits best, or "none" if shuffled data could hold as much."""
    return NO_VERDICT if p > 0.05 else str(fit.idxmax("template").item())
