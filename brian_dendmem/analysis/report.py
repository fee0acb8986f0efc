"""Every analysis that suits a population and a label, as one result."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from brian_dendmem.analysis import (
    alignment,
    comparisons,
    decoding,
    geometry,
    regression,
    single_units,
)
from brian_dendmem.analysis.design import Design, Label, design_of, follows_paper
from brian_dendmem.analysis.parallel import Advance
from brian_dendmem.analysis.selection import LeftOutWarning, Selection, sample_sizes, select
from brian_dendmem.analysis.significance import peak_p
from brian_dendmem.errors import InputError, at_least
from brian_dendmem.progress import progress_bar

_PERMUTATIONS_PER_SPLIT = 10
_PERMUTATION_WORK = 0.05  # in splits, which the progress bar counts
Part = xr.Dataset | xr.DataArray


@dataclass(frozen=True)
class Report:
    """The steps that every report has, for one population. See `analyze` for the fields."""

    activity: xr.DataArray
    design: Design
    splits: int
    centring: str | None
    errors: bool
    compare: str | None
    versus: xr.DataArray | None
    recipe: str
    seed: int
    workers: int | None

    @property
    def how(self) -> dict[str, Any]:
        """The options of any analysis."""
        return {"errors": self.errors, "recipe": self.recipe}

    @property
    def random(self) -> dict[str, Any]:
        """The options of one that resamples."""
        return self.how | {"seed": self.seed}

    def null_options(self, advance: Advance | None = None) -> dict[str, Any]:
        """The sizes of the decoding's null, in which a split is half the work."""
        splits = min(self.splits, 4)
        halved = advance and (lambda done: advance(done * splits / 2))
        return {"shuffles": -(-self.splits // 2), "splits": splits, "advance": halved}

    @contextmanager
    def running(self, progress: bool) -> Iterator[tuple[Selection, Advance]]:
        """Refuse bad options before any work. Then give the usable units and a progress bar."""
        at_least(1, splits=self.splits)
        at_least(0, seed=self.seed)
        follows_paper(self.recipe)
        chosen = select(self.activity, self.design, None, self.errors, least=2)
        if self.compare is not None:
            comparisons.select_groups(chosen.activity, self.design, self.compare, self.errors)
        if self.versus is not None:
            comparisons.compare_areas(self.activity, self.versus, 1, label=self.design, **self.how)
        errors, groups = comparisons.has_errors(chosen), self.compare is not None
        tests = errors + groups + (self.versus is not None)
        work = 1 + errors + 2 * groups + tests * _PERMUTATIONS_PER_SPLIT * _PERMUTATION_WORK
        null = self.null_options()
        total = round(self.splits * work + null["shuffles"] * null["splits"] / 2)
        with (
            progress_bar(total, unit="steps", shown=progress) as advance,
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore", LeftOutWarning)  # said once above, and in the notes
            yield chosen, advance

    def geometry(self, kept: xr.DataArray, conditions: int, sides: int) -> list[Part]:
        """What any design gives under the same names."""
        how = self.how
        how["label"] = self.design
        random = how | self.random
        parts: list[Part] = [sample_sizes(kept, self.errors, label=self.design)]
        try:
            parts.append(geometry.participation_ratio(kept, **how))
        except geometry.TooFewTrialsError as error:
            periods = {"period": list(self.design.periods)}
            lacking = xr.DataArray(np.nan, periods, ["period"], "dimension")
            parts.append(lacking.assign_attrs(notes=f"Not measured: {error}"))
        if sides == 2 or self.centring:
            parts.append(alignment.rotation(kept, self.splits, centring=self.centring, **random))
            parts.append(regression.beta_rotation(kept, **how))
            if conditions > 2 * sides:
                parts.append(alignment.canonical_correlation(kept, self.splits, **random))
        if kept.attrs["units"] == "Hz":
            parts.append(single_units.information(kept, **how))
        return parts

    def tests(
        self,
        chosen: Selection,
        decoded: Callable[[xr.DataArray, bool], xr.Dataset],
        own: xr.Dataset,
        advance: Advance,
    ) -> list[Part]:
        """The tests between groups, beside what `decoded` gives for each. `own` is that of all."""
        kept, count = chosen.activity, _PERMUTATIONS_PER_SPLIT * self.splits
        options = {"label": self.design, "centring": self.centring, **self.random}
        options["advance"] = lambda done: advance(done * _PERMUTATION_WORK)
        parts: list[Part] = []
        if comparisons.has_errors(chosen):
            without = {key: value for key, value in options.items() if key != "errors"}
            test = comparisons.compare_errors(kept, count, **without)
            parts.append(_prefixed("errors", test, [own, decoded(kept, True)]))
        if self.compare is not None:
            test = comparisons.compare_groups(kept, self.compare, count, **options)
            both = comparisons.select_groups(kept, self.design, self.compare, self.errors)
            groups = np.where(both.cells < 0, -1, 2 * both.cells // len(both.conditions))
            errors = self.errors or self.compare == "correct"
            by_group = [decoded(both.activity[:, groups == i], errors) for i in (0, 1)]
            parts.append(_prefixed("groups", test, by_group))
        if self.versus is not None:
            test = comparisons.compare_areas(self.activity, self.versus, count, **options)
            parts.append(_prefixed("areas", test, []))
        return parts

    def merged(self, chosen: Selection, parts: list[Part], decoded: xr.Dataset) -> xr.Dataset:
        """All parts' variables, and all their notes."""
        said = [self.activity.attrs, chosen.attrs, *(part.attrs for part in parts)]
        notes = dict.fromkeys(line for each in said for line in each.get("notes", "").splitlines())
        datasets = [
            part
            if isinstance(part, xr.Dataset)
            else part.drop_attrs(deep=False)
            .assign_attrs(units=part.attrs.get("units", "1"))
            .to_dataset()
            for part in parts
        ]
        result = xr.merge(
            datasets, compat="no_conflicts", join="outer", combine_attrs="drop_conflicts"
        )
        result.attrs = {
            **decoded.attrs,
            "source": self.activity.attrs.get("source", ""),
            "centring": self.centring or ("together" if self.recipe == "paper" else "each"),
            "errors": int(self.errors),
            "seed": self.seed,
            "notes": "\n".join(notes),
        }
        return result


def _prefixed(prefix: str, test: xr.Dataset, by_group: list[xr.Dataset]) -> xr.Dataset:
    """A test, and each group's decoding, under names that clash with no others."""
    for name in {"temporal", "cosine", "fit"}.intersection(*by_group) if by_group else ():
        own = [each[name].reset_coords(drop=True) for each in by_group]
        test[name] = xr.concat(own, test.group, join="outer")
    return test.rename({name: f"{prefix}_{name}" for name in (*test.data_vars, "group")})


def analyze(
    activity: xr.DataArray,
    splits: int = 100,
    *,
    label: Label,
    across: str | None = None,
    window: float | None = None,
    step: float | None = None,
    centring: str | None = None,
    errors: bool = False,
    compare: str | None = None,
    versus: xr.DataArray | None = None,
    recipe: str = "default",
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> xr.Dataset:
    """Every analysis that suits the labels, on the units that have two trials in each condition.

    Parameters
    ----------
    splits : int
        Splits in decoding, and resamples in geometry. The null has half as many shuffles, and each
        test between groups ten times as many permutations.
    label, across, window, step
        As for `decode`. If `across` has two values, the code's rotation between them is measured.
    centring : {"each", "together"}, optional
        As for `rotation`.
    errors : bool
        Whether error trials count like correct ones. If not, they are compared with them, in
        variables that begin with ``errors_``.
    compare : str, optional
        A label for `compare_groups`, whose variables then begin with ``groups_``.
    versus : activity, optional
        Another population for `compare_areas`, whose variables then begin with ``areas_``.
    """
    design = design_of(activity, label, across)
    if centring and not design.between:
        raise InputError("applies to a rotation. Name a label to go across.", ("centring",))
    report = Report(
        activity, design, splits, centring, errors, compare, versus, recipe, seed, workers
    )
    with report.running(progress) as (chosen, advance):
        kept = chosen.activity
        windows: dict[str, Any] = {"label": design, "window": window, "step": step}
        options = windows | report.random
        options["workers"] = workers

        def decoded(trials: xr.DataArray, errors: bool) -> xr.Dataset:
            own: dict[str, Any] = options | {"errors": errors}
            return decoding.decode(trials, splits, advance=advance, **own)

        maps = decoded(kept, errors)
        null = decoding.shuffled_null(kept, **report.null_options(advance), **options)
        sides = chosen.conditions[design.between].nunique() if design.between else 1
        parts = [
            maps.assign(temporal_p=peak_p(maps.temporal, null.temporal_null)),
            null,
            *report.geometry(kept, len(chosen.conditions), sides),
            geometry.rdm(kept, label=design, **report.how),
            geometry.separability(kept, splits, label=design, **report.random),
            regression.beta_space(kept, **windows, **report.how),
            *report.tests(chosen, decoded, maps, advance),
        ]
        if kept.attrs["units"] == "Hz":
            parts.append(single_units.selectivity(kept, label=design, **report.how))
    named = {"across": design.between or "", "compare": compare or ""}
    return report.merged(chosen, parts, maps).assign_attrs(named)
