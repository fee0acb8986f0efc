"""Trains one network until it meets the paper's stopping rule."""

import time
from typing import Any

import numpy as np

from brian_dendmem.rnn import signals
from brian_dendmem.rnn.network import Network, warn_unconverged
from brian_dendmem.rnn.settings import Settings
from brian_dendmem.rnn.weights import Weights, initial_weights
from brian_dendmem.tasks import CONDITIONS, CONTEXTS, balanced_trials

CHECK_REPEATS = 8  # the stopping rule's fixed trials hold each condition this often


def train(settings: Settings | None = None, **changes: Any) -> Network:
    """Train one network in this process. Keywords are those of `Settings`.

    It stops at the first check at which every trial of a fixed set is correct and, with two
    heads, these overlap less than `max_overlap`. If it never does, it is returned with a warning.
    """
    trainer = Trainer((settings or Settings()).replace(**changes))
    trainer.work(np.inf)
    network = Network.from_history(trainer.settings, trainer.history())
    warn_unconverged([network])
    return network


class Trainer:
    """A network in training, which can be advanced a little at a time."""

    def __init__(self, settings: Settings) -> None:
        from brian_dendmem.rnn import descent

        self.settings, self._descent = settings, descent
        self.weights = initial_weights(settings)
        self._moments = descent.adam(settings.learning_rate).init(self.weights)
        self._rng = signals.random_stream(settings.seed, "training")
        batch = balanced_trials(settings.batch // len(CONDITIONS))
        self._inputs, *goal = signals.lesson(batch, settings.architecture)
        self._goal = descent.jax.device_put(goal)

        self._trials = balanced_trials(CHECK_REPEATS)
        clean, *goal = signals.lesson(self._trials, settings.architecture)
        rng = signals.random_stream(settings.seed, "checking")
        self._test = descent.jax.device_put([signals.noisy(clean, settings.noise, rng), *goal])

        self.step, self.diverged = 0, False
        self.stop_step: int | None = None
        self._curves: list[tuple[float, float, list[float]]] = []
        self._candidates: dict[int, Weights] = {}  # evenly spaced, up to the stop
        self._kept: dict[int, Weights] = {}
        self._stride = settings.check_every
        self._check()

    @property
    def finished(self) -> bool:
        """Whether there is nothing more to do."""
        stopped = self.stop_step is not None or self.step >= self.settings.max_steps
        return self.diverged or (stopped and self.step >= self.settings.continue_to)

    def work(self, seconds: float) -> tuple[int, bool]:
        """Train for about `seconds`. Returns the step reached, and whether training has ended."""
        deadline = time.monotonic() + seconds
        while not self.finished and time.monotonic() < deadline:
            self.advance()
        return self.step, self.finished

    def advance(self) -> None:
        """Take the steps up to the next check, and make it."""
        settings = self.settings
        clean = np.broadcast_to(self._inputs, (settings.check_every, *self._inputs.shape))
        weights, self._moments = self._descent.descend(
            self.weights,
            self._moments,
            signals.noisy(clean, settings.noise, self._rng),
            *self._goal,
            settings.orthogonality,
            settings.learning_rate,
        )
        weights = Weights(*map(np.asarray, weights))
        self.diverged = not all(np.isfinite(array).all() for array in weights)
        if not self.diverged:
            self.weights, self.step = weights, self.step + settings.check_every
            self._check()

    def _check(self) -> None:
        settings = self.settings
        y, loss, overlap = self._descent.examine(self.weights, *self._test, settings.orthogonality)
        correct = self._trials.correct(signals.report(y))
        accuracy = [correct[self._trials.context == context].mean() for context in CONTEXTS]
        self._curves.append((float(loss), float(overlap), accuracy))
        if self.step == settings.continue_to:
            self._kept[self.step] = self.weights
        if self.stop_step is not None:
            return
        if self.step % self._stride == 0:
            self._candidates[self.step] = self.weights
        if len(self._candidates) > 4 * settings.checkpoints:
            self._stride *= 2
            self._candidates = dict(list(self._candidates.items())[::2])
        if correct.all() and overlap < settings.max_overlap and self.step <= settings.max_steps:
            self.stop_step = self.step
            self._candidates[self.step] = self.weights

    def history(self) -> dict[str, np.ndarray]:
        """The curves and checkpoints so far, for `Network.from_history`."""
        candidates = self._candidates
        if self.stop_step is None:
            candidates = {**candidates, self.step: self.weights}
        steps = np.array(list(candidates))
        even = np.linspace(0, steps[-1], self.settings.checkpoints)
        nearest = steps[np.abs(steps - even[:, None]).argmin(axis=1)]
        kept = {step: candidates[step] for step in nearest} | self._kept | {self.step: self.weights}
        order = sorted(kept)
        loss, overlap, accuracy = map(np.array, zip(*self._curves, strict=True))
        stacks = map(np.stack, zip(*(kept[step] for step in order), strict=True))
        return {
            "loss": loss,
            "overlap": overlap,
            "accuracy": accuracy,
            "checkpoint": np.array(order),
            "stop_step": np.array(-1 if self.stop_step is None else self.stop_step),
            "diverged": np.array(self.diverged),
            **dict(zip(Weights._fields, stacks, strict=True)),
        }
