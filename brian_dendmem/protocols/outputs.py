"""Which variables a result will hold, and their shapes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from brian2.core.variables import ArrayVariable, Subexpression
from pydantic import Field

from brian_dendmem.engine.build import holder_of, labelled
from brian_dendmem.engine.builder import Start
from brian_dendmem.engine.program import SPIKE_COUNT, Observer
from brian_dendmem.errors import InputError, Key, under, unknown
from brian_dendmem.models.base import Model
from brian_dendmem.models.plugs import Observables, Readout, chosen_neurons
from brian_dendmem.parameters.frozen import Frozen
from brian_dendmem.parameters.units import shown_unit
from brian_dendmem.protocols.description import Record

Kind = Literal["samples", "ends", "means", "events"]
Coordinates = dict[str, tuple[str, Any, dict[str, str]]]  # as xarray's (dim, values, attributes)

_SPIKES = {
    "spike_count": Readout((SPIKE_COUNT,)),
    "spike_times": Readout(("_spikespace",), "s", dim="spike", event=True),
}


@dataclass(frozen=True)
class Output:
    """One variable of a result, and where in an engine's arrays its values lie."""

    observer: Observer
    kind: Kind
    sizes: tuple[tuple[str, int], ...]  # its dimensions after trial, and time or epoch
    width: int  # a trial's elements in each of its arrays
    keep: tuple[int, ...] | None  # which of those it takes; None for all

    @property
    def name(self) -> str:
        """In the result."""
        return self.observer.name

    @property
    def readout(self) -> Readout:
        """What it is."""
        return self.observer.readout

    @property
    def dims(self) -> tuple[str, ...]:
        """The dimensions after ``trial``."""
        along = {"samples": ["time"], "events": []}.get(self.kind, ["epoch"])
        return (*along, *(dim for dim, _ in self.sizes))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one trial's values at one time. A list of events has its length only after the run."""
        return tuple(size for _, size in self.sizes)


class _KeptNeurons(Frozen):
    """The keys under ``record`` of a group whose neurons stand each for itself."""

    neurons: tuple[int, ...] | None = Field(None, min_length=1)


