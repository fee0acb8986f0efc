"""Which strategy a population follows, if it can be told."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from brian_dendmem.analysis.activity import epochs_of
from brian_dendmem.analysis.decoding import Split, averaged, under_shuffles
from brian_dendmem.analysis.resampling import Seed
from brian_dendmem.analysis.significance import ALPHA, p_text, p_variable
from brian_dendmem.errors import InputError, at_least
from brian_dendmem.studies.remember.decoding import Questions
from brian_dendmem.studies.remember.geometry import of_the_task
from brian_dendmem.studies.remember.strategies import (
    SUBSPACES,
    TEMPLATES,
    Subspaces,
    above_chance,
    at_chance,
    guessing,
    template_similarity,
    templates,
)
from brian_dendmem.tasks import STIMULI

# Codes that cannot do the task, in the terms of `SUBSPACES`. The context does nothing to them.
_BLIND = {
    "what is shown": ("S---", "--S-"),
    "the first stimulus": ("SSSS", "----"),
    "the first stimulus and what is shown": ("SSSS", "--S-"),
    "the latest stimulus": ("SS--", "--SS"),
    "the latest stimulus by its order": ("AA--", "--BB"),
    "both stimuli in one subspace": ("SSSS", "--SS"),
}
RIVALS: Subspaces = {name: (held, held) for name, held in _BLIND.items()}
# Data with little noise make any fit and any lead significant, however slight.
LEAST_FIT, LEAST_MARGIN = 0.5, 0.05
SHUFFLES, _NULL_SPLITS = 39, 4


class _Evidence(NamedTuple):
    along: np.ndarray  # (..., template or rival), the maps' projection on it
    fit: np.ndarray  # the same as a cosine


def classify(
    activity: xr.DataArray,
    splits: int = 20,
    shuffles: int = SHUFFLES,
    *,
    errors: bool = False,
    recipe: str = "default",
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
        Of the labels, for each test. With 0 there are no tests, and the verdict is whatever fits
        best.

    Returns
    -------
    xarray.Dataset
        As from `template_similarity`, with the `verdict`, its `verdict_reason`, and the
        `rival_fit` (rival) of codes that cannot do the task.

        - "none" if `verdict_p` is over 0.05: with shuffled locations, the data lie as far along a
          template. So it is if no `fit` reaches 0.5, or if Ordinal's is best but under a rival's.
        - "ambiguous" if the best template's `margin` over the next is under 0.05, or `margin_p` is
          over 0.05. Its lead over each other must beat those shuffles. Ordinal must so lead the
          rivals too, and the others must have a larger margin than with shuffled contexts.
        - Otherwise the template of the highest `fit`.
    """
    if shuffles:
        at_least(19, shuffles=shuffles)  # fewer can never reach p = 0.05
    epochs = epochs_of(of_the_task(activity))
    width = float(np.ptp(epochs["stimulus1"]))
    asked = Questions.of(activity, width, width, errors, recipe)
    real, *nulls = np.random.default_rng(seed).spawn(3)
    decoded = asked.labelled(averaged(asked.maps, asked.pool, splits, real, workers))
    names, count, chance = [*TEMPLATES, *RIVALS], len(TEMPLATES), at_chance(decoded)
    directions = above_chance(templates(decoded, {**SUBSPACES, **RIVALS}), chance)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-300
    guessed = guessing(decoded)
    if not (decoded.time > epochs["delay2"][0]).any():
        raise InputError("was not observed in most trials, and the verdict needs it", ("delay2",))

    def evidence(maps: np.ndarray) -> _Evidence:
        along = maps @ directions.T
        return _Evidence(along, along / (np.linalg.norm(maps, axis=-1)[..., None] + 1e-300))

    def score(split: Split) -> np.ndarray:
        return above_chance(asked.maps(split), guessed)

    def shuffled(labels: tuple[str, ...], rng: np.random.Generator) -> _Evidence:
        how = shuffles, min(splits, _NULL_SPLITS), rng, workers
        return evidence(under_shuffles(score, asked.pool, labels, *how))

    found = evidence(above_chance(decoded, guessed))
    best = int(found.fit[:count].argmax())
    # Shuffled contexts rule out every code that ignores the context, but so they would Ordinal.
    by_context = len(set(SUBSPACES[names[best]])) > 1
    others = np.delete(np.arange(count if by_context else len(names)), best)

    def leads(values: np.ndarray) -> np.ndarray:
        return values[..., best, None] - values[..., others]

    margin, nearest = leads(found.fit)[: count - 1].min(), others[leads(found.fit).argmin()]
    verdict_p = margin_p = xr.Variable((), np.nan)
    if shuffles:
        empty = shuffled(STIMULI, nulls[0])
        verdict_p = p_variable((), found.along[best], empty.along[:, :count].max(axis=1))
        margin_p = p_variable("other", leads(found.along), leads(empty.along)).max(keep_attrs=True)
        if by_context and max(verdict_p, margin_p) <= ALPHA:
            blind = leads(shuffled(("context",), nulls[1]).fit).min(axis=1)
            margin_p = max(margin_p, p_variable((), margin, blind))

    result = template_similarity(decoded).assign(
        rival_fit=xr.DataArray(found.fit[count:], {"rival": list(RIVALS)}),
        margin=margin,
        verdict_p=verdict_p,
        margin_p=margin_p,
    )
    verdict, reason = names[best], f"{names[best]} leads the next by {margin:.2f}"
    if verdict_p > ALPHA:
        verdict, reason = "none", f"shuffled data fit as well, {p_text(result.verdict_p)}"
    elif shuffles and (fit := found.fit[best]) < LEAST_FIT:
        verdict, reason = "none", f"the best fit, {fit:.2f}, is under {LEAST_FIT}"
    elif found.fit[nearest] > found.fit[best]:
        verdict, reason = "none", f"a code for {names[nearest]} fits better than any strategy"
    elif shuffles and margin < LEAST_MARGIN:
        verdict, reason = "ambiguous", f"{reason}, which is under {LEAST_MARGIN}"
    else:
        verdict = "ambiguous" if margin_p > ALPHA else verdict
        reason += f", {p_text(result.margin_p)}"
    return result.assign(verdict=verdict, verdict_reason=reason).assign_attrs(asked.empty.attrs)
