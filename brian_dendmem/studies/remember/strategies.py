"""The Ordinal, Pre-allocate and Overwrite strategies, and how well decoding fits each.

A strategy says which subspace holds which stimulus when. Its template follows from one rule: a
decoder works just where the stimulus that it is tested on lies in the subspace it was trained on.
"""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from brian_dendmem.analysis.activity import epochs_of
from brian_dendmem.analysis.decoding import Scores
from brian_dendmem.errors import InputError
from brian_dendmem.tasks import MEMORY_EPOCHS

Subspaces = Mapping[str, tuple[tuple[str, str], tuple[str, str]]]

# The subspace of each stimulus in stimulus 1, delay 1, stimulus 2 and delay 2; "-" is none.
# Overwrite's R1 distractor is seen while it is shown, but never enters the shared subspace.
SUBSPACES: Subspaces = {
    # R1: first, second; R2: first, second
    "Ordinal": (("AAAA", "--BB"), ("AAAA", "--BB")),
    "Pre-allocate": (("TTTT", "--DD"), ("DDDD", "--TT")),
    "Overwrite": (("SSSS", "--V-"), ("SS--", "--SS")),
}
TEMPLATES = tuple(SUBSPACES)
ANALYSES = {
    "cross-temporal": "decoding",
    "cross-order": "cross_order",
    "cross-context": "cross_context",
}
DECODABLE = 0.95


def templates(decoded: xr.Dataset, subspaces: Subspaces = SUBSPACES) -> xr.Dataset:
    """What each `template` predicts for the three maps of `decoded`, a result of `decode`."""
    epochs, time = epochs_of(decoded), decoded.train_time.to_numpy()
    held = np.full((len(subspaces), 2, 2, len(time)), "-")
    table = np.array([[list(map(list, row)) for row in rows] for rows in subspaces.values()])
    for index, epoch in enumerate(MEMORY_EPOCHS):
        held[..., (time >= epochs[epoch][0]) & (time < epochs[epoch][1])] = table[..., index, None]

    def same(trained: np.ndarray, tested: np.ndarray) -> np.ndarray:
        return (trained[..., None] == tested[..., None, :]) & (trained[..., None] != "-")

    works = {
        "decoding": same(held, held),
        "cross_order": same(held, held[:, :, ::-1]),
        "cross_context": same(held[:, :, :, None], held[:, ::-1, None]),
    }
    chance = at_chance(decoded)
    variables = {
        name: (("template", *chance[name].dims), np.where(where, DECODABLE, chance[name]))
        for name, where in works.items()
    }
    return xr.Dataset(variables, {**chance.coords, "template": list(subspaces)}, decoded.attrs)


def at_chance(decoded: xr.Dataset) -> xr.Dataset:
    """The maps of a population that holds nothing."""
    maps = xr.full_like(decoded[list(ANALYSES.values())], decoded.attrs.get("shared_chance", 0.5))
    maps["decoding"] = maps.decoding.copy(data=decoded.chance.broadcast_like(maps.decoding))
    return maps


def guessing(decoded: xr.Dataset) -> xr.Dataset:
    """`at_chance`, raised to what the decoders score before their stimulus is shown.

    Where some locations are commoner than others, a decoder that knows nothing favours them, and
    scores up to the `commonest` one's share. That would pass for a lasting memory.
    """
    maps, epochs = at_chance(decoded), epochs_of(decoded)
    onsets = xr.DataArray([epochs[name][0] for name in MEMORY_EPOCHS[::2]], dims="stimulus")
    before = np.minimum(decoded.train_time, decoded.test_time) + decoded.window / 2 <= onsets + 1e-6
    score = decoded.decoding.where(before).mean(["context", "train_time", "test_time"]).fillna(0)
    level = score.clip(decoded.chance, decoded.coords.get("commonest", decoded.chance))
    return maps.assign(decoding=maps.decoding + (level - decoded.chance))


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
    predicted, chance = templates(decoded), at_chance(decoded)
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
            found.setdefault(f"cosine{suffix}", []).append(cosines(weighted.ravel(), model))
            found.setdefault(f"euclidean{suffix}", []).append(1 - distance)
    result = xr.Dataset(
        {name: (("analysis", "template"), np.array(rows)) for name, rows in found.items()},
        {"analysis": list(ANALYSES), "template": list(TEMPLATES)},
    )
    result["fit"] = (
        "template",
        cosines(above_chance(decoded, guessing(decoded)), above_chance(predicted, chance)),
    )
    return result


def above_chance(maps: xr.Dataset | Scores, chance: xr.Dataset) -> np.ndarray:
    """The three maps less chance, end to end along the last axis."""
    parts = []
    for name in ANALYSES.values():
        excess = np.asarray(maps[name]) - chance[name].to_numpy()
        parts.append(excess.reshape(*excess.shape[: -chance[name].ndim], -1))
    return np.concatenate(parts, axis=-1)


def cosines(vector: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The cosine of `vector` with each row."""
    return rows @ vector / np.maximum(np.linalg.norm(rows, axis=1) * np.linalg.norm(vector), 1e-300)