class Quantities:
    """What one group can record, given its keys under ``record``.

    The group holds so many alike `copies`: for one of the package's, its trials; for any other,
    its neurons or synapses. Each copy has every quantity.
    """

    def __init__(self, start: Start, label: str, options: Mapping[str, Any], names: Any) -> None:
        self.label, self.prefix = label, f"{label}_" * bool(label)
        self.group = group = start.build.groups[label]
        self.observables: Observables | None = None
        self.coordinates: Coordinates = {}
        self.own: dict[str, Readout] = {}
        options, self.inner = dict(options), None  # the dimension of a variable within a copy
        if isinstance(group, Model):
            self.copies, self.inner = group.trials, group.Observables.variable_dim
            self.outer = None if self.copies == 1 else "copy" if self.inner else "neuron"
        else:
            self.copies = len(group)
            self.outer = "synapse" if "N_incoming" in group.variables else "neuron"
        self.kept = np.arange(self.copies)
        if self.outer == "neuron" and "neurons" in options:
            chosen = _KeptNeurons.parse({"neurons": options.pop("neurons")}, names).neurons
            self.kept = chosen_neurons(chosen, self.copies)
        if isinstance(group, Model):
            parameters = start.parameters[label]
            self.observables = group.Observables.parse(options, names)
            self.own = self.observables.readouts(parameters)
            self.coordinates = self.observables.coordinates(parameters)
        elif options:
            raise unknown("key", next(iter(options)), ["neurons"], (next(iter(options)),))
        if self.outer:
            self.coordinates[self.outer] = (self.outer, self.kept, {})
        if "spike" in getattr(group, "events", ()) and self.outer != "copy":
            for name in _SPIKES.keys() - self.own.keys() - group.variables.keys():
                self.own[name] = replace(_SPIKES[name], dim=_SPIKES[name].dim or self.inner)

    @property
    def defaults(self) -> tuple[str, ...]:
        """What is recorded if the protocol does not say."""
        if self.observables and (self.copies == 1 or "spike_times" not in self.own):
            return self.observables.defaults
        is_whole = "source" not in vars(self.group)
        return ("spike_times",) if "spike_times" in self.own and is_whole else ()

    def output(self, quantity: str, name: str, kind: Kind) -> Output:
        """The result's variable for a quantity, or for any variable of the group."""
        holder = holder_of(self.group, quantity)
        variable = holder.variables.get(quantity) if quantity[:1] != "_" else None
        if self.observables and quantity not in self.group.equations:
            variable = None  # such as i, which would be a place in a batch
        if not (readout := self.own.get(quantity)):
            if not isinstance(variable, ArrayVariable | Subexpression):
                equations = getattr(self.group, "equations", None) or ()
                raise unknown(
                    "quantity", quantity, [*self.own, *([] if self.observables else equations)]
                )
            readout = Readout((quantity,), *shown_unit(variable.dim), dim=self.inner)
        if readout.event and kind != "samples":
            raise InputError(f"{quantity} has no value by epoch. List it under quantities.")
        label = self.label if holder is self.group else holder.name
        observer = Observer(name, label, readout, sums=kind == "means")
        if not self.observables and variable is not None and variable.scalar:
            return Output(observer, kind, (), self.copies, (0,))

        inner = self.inner if readout.event else readout.dim
        dims = [dim for dim in (self.outer, inner, readout.across) if dim]
        sizes = [(self.prefix + dim, len(self.coordinates[dim][1])) for dim in dims]
        each = 1  # a copy's elements in each array
        if inner:
            each = len(self.group) // self.copies if inner == self.inner else sizes[-1][1]
        chosen = self.observables.selection(inner) if self.observables and inner else None
        keep = np.add.outer(self.kept * each, np.arange(each) if chosen is None else chosen).ravel()
        width = self.copies * each
        if readout.event:
            whole = vars(self.group).get("source", self.group)
            keep, width, kind = keep + self.group.start, len(whole), "events"
            sizes.append((f"{self.prefix}spike", 0))
        is_all = len(keep) == width and np.array_equal(keep, np.arange(width))
        return Output(observer, kind, tuple(sizes), width, None if is_all else tuple(keep.tolist()))

    def labels(self) -> Coordinates:
        """The coordinates, by their names in a result."""
        return {
            self.prefix + name: (self.prefix + dim, values, attributes)
            for name, (dim, values, attributes) in self.coordinates.items()
        }


def outputs_of(record: Record, quantities: Mapping[str, Quantities]) -> list[Output]:
    """The variables that `record` asks for."""
    means = record.epoch_means.quantities if record.epoch_means else ()
    sampled = record.quantities
    if not sampled and (record.every is not None or not (means or record.epoch_ends)):
        sampled = tuple(
            f"{label}.{name}".removeprefix(".")
            for label, each in quantities.items()
            for name in each.defaults
        )
        if not sampled:
            example = f"{next(iter(quantities))}.v"
            raise InputError(f"is missing. Name what to keep, as in [{example}].", ("quantities",))
    requests: list[tuple[Key, Kind, str, tuple[str, ...]]] = [
        (("quantities",), "samples", "", sampled),
        (("epoch_ends",), "ends", "_end", record.epoch_ends),
        (("epoch_means", "quantities"), "means", "_mean", means),
    ]
    outputs: dict[str, Output] = {}
    for key, kind, suffix, names in requests:
        for index, dotted in enumerate(names):
            with under(*key, index):
                label, _, quantity = dotted.rpartition(".")
                name = dotted.replace(".", "_") + suffix
                output = labelled(quantities, label, quantity).output(quantity, name, kind)
                if outputs.setdefault(name, output) != output:
                    raise InputError(f"would be {name} in the result, as another is. Drop one.")
    return list(outputs.values())
