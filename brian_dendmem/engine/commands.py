"""What is asked of an engine, and what an engine says of itself."""

from typing import NamedTuple


class ArrayInfo(NamedTuple):
    """One array of an engine."""

    number: int
    dtype: str
    width: int  # elements in each trial; 0 if the array can have any length
    shared: bool  # whether the trials of a batch have it in common
    is_state: bool  # whether a trial can change it


class ObjectInfo(NamedTuple):
    """One piece of an engine's code."""

    role: str  # "model"; "derived", run once after a change; "drive:GROUP"; or an observer's
    clock: int  # which of the build's clocks it follows


class Manifest(NamedTuple):
    """What an engine holds."""

    arrays: dict[str, ArrayInfo]
    objects: list[ObjectInfo]
    columns: dict[str, list[str]]  # the arrays that hold each output
    batch: int
    tile: int  # trials taken through many steps at one go; 0 if only the whole batch can run
    single_use: bool = False  # whether it cannot be put back to a trial's start


class Every(NamedTuple):
    """Run a piece of code at step `first`, and every `period` steps after."""

    object: int
    first: int
    period: int


class Tap(NamedTuple):
    """Copy a trial's `width` elements of an array, or those in `keep`, `samples` times.

    With no samples, the array lists events, and those are logged.
    """

    array: str
    first: int
    period: int
    samples: int
    width: int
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
    strides: list[int]  # steps between two ticks of each clock
    dynamics: list[Every]
    observers: list[Every]
    taps: list[Tap]
