"""A protocol as plain, immutable data. Its arithmetic is evaluated later, by `Plan`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from brian_dendmem import limits
from brian_dendmem.engine.makers import is_class
from brian_dendmem.errors import InputError, shorten, under
from brian_dendmem.parameters.frozen import Strict
from brian_dendmem.parameters.weights import exported
from brian_dendmem.protocols.presets import ModelChoice, choose_model
from brian_dendmem.protocols.ranges import Number, Series, Whole, listed, number, typed, whole
from brian_dendmem.protocols.runs import Schedule
from brian_dendmem.protocols.task import Task
from brian_dendmem.protocols.yaml_io import Places


def _mapping(value: Any) -> dict[str, Any]:
    if not isinstance(values := typed(value), dict):
        raise InputError(f"expected keys and values, as in {{key: value}}, but is {shorten(value)}")
    return values


def _noise(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: number(item) for name, item in value.items() if item is not None}
    return number(value)


def _text(value: Any) -> Any:
    if isinstance(value, str) and "\0" in value:
        raise InputError("holds a null character. Remove it.")
    return value


Values = Annotated[dict[str, Any], PlainValidator(_mapping)]
Text = Annotated[str, BeforeValidator(_text)]
QuantityNames = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Stimulus(Strict):
    """One stimulus, with the keys that the model takes. A plain dict serves as well."""

    model_config = ConfigDict(extra="allow")


class Epoch(Strict):
    """A stretch of time. `stimulus`, `noise` and `set` hold for this epoch only.

    Parameters
    ----------
    duration
        A whole number of time steps.
    stimulus
        One stimulus, or a list that is summed.
    noise
        The noise's strength, sigma; in a network, one for all its groups, or one for each name.
    set
        Parameters and variables that differ from the model's.
    """

    name: Text = ""
    duration: Number
    stimulus: Annotated[tuple[Values, ...], BeforeValidator(listed)] = Field(
        (), max_length=limits.STIMULI
    )
    noise: Annotated[Any, PlainValidator(_noise)] = None
    set: Values = Field({})

    def plain(self) -> dict[str, Any]:
        values = super().plain()
        if len(self.stimulus) == 1:
            (values["stimulus"],) = values["stimulus"]
        return values


def _epochs(value: Any) -> tuple[Epoch | Repeat, ...]:
    parsed = []
    for index, entry in enumerate(listed(value)):
        with under(index):
            if isinstance(entry, Mapping):
                entry = (Repeat if {"repeat", "epochs"} & entry.keys() else Epoch)(**entry)
            if not isinstance(entry, Epoch | Repeat):
                raise InputError(f"expected an epoch, such as {{duration: 1 s}}: {shorten(entry)}")
            parsed.append(entry)
    if not parsed:
        raise InputError("is empty. Add an epoch, such as {duration: 1 s}.")
    return tuple(parsed)


Epochs = Annotated[tuple[Any, ...], PlainValidator(_epochs)]


class _Named(Strict):
    repeat: dict[str, Series] = Field(min_length=1)


def _repetitions(value: Any) -> int | dict[str, Any]:
    if isinstance(value, Mapping):
        try:
            return _Named(repeat=value).repeat
        except InputError as error:
            raise InputError(error.problem, error.key[1:]) from None
    if whole(value) < 1:
        raise InputError("must be at least 1")
    return whole(value)


class Repeat(Strict):
    """Epochs that run again and again, carrying the state on.

    `repeat` is a count, or gives each name a list or `Range`. Several names advance together.
    """

    repeat: Annotated[Any, PlainValidator(_repetitions)]
    epochs: Epochs


class Draw(Strict):
    """A value drawn for each trial: ``uniform=(low, high)``, ``normal=(mean, sd)`` or `choice`."""

    uniform: tuple[Number, Number] | None = None
    normal: tuple[Number, Number] | None = None
    choice: Series = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise InputError("needs exactly one of uniform, normal and choice")
        return self


class EpochMeans(Strict):
    """Quantities averaged over every step of each epoch, or of its `last` stretch."""

    quantities: QuantityNames = Field(min_length=1)
    last: Number = None


class Record(Strict):
    """What to keep. Further keys are the model's own, such as the ring's ``windows``.

    Parameters
    ----------
    every
        Time between samples of `quantities`; by default 10 ms, or the nearest whole steps.
    epoch_means
        Stored as ``<quantity>_mean``.
    epoch_ends
        Quantities at the end of each epoch, stored as ``<quantity>_end``.
    """

    model_config = ConfigDict(extra="allow")

    every: Number = None
    quantities: QuantityNames = ()
    epoch_means: EpochMeans | None = None
    epoch_ends: QuantityNames = ()

    def __init__(self, /, **values: Any) -> None:
        own = type(self).model_fields
        super().__init__(
            **{key: item if key in own else typed(item) for key, item in values.items()}
        )


def _model(value: Any) -> ModelChoice:
    return choose_model(value, Path(), Places())


class Description(Strict):
    """Everything that decides a result's numbers.

    Parameters
    ----------
    model
        A preset's name, a model file, a model class or a function that returns a Network; or a
        mapping of one of those under ``preset``, and the values to change.
    epochs
        `Epoch` and `Repeat` objects, in order.
    task
        A `Task`, in place of epochs.
    seed
        Without one, a seed is drawn and stored in the result.
    sweep
        Each name is an axis of independent runs, with a list or a `Range` of values.
    draw
        Names whose value is drawn for each trial.
    share_noise
        Whether trial k has the same noise and draws in every condition.
    dt
        The time step; the model's own by default.
    """

    name: Text = ""
    description: Text = ""
    model: Annotated[Any, PlainValidator(_model)]
    seed: Whole | None = Field(None, ge=0, lt=2**63)
    trials: Whole = Field(1, ge=1, le=limits.RUNS)
    dt: Number = None
    sweep: dict[str, Series] = Field({}, max_length=limits.SWEEP_AXES)
    draw: dict[str, Draw] = Field({})
    share_noise: bool = False
    task: Task | None = None
    epochs: Epochs = ()
    record: Record = Record()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.task is None) == (not self.epochs):
            problem = "cannot go with a task. Drop one." if self.task else "is missing. Add it."
            raise InputError(problem, ("epochs",))
        maker = self.model.maker
        if self.task and not (is_class(maker) and "order" in maker.Drive.Stimulus.model_fields):
            circuits = "overwrite, ordinal, preallocate or spiking-overwrite"
            raise InputError(f"needs the model {circuits}", ("task",))
        return self

    def schedule(self) -> Schedule:
        """The epochs and the record, with whatever a task adds to them."""
        if self.task is None:
            return Schedule(self.epochs, self.record)
        schedule = self.task.schedule(self.record.plain())
        return schedule._replace(epochs=_epochs(schedule.epochs), record=Record(**schedule.record))

    def plain(self) -> dict[str, Any]:
        name, values = self.model.name, exported(self.model.values)
        return {**super().plain(), "model": {"preset": name, **values} if values else name}
