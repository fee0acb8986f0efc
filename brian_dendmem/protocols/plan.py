"""A protocol with its arithmetic done: what each run must do, and what it must keep."""

import itertools
import math
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from brian2.units import ms
from numpy.typing import NDArray

from brian_dendmem import limits
from brian_dendmem.errors import InputError, suggestion, under, unknown
from brian_dendmem.parameters.arithmetic import Names, evaluate, names_in
from brian_dendmem.parameters.units import as_text, require_dimension
from brian_dendmem.protocols.conditions import Conditions
from brian_dendmem.protocols.description import Description
from brian_dendmem.protocols.outputs import Output, outputs_of
from brian_dendmem.protocols.task import SCORES, score
from brian_dendmem.protocols.timeline import Slot, epoch_steps, unroll, used_by, whole_steps
from brian_dendmem.result_files import EPOCH_LABELS

T = TypeVar("T")

_DIMENSIONS = ("trial", "time", *EPOCH_LABELS, "dt")
_CHECKS = 5000  # epochs tried before a run; the rest are checked as they come


class Settings(NamedTuple):
    """One trial's variables in one epoch."""

    parameters: dict[str, Any]
    stimulus: dict[str, Any]
    varies: bool  # whether the stimulus changes within the epoch
    random: bool  # whether trials of one condition part ways here


