"""The ring's quantities, reduced inside the simulation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import Clock, Group, Quantity
from brian2.core.variables import Variables
from pydantic import Field

from brian_dendmem.codegen.bump import FLOOR, Bump, read_bump, top_count, window_neurons
from brian_dendmem.codegen.trials import TrialCode, add_block_range
from brian_dendmem.models.plugs import Observables, Readout, chosen_neurons
from brian_dendmem.parameters.frozen import Frozen


class Window(Frozen):
    """An arc of the ring, `width` degrees long and centred on `location`, that holds one item."""

    location: float
    width: float = Field(gt=0, le=360)


class _BumpCode(TrialCode):
    kernel = "bump_readout"
    by_block = True
    headers = ("bump.h",)
    arrays = (
        *("_ring_rate", "_ring_n_up", "_cos", "_sin", "_scratch", "_trial_start", "_ring_start"),
        *("_window_first", "_window_count", "_floor", *Bump._fields),
    )

    def template_values(self) -> dict[str, Any]:
        return {"n": self.group.n, "top": top_count(self.group.n)}

    def numpy_step(self) -> None:
        array, n = self.array, self.group.n
        r, n_up = array("_ring_rate").reshape(-1, n), array("_ring_n_up").reshape(-1, n)
        keys = ("_window_first", "_window_count", "_floor")
        settings = np.stack([array(key) for key in keys], axis=1)
        ring = (array("_trial_start") + array("_ring_start")) // n
        for setting in np.unique(settings, axis=0):
            items = np.flatnonzero((settings == setting).all(axis=1))
            rows, window = ring[items], (int(setting[0]), int(setting[1]))
            bump = read_bump(r[rows], n_up[rows], floor=setting[2], neurons=window)
            for name, values in bump._asdict().items():
                array(name)[items] = values


class RingReadout(Group):
    """A ring's bump, by trial and window. Make one with `BistableRing.readout`."""

    add_to_magic_network = False

    def __init__(self, ring: Any, windows: int, name: str, dt: Quantity | None = None) -> None:
        clock = ring.clock if dt is None else Clock(dt, name=f"{name}_clock")
        super().__init__(clock=clock, name=name)
        self.n, self.codeobj_class = ring.n, ring.codeobj_class
        self.block_size, self.uniform = windows, set[str]()
        size, angles = ring.trials * windows, np.arange(ring.n) * 360 / ring.n
        self._N = size
        self.variables = variables = Variables(self)
        variables.add_constant("N", size)
        variables.add_arange("i", size)
        variables.create_clock_variables(self.clock)
        add_block_range(self, ring.trials)
        variables.add_arrays([*Bump._fields, "_floor"], size, dtype=np.float64)
        variables.add_arrays(
            ["_ring_start", "_window_first", "_window_count"], size, dtype=np.int32
        )
        variables.add_array("_scratch", size * top_count(ring.n), dtype=np.float64)
        starts = np.arange(size, dtype=np.int32) // windows * (len(ring) // ring.trials)
        tables = {"_cos": np.cos(np.deg2rad(angles)), "_sin": np.sin(np.deg2rad(angles))}
        for key, table in {**tables, "_trial_start": starts}.items():
            variables.add_array(key, len(table), dtype=table.dtype, values=table, constant=True)
        variables.add_reference("_ring_rate", ring, "_rate")
        variables.add_reference("_ring_n_up", ring, ring.up_array)
        self.contained_objects[:] = [
            TrialCode(ring, ring.before_readout, f"rates_for_{name}", "before_start", 1, clock),
            _BumpCode(self, "", "reduce", "before_start", 2),
        ]
        self._enable_group_attributes()

    @staticmethod
    def settings(
        n: int, windows: Sequence[Window], floor: float, rings: Sequence[int]
    ) -> dict[str, Any]:
        """The variables that place one trial's windows, on each of these rings."""
        rows = [
            (ring * n, *window_neurons(n, w.location, w.width), floor)
            for ring in rings
            for w in windows
        ]
        keys = ("_ring_start", "_window_first", "_window_count", "_floor")
        return dict(zip(keys, np.transpose(rows), strict=True))


WHOLE = (Window(location=0, width=360),)


class RingObservables(Observables):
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
        neurons = chosen_neurons(self.neurons, count)
        return {
            "neuron": ("neuron", neurons, {}),
            "angle": ("neuron", parameters.angles[neurons % parameters.n], {"units": "degrees"}),
            "item": ("item", list(self.windows), {}),
        }

    def selection(self, dim: str) -> Sequence[int] | None:
        return self.neurons if dim == "neuron" else None

    def attach(self, group: Any, source: str) -> Any:
        windows, rings = self.sources(group.made_with)[source]
        return RingReadout(group, len(windows) * len(rings), f"{group.name}_{source}")

    def signature(self, parameters: Any, source: str) -> object:
        return list(map(len, self.sources(parameters)[source]))

    def values(self, parameters: Any) -> dict[str, Any]:
        return {
            f"{source}.{name}": value
            for source, (windows, rings) in self.sources(parameters).items()
            for name, value in RingReadout.settings(
                parameters.n, windows, self.floor, rings
            ).items()
        }
