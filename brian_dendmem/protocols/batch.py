"""Takes one batch of trials through a protocol's epochs, on any engine and for any model."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from brian_dendmem import limits
from brian_dendmem.codegen.bump import wrapped
from brian_dendmem.codegen.noise import block_keys, trial_keys
from brian_dendmem.engine.builder import Values
from brian_dendmem.engine.commands import Advance, Every, Tap
from brian_dendmem.engine.engines import Engine
from brian_dendmem.protocols.outputs import Output
from brian_dendmem.protocols.plan import EpochValues, Plan
from brian_dendmem.protocols.runs import Row
from brian_dendmem.protocols.variables import Variables

_SLICE_BYTES = 2**20  # of samples in one answer, which then stays in cache
_LOG_BYTES = 2**23  # roughly, of the spikes that cells have kept, in one answer
_CHECK_EVERY = 50  # epochs between looks at the state; a state that has overflowed stays so


class Batch:
    """Trials that share their code, weights and durations.

    Parameters
    ----------
    keys, rows
        Each trial's noise key, and its swept and drawn values.
    out
        Arrays to fill, with one row per trial.
    slice_steps
        The most steps to take between two calls of `tick`.
    tick
        Told of each stretch of work, in trials.
    """

    def __init__(
        self,
        plan: Plan,
        engine: Engine,
        keys: np.ndarray,
        rows: Sequence[Row],
        out: Mapping[str, np.ndarray],
        slice_steps: int,
        tick: Callable[[float], None],
    ) -> None:
        self.plan, self.engine, self.manifest = plan, engine, engine.manifest
        self.rows, self.out, self.tick, self.count = rows, out, tick, len(rows)
        self.starts = self._each(plan.start, plan.model_names)
        self.build = build = self.starts[0].build
        self.variables = Variables(engine, self.starts, self.count)
        self.keys = keys[np.minimum(np.arange(self.variables.places), self.count - 1)]
        self.strides = build.strides
        outputs = plan.outputs_for(rows[0])
        self.outputs = {
            kind: [output for output in outputs if output.kind == kind]
            for kind in ("samples", "ends", "means", "events")
        }
        widths = sum(np.prod(output.shape, dtype=int) for output in self.outputs["samples"])
        self.slice_steps = max(1, slice_steps)
        if logged := sum(each.width for each in self.outputs["events"] if each.readout.slots):
            self.slice_steps = min(
                self.slice_steps, _LOG_BYTES // (self.variables.places * logged) + 256
            )
        if sample_bytes := 8 * self.variables.places * int(widths):
            most = max(1, _SLICE_BYTES // sample_bytes) * plan.every
            self.slice_steps = min(self.slice_steps, most)
        self.events: dict[str, list[np.ndarray]] = {o.name: [] for o in self.outputs["events"]}

    def run(self, steps: np.ndarray) -> dict[str, np.ndarray]:
        """Fill the arrays, given each epoch's length. Returns the times of events, by trial."""
        plan = self.plan
        self.total = int(steps.sum())
        self._start()
        now = 0
        for index, (slot, length) in enumerate(zip(plan.slots, steps.tolist(), strict=True)):
            names = [*plan.model_names, *chain(*plan.epoch_names[slot.key])]
            epochs = self._each(partial(plan.epoch, slot), names, lambda e: tuple(map(id, e)))
            self._enter(epochs, now, length)
            if index == 0:
                self._sample_now(0, self.outputs["samples"], 0)
            changing = frozenset().union(*(each.stimuli.changing for each in epochs))
            self.roles = {"model", *(f"drive:{label}" for label in changing)}
            averaged = min(length, plan.mean_steps) if self.outputs["means"] else 0
            self._advance(now, now + length - averaged, averaging=False)
            now += length
            if averaged:
                self._average(now - averaged, now, index)
            else:
                self._blank("means", slice(index, index + 1))
            self._sample_now(now, self.outputs["ends"], index)
            if index % _CHECK_EVERY == 0 or index == len(steps) - 1 or length > self.slice_steps:
                self.variables.check(self.rows[: self.active], f"by {now * plan.dt:g} s")
        self._blank("samples", slice(now // plan.every + 1, None))
        if now == plan.total_steps and now % plan.every:
            self._sample_now(now, self.outputs["samples"], plan.samples - 1)
        return {output.name: self._times(output) for output in self.outputs["events"]}

    def _each(
        self, make: Callable[..., Any], names: list[str], identity: Callable[[Any], Any] = id
    ) -> list[Any]:
        """One value per trial, or one for all if they agree. It depends on `names` alone."""
        if self.rows[0].keys().isdisjoint(names):
            return [make(self.rows[0])]
        made = {key: make(row) for key, row in {id(each): each for each in self.rows}.items()}
        values = [made[id(row)] for row in self.rows]
        return values[:1] if len(set(map(identity, made.values()))) == 1 else values

    def _start(self) -> None:
        plan, variables = self.plan, self.variables
        self.engine.restart(int(self.keys[0]))
        variables.start(plan.tables(self.rows[0]))
        readouts = self._each(plan.readout_values, plan.model_names + plan.record_names, _contents)
        variables.send([{k: v for k, v in each.items() if k in variables} for each in readouts])
        for output in (each for found in self.outputs.values() for each in found):
            variables.make_room(self.manifest.columns[output.name], output.width)
        self._send_keys()
        # While nothing tells the trials apart, the first stands for all.
        alike = self.manifest.tile and len(self.starts) == len(readouts) == 1
        self.active = 1 if alike and not self.build.makes_own_noise else variables.places

    def _send_keys(self) -> None:
        for label, group in self.build.models.items():
            keys = trial_keys(self.keys, zlib.crc32(label.encode()) | 2**31) if label else self.keys
            self.engine.set(f"{group.name}._noise_key", block_keys(keys, group.blocks))

    def _enter(self, epochs: list[EpochValues], now: int, length: int) -> None:
        places, first = self.variables.places, epochs[0]
        if self.active < places:
            sigma = self.starts[0].reader(self.build.groups[""], first.variables)("sigma")
            if len(epochs) > 1 or first.stimuli.random or np.any(sigma):
                self.variables.copy_first_trial()
                self._send_keys()
                for output in self.outputs["events"]:
                    logs = [log[log[:, 0] < output.width] for log in self.events[output.name]]
                    self.events[output.name] = [
                        log + np.array([k * output.width, 0]) for log in logs for k in range(places)
                    ]
                self.active = places
        self.variables.change([each.variables for each in epochs])
        self.variables.stimulate([each.stimuli.values for each in epochs], self.plan.drives)
        for label in self.plan.driven:
            group = self.build.groups[label]
            stride = round(self.build.steps[label] / self.plan.dt)
            start, stop = -(-now // stride), -(-(now + length) // stride)
            self.engine.set(f"{group.name}._epoch_start", start)
            self.engine.set(f"{group.name}._epoch_steps", stop - start)

    def _dynamics(self, start: int) -> list[Every]:
        calls = []
        for number, (role, clock) in enumerate(self.manifest.objects):
            if role == "derived":
                calls.append(Every(number, start, limits.STEPS + 1))
            elif role in self.roles:
                period = self.strides[clock] if clock >= 0 else 1
                calls.append(Every(number, start + -start % period, period))
        return sorted(calls, key=lambda call: call.period <= limits.STEPS)

    def _observers(self, *wanted: tuple[list[Output], int, int]) -> list[Every]:
        """The code that some outputs need, each list from a first step and with a period."""
        roles = {
            role: (first, period)
            for outputs, first, period in wanted
            for output in outputs
            for role in (output.observer.source, output.observer.role)
        }
        objects = enumerate(self.manifest.objects)
        return [Every(number, *roles[info.role]) for number, info in objects if info.role in roles]

    def _taps(self, outputs: list[Output], first: int, period: int, samples: int) -> list[Tap]:
        return [
            Tap(name, first, period, samples, output.width, output.keep)
            for output in outputs
            for name in self.manifest.columns[output.name]
        ]

    def _columns(self, outputs: list[Output], answers: list[np.ndarray]) -> list[np.ndarray]:
        """Each output's answers side by side, taken off the front of `answers`."""
        joined = []
        for output in outputs:
            count = len(self.manifest.columns[output.name])
            parts, answers[:] = answers[:count], answers[count:]
            joined.append((parts[0] if count == 1 else np.stack(parts, -1))[: self.count])
        return joined

    def _store(self, output: Output, at: int, values: np.ndarray) -> None:
        values = values.reshape(*values.shape[:2], *output.shape)
        place = self.out[output.name][:, at : at + values.shape[1]]
        place[:] = values if output.readout.scale == 1 else values / output.readout.scale

    def _blank(self, kind: str, along: slice) -> None:
        for output in self.outputs[kind]:
            self.out[output.name][:, along] = np.nan

    def _advance(self, start: int, stop: int, averaging: bool) -> None:
        every, sampled = self.plan.every, self.outputs["samples"]
        for begin in range(start, stop, self.slice_steps):
            end = min(begin + self.slice_steps, stop)
            first, samples = (begin // every + 1) * every, end // every - begin // every
            outputs = sampled if samples else []
            means = self.outputs["means"] if averaging else []
            observers = self._observers((outputs, first, every), (means, begin + 1, 1))
            taps = self._taps(outputs, first, every, samples)
            listening = [self._listen(output, begin, end) for output in self.outputs["events"]]
            taps += [tap for tap, _ in listening]
            answers = self.engine.advance(
                Advance(
                    begin, end, self.active, self.strides, self._dynamics(begin), observers, taps
                )
            )
            for output, values in zip(outputs, self._columns(outputs, answers), strict=True):
                self._store(output, first // every, values)
            for logs, (_, read), log in zip(self.events.values(), listening, answers, strict=True):
                logs.append(read(log))
            self.tick(self.count * (end - begin) / self.total)

    def _listen(self, output: Output, begin: int, end: int) -> tuple[Tap, Callable[..., Any]]:
        """A tap for a group's events, and what makes rows of (element, 1 + step) of its answer."""
        label, slots = output.observer.group, output.readout.slots
        stride = round(self.build.steps[label] / self.plan.dt)
        if not slots:  # each is seen after its group's step
            return self._taps([output], begin + -begin % stride + 1, stride, 0)[0], np.asarray
        period = slots * stride * self.variables.steps_between_spikes(self.build.groups[label])
        times = np.arange(end, begin, -period)[::-1]
        since = -(-np.append(begin, times[:-1]) // stride)

        def read(kept: np.ndarray) -> np.ndarray:
            trial, sample, slot = np.nonzero(kept >= since[:, None] + 1)
            steps = (kept[trial, sample, slot] - 1) * stride + 1
            return np.column_stack([trial * output.width + slot // slots, steps])

        (name,) = self.manifest.columns[output.name]
        return Tap(name, int(times[0]), period, len(times), output.width * slots, None), read

    def _observe(
        self, step: int, outputs: list[Output], observers: list[Every]
    ) -> list[np.ndarray]:
        taps = self._taps(outputs, step, 1, 1)
        command = Advance(step - 1, step, self.active, self.strides, [], observers, taps)
        return self._columns(outputs, self.engine.advance(command))

    def _sample_now(self, step: int, outputs: list[Output], at: int) -> None:
        if outputs:
            found = self._observe(step, outputs, self._observers((outputs, step, 1)))
            for output, values in zip(outputs, found, strict=True):
                self._store(output, at, values)

    def _average(self, start: int, stop: int, index: int) -> None:
        outputs = self.outputs["means"]
        for output in outputs:
            self.variables.clear(self.manifest.columns[output.name], output.width)
        self._advance(start, stop, averaging=True)
        for output, sums in zip(outputs, self._observe(stop, outputs, []), strict=True):
            if output.readout.circular:
                cosine, sine = np.split(sums, 2, axis=-1)
                self._store(output, index, wrapped(np.degrees(np.arctan2(sine, cosine))))
            else:
                self._store(output, index, sums / (stop - start))

    def _times(self, output: Output) -> np.ndarray:
        """The times of a group's events by trial and neuron, filled out with NaN."""
        elements, steps = np.concatenate([np.empty((0, 2), np.int64), *self.events[output.name]]).T
        elements = elements.astype(np.int64)
        trials, kept = min(self.active, self.count), len(output.keep or ()) or output.width
        place = np.full(output.width, -1)
        place[slice(None) if output.keep is None else list(output.keep)] = np.arange(kept)
        trial, neuron = elements // output.width, place[elements % output.width]
        wanted = (trial < trials) & (neuron >= 0)
        lines, steps = (trial * kept + neuron)[wanted], steps[wanted]
        order = np.lexsort((steps, lines))
        counts = np.bincount(lines, minlength=trials * kept)
        times = np.full((trials * kept, counts.max(initial=0)), np.nan)
        # Unless its model times it within the step, an event is dated by that step's start.
        times[np.arange(times.shape[1]) < counts[:, None]] = np.round(
            (steps[order] - 1) * self.plan.dt, 12
        )
        times = times.reshape(trials, *output.shape[:-1], times.shape[1])
        return np.broadcast_to(times, (self.count, *times.shape[1:]))


def _contents(values: Values) -> tuple[bytes, ...]:
    return tuple(each.tobytes() for each in values.values())
