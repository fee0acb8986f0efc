"""The representation paper's whole analysis of one population."""

import numpy as np
import xarray as xr

from brian_dendmem.analysis import comparisons, decoding, geometry, regression, single_units
from brian_dendmem.analysis.resampling import conditions_of, sample_sizes, usable_units
from brian_dendmem.analysis.strategies import classify, template_similarity, verdict
from brian_dendmem.errors import at_least
from brian_dendmem.progress import progress_bar

_PERMUTATIONS_PER_SPLIT = 10
_PERMUTATION_WORK = 0.02  # in splits, which the progress bar counts


def analyze(
    activity: xr.DataArray,
    splits: int = 100,
    *,
    centring: str = "each",
    errors: bool = False,
    compare: str | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Every analysis, on the units that have two trials in each condition.

    Parameters
    ----------
    splits : int
        Splits in decoding, and resamples in geometry. The null has half as many shuffles, and each
        test between groups ten times as many permutations.
    centring : {"each", "together"}
        As for `rotation`.
    errors : bool
        Whether error trials count like correct ones. If not, they are compared with them, in
        variables that begin with ``errors_``.
    compare : str, optional
        A label for `compare_groups`, whose variables then begin with ``groups_``.
    """
    at_least(1, splits=splits)
    at_least(0, seed=seed)
    kept = usable_units(activity, errors)
    if compare is not None:
        comparisons.split_groups(kept, compare, errors)  # refuses a bad label before any work
    with_errors = not errors and comparisons.has_errors(kept)
    shuffles, permutations = -(-splits // 2), _PERMUTATIONS_PER_SPLIT * splits
    null_splits, tests = min(splits, 4), with_errors + (compare is not None)
    work = splits + shuffles * null_splits / 2 + tests * permutations * _PERMUTATION_WORK
    total = work + splits * (with_errors + 2 * (compare is not None))

    with progress_bar(round(total), unit="steps", shown=progress) as advance:

        def decoded(trials: xr.DataArray, errors: bool) -> xr.Dataset:
            maps = decoding.decode(
                trials, splits, errors=errors, seed=seed, workers=workers, advance=advance
            )
            return maps.merge(template_similarity(maps), compat="override")

        def permuted(count: float) -> None:
            advance(count * _PERMUTATION_WORK)

        parts = [
            geometry.rotation(kept, splits, centring=centring, errors=errors, seed=seed),
            geometry.canonical_correlation(kept, splits, errors=errors, seed=seed),
            geometry.separability(kept, splits, errors=errors, seed=seed),
            geometry.participation_ratio(kept, errors=errors).to_dataset(),
            geometry.rdm(kept, errors=errors).to_dataset(),
            regression.beta_space(kept, errors=errors),
            regression.beta_rotation(kept, errors=errors).to_dataset(),
            sample_sizes(kept, errors),
            maps := decoded(kept, errors),
            decoding.shuffled_null(
                kept,
                shuffles,
                null_splits,
                errors=errors,
                seed=seed,
                workers=workers,
                advance=lambda count: advance(count * null_splits / 2),
            ),
        ]
        if kept.attrs["units"] == "Hz":
            parts.append(single_units.selectivity(kept, errors=errors).to_dataset())
            parts.append(single_units.information(kept, errors=errors))
        if with_errors:
            test = comparisons.compare_errors(
                kept, permutations, centring=centring, seed=seed, advance=permuted
            )
            parts.append(_prefixed("errors", test, [maps, decoded(kept, errors=True)]))
        if compare is not None:
            both, _, groups = comparisons.split_groups(kept, compare, errors)
            test = comparisons.compare_groups(
                both,
                compare,
                permutations,
                centring=centring,
                errors=errors,
                seed=seed,
                advance=permuted,
            )
            by_group = [decoded(both.isel(trial=groups == i), errors) for i in (0, 1)]
            parts.append(_prefixed("groups", test, by_group))
        p = float(classify(kept, errors=errors, seed=seed, workers=workers).verdict_p)

    result = xr.merge(parts, compat="no_conflicts", join="exact", combine_attrs="drop_conflicts")
    result = result.assign(verdict=verdict(result.fit, p), verdict_p=p)
    result.attrs = {
        **maps.attrs,
        "source": activity.attrs.get("source", ""),
        "n_trials": int(result.trials.sum()),
        "centring": centring,
        "errors": int(errors),
        "seed": seed,
        "notes": "\n".join(notes(activity, errors)),
    }
    return result


def _prefixed(prefix: str, test: xr.Dataset, by_group: list[xr.Dataset]) -> xr.Dataset:
    """A test, and each group's decoding and fit, under names that clash with no others."""
    for name in ("temporal", "cosine", "fit"):
        test[name] = xr.concat([maps[name] for maps in by_group], test.group)
    renamed = {name: f"{prefix}_{name}" for name in (*test.data_vars, "group")}
    return test.rename(renamed)


def notes(activity: xr.DataArray, errors: bool = False) -> list[str]:
    """What the loader and the analyses leave out of `activity`, and why."""
    lines = activity.attrs.get("notes", "").splitlines()
    sparse = sample_sizes(activity, errors).trials.min("condition") < 2
    if sparse.any():
        names = ", ".join(map(str, activity.unit.to_numpy()[sparse]))
        kind = "" if errors else "correct "
        lines.append(
            f"Left out {int(sparse.sum())} of {sparse.size} units, which have under two "
            f"{kind}trials in some condition: {names}"
        )
    other = activity.isel(trial=conditions_of(activity, errors=True) < 0, time=0)
    if count := int(np.isfinite(other).sum()):
        lines.append(
            f"Left out {count:,} trials, counted unit by unit, which show a single stimulus or a "
            "pair of locations that is not among the task's eight."
        )
    return lines
