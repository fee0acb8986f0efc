"""A protocol's epochs in order, with repeats unrolled and times in whole steps."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from brian2.units import second
from numpy.typing import NDArray

from brian_dendmem import limits
from brian_dendmem.errors import InputError, Key, under
from brian_dendmem.parameters.arithmetic import Names, evaluate, names_in
from brian_dendmem.parameters.frozen import plain
from brian_dendmem.parameters.units import require_dimension
from brian_dendmem.protocols.description import Epoch, Repeat
from brian_dendmem.protocols.ranges import check_name, series_values
from brian_dendmem.protocols.runs import Runs


class Slot(NamedTuple):
    """One occurrence of an epoch."""

    epoch: Epoch
    key: Key  # where the protocol has it
    repeats: dict[str, Any]  # the values of the repeats around it


def unroll(entries: Sequence[Epoch | Repeat], taken: set[str]) -> list[Slot]:
    """Every epoch in the order of running. A repeat may not use a name that is `taken`."""
    _count(entries, ("epochs",), taken)
    return list(_slots(entries, ("epochs",), {}))


def used_by(epoch: Epoch) -> set[str]:
    """The names in an epoch's arithmetic."""
    return names_in([epoch.duration, epoch.stimulus, epoch.noise, epoch.set])


def _columns(repeat: Repeat, key: Key) -> tuple[int, dict[str, Any]]:
    """How often a repeat runs, and the values of its names."""
    if isinstance(repeat.repeat, int):
        return repeat.repeat, {}
    columns = {}
    for name, series in repeat.repeat.items():
        with under(*key, "repeat", name):
            columns[name] = series_values(series)
    lengths = {len(column) for column in columns.values()}
    if len(lengths) > 1:
        problem = "its names advance together, so give them equally many values, or nest repeats"
        raise InputError(problem, (*key, "repeat"))
    return lengths.pop(), columns


def _count(entries: Sequence[Epoch | Repeat], key: Key, taken: set[str]) -> tuple[int, set[str]]:
    """Check the repeats without unrolling them. Returns the epochs' number and their names."""
    total, used = 0, set[str]()
    for index, entry in enumerate(entries):
        here = (*key, index)
        if isinstance(entry, Epoch):
            total, used = total + 1, used | used_by(entry)
        else:
            times, columns = _columns(entry, here)
            count, inside = _count(entry.epochs, (*here, "epochs"), taken | set(columns))
            here = (*here, "repeat")
            for name in columns:
                with under(*here, name):
                    check_name(name)
                    if name in taken:
                        raise InputError("is already the name of something else. Choose another.")
                    if name not in inside:
                        raise InputError("is used by none of its epochs. Use it, or give a count.")
            total, used = total + times * count, used | inside
        if total > limits.EPOCHS:
            raise InputError(f"makes over {limits.EPOCHS:,} epochs. Repeat less often.", here)
    return total, used


def _slots(entries: Sequence[Epoch | Repeat], key: Key, repeats: dict[str, Any]) -> Iterator[Slot]:
    for index, entry in enumerate(entries):
        if isinstance(entry, Epoch):
            yield Slot(entry, (*key, index), repeats)
            continue
        times, columns = _columns(entry, (*key, index))
        for turn in range(times):
            values = {name: column[turn] for name, column in columns.items()}
            yield from _slots(entry.epochs, (*key, index, "epochs"), {**repeats, **values})


def epoch_steps(slots: Sequence[Slot], runs: Runs, dt: float) -> NDArray[np.int64]:
    """Each epoch's length, by condition. A swept name that no duration uses has an axis of 1."""
    timed = names_in(list({slot.key: slot.epoch.duration for slot in slots}.values()))
    shape = [size if name in timed else 1 for name, size in zip(runs.axes, runs.shape, strict=True)]
    if math.prod(shape) * len(slots) > limits.SAMPLES:
        problem = f"epochs times swept durations are over {limits.SAMPLES:,}. Use fewer."
        raise InputError(problem, ("sweep",))
    steps, grid = np.empty((*shape, len(slots)), np.int64), runs.grid()
    known: dict[Any, Any] = {}
    for index, slot in enumerate(slots):
        # The same text takes as long anywhere, unless a repeat's name is in it.
        key: Any = slot.epoch.duration
        if repeated := [float(value) for name, value in slot.repeats.items() if name in timed]:
            key = (slot.key, *repeated)
        if key not in known:
            with under(*slot.key, "duration"):
                if names_in(slot.epoch.duration) & runs.draws.keys():
                    raise InputError("cannot be drawn. Sweep it instead.")
                known[key] = whole_steps(slot.epoch.duration, dt, {**grid, **slot.repeats})
        steps[..., index] = known[key]
    return steps


def whole_steps(time: Any, dt: float, names: Names, least: int = 0) -> NDArray[np.int64]:
    """A time in steps, for every value of the arrays in `names`."""
    seconds = np.asarray(require_dimension(evaluate(time, names), 1 * second))
    steps = seconds / dt
    rounded = np.round(steps)
    step = f"{dt * 1e3:.10g} ms"
    uneven = np.abs(steps - rounded) > 1e-6 + 1e-13 * rounded
    shorter = _or_shorter(seconds, dt) if uneven.any() else ""
    for wrong, problem in (
        (rounded > limits.STEPS, f"is over {limits.STEPS:,} steps of {step}. Shorten it."),
        (steps < 0, "is negative"),
        (uneven, f"is not a whole number of steps of {step}. Round it{shorter}."),
        (rounded < least, f"is too short. Give at least one step, {step}."),
    ):
        if wrong.any():
            raise InputError(f"{plain(seconds[wrong][0] * second)} {problem}")
    return rounded.astype(np.int64)


def _or_shorter(seconds: NDArray[np.float64], dt: float) -> str:
    """Advice on the longest step that divides both these times and the present step."""
    parts = np.arange(2, 1001)
    steps = np.unique(seconds)[:1000, None] / dt * parts
    fitting = parts[(np.abs(steps - np.round(steps)) < 1e-6).all(axis=0)]
    return f", or set dt: {dt * 1e3 / fitting[0]:.10g} ms" if fitting.size else ""
