"""Timing, conditions, targets and scoring of the Remember-1st/Remember-2nd task.

Two stimuli appear in turn, each followed by a delay. The context says which one to report: the
first in R1, the second in R2. Times are in seconds from the first stimulus's onset, and locations
are in degrees, NaN standing for a stimulus that was not shown.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from brian_dendmem.errors import InputError, unknown

CONTEXTS = ("R1", "R2")
# The paper's three ways to do the task, by their names as circuits and as networks.
STRATEGIES = {"overwrite": "Overwrite", "ordinal": "Ordinal", "preallocate": "Pre-allocate"}
STIMULI = ("first", "second")
EPOCHS = ("fixation", "stimulus1", "delay1", "stimulus2", "delay2", "response")
MEMORY_EPOCHS = EPOCHS[1:5]

PAIRS = ((0, 0), (0, 315), (0, 270), (0, 180), (180, 180), (180, 225), (180, 270), (180, 0))
CONDITIONS = tuple((context, *pair) for context in CONTEXTS for pair in PAIRS)
FIRST_LOCATIONS = tuple(sorted({first for first, _ in PAIRS}))
SECOND_LOCATIONS = tuple(sorted({second for _, second in PAIRS}))
SHARED_LOCATIONS = tuple(sorted({*FIRST_LOCATIONS} & {*SECOND_LOCATIONS}))

TOLERANCE = 36.0  # degrees; a report nearer than this to the target is correct


@dataclass(frozen=True)
class Timing:
    """The epochs' durations, in seconds. The paper's stimulation experiment has ``delay=1``."""

    fixation: float = 1.0
    stimulus: float = 0.5
    delay: float = 1.5
    response: float = 0.5

    def __post_init__(self) -> None:
        for name, duration in asdict(self).items():
            if not 0 < duration < math.inf:
                raise InputError(f"must be a positive time in seconds, not {duration}", (name,))

    @property
    def durations(self) -> dict[str, float]:
        """Each epoch's duration, in trial order."""
        shown = (self.stimulus, self.delay) * 2
        return dict(zip(EPOCHS, (self.fixation, *shown, self.response), strict=True))

    @property
    def epochs(self) -> dict[str, tuple[float, float]]:
        """Each epoch's start and end."""
        edges = [round(t, 9) for t in accumulate(self.durations.values(), initial=-self.fixation)]
        return dict(zip(EPOCHS, pairwise(edges), strict=True))

    @classmethod
    def of(cls, epochs: Mapping[str, tuple[float, float]]) -> Self:
        """The timing that has this table of `epochs`."""
        if lacking := [name for name in EPOCHS if name not in epochs]:
            raise InputError(f"lacks the Remember task's {', '.join(lacking)}", ("epochs",))
        bounds = (epochs[name] for name in ("fixation", "stimulus1", "delay1", "response"))
        return cls(*(round(end - start, 9) for start, end in bounds))

    def bounds(self, epoch: str) -> tuple[float, float]:
        """An epoch's start and end."""
        if epoch not in EPOCHS:
            raise unknown("epoch", epoch, EPOCHS)
        return self.epochs[epoch]

    def during(self, time: ArrayLike, epoch: str, last: str | None = None) -> np.ndarray:
        """Whether each time lies in `epoch`, or anywhere from `epoch` to the end of `last`."""
        time = np.round(np.asarray(time, dtype=float), 9)
        return (time >= self.bounds(epoch)[0]) & (time < self.bounds(last or epoch)[1])

    def times(self, step: float, last: str = "response") -> np.ndarray:
        """The centres of bins `step` seconds wide, from the trial's start to the end of `last`."""
        for epoch, duration in self.durations.items():
            if not step > 0 or not math.isclose(duration / step, round(duration / step)):
                raise InputError(f"a step of {step} s does not divide the {duration} s of {epoch}")
        count = round((self.bounds(last)[1] + self.fixation) / step)
        return np.round((np.arange(count) + 0.5) * step - self.fixation, 9)


TIMING = Timing()


class Trials(NamedTuple):
    """Trials as three arrays of one length: "R1" or "R2", and both locations in degrees."""

    context: np.ndarray
    first: np.ndarray
    second: np.ndarray

    @classmethod
    def of(cls, labelled: Any) -> Self:
        """The trials of activity, or of any table with these three columns."""
        return cls(*(np.asarray(labelled[key]) for key in cls._fields))

    @property
    def target(self) -> np.ndarray:
        """The location to report."""
        return np.where(self.context == "R1", self.first, self.second)

    @property
    def distractor(self) -> np.ndarray:
        """The location to ignore."""
        return np.where(self.context == "R1", self.second, self.first)

    @property
    def condition(self) -> np.ndarray:
        """Each trial's index in `CONDITIONS`, or -1 where it is not one of the sixteen."""
        index = np.full(np.shape(self.context), -1)
        for number, (context, first, second) in enumerate(CONDITIONS):
            same = (self.context == context) & (self.first == first) & (self.second == second)
            index[same] = number
        return index

    def error(self, report: ArrayLike) -> np.ndarray:
        """The report minus the target, in degrees from -180 to 180. Trials are the last axis."""
        return angular_difference(report, self.target)

    def correct(self, report: ArrayLike, tolerance: float = TOLERANCE) -> np.ndarray:
        """Whether each report is within `tolerance` degrees of the target. NaN is not."""
        return np.abs(self.error(report)) < tolerance

    def attraction(self, report: ArrayLike) -> np.ndarray:
        """The error in degrees, positive toward the distractor.

        It is NaN where the distractor lies on neither side: at the target, opposite it or absent.
        """
        offset = angular_difference(self.distractor, self.target)
        return self.error(report) * np.where(offset % 180 == 0, np.nan, np.sign(offset))


def balanced_trials(repeats: int = 1) -> Trials:
    """The sixteen conditions in the order of `CONDITIONS`, `repeats` times over."""
    context, first, second = (np.tile(column, repeats) for column in zip(*CONDITIONS, strict=True))
    return Trials(context, first.astype(float), second.astype(float))


def angular_difference(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """``a - b`` the short way round the circle, in degrees from -180 up to 180."""
    return (np.subtract(a, b) + 180.0) % 360.0 - 180.0


def decoding_floor(stimulus: str, pairs: Sequence[Sequence[float]] = PAIRS) -> float:
    """The accuracy for `stimulus` that a perfect code for only the other stimulus can reach.

    The task does not cross the two locations fully, so each says something about the other.
    """
    if stimulus not in STIMULI:
        raise unknown("stimulus", stimulus, STIMULI)
    own = STIMULI.index(stimulus)
    seen_with: dict[float, Counter[float]] = {}
    for pair in pairs:
        seen_with.setdefault(pair[1 - own], Counter())[pair[own]] += 1
    return sum(max(counts.values()) for counts in seen_with.values()) / len(pairs)
