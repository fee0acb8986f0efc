"""How a model tells the runner which stimuli it takes and which quantities it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from brian_dendmem.errors import InputError
from brian_dendmem.parameters.frozen import Frozen


@dataclass(frozen=True)
class Readout:
    """A quantity that a protocol can record.

    Parameters
    ----------
    expressions
        Brian2 expressions in the source's variables. Several lie side by side along `across`.
    dim
        The dimension of each expression, if it has more than one value per trial.
    source
        A group that `Observables.attach` adds, if not the model itself.
    circular
        Whether it is an angle in degrees, and so averages round the circle.
    event
        Whether it lists the times of events, in place of samples. `expressions` then names a
        group's list of a step's events or, with `slots`, an array in which each neuron keeps so
        many of its last, as 1 + their time in steps.
    """

    expressions: tuple[str, ...]
    unit: str = "1"
    scale: float = 1.0  # the unit's size in SI
    dim: str | None = None
    across: str | None = None
    source: str = ""
    circular: bool = False
    event: bool = False
    slots: int = 0


class Observables(Frozen):
    """A model's quantities. Its fields are the model's own keys under a protocol's ``record``."""

    defaults: ClassVar[tuple[str, ...]] = ()
    hysteresis: ClassVar[tuple[str, ...]] = ()  # averaged at each level of a hysteresis sweep
    variable_dim: ClassVar[str | None] = None  # of a variable that is recorded by its name

    def readouts(self, parameters: Any) -> dict[str, Readout]:
        """The quantities, by name."""
        raise NotImplementedError

    def coordinates(self, parameters: Any) -> dict[str, tuple[str, Any, dict[str, str]]]:
        """Labels along the quantities' dimensions, as xarray's (dim, values, attributes)."""
        return {}

    def selection(self, dim: str) -> Sequence[int] | None:
        """Which of a trial's values to keep along `dim`; None keeps all."""
        return None

    def attach(self, group: Any, source: str) -> Any:
        """Make the group that holds a source's variables. Its name must be GROUP_SOURCE."""
        raise NotImplementedError

    def signature(self, parameters: Any, source: str) -> object:
        """What the code of `attach` depends on."""
        raise NotImplementedError

    def values(self, parameters: Any) -> dict[str, Any]:
        """One trial's settings of the attached groups, by ``"source.variable"``."""
        return {}


def chosen_neurons(chosen: Sequence[int] | None, count: int) -> np.ndarray:
    """The numbers of some of `count` neurons, or of all."""
    neurons = np.arange(count) if chosen is None else np.array(chosen)
    if chosen and (min(chosen) < 0 or max(chosen) >= count or len(set(chosen)) < len(chosen)):
        raise InputError(f"must be different numbers from 0 to {count - 1}", ("neurons",))
    return neurons


class Drive:
    """Turns a model's stimuli into the values of its variables, epoch by epoch."""

    Stimulus: ClassVar[type[Frozen]]

    def __init__(self, layout: Any) -> None:
        self.layout = layout

    @staticmethod
    def layout_for(epochs: Sequence[Sequence[Mapping[str, Any]]]) -> Any:
        """What the generated code must know of a protocol's stimuli, from their keys alone."""
        raise NotImplementedError

    @staticmethod
    def probe(name: str | float) -> dict[str, Any]:
        """The stimulus of a hysteresis sweep, whose strength is the plain number `name`."""
        return {"amplitude": name}

    def attach(self, group: Any) -> list[Any]:
        """Make the objects that deliver stimuli which change within an epoch."""
        raise NotImplementedError

    def signature(self, group: Any) -> object:
        """What the code of `attach` depends on."""
        return self.layout

    def check(self, stimulus: Any, group: Any) -> None:
        """Raise if the group cannot take this stimulus."""

    def values(self, stimuli: Sequence[Any], parameters: Any, dt: float) -> dict[str, Any]:
        """One trial's variables at an epoch's start. `dt` is in seconds."""
        raise NotImplementedError

    @staticmethod
    def adds_to(name: str) -> str:
        """The variable whose value in the model as built is added to the value of `name`."""
        return name

    def varies(self, stimuli: Sequence[Any]) -> bool:
        """Whether the attached objects must run in this epoch."""
        raise NotImplementedError

    def is_random(self, stimuli: Sequence[Any]) -> bool:
        """Whether the stimuli differ from trial to trial."""
        return False
