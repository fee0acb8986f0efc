"""A protocol with its arithmetic done: what each run must do, and what it must keep."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from brian2.units import ms
from numpy.typing import NDArray

from brian_dendmem import limits
from brian_dendmem.codegen.usage import names_used
from brian_dendmem.engine.build import Call
from brian_dendmem.engine.builder import Builder, Start, Values, of_group
from brian_dendmem.engine.makers import is_class
from brian_dendmem.errors import InputError, under, unknown
from brian_dendmem.parameters.arithmetic import Names, evaluate, names_in
from brian_dendmem.parameters.units import as_text, require_dimension
from brian_dendmem.protocols import arguments, inputs
from brian_dendmem.protocols.description import Description
from brian_dendmem.protocols.outputs import Coordinates, Output, Quantities, outputs_of
from brian_dendmem.protocols.runs import Runs
from brian_dendmem.protocols.timeline import Slot, epoch_steps, unroll, used_by, whole_steps
from brian_dendmem.result_files import EPOCH_LABELS
from brian_dendmem.sweeps.fingerprints import digest

_DIMENSIONS = ("trial", "time", *EPOCH_LABELS, "dt")
_MEMO_BYTES = 2**27


class EpochValues(NamedTuple):
    """One trial's variables in one epoch, where they are not those of its start."""

    variables: Values  # from `set` and `noise`
    stimuli: inputs.Stimuli


