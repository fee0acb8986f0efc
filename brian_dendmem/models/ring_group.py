"""What a ring offers to scripts, whether its neurons have rates or spikes."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from brian2 import Quantity
from brian2.core.names import find_name
from brian2.units.fundamentalunits import get_dimensions

from brian_dendmem.codegen.rate_step import RATES
from brian_dendmem.errors import InputError
from brian_dendmem.models.base import Model
from brian_dendmem.models.ring_readout import RingReadout, Window
from brian_dendmem.parameters.weights import Array


class RingGroup(Model, abstract=True):
    """Rings of `n` neurons, each with a rate ``r`` and ``n_up`` dendrites that are up."""

    before_readout: ClassVar[str] = RATES  # fills the arrays ``_rate`` and `up_array`
    up_array: ClassVar[str] = "n_up"

    @property
    def n(self) -> int:
        """Neurons in one ring."""
        return self.made_with.n

    def gaussian(self, amplitude: Any, location: Any, width: Any = None) -> Array:
        """A bump of input. Each argument is one value, or one per trial.

        `location` and `width`, the standard deviation, are in degrees. The width is by default
        that of a protocol's stimulus.
        """
        Stimulus: Any = self.Drive.Stimulus
        width = Stimulus.model_fields["width"].default if width is None else width
        arguments = {"amplitude": amplitude, "location": location, "width": width}
        for name, value in arguments.items():
            if value is None or np.size(value) not in (1, self.trials):
                raise InputError(f"needs one value, or one per trial ({self.trials})", (name,))
        columns = np.broadcast_arrays(*map(_flat, arguments.values()), subok=True)
        bumps = [
            Stimulus(amplitude=height, location=centre, width=spread)
            for height, centre, spread in zip(*columns, strict=True)
        ]
        rows = [float(bump.amplitude) * bump.shape(self.made_with.angles) for bump in bumps]
        shape = self.trials, len(self) // self.trials
        values = np.broadcast_to(np.tile(rows, self.made_with.rings), shape).flatten()
        return Quantity(values, dim=get_dimensions(bumps[0].amplitude))

    def readout(
        self,
        dt: Quantity | None = None,
        windows: Sequence[tuple[float, float]] = ((0, 360),),
        floor: float | None = None,
    ) -> RingReadout:
        """A group with the ``amplitude``, ``location`` and other readouts of each trial.

        It is computed inside the simulation every `dt`, ready for a StateMonitor with that step,
        and runs wherever the ring does. With several `windows`, each a (location, width) in
        degrees, it has one element per trial and window; in a circuit, per trial, ring and window.
        """
        floor = self.Observables.model_fields["floor"].default if floor is None else floor
        parsed = [Window(location=location, width=width) for location, width in windows]
        rings = range(self.made_with.rings)
        name = find_name(f"{self.name}_readout*", [each.name for each in self.contained_objects])
        readout = RingReadout(self, len(parsed) * len(rings), name, dt)
        for name, value in RingReadout.settings(self.n, parsed, floor, rings).items():
            readout.variables[name].set_value(np.tile(value, self.trials))
        self.contained_objects.append(readout)
        return readout


def _flat(value: Any) -> Any:
    return np.asanyarray(value).reshape(-1)
