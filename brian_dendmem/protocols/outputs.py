"""Which variables a result will hold, and their shapes."""

from dataclasses import dataclass
from typing import Any, Literal

from brian_dendmem.errors import InputError, Key, under, unknown
from brian_dendmem.models.plugs import Readout, Recording
from brian_dendmem.parameters.units import shown_unit
from brian_dendmem.protocols.description import Record

Kind = Literal["samples", "ends", "means", "events"]


@dataclass(frozen=True)
class Output:
    """One variable of a result. `dims` are those after ``trial``."""

    name: str
    kind: Kind
    readout: Readout
    width: int  # values per trial and time
    keep: tuple[int, ...] | None  # which of a trial's elements those are; None for all

    @property
    def dims(self) -> tuple[str, ...]:
        """The dimensions after ``trial``."""
        along = {"samples": ["time"], "events": []}.get(self.kind, ["epoch"])
        return (*along, *filter(None, [self.readout.dim]))


def outputs_of(
    record: Record, recording: Recording, parameters: Any, equations: Any
) -> list[Output]:
    """The variables that `record` asks for. Any variable of the equations can be named too."""
    readouts = recording.readouts(parameters)
    known = {}
    for name, equation in equations.items():
        unit, scale = shown_unit(equation.dim)
        known[name] = Readout((name,), unit, scale, dim=recording.variable_dim)
    known.update(readouts)
    coordinates = recording.coordinates(parameters)

    means = record.epoch_means.quantities if record.epoch_means else ()
    sampled = record.quantities
    if not sampled and (record.every is not None or not (means or record.epoch_ends)):
        sampled = recording.defaults
    requests: list[tuple[Key, Kind, str, tuple[str, ...]]] = [
        (("quantities",), "samples", "", sampled),
        (("epoch_ends",), "ends", "_end", record.epoch_ends),
        (("epoch_means", "quantities"), "means", "_mean", means),
    ]
    outputs = {}
    for key, kind, suffix, names in requests:
        for index, name in enumerate(names):
            with under(*key, index):
                if name not in known:
                    raise unknown("quantity", name, readouts)
                readout = known[name]
                if readout.event and kind != "samples":
                    raise InputError(f"{name} has no value by epoch. List it under quantities.")
            width, keep = 1, None
            if readout.dim and not readout.event:
                width, keep = len(coordinates[readout.dim][1]), recording.selection(readout.dim)
            outputs[name + suffix] = Output(
                name + suffix,
                "events" if readout.event else kind,
                readout,
                width,
                tuple(keep) if keep else None,
            )
    return list(outputs.values())