class Plan:
    """Evaluates a protocol piece by piece, each piece once for the values that it depends on."""

    def __init__(self, description: Description, seed: int, builder: Builder | None = None) -> None:
        self.description, self.builder = description, builder or Builder()
        self.schedule = schedule = description.schedule()
        self.runs = runs = Runs(description, schedule, seed)
        self.first_row = first = runs.first()
        self._memo: dict[tuple[Any, ...], Any] = {}
        self._memo_size = 16

        self._options = schedule.record.model_extra or {}
        self.record_names = sorted(names_in(self._options) & first.keys())
        self._sort_model_values(names_in([_texts(schedule.epochs), self._options]))
        self.first_start = self.start(first)
        build = self.first_start.build
        self.dt = build.dt
        size = sum(each.size for each in build.arrays.values())
        self._memo_size = max(16, min(20_000, _MEMO_BYTES // (8 * size)))

        quantities = self.quantities(first)
        self.outputs = self.outputs_at(first)
        self.coordinates = self.coordinates_at(first)
        self.reserved = {
            *(*_DIMENSIONS, *schedule.scores),
            *(name for each in quantities.values() for name in each.labels()),
            *(each.prefix + name for each in quantities.values() for name in each.own),
            *(name for output in self.outputs for name in (output.name, *output.dims)),
        }
        self.slots = unroll(schedule.epochs, self.reserved | first.keys())
        self.templates = {slot.key: slot for slot in self.slots}
        self.epoch_names = {
            key: (sorted(names_in([epoch.set, epoch.noise])), sorted(names_in(epoch.stimulus)))
            for key, (epoch, _, _) in self.templates.items()
        }
        self._targets = {}
        for key, slot in self.templates.items():
            with under(*key, "stimulus"):
                self._targets[key] = inputs.targets(build, slot.epoch.stimulus)
        self.drives, self.driven = inputs.drives_for(build, self._targets.values())
        self._lay_out_time()

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.description, self.runs.seed)

    def for_run(self, seed: int, builder: Builder) -> Self:
        """The plan under another seed, for the model as it is now."""
        plan = object.__new__(type(self))
        vars(plan).update(vars(self), runs=copy(self.runs), builder=builder)
        plan.runs.seed = seed
        start, was = plan._make_start(self.first_row), self.first_start
        if start.build is was.build and start.digest(start.changes) == was.digest(was.changes):
            return plan
        plan = type(self)(self.description, seed, builder)
        if not start.build.is_declared and (now := start.digest(start.values)) != was.digest(
            was.values
        ):
            again = type(self)(self.description, seed).first_start
            if again.digest(again.values) != now:
                raise InputError(
                    "comes out differently each time that it is built, so no seed could repeat it. "
                    "Draw with rand(), or with np.random's own functions, or seed your generator.",
                    ("model",),
                )
        return plan

    def start(self, row: Names) -> Start:
        """The model, and its values, as a trial begins."""
        return self._once("model", self.model_names, row, lambda: self._make_start(row))

    def tables(self, row: Names) -> Values:
        """The arrays that a batch shares, such as its weights."""

        def make() -> Values:
            with under("model"):
                return start.tables()

        start = self.start(row)
        return self._once("tables", self.model_names, row, make, keep=False)

    def quantities(self, row: Names) -> dict[str, Quantities]:
        """What each group can record."""

        def make() -> dict[str, Quantities]:
            groups, found = start.build.groups, {}
            options = inputs.by_group(self._options, groups)
            with under("record"):
                for key in self._options:
                    self._check_option(key, groups)
                for label in groups:
                    try:
                        found[label] = Quantities(start, label, options.get(label, {}), row)
                    except InputError as error:
                        raise of_group(error, label) from None
            return found

        start = self.start(row)
        return self._once(("record", start.shape), self.record_names, row, make)

    def readout_values(self, row: Names) -> Values:
        """The variables that place a trial's readouts, such as its windows."""

        def make() -> Values:
            return {
                f"{each.group.name}_{name}": np.tile(value, each.copies)
                for label, each in self.quantities(row).items()
                if each.observables
                for name, value in each.observables.values(
                    self.start(row).parameters[label]
                ).items()
            }

        if not any(output.readout.source for output in self.outputs):
            return {}
        return self._once("readouts", [*self.model_names, *self.record_names], row, make)

    def outputs_at(self, row: Names) -> list[Output]:
        """The result's variables, as one run would have them."""
        quantities = self.quantities(row)
        with under("record"):
            return outputs_of(self.schedule.record, quantities)

    def outputs_for(self, row: Names) -> list[Output]:
        """The same, worked out only where a run's model is not the first one's shape."""
        shape = self.start(row).shape
        if shape == self.first_start.shape:
            return self.outputs
        return self._once(("outputs", shape), (), row, lambda: self.outputs_at(row))

    def coordinates_at(self, row: Names) -> Coordinates:
        """The labels along their dimensions."""
        used = {dim for output in self.outputs for dim in output.dims}
        labels = (item for each in self.quantities(row).values() for item in each.labels().items())
        return {name: label for name, label in labels if label[0] in used}

    def epoch(self, slot: Slot, row: Names) -> EpochValues:
        """One trial's variables in one epoch."""
        epoch, start = slot.epoch, self.start(row)
        names = {**row, **slot.repeats} if slot.repeats else row
        set_names, stimulus_names = (
            [name for name in part if name in names] for part in self.epoch_names[slot.key]
        )

        def variables() -> Values:
            with under(*slot.key):
                return inputs.variables(start, epoch, names, self.live(start))

        def stimuli() -> inputs.Stimuli:
            with under(*slot.key, "stimulus"):
                return inputs.stimuli(start, self.driven, self._targets[slot.key], names)

        values = _UNCHANGED
        if epoch.set or epoch.noise is not None:
            tag: Any = slot.key, "set"
            used = [*self.model_names, *set_names]
            if not epoch.set:  # then all conditions of one shape share the values
                tag, used = (slot.key, "noise", start.shape), set_names
            values = self._once(tag, used, names, variables)
        found = self._once((slot.key, start.shape), stimulus_names, names, stimuli)
        if epoch.set and (both := values.keys() & found.values.keys()):
            problem = (
                f"sets {min(both).partition('.')[2]}, as the protocol's stimuli do. Keep one way."
            )
            raise InputError(problem, (*slot.key, "set"))
        return EpochValues(values, found)

    def live(self, start: Start) -> list[str]:
        """The keys of the variables that the model's code uses, or that are recorded."""

        def make() -> list[str]:
            build, keys = start.build, set(start.build.used)
            for output in self.outputs:
                group = build.groups[output.observer.group]
                names = names_used(" ".join(output.readout.expressions), group.variables)
                keys.update(filter(None, (build.key(group, name) for name in names)))
            return sorted(keys & build.arrays.keys())

        return self._once(("live", start.shape), (), {}, make)

    def identity(self, rows: Iterable[Names]) -> str:
        """Equal only if these runs compute the same, as far as the model has a say."""
        parts: list[object] = []
        tables: dict[int, tuple[np.ndarray, str]] = {}
        for row in {tuple(float(row[n]) for n in self.model_names): row for row in rows}.values():
            start = self.start(row)
            for table in self.tables(row).values():
                if id(table) not in tables:
                    tables = {} if len(tables) > 16 else tables
                    tables[id(table)] = table, digest(table)
                parts.append(tables[id(table)][1])
            parts.append(start.digest(self.live(start)))
        return digest(*parts)

    def steps(self, condition: int) -> NDArray[np.int64]:
        """The length of each epoch in one condition."""
        if self.epoch_steps.size == len(self.slots):
            return self.epoch_steps.reshape(-1)
        index = np.unravel_index(condition, self.runs.shape)
        sizes = self.epoch_steps.shape
        return self.epoch_steps[tuple(at % size for at, size in zip(index, sizes, strict=False))]

    def shape_of(self, output: Output) -> tuple[int, ...]:
        """One trial's share of a variable."""
        along = {"samples": [self.samples], "events": []}.get(output.kind, [len(self.slots)])
        return (*along, *output.shape)

    @cached_property
    def trial_bytes(self) -> int:
        """One trial's share of the result, less any events."""
        return 8 * sum(math.prod(self.shape_of(output)) for output in self.outputs)

    @cached_property
    def mean_length(self) -> float:
        """A trial's steps, in a condition of average length."""
        return float(self.epoch_steps.sum(axis=-1).mean())

    def _sort_model_values(self, used_elsewhere: set[str]) -> None:
        """Find what the model's values depend on, and evaluate those that never change."""
        model, runs, settings = self.description.model, self.runs, _settings(self.schedule.epochs)
        constants = model.values.get("constants", {}) if is_class(model.maker) else {}
        fields = {*arguments.names_taken(model.maker), *constants}
        uneven = [(k, v) for k, v in settings if k in fields and isinstance(v, list | dict)]
        # An epoch may fill a table from these, which trials side by side must share.
        self.table_names = sorted(names_in([value for _, value in uneven]) & self.first_row.keys())
        with under("model"):
            self.model = model.with_terms(self.first_row, dict(uneven))
        maker, given = self.model
        spare = runs.draws.keys() - used_elsewhere - names_in({**given, "initial": None})
        spare |= runs.draws.keys() & set(constants)
        self._named = [
            name for name in arguments.names_taken(maker) if name in {*runs.axes, *spare}
        ]
        for name in [name for name in self._named if isinstance(given.get(name), dict | list)]:
            if name not in names_in(given[name]):
                problem = (
                    f"would be replaced by the one number {name}. Use that name in it, or drop it."
                )
                raise InputError(problem, ("model", name))
            self._named.remove(name)
        self.model_names = sorted({*self._named, *names_in(given)} & self.first_row.keys())
        self._settings = {key: value for key, value in given.items() if "." in key}
        given = {k: v for k, v in given.items() if k not in self._settings and k not in self._named}
        self._varying = {k: v for k, v in given.items() if names_in(v) & self.first_row.keys()}
        with under("model"):
            constant = {key: value for key, value in given.items() if key not in self._varying}
            self._constant = arguments.evaluated(maker, constant, {})
        self._dt = None
        if self.description.dt is not None:
            with under("dt"):
                self._dt = float(require_dimension(evaluate(self.description.dt), 1 * ms))
                if not 1e-12 < self._dt < 1e6:
                    raise InputError("must be positive, and between a picosecond and days")

    def _make_start(self, row: Names) -> Start:
        maker, names = self.model.maker, {n: row[n] for n in self.model_names}
        try:
            values = {**self._varying, **{name: row[name] for name in self._named}}
            values = {**self._constant, **arguments.evaluated(maker, values, names)}
            start = self.builder.start(Call(maker, values, self._dt, self.runs.seed))
            if self._settings:
                start = start.merged(start.changed(self._settings, names, running=False))
                start.check_step({})
        except InputError as error:
            name = error.key[0] if error.key else None
            section = (
                "model"
                if name not in self._named
                else "sweep"
                if name in self.runs.axes
                else "draw"
            )
            raise InputError(error.problem, (section, *error.key)) from None
        if self._dt is not None and not math.isclose(start.build.given_dt or 0, self._dt):
            problem = "is the default clock's step, which the model does not leave to it. Drop it."
            raise InputError(problem, ("dt",))
        return start

    def _check_option(self, key: str, groups: Mapping[str, Any]) -> None:
        label, _, name = key.rpartition(".")
        if (label in groups and label) or (key in groups and isinstance(self._options[key], dict)):
            return
        own = groups[""].Observables.model_fields if "" in groups else {}
        if name not in own or label:
            known = [*type(self.schedule.record).model_fields, *own]
            raise unknown(
                "key", key, [*known, *(f"{each}.{name}" for each in groups if each)], (key,)
            )

    def _once[T](
        self, tag: Any, used: Iterable[str], names: Names, make: Callable[[], T], keep: bool = True
    ) -> T:
        key = (tag, *[float(names[name]) for name in used])
        if (found := self._memo.get(key)) is None:
            try:
                found = make()
            except InputError as error:
                values = ", ".join(
                    f"{name} = {as_text(names[name])}" for name in dict.fromkeys(used)
                )
                at = "" if "(At " in error.problem else values and f" (At {values}.)"
                raise InputError(error.problem + at, error.key) from None
            if len(self._memo) > self._memo_size:
                self._memo = {}
            if keep:
                self._memo[key] = found
        return found

    def _lay_out_time(self) -> None:
        record = self.schedule.record
        self.epoch_steps = epoch_steps(self.slots, self.runs, self.dt)
        self.total_steps = int(self.epoch_steps.sum(axis=-1).max())
        if not 0 < self.total_steps <= limits.STEPS:
            raise InputError(f"must last from 1 to {limits.STEPS:,} steps in all", ("epochs",))

        with under("record", "every"):
            self.every = max(1, round(0.01 / self.dt))
            if record.every is not None:
                self.every = int(whole_steps(record.every, self.dt, {}, least=1))
            self.samples = -(-self.total_steps // self.every) + 1
            if self.samples > limits.SAMPLES and any(o.kind == "samples" for o in self.outputs):
                raise InputError(f"makes over {limits.SAMPLES:,} samples. Record less often.")
        self.mean_steps = self.total_steps
        if record.epoch_means and record.epoch_means.last is not None:
            with under("record", "epoch_means", "last"):
                self.mean_steps = int(whole_steps(record.epoch_means.last, self.dt, {}, least=1))


_UNCHANGED: Values = {}


def _settings(entries: Any) -> Iterator[tuple[str, Any]]:
    """All that some epochs set, with those in their repeats."""
    for each in entries:
        yield from _settings(each.epochs) if hasattr(each, "repeat") else each.set.items()


def _texts(entries: Any) -> list[Any]:
    """The names in the arithmetic of some epochs, with those of the epochs in their repeats."""
    return [
        _texts(each.epochs) if hasattr(each, "repeat") else list(used_by(each)) for each in entries
    ]
