"""The ring's quantities, reduced inside the simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import Group, Quantity
from brian2.core.variables import Variables
from pydantic import Field

from brian_dendmem.codegen.bump import FLOOR, Bump, read_bump, top_count, window_neurons
from brian_dendmem.codegen.trials import TrialCode
from brian_dendmem.errors import InputError
from brian_dendmem.models.plugs import Readout, Recording
from brian_dendmem.parameters.frozen import Frozen


class Window(Frozen):
    """An arc of the ring, `width` degrees long and centred on `location`, that holds one item."""

    location: float
    width: float = Field(gt=0, le=360)


class _BumpCode(TrialCode):
    kernel = "bump_readout"
    by_trial = True
    headers = ("bump.h",)
    arrays = (
        *("_ring_v", "_ring_n_up", "_cos", "_sin", "_scratch"),
        *("_window_ring", "_window_first", "_window_count", "_floor", *Bump._fields),
    )

    def template_values(self) -> dict[str, Any]:
        return {"n": self.group.n, "rings": self.group.rings, "top": top_count(self.group.n)}

    def numpy_step(self) -> None:
        array, n = self.array, self.group.n
        v, n_up = array("_ring_v").reshape(-1, n), array("_ring_n_up").reshape(-1, n)
        keys = ("_window_first", "_window_count", "_floor")
        settings = np.stack([array(key) for key in keys], axis=1)
        trial = np.arange(len(settings)) * self.group.trials // len(settings)
        ring = trial * self.group.rings + array("_window_ring")
        for setting in np.unique(settings, axis=0):
            items = np.flatnonzero((settings == setting).all(axis=1))
            rows, window = ring[items], (int(setting[0]), int(setting[1]))
            bump = read_bump(v[rows], n_up[rows], floor=setting[2], neurons=window)
            for name, values in bump._asdict().items():
                array(name)[items] = values


class RingReadout(Group):
    """A ring's bump, by trial and window. Make one with `BistableRing.readout`."""

    add_to_magic_network = False

    def __init__(self, ring: Any, windows: int, name: str, dt: Quantity | None = None) -> None:
        super().__init__(dt=dt, clock=ring.clock if dt is None else None, name=name)
        self.trials, self.n, self.codeobj_class = ring.trials, ring.n, ring.codeobj_class
        self.rings, self.parts = ring.parts, 1
        self.trial_values: dict[str, str] = {}
        size, angles = ring.trials * windows, np.deg2rad(ring.parameters.angles)
        self._N = size
        self.variables = variables = Variables(self)
        variables.add_constant("N", size)
        variables.add_arange("i", size)
        variables.create_clock_variables(self.clock)
        variables.add_arrays([*Bump._fields, "_floor"], size, dtype=np.float64)
        variables.add_arrays(
            ["_window_ring", "_window_first", "_window_count"], size, dtype=np.int32
        )
        variables.add_array("_scratch", size * top_count(ring.n), dtype=np.float64)
        for key, table in (("_cos", np.cos(angles)), ("_sin", np.sin(angles))):
            variables.add_array(key, ring.n, dtype=np.float64, values=table, constant=True)
        variables.add_references(ring, ["_first_trial", "_end_trial"])
        variables.add_reference("_ring_v", ring, "v")
        variables.add_reference("_ring_n_up", ring, "n_up")
        self.contained_objects.append(_BumpCode(self, "", "reduce", when="before_start"))
        self._enable_group_attributes()

    @staticmethod
    def settings(
        n: int, windows: Sequence[Window], floor: float, rings: Sequence[int]
    ) -> dict[str, Any]:
        """The variables that place one trial's windows, on each of these rings."""
        rows = [
            (ring, *window_neurons(n, w.location, w.width), floor)
            for ring in rings
            for w in windows
        ]
        keys = ("_window_ring", "_window_first", "_window_count", "_floor")
        return dict(zip(keys, np.transpose(rows), strict=True))


WHOLE = (Window(location=0, width=360),)


class RingRecording(Recording):
    """The ring's keys under ``record``.

    Parameters
    ----------
    neurons
        Which neurons to keep of the per-neuron quantities; all by default.
    windows
        A named arc for each item, read as ``item_location``, ``item_amplitude`` and so on.
    floor
        Rates under it do not pull on the location.
    """

    defaults = ("amplitude", "location")
    hysteresis = ("amplitude", "rate", "n_up")
    variable_dim = "neuron"

    neurons: tuple[int, ...] | None = Field(None, min_length=1)
    windows: dict[str, Window] = Field(default_factory=dict)
    floor: float = Field(FLOOR, ge=0)

    def readouts(self, parameters: Any) -> dict[str, Readout]:
        readouts = {
            name: Readout((variable,), dim="neuron")
            for name, variable in (("rate", "r"), ("n_up", "n_up"), ("feedback", "feedback"))
        }
        for source in self.sources(parameters):
            dim = None if source == "bump" else source.removesuffix("s")
            for name in Bump._fields:
                unit = "degrees" if name in ("location", "width") else "1"
                readouts[f"{dim}_{name}" if dim else name] = Readout(
                    (name,), unit, dim=dim, source=source, circular=name == "location"
                )
        return readouts

    def sources(self, parameters: Any) -> dict[str, tuple[Sequence[Window], Sequence[int]]]:
        """The windows of each group of readouts, and the rings on which they lie."""
        read = [parameters.read_ring]
        items = {"items": (list(self.windows.values()), read)} if self.windows else {}
        return {"bump": (WHOLE, read), **items}

    def coordinates(self, parameters: Any) -> dict[str, tuple[str, Any, dict[str, str]]]:
        count = parameters.neurons
        neurons = np.arange(count) if self.neurons is None else np.array(self.neurons)
        if neurons.min() < 0 or neurons.max() >= count or len(set(neurons)) < len(neurons):
            raise InputError(f"must be different numbers from 0 to {count - 1}", ("neurons",))
        return {
            "neuron": ("neuron", neurons, {}),
            "angle": ("neuron", parameters.angles[neurons % parameters.n], {"units": "degrees"}),
            "item": ("item", list(self.windows), {}),
        }

    def selection(self, dim: str) -> Sequence[int] | None:
        return self.neurons if dim == "neuron" else None

    def attach(self, group: Any, source: str) -> Any:
        windows, rings = self.sources(group.parameters)[source]
        return RingReadout(group, len(windows) * len(rings), source)

    def values(self, parameters: Any) -> dict[str, Any]:
        return {
            f"{source}.{name}": value
            for source, (windows, rings) in self.sources(parameters).items()
            for name, value in RingReadout.settings(
                parameters.n, windows, self.floor, rings
            ).items()
        }
