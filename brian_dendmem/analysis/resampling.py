"""Splits, shuffles and draws of trials that respect sessions and drift.

Units of one session are resampled together, because each random number belongs to an event and
not to a unit. Where rates drift, trials are not exchangeable. A split then holds out one stretch
of each session, and a shuffle moves each run of trials with one label as a whole, and not far.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from brian_dendmem.analysis.activity import ORDER
from brian_dendmem.analysis.design import follows_paper
from brian_dendmem.analysis.selection import Selection
from brian_dendmem.errors import InputError

Seed = int | np.random.SeedSequence | np.random.Generator | None

DRAWS = 10  # pseudo-trials for each condition, at least
_DRIFT_SHUFFLES, _DRIFT_SCORE = 60, 3.5


@dataclass(frozen=True)
class Pool:
    """Trials in slots, which are sorted by block, then by cell, and then in order of time.

    A cell is a condition. A block is the whole population if all units saw the same trials, and
    otherwise a single unit. A shuffle moves the trials among the slots.
    """

    values: np.ndarray  # (trial, unit of the block, span)
    rows: np.ndarray  # (slot), of `values`
    events: np.ndarray  # (slot), numbered in order through one session after another
    counts: np.ndarray  # (block, cell)
    sessions: np.ndarray  # (block)
    conditions: pd.DataFrame  # a row for each cell
    paper: bool  # whether to ignore sessions and drift, and to draw with replacement
    drifts: bool = False

    @classmethod
    def of(cls, chosen: Selection, recipe: str = "default") -> Self:
        """The selected trials."""
        paper, activity, used = follows_paper(recipe), chosen.activity, chosen.used
        sessions = np.arange(len(used))
        if activity.attrs["simultaneous"]:
            sessions[:] = 0
        elif not paper and "session" in activity.unit.coords:
            sessions = np.unique(activity["session"], return_inverse=True)[1]
        order = np.broadcast_to(activity[ORDER].transpose(..., "trial"), used.shape)
        together = activity.attrs["simultaneous"] and (used == used[0]).all()
        block, trial = np.nonzero(used[:1] if together else used)
        if np.isnan(when := order[block, trial]).any():
            raise InputError("must be a number in every trial that was observed", (ORDER,))
        # Where numbers come again, as after xarray.concat, the repeats ran later.
        lap = pd.Series(when).groupby([block, when]).cumcount()
        events = pd.Series(when).groupby([sessions[block], lap, when]).ngroup().to_numpy()
        slots = np.lexsort((events, chosen.cells[trial], block))
        block, trial = block[slots], trial[slots]
        values = chosen.rates[:, trial].swapaxes(0, 1) if together else chosen.rates[block, trial]
        blocks = slice(1 if together else None)
        pool = cls(
            np.ascontiguousarray(values if together else values[:, None]),
            np.arange(len(slots)),
            events[slots],
            chosen.counts[blocks],
            sessions[blocks],
            chosen.conditions,
            paper,
        )
        return replace(pool, drifts=not paper and pool.drift_score() > _DRIFT_SCORE)

    @property
    def units(self) -> int:
        """The number of units."""
        return len(self.counts) * self.values.shape[1]

    @property
    def starts(self) -> np.ndarray:
        """The first slot of each block and cell."""
        return self.counts.cumsum().reshape(self.counts.shape) - self.counts

    def spread(self, by_cell: ArrayLike) -> np.ndarray:
        """A value for each block and cell, repeated for each of its slots."""
        return np.repeat(np.broadcast_to(by_cell, self.counts.shape).ravel(), self.counts.ravel())

    def by_unit(self, by_block: np.ndarray) -> np.ndarray:
        """Values (..., block) as (..., unit)."""
        return np.repeat(by_block, self.values.shape[1], axis=-1)

    def codes(self, labels: Sequence[str]) -> np.ndarray:
        """Each cell's combination of these labels' values, numbered in their sorted order."""
        if not len(labels):
            return np.zeros(len(self.conditions), int)
        return self.conditions.groupby(list(labels)).ngroup().to_numpy()

    def _numbered(self, by_cell: np.ndarray) -> np.ndarray:
        """For each slot, a number that rises with its block and then with `by_cell`."""
        return self.spread(np.arange(len(self.counts))[:, None] * len(by_cell) + by_cell)

    def _mixed(self, rng: np.random.Generator) -> np.ndarray:
        """The slots, with those of each cell in a random order."""
        keys = rng.random(self.events.max() + 1)[self.events]
        return np.argsort(self._numbered(np.arange(self.counts.shape[1])) + keys)

    def residuals(self) -> np.ndarray:
        """Each slot's rates (slot, unit of the block), over all spans, less its cell's mean."""
        rates, sizes = self.values[self.rows].mean(axis=2), self.counts.ravel()
        means = self._averaging(sizes, np.arange(len(rates))) @ rates
        rest = rates - np.repeat(means, sizes, axis=0)
        return np.where(np.abs(rest) > 1e-6 * np.abs(rates), rest, 0)

    def drift_score(self) -> float:
        """How far the residuals wander through the sessions, in SDs of what shuffled ones do.

        Summed in order of time, they stray far from zero only if they change slowly.
        """
        rest, sizes = self.residuals(), self.counts.sum(axis=1)
        starts, rng = sizes.cumsum() - sizes, np.random.default_rng(0)
        in_time = np.lexsort((self.events, self.spread(np.arange(len(sizes))[:, None])))

        def wander(slots: np.ndarray) -> float:
            squares = np.add.reduceat(rest[slots[in_time]].cumsum(axis=0) ** 2, starts)
            return np.log(squares[varies]).sum()

        varies = np.add.reduceat(rest**2, starts) > 0
        null = [wander(self._mixed(rng)) for _ in range(_DRIFT_SHUFFLES)]
        return float((wander(np.arange(len(rest))) - np.mean(null)) / (np.std(null) + 1e-6))

    def _runs(self, labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each slot's run of events with equal labels, and the stretch within which a run may move.

        Short stretches keep the drift in place, and so give a test its power. But k conditions in a
        fixed order turn a steady drift into a difference between them, and shuffles of r runs only
        match that in stretches of about sqrt(2 k r) runs.
        """
        codes = self.codes(labels)
        kinds = np.empty((2, self.events.max() + 1), int)
        kinds[:, self.events] = self.spread(self.sessions[:, None]), self.spread(codes)
        starts = np.append(True, np.diff(kinds).any(axis=0))
        by_session = pd.Series(kinds[0, starts]).groupby(kinds[0, starts])
        place, count = by_session.cumcount().to_numpy(), by_session.transform("size").to_numpy()
        parts = np.maximum(np.sqrt(count / (2 * (codes.max() + 1))).astype(int), 1)
        runs = (starts.cumsum() - 1)[self.events]
        return runs, (place * parts // count)[runs]

    def confounded(self, labels: Sequence[str]) -> bool:
        """Whether rates drift, and each combination of these labels ran as one block."""
        if not self.drifts:
            return False
        runs = np.unique(self._runs(labels)[0]).size / np.unique(self.sessions).size
        return bool(runs < self.codes(labels).max() + 1.5)

    def shuffling_notes(self, label: str) -> list[str]:
        """Says so if drift leaves a test of this label next to no power."""
        said = f"Rates drift, and each value of {label} ran as one block, so tests of it are weak."
        mend = "If the trials are not in order of time, give their trial_order."
        return [f"{said} {mend}"] if self.confounded([label]) else []

    def shuffler(self, labels: Sequence[str]) -> Callable[[np.random.Generator], Pool]:
        """A function that deals the trials anew among cells that differ only in these labels."""
        families = self._numbered(self.codes([key for key in self.conditions if key not in labels]))
        slots = np.lexsort((self.events, families))
        runs, stretches = self._runs(labels) if self.drifts else (self.events, 0 * self.events)
        groups = np.unique(
            (families * (stretches.max() + 1) + stretches)[slots], return_inverse=True
        )[1]
        runs, trials, size, count = runs[slots], self.rows[slots], len(slots), runs.max() + 1

        def shuffled(rng: np.random.Generator) -> Pool:
            keys = (groups * count + rng.permutation(count)[runs]) * size + np.arange(size)
            rows = np.empty_like(self.rows)
            rows[slots] = trials[np.sort(keys) % size]
            return replace(self, rows=rows)

        return shuffled

    def split(
        self, rng: np.random.Generator, fraction: float = 0.5, least: int = 1
    ) -> tuple[Self, Self]:
        """A `fraction` of each cell's trials, rounded down but `least` or more, and the rest."""
        taken = np.clip((self.counts * fraction + 1e-9).astype(int), least, self.counts)
        place = np.arange(len(self.rows)) - self.spread(self.starts)
        if self.drifts:
            turn = rng.random(self.sessions.max() + 1)[self.sessions, None] * self.counts
            place = (place + self.spread(turn.astype(int))) % self.spread(self.counts)
        else:
            place[self._mixed(rng)] = place.copy()
        inside = place < self.spread(taken)
        return self._part(inside, taken), self._part(~inside, self.counts - taken)

    def _part(self, slots: np.ndarray, counts: np.ndarray) -> Self:
        return replace(self, rows=self.rows[slots], events=self.events[slots], counts=counts)

    def parts(self, label: str) -> list[Self]:
        """The pool at each value of its first `label`, which then is none of its labels."""
        values = self.conditions[label].to_numpy()
        rest = self.conditions[values == values[0]].drop(columns=label)
        return [
            replace(self._part(self.spread(own), self.counts[:, own]), conditions=rest)
            for own in values == pd.unique(values)[:, None]
        ]

    def levelled(self, label: str, by_span: bool = False) -> Self:
        """With each unit's mean taken from the trials of each value of its first `label`.

        An offset changes no angle or dimension. But shuffles would turn it into noise, and so cost
        a test its power.
        """
        values = self.values.copy()
        for part in self.parts(label):
            level = part.means().mean(axis=1).T.reshape(len(self.counts), *values.shape[1:])
            level = level if by_span else level.mean(axis=2, keepdims=True)
            values[part.rows] -= level.repeat(part.counts.sum(axis=1), axis=0)
        return replace(self, values=values)

    def joined(self, other: Self) -> Self:
        """With the trials of another part too."""
        cells = np.arange(self.counts.shape[1])
        numbers = np.append(self._numbered(cells), other._numbered(cells))
        rows, events = np.append(self.rows, other.rows), np.append(self.events, other.events)
        slots = np.argsort(numbers * (events.max() + 1) + events, kind="stable")
        counts = self.counts + other.counts
        return replace(self, rows=rows[slots], events=events[slots], counts=counts)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """A pseudo-population (span, cell, draw, unit), in which trials come equally often.

        The units of a single session are drawn together, and those of several each by itself.
        """
        blocks, cells = self.counts.shape
        sizes = self.counts.T[:, None]
        if self.paper:
            picks = rng.integers(sizes, size=(cells, DRAWS, blocks))
        else:
            count = max(int(np.median(self.counts.max(axis=1))), DRAWS if blocks > 1 else 1)
            shape = (cells, count, blocks if self.sessions.any() else 1)
            places = rng.random(shape).argsort(axis=1) + rng.random((cells, 1, shape[2]))
            picks = (places * sizes / count).astype(int)
        drawn = self.values[self.rows[self.starts.T[:, None] + picks]]
        rates = np.ascontiguousarray(np.moveaxis(drawn, -1, 0), float if self.paper else np.float32)
        return rates.reshape(len(rates), cells, -1, self.units)

    def _averaging(self, sizes: np.ndarray, rows: np.ndarray) -> sparse.csr_array:
        pointers = np.append(0, sizes.cumsum())
        shape = (len(sizes), rows.max() + 1)
        return sparse.csr_array((1 / np.repeat(sizes, sizes), rows, pointers), shape)

    def folds(self, count: int, start: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """The mean rates (fold, span, cell, unit) of `count` parts of each cell.

        Also each part's number of trials (fold, cell, unit). An empty part's mean is 0. The parts
        take trials in turn or, so that they share no drift, are successive stretches. Another
        `start`, from 0 to 1, moves the cuts between them round by that share of each cell.
        """
        sizes, rows = (self.counts[..., None] + np.arange(count)[::-1]) // count, self.rows
        if count > 1 and not self.drifts:
            turn, fold = np.divmod(np.arange(len(rows)) - self.spread(self.starts), count)
            part = self._numbered(np.arange(sizes.shape[1])) * count + fold
            rows = np.empty_like(rows)
            rows[(sizes.cumsum() - sizes.ravel())[part] + turn] = self.rows
        if start:
            first, size = self.spread(self.starts), self.spread(self.counts)
            rows = rows[
                first + (np.arange(len(rows)) - first + (start * size + 0.5).astype(int)) % size
            ]
        averaging = self._averaging(sizes.ravel(), rows)
        means = averaging @ self.values.reshape(len(self.values), -1)[: averaging.shape[1]]
        means = means.reshape(*sizes.shape, *self.values.shape[1:]).transpose(2, 4, 1, 0, 3)
        return means.reshape(*means.shape[:3], -1), self.by_unit(sizes.transpose(2, 1, 0))

    def means(self) -> np.ndarray:
        """Mean rates (span, cell, unit)."""
        return self.folds(1)[0][0]
