"""Takes one batch of trials through a protocol's epochs, on any engine and for any model."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from brian_dendmem import limits
from brian_dendmem.codegen.bump import wrapped
from brian_dendmem.codegen.noise import part_keys
from brian_dendmem.errors import InputError, SimulationError
from brian_dendmem.parameters.units import as_text
from brian_dendmem.protocols.outputs import Output
from brian_dendmem.protocols.plan import Plan, Settings
from brian_dendmem.running.commands import Advance, Call, Tap
from brian_dendmem.running.engines import Engine

_SLICE_BYTES = 2**20  # of samples in one answer, which then stays in cache
_CHECK_EVERY = 50  # epochs between looks at the state; a state that has overflowed stays so


class Batch:
    """Trials that share their sizes, weights and durations.

    Parameters
    ----------
    names
        Each trial's swept and drawn values.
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
        names: Sequence[Mapping[str, Any]],
        out: Mapping[str, np.ndarray],
        slice_steps: int,
        tick: Callable[[float], None],
    ) -> None:
        self.plan, self.engine, self.manifest = plan, engine, engine.manifest
        self.names, self.out, self.tick = names, out, tick
        self.count = len(names)
        # Spare places repeat the last trial, so that they hold valid numbers.
        self.places = self.manifest.batch
        if self.manifest.tile:  # a whole vector of trials takes as long as three single ones
            spare = -self.count % plan.model.lanes
            self.places = min(self.count + spare * (spare < plan.model.lanes - 2), self.places)
        keys = np.pad(keys, (0, self.places - self.count), mode="edge")
        self.keys = part_keys(keys, plan.first_parameters.rings)
        self.outputs = {
            kind: [output for output in plan.outputs if output.kind == kind]
            for kind in ("samples", "ends", "means", "events")
        }
        sample_bytes = 8 * self.places * sum(output.width for output in self.outputs["samples"])
        self.slice_steps = max(1, slice_steps)
        if sample_bytes:
            self.slice_steps = min(
                self.slice_steps, max(1, _SLICE_BYTES // sample_bytes) * plan.every
            )
        self.events: dict[str, list[np.ndarray]] = {o.name: [] for o in self.outputs["events"]}
        self.sent: list[dict[str, Any]] = []

    def run(self, steps: np.ndarray) -> dict[str, list[np.ndarray]]:
        """Fill the arrays, given each epoch's length. Returns each trial's event times."""
        plan = self.plan
        self.total = int(steps.sum())
        self._start()
        now = 0
        for index, (slot, length) in enumerate(zip(plan.slots, steps.tolist(), strict=True)):
            settings = self._each(
                partial(plan.settings, slot), lambda s: (id(s.parameters), id(s.stimulus))
            )
            self._enter(settings, now, length)
            if index == 0:
                self._sample_now(0, self.outputs["samples"], 0)
            varies = any(each.varies for each in settings)
            averaged = min(length, plan.mean_steps) if self.outputs["means"] else 0
            self._advance(now, now + length - averaged, varies, averaging=False)
            now += length
            if averaged:
                self._average(now - averaged, now, varies, index)
            else:
                self._blank("means", slice(index, index + 1))
            self._sample_now(now, self.outputs["ends"], index)
            if index % _CHECK_EVERY == 0 or index == len(steps) - 1 or length > self.slice_steps:
                self._check_state(now)
        self._blank("samples", slice(now // plan.every + 1, None))
        if now == plan.total_steps and now % plan.every:
            self._sample_now(now, self.outputs["samples"], plan.samples - 1)
        return {name: self._times(logs) for name, logs in self.events.items()}

    def _each(self, make: Callable[..., Any], identity: Callable[[Any], Any] = id) -> list[Any]:
        """One value per trial, or a single one if all trials have the same."""
        made = {
            id(names): make(names) for names in {id(each): each for each in self.names}.values()
        }
        values = [made[id(names)] for names in self.names]
        return values[:1] if len(set(map(identity, made.values()))) == 1 else values

    def _send(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Set the variables that exist, from one mapping per trial or one for all."""
        if all(row is rows[0] for row in rows):
            rows = rows[:1]
        for key in rows[0]:
            name = key if "." in key else f"model.{key}"
            if not (info := self.manifest.arrays.get(name)):
                continue
            values = [row[key] for row in rows]
            values += values[-1:] * (self.places - len(values) if len(values) > 1 else 0)
            if all(type(value) is float or np.ndim(value) == 0 for value in values):
                pieces, times = np.array(values, float)[:, None], info.width
            else:
                pieces, times = np.empty((len(values), info.width), info.dtype), 1
                for piece, value in zip(pieces, values, strict=True):
                    piece[:] = value
            self.engine.set(name, pieces, times * (self.places // len(values)))

    def _start(self) -> None:
        plan, engine = self.plan, self.engine
        self.state = [name for name, info in self.manifest.arrays.items() if info.is_state]
        if not engine.initial:
            engine.initial = {
                n: a[0] for n, a in zip(self.state, engine.get(self.state, 1), strict=True)
            }
            engine.set("dt", plan.dt)
        for name, table in plan.tables(self.names[0]).items():
            if engine.tables.get(name) is not table:
                engine.set(f"model.{name}", table)
                engine.tables[name] = table
        parameters, recordings = self._each(plan.parameters), self._each(plan.recording)
        self.equations = plan.equations(parameters[0])
        self._send([engine.initial])
        self._send([each.initial_state() for each in parameters])
        pairs = zip(
            cycle(recordings),
            cycle(parameters),
            range(max(len(recordings), len(parameters))),
            strict=False,
        )
        self._send([recording.values(each) for recording, each, _ in pairs])
        engine.set("model._noise_key", self.keys)
        # While nothing tells the trials apart, the first stands for all.
        alike = self.manifest.tile and len(parameters) == len(recordings) == 1
        self.active = 1 if alike else self.places

    def _enter(self, settings: list[Settings], now: int, length: int) -> None:
        if self.active < self.places and (len(settings) > 1 or settings[0].random):
            first = self.engine.get(self.state, 1)
            self._send([{name: array[0] for name, array in zip(self.state, first, strict=True)}])
            self.engine.set("model._noise_key", self.keys)
            for logs in self.events.values():
                logs[:] = [
                    log + np.array([trial, 0]) for log in logs for trial in range(self.places)
                ]
            self.active = self.places
        parameters = [each.parameters for each in settings]
        if list(map(id, parameters)) != list(map(id, self.sent)):
            self._send(_changes(parameters, self.sent))
            self.sent = parameters
        self._send([each.stimulus for each in settings])
        self.engine.set("model._epoch_start", now)
        self.engine.set("model._epoch_steps", length)

    def _calls(self, roles: Mapping[str, tuple[int, int]]) -> list[Call]:
        objects = enumerate(self.manifest.objects)
        return [Call(index, *roles[info.role]) for index, info in objects if info.role in roles]

    def _dynamics(self, start: int, varies: bool) -> list[Call]:
        calls = []
        for index, info in enumerate(self.manifest.objects):
            if info.role == "once":
                calls.append(Call(index, start, limits.STEPS + 1))
            elif info.role == "model" or (info.role == "drive" and varies):
                period = round(info.dt / self.plan.dt) if info.dt else 1
                if info.dt and abs(period * self.plan.dt - info.dt) > 1e-9 * info.dt:
                    raise InputError("must divide the step of each of the model's objects", ("dt",))
                calls.append(Call(index, start + -start % period, period))
        return calls

    def _taps(self, outputs: list[Output], first: int, period: int, samples: int) -> list[Tap]:
        columns = self.manifest.columns
        return [
            Tap(name, first, period, samples, o.keep) for o in outputs for name in columns[o.name]
        ]

    def _columns(self, outputs: list[Output], answers: list[np.ndarray]) -> list[np.ndarray]:
        """Each output's answers side by side, taken off the front of `answers`."""
        joined = []
        for output in outputs:
            count = len(self.manifest.columns[output.name])
            parts, answers[:] = answers[:count], answers[count:]
            joined.append((parts[0] if count == 1 else np.concatenate(parts, -1))[: self.count])
        return joined

    def _store(self, output: Output, at: int, values: np.ndarray) -> None:
        values = values if output.readout.dim else values[..., 0]
        place = self.out[output.name][:, at : at + values.shape[1]]
        place[:] = values if output.readout.scale == 1 else values / output.readout.scale

    def _blank(self, kind: str, along: slice) -> None:
        for output in self.outputs[kind]:
            self.out[output.name][:, along] = np.nan

    def _advance(self, start: int, stop: int, varies: bool, averaging: bool) -> None:
        every, sampled = self.plan.every, self.outputs["samples"]
        for begin in range(start, stop, self.slice_steps):
            end = min(begin + self.slice_steps, stop)
            first, samples = (begin // every + 1) * every, end // every - begin // every
            outputs = sampled if samples else []
            roles = _roles(outputs, "samples", first, every)
            if averaging:
                roles.update(_roles(self.outputs["means"], "means", begin + 1, 1))
            taps = self._taps(outputs, first, every, samples)
            taps += self._taps(self.outputs["events"], begin + 1, 1, 0)
            dynamics = self._dynamics(begin, varies)
            answers = self.engine.advance(
                Advance(begin, end, self.active, dynamics, self._calls(roles), taps)
            )
            for output, values in zip(outputs, self._columns(outputs, answers), strict=True):
                self._store(output, first // every, values)
            for logs, log in zip(self.events.values(), answers, strict=True):
                logs.append(log)
            self.tick(self.count * (end - begin) / self.total)

    def _observe(self, step: int, outputs: list[Output], roles: Any) -> list[np.ndarray]:
        taps = self._taps(outputs, step, 1, 1)
        command = Advance(step - 1, step, self.active, [], self._calls(roles), taps)
        return self._columns(outputs, self.engine.advance(command))

    def _sample_now(self, step: int, outputs: list[Output], at: int) -> None:
        if outputs:
            found = self._observe(step, outputs, _roles(outputs, "samples", step, 1))
            for output, values in zip(outputs, found, strict=True):
                self._store(output, at, values)

    def _average(self, start: int, stop: int, varies: bool, index: int) -> None:
        outputs = self.outputs["means"]
        self._send([{name: 0 for o in outputs for name in self.manifest.columns[o.name]}])
        self._advance(start, stop, varies, averaging=True)
        for output, sums in zip(outputs, self._observe(stop, outputs, {}), strict=True):
            if output.readout.circular:
                cosine, sine = np.split(sums, 2, axis=-1)
                self._store(output, index, wrapped(np.degrees(np.arctan2(sine, cosine))))
            else:
                self._store(output, index, sums / (stop - start))

    def _check_state(self, step: int) -> None:
        names = sorted(self.equations.diff_eq_names)
        arrays = self.engine.get([f"model.{name}" for name in names], min(self.active, self.count))
        for name, values in zip(names, arrays, strict=True):
            worst = int(np.argmax(np.abs(values).max(axis=1)))
            try:
                when = f"by {step * self.plan.dt:g} s"
                self.plan.model.check_state(name, values[worst], self.equations[name].dim, when)
            except SimulationError as error:
                at = ", ".join(f"{key} = {as_text(v)}" for key, v in self.names[worst].items())
                raise SimulationError(f"{error}{at and f' (At {at}.)'}") from None

    def _times(self, logs: list[np.ndarray]) -> list[np.ndarray]:
        log = np.concatenate([np.empty((0, 2), np.int64), *logs])
        log = log[np.lexsort(log.T[::-1])]
        # An event is seen after its step, and dated by the step's start, as Brian2 dates spikes.
        times = np.round((log[:, 1] - 1) * self.plan.dt, 12)
        by_trial = np.split(times, np.searchsorted(log[:, 0], np.arange(1, self.active)))
        return (by_trial * self.count)[: self.count]


def _roles(outputs: list[Output], kind: str, first: int, period: int) -> dict[str, tuple[int, int]]:
    """When to run the observers that these outputs need."""
    sources = {output.readout.source for output in outputs}
    roles = (sources - {"model"}) | {f"{source}.{kind}" for source in sources}
    return dict.fromkeys(roles, (first, period))


def _changes(now: list[dict[str, Any]], before: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`now` without the values that stay as they were. A list of one stands for all trials."""
    if not before:
        return now
    count = max(len(now), len(before))
    pairs = list(zip(now * (count // len(now)), before * (count // len(before)), strict=True))
    keys = [
        key
        for key in now[0]
        if any(type(a[key]) is not float or a[key] != b[key] for a, b in pairs)
    ]
    trimmed = {id(row): {key: row[key] for key in keys} for row in now}
    return [trimmed[id(row)] for row in now]