class Plan:
    """Evaluates a protocol piece by piece, each piece once for the values that it depends on."""

    def __init__(self, description: Description, seed: int = 0) -> None:
        self.description = description
        entries, self.record = description.expanded()
        self.model, given = description.model
        self.conditions = conditions = Conditions(description, seed)
        self._memo: dict[tuple[Any, ...], Any] = {}
        self._memo_size = 1000

        fields = self.model.Parameters.model_fields
        self._swept = [name for name in conditions.axes if name in fields]
        self._model_names = sorted({*self._swept, *names_in(given)} & set(conditions.axes))
        self._varying = {k: v for k, v in given.items() if names_in(v) & conditions.axes.keys()}
        with under("model"):
            constant = {key: value for key, value in given.items() if key not in self._varying}
            self._constant = self.model.Parameters.evaluated(constant, {})
        with under("dt"):
            dt = self.model.default_dt if description.dt is None else evaluate(description.dt)
            self.dt_with_unit = require_dimension(dt, 1 * ms)
            if not 1e-12 < (dt := float(dt)) < 1e6:
                raise InputError("must be positive, and between a picosecond and days")
            self.dt = dt

        self._first = first = conditions.trial_names(range(1))[1][0]
        self._options = self.record.model_extra or {}
        for key in self._options.keys() - self.model.Recording.model_fields.keys():
            known = [*type(self.record).model_fields, *self.model.Recording.model_fields]
            raise unknown("key", key, known, ("record", key))
        self._record_names = sorted(names_in(self._options) & first.keys())
        self.first_parameters, self.first_recording = self.parameters(first), self.recording(first)
        self._memo_size = max(16, min(20_000, 2**22 // self.first_parameters.neurons))
        self.outputs = self._outputs(first)
        with under("record"):
            self.coordinates = self.first_recording.coordinates(self.first_parameters)

        reserved = {
            *_DIMENSIONS,
            *self.coordinates,
            *self.first_recording.readouts(self.first_parameters),
            *(name for output in self.outputs for name in (output.name, *output.dims)),
        }
        self.slots = unroll(entries, reserved | first.keys())
        self._templates = {slot.key: slot for slot in self.slots}
        self._epoch_names = {
            key: (sorted(names_in([epoch.set, epoch.noise])), sorted(names_in(epoch.stimulus)))
            for key, (epoch, _, _) in self._templates.items()
        }
        self._reserved = reserved | set(self.scalars)
        stimuli = [slot.epoch.stimulus for slot in self._templates.values()]
        self.drive = self.model.Drive(self.model.Drive.layout_for(stimuli))
        self._lay_out_time()

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.description, self.conditions.seed)

    def seeded(self, seed: int) -> Self:
        """The same plan under another seed. The two share what they have evaluated."""
        plan = object.__new__(type(self))
        vars(plan).update(vars(self), conditions=copy(self.conditions))
        plan.conditions.seed = seed
        return plan

    def parameters(self, names: Names) -> Any:
        """The model's parameters in one condition."""

        def make() -> Any:
            swept = {name: names[name] for name in self._model_names}
            values = {**self._varying, **{name: names[name] for name in self._swept}}
            try:
                values = self.model.Parameters.evaluated(values, swept)
                parameters = self.model.Parameters.from_evaluated({**self._constant, **values})
                parameters.check_step(self.dt_with_unit)
            except InputError as error:
                section = "sweep" if set(error.key[:1]) & set(self._swept) else "model"
                raise InputError(error.problem, (section, *error.key)) from None
            return parameters

        return self._once("model", self._model_names, names, make)

    def tables(self, names: Names) -> dict[str, np.ndarray]:
        """The arrays that a batch shares, such as its weights."""

        def make() -> dict[str, np.ndarray]:
            with under("model"):
                return parameters.tables()

        parameters = self.parameters(names)
        return self._once("tables", self._model_names, names, make, keep=False)

    def recording(self, names: Names) -> Any:
        """The model's own options under ``record``, for one trial."""

        def make() -> Any:
            with under("record"):
                return self.model.Recording.parse(self._options, names)

        return self._once("record", self._record_names, names, make)

    def settings(self, slot: Slot, names: Names) -> Settings:
        """One trial's variables in one epoch."""
        epoch, parameters = slot.epoch, self.parameters(names)
        names = {**names, **slot.repeats} if slot.repeats else names
        set_names, stimulus_names = (
            [name for name in part if name in names] for part in self._epoch_names[slot.key]
        )

        def variables() -> dict[str, Any]:
            with under(*slot.key):
                with under("noise"):
                    noise = evaluate(epoch.noise, names)
                noise = self.model.checked_noise(noise, "noise") if epoch.noise else 0
                with under("set"):
                    now = self._changed(parameters, epoch.set, names)
            return {**self._numbers(now), "sigma": float(noise)}

        def stimulus() -> tuple[dict[str, Any], bool, bool]:
            stimuli = []
            with under(*slot.key, "stimulus"):
                for index, given in enumerate(epoch.stimulus):
                    with under(*[index][: len(epoch.stimulus) - 1]):
                        stimuli.append(self.drive.Stimulus.parse(given, names))
                values = self.drive.values(stimuli, parameters, self.dt)
            return values, self.drive.varies(stimuli), self.drive.is_random(stimuli)

        # Epochs that change nothing share one set of values.
        tag = (slot.key, "set") if epoch.set or epoch.noise else "unchanged"
        values = self._once(tag, [*self._model_names, *set_names], names, variables)
        sizes = [getattr(parameters, name) for name in parameters.sizes]
        inputs, varies, random = self._once((slot.key, *sizes), stimulus_names, names, stimulus)
        return Settings(values, inputs, varies, random or values["sigma"] != 0)

    def steps(self, condition: int) -> NDArray[np.int64]:
        """The length of each epoch in one condition."""
        shape = self.conditions.shape
        index = np.unravel_index(condition, shape)
        return np.broadcast_to(self.epoch_steps, (*shape, len(self.slots)))[index]

    def equations(self, parameters: Any) -> Any:
        """The model's equations, for these parameters' sizes."""
        sizes = {name: getattr(parameters, name) for name in parameters.sizes}
        with under("model"):
            return self._once(
                "equations", sorted(sizes), sizes, lambda: self.model.compose(parameters)
            )

    @cached_property
    def scalars(self) -> dict[str, str]:
        """The units of the variables with one value per trial, other than draws."""
        return SCORES if self.description.task else {}

    def scores(
        self, runs: range, names: list[dict[str, Any]], chunk: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """Those variables, from what was recorded in `runs`."""
        if not self.description.task:
            return {}
        before_response = [self.steps(run // self.conditions.trials)[:-1].sum() for run in runs]
        counted = np.array(before_response) // self.every + 1
        return score(names, chunk["location_end"][:, -1], chunk["ring_norm"], counted)

    def shape_of(self, output: Output) -> tuple[int, ...]:
        """One trial's share of a variable. A list of events has its length only after the run."""
        if output.kind == "events":
            return (0,)
        along = self.samples if output.kind == "samples" else len(self.slots)
        return (along, output.width) if output.readout.dim else (along,)

    @cached_property
    def trial_bytes(self) -> int:
        """One trial's share of the result, less any events."""
        return 8 * sum(math.prod(self.shape_of(output)) for output in self.outputs)

    @cached_property
    def neuron_steps(self) -> float:
        """One trial's work, in a condition of average length and the first one's size."""
        return float(self.epoch_steps.sum(axis=-1).mean()) * self.first_parameters.neurons

    def check(self) -> None:
        """Evaluate the conditions ahead of a run, so that bad values are found at once."""
        if self.trial_bytes > limits.TRIAL_BYTES or (
            self.trial_bytes * self.conditions.runs > limits.RESULT_BYTES
        ):
            raise InputError(
                f"the result would take {self.trial_bytes * self.conditions.runs / 1e9:,.1f} GB, "
                f"and {self.trial_bytes / 1e9:,.2f} GB a trial. Record less often, fewer "
                "quantities or neurons, or fewer trials.",
                ("record", "every"),
            )
        probes = self.conditions.probes
        for names in probes([*self._model_names, *self._record_names]):
            names = {**self._first, **names}
            parameters = self.parameters(names)
            same = [
                getattr(parameters, n) == getattr(self.first_parameters, n)
                for n in parameters.sizes
            ]
            if (self._record_names or not all(same)) and self._outputs(names) != self.outputs:
                raise InputError(
                    "has a different shape in each condition. Record only quantities whose size "
                    "is not swept, or run each size on its own.",
                    ("record",),
                )
        ends = list(probes(self._model_names))
        for names in (ends[0], ends[-1]):
            self.tables(names)
        others = self.slots[:: -max(1, len(self.slots) // 500)]
        slots = [*self._templates.values(), *others]
        tried = {}
        for key, (epoch, _, _) in self._templates.items():
            used = used_by(epoch) | set(self._model_names if epoch.set else ())
            some = itertools.islice(probes(used), max(4, _CHECKS // len(slots)))
            tried[key] = [{**self._first, **names} for names in some]
        for slot in slots:
            for names in tried[slot.key]:
                self.settings(slot, names)
        self._check_names(self._reserved)

    def _once(
        self, tag: Any, used: Iterable[str], names: Names, make: Callable[[], T], keep: bool = True
    ) -> T:
        key = (tag, *(float(names[name]) for name in used))
        if (found := self._memo.get(key)) is None:
            try:
                found = make()
            except InputError as error:
                values = ", ".join(
                    f"{name} = {as_text(names[name])}" for name in dict.fromkeys(used)
                )
                raise InputError(
                    error.problem + (values and f" (At {values}.)"), error.key
                ) from None
            if len(self._memo) > self._memo_size:
                self._memo = {}
            if keep:
                self._memo[key] = found
        return found

    def _outputs(self, names: Names) -> list[Output]:
        parameters, recording = self.parameters(names), self.recording(names)
        equations = self.equations(parameters)
        with under("record"):
            return outputs_of(self.record, recording, parameters, equations)

    def _numbers(self, parameters: Any) -> dict[str, Any]:
        """The variables that the parameters decide, in SI."""
        numbers: dict[str, Any] = {}
        for name, given in parameters.values().items():
            value = np.asarray(given, float)
            if value.ndim and value.size not in (1, parameters.neurons):
                problem = "must be one value. To try several, sweep it."
                raise InputError(problem, ("model", name))
            numbers[name] = value if value.ndim else value.item()
        return numbers

    def _changed(self, parameters: Any, changes: dict[str, Any], names: Names) -> Any:
        if not changes:
            return parameters
        for name in changes.keys() & {*parameters.sizes, *parameters.fixed}:
            raise InputError(
                "cannot change during a run. Put it under model, or sweep it.", (name,)
            )
        changed = parameters.replace(**parameters.evaluated(changes, names))
        changed.check_step(self.dt_with_unit)
        return changed

    def _check_names(self, reserved: set[str]) -> None:
        used = {
            *self._model_names,
            *self._record_names,
            *(["pair"] if self.description.task else []),
        }.union(*(used_by(slot.epoch) for slot in self._templates.values()))
        for section, names in (("sweep", self.conditions.axes), ("draw", self.conditions.draws)):
            for name in names:
                if name in reserved:
                    problem = (
                        "is also a quantity or a dimension of the result. Choose another name."
                    )
                    raise InputError(problem, (section, name))
                if name not in used:
                    hint = suggestion(name, self.model.Parameters.model_fields)
                    problem = f"is used nowhere. Use it, or remove it. {hint}".strip()
                    raise InputError(problem, (section, name))

    def _lay_out_time(self) -> None:
        record = self.record
        self.epoch_steps = epoch_steps(self.slots, self.conditions, self.dt)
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
