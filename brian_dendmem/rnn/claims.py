"""The paper's claims about its networks, put to the test on yours.

A claim reproduces if every part of it holds at p < 0.05, by the t-test across networks that the
paper uses for it, or by Welch's between groups.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import stats

from brian_dendmem.errors import InputError
from brian_dendmem.rnn.settings import ARCHITECTURES
from brian_dendmem.rnn.surveys import AMPLIFICATION, rdm_similarity
from brian_dendmem.tasks import CONTEXTS, STRATEGIES, TIMING

ALPHA = 0.05
_TARGET = {"R1": "first", "R2": "second"}
_DISTRACTOR = {"R1": "second", "R2": "first"}
_LEADING_EPOCHS = {"R1": {"stimulus1", "delay1"}, "R2": {"delay1", "delay2"}}


class Claim(NamedTuple):
    """A claim, our numbers, and whether each of its parts held."""

    text: str
    numbers: str
    parts: list[bool]

    @property
    def verdict(self) -> str:
        """Either "yes", "no", or how many of its parts held."""
        held = sum(self.parts)
        partly = f"partly, {held} of {len(self.parts)}"
        return "yes" if all(self.parts) else partly if held else "no"


def as_table(claims: Iterable[Claim], by_paper: Iterable[Claim] | None = None) -> str:
    """The claims as a Markdown table, beside the same claims by the paper's recipe, if given."""
    columns = [claims] if by_paper is None else [by_paper, claims]
    heads = ["Measured"] if by_paper is None else ["The paper's recipe", "Default"]
    rows = [["The paper's claim", *(f"{head} | Reproduced" for head in heads)]]
    rows.append(["---"] * (1 + 2 * len(heads)))
    for same in zip(*columns, strict=True):
        rows.append([same[0].text, *(f"{each.numbers} | {each.verdict}" for each in same)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def code_claims(codes: xr.Dataset, rdms: Mapping[str, xr.DataArray] = {}) -> Iterator[Claim]:
    """Fig. 4's claims, from `survey_codes` of Overwrite networks and any brain areas' RDMs."""
    yield _regimes("Rich networks have a lower dimension", codes.dimension, -1)
    late = codes.temporal.isel(time=TIMING.during(codes.time, "delay2")).mean("time")
    for context, stimulus in _DISTRACTOR.items():
        text = f"In delay 2 of {context}, the distractor decodes worse when rich"
        own = {"context": context, "stimulus": stimulus}
        yield _regimes(text, late.sel(own), -1)
        text = f"In {context} it does so with all activity multiplied by {AMPLIFICATION}"
        yield _regimes(text, codes.amplified.sel(own), -1)
        target = codes.amplitude.sel(context=context, stimulus=_TARGET[context])
        text = f"In {context} its amplitude, over the target's, is lower when rich"
        yield _regimes(text, codes.amplitude.sel(own) / target, -1)
    wins = {}
    for regime, own in zip(("rich", "lazy"), _split(codes[["euclidean", "fit"]]), strict=True):
        best = own.euclidean.sel(template="Overwrite")
        rivals = own.euclidean.drop_sel(template="Overwrite")
        rival = rivals.isel(template=rivals.mean("network").argmax("template"))
        hits = own.fit.idxmax("template") == "Overwrite"
        numbers = (
            f"{_means(best)} against {_means(rival)} for the best other; with chance taken out, "
            f"best in {int(hits.sum())} of {hits.size}"
        )
        wins[regime] = numbers, _positive(best - rival)
    yield Claim("Overwrite is nearest on all three decoding maps when rich", *wins["rich"])
    yield Claim(
        "When lazy, it is not significantly nearest on all three",
        wins["lazy"][0],
        [not all(wins["lazy"][1])],
    )
    for area, rdm in rdms.items():
        yield _regimes(f"Rich networks' RDMs are more like {area}'s", rdm_similarity(codes, rdm), 1)
    explained = codes.variance_explained
    numbers = f"{_means(100 * explained, 0)}% by epoch; least {100 * float(explained.min()):.0f}%"
    yield Claim("Three components hold over 77% of variance", numbers, _positive(explained - 0.77))


def learning_claims(learning: xr.Dataset) -> Iterator[Claim]:
    """Fig. 5's claims, from `survey_learning` of Overwrite networks. Lists go by epoch."""
    rich, lazy = _split(learning)
    start = learning.rotation_before.mean("epoch")
    yield _regimes("Angles start small when rich and large when lazy", start, -1, 0)

    def change(own: xr.Dataset) -> tuple[str, xr.DataArray]:
        numbers = f"from {_means(own.rotation_before, 0)} to {_means(own.rotation_after, 0)}"
        return numbers, own.rotation_after - own.rotation_before

    numbers, growth = change(rich)
    yield Claim("Training widens every angle when rich", numbers, _positive(growth))
    numbers, growth = change(lazy)
    still = [not (up or down) for up, down in zip(*map(_positive, (growth, -growth)), strict=True)]
    yield Claim("Training changes no angle when lazy", numbers, still)
    after = rich.rotation_after
    lead = after.sel(epoch="delay2", drop=True) - after.drop_sel(epoch="delay2")
    numbers = f"largest in {int((lead > 0).all('epoch').sum())} of {len(after)} networks"
    yield Claim("Delay 2 has a larger angle than each other epoch", numbers, _positive(lead))

    def correlations(own: xr.Dataset) -> str:
        return "; ".join(f"{c}: {_means(own.correlation.sel(context=c))}" for c in CONTEXTS)

    text = "Accuracy correlates with every angle when rich, apart from the step"
    yield Claim(text, correlations(rich), _positive(rich.correlation))
    absent = [not held for held in _positive(lazy.correlation)]
    yield Claim("It correlates with none when lazy", correlations(lazy), absent)
    mean = rich.correlation.mean("network").to_pandas()
    top = {context: list(mean.loc[context].nlargest(2).index) for context in CONTEXTS}
    yield Claim(
        "The strongest are stimulus 1 and delay 1 for R1, and both delays for R2 (by rank)",
        "; ".join(f"{context}: {', '.join(epochs)}" for context, epochs in top.items()),
        [set(top[context]) == _LEADING_EPOCHS[context] for context in CONTEXTS],
    )


def architecture_claims(survey: xr.Dataset, training: str = "own stop") -> Iterator[Claim]:
    """The trade-off's claims, from `survey_architectures`, at "own stop" or "equal" training.

    Lists go Overwrite, Ordinal, Pre-allocate.
    """
    survey = survey.sel(training=training)
    names = [name for name in ARCHITECTURES if name in survey.architecture]
    groups = [survey.isel(network=survey.architecture.values == name) for name in names]
    own = [
        group.fit.idxmax("template") == STRATEGIES[name]
        for name, group in zip(names, groups, strict=True)
    ]
    yield Claim(
        "Each architecture fits its own template best (in most networks)",
        ", ".join(f"{int(hits.sum())} of {hits.size}" for hits in own),
        [bool(hits.mean() > 0.5) for hits in own],
    )

    def more(text: str, values: xr.DataArray, digits: int = 2) -> Claim:
        single, *double = (values.sel(network=group.network) for group in groups)
        numbers = ", ".join(_spread(each, digits) for each in (single, *double))
        return Claim(text, numbers, [_exceeds(each, single) for each in double])

    yield more("Two heads take more energy", survey.energy)
    yield more("Two heads have a higher dimension", survey.dimension)
    noisiest = 100 * survey.accuracy.isel(noise=-1)
    for context in CONTEXTS:
        text = f"Two heads are more accurate in {context} at noise {noisiest.noise.item():g} (%)"
        yield more(text, noisiest.sel(context=context), 1)
    change = (noisiest - 100 * survey.accuracy.isel(noise=0)).mean("context")
    yield more("The gap grows with noise (points from the lowest to the highest)", change, 1)
    pull = groups[0].attraction
    numbers = "; ".join(f"{c}: {_spread(pull.sel(context=c), 1)}" for c in CONTEXTS)
    yield Claim("Overwrite's errors lean toward the distractor (degrees)", numbers, _positive(pull))
    apart = 100 * groups[0].accuracy_by_distance.sel(distance=[45, 90, 180]).mean("context")
    yield Claim(
        "Like the monkeys, Overwrite errs more when the distractor is near",
        f"{_means(apart, 1)}% correct at 45, 90, 180 degrees",
        _positive(apart.sel(distance=180) - apart.sel(distance=45)),
    )


def _split(values: Any) -> tuple[Any, Any]:
    """The rich and the lazy networks' values."""
    rich = values.rich.values
    if min(rich.sum(), (~rich).sum()) < 2:
        raise InputError("needs two or more networks at gains up to 1, and as many above.")
    return values.isel(network=rich), values.isel(network=~rich)


def _regimes(text: str, values: xr.DataArray, sign: int, digits: int = 2) -> Claim:
    """The claim that rich networks have more (`sign` 1) or less (-1) of `values`."""
    rich, lazy = _split(values)
    numbers = f"rich {_spread(rich, digits)}, lazy {_spread(lazy, digits)}"
    return Claim(text, numbers, [_exceeds(sign * rich, sign * lazy)])


def _exceeds(a: xr.DataArray, b: xr.DataArray) -> bool:
    return _significant(stats.ttest_ind, a, b, equal_var=False)[0]


def _positive(values: xr.DataArray) -> list[bool]:
    return _significant(stats.ttest_1samp, values.transpose("network", ...), 0)


def _significant(test: Any, *samples: Any, **options: Any) -> list[bool]:
    """Where a two-sided test finds a difference, and a positive one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of equal values, such as 100% in all
        result = test(*map(np.asarray, samples), nan_policy="omit", **options)
    return np.ravel((result.statistic > 0) & (result.pvalue < ALPHA)).tolist()


def _means(values: xr.DataArray, digits: int = 2) -> str:
    return ", ".join(f"{mean:z.{digits}f}" for mean in values.mean("network").values.ravel())


def _spread(values: xr.DataArray, digits: int) -> str:
    return f"{float(values.mean()):z.{digits}f} ± {float(values.std(ddof=1)):.{digits}f}"
