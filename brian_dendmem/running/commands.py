"""What the runner asks of an engine."""

from typing import NamedTuple


class Call(NamedTuple):
    """Run a code object at step `first`, and every `period` steps after."""

    object: int
    first: int
    period: int


class Tap(NamedTuple):
    """Copy an array `samples` times, or log its events if `samples` is 0."""

    array: str
    first: int
    period: int
    samples: int
    keep: tuple[int, ...] | None = None


class Advance(NamedTuple):
    """Take the first `trials` from step `start` to step `stop`.

    In each step the dynamics run, then time moves on, and then the observers and taps see the
    state at the new time. A tap answers with an array by trial, sample and element, or with the
    (element, step) of each event.
    """

    start: int
    stop: int
    trials: int
    dynamics: list[Call]
    observers: list[Call]
    taps: list[Tap]
