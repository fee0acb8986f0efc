"""A spiking cell's dendrite at steady state, from the mechanisms that are simulated."""

from typing import Any

import numpy as np
from brian2.units import Hz, mV
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.model import parameters_of
from brian_dendmem.parameters.spiking import SpikingParameters
from brian_dendmem.parameters.units import require_dimension

_VOLTAGES = np.linspace(-120, 30, 15_001) * mV


def _parameters(model: Any, changes: dict[str, Any]) -> Any:
    parameters = parameters_of(model)
    if not isinstance(parameters, SpikingParameters):
        raise InputError("must be SpikingAutapse, a subclass, or a group of one", ("model",))
    return parameters.replace(**changes)


def iv_curve(
    model: Any,
    V: Quantity,
    s_NMDA: float,
    *,
    dendrite: int = 1,
    s_AMPA: float = 0,
    v_soma: Quantity = -60 * mV,
    **parameters: Any,
) -> Quantity:
    """One dendrite's outward current at each voltage `V`. It rests where this rises through zero.

    Parameters
    ----------
    s_NMDA, s_AMPA
        The synaptic activations, from 0 to 1, held steady.
    v_soma
        The soma's voltage, held steady.
    **parameters
        Changes to the model's.
    """
    cell = _parameters(model, parameters)
    for name, voltage in (("V", V), ("v_soma", v_soma)):
        with under(name):
            require_dimension(voltage, 1 * mV)
    if dendrite not in cell.dendrites:
        raise InputError(f"must be from 1 to {cell.n_dendrites}", ("dendrite",))
    values = {**cell.values(), "g_NMDA": cell.nmda(dendrite), "v_soma": v_soma}
    values.update(s_NMDA=s_NMDA, s_AMPA=s_AMPA)
    return sum(mechanism.curve(V, values) for mechanism in model.dendrite.values())


def bistable_range(model: Any, **options: Any) -> tuple[float, float]:
    """The NMDA activations between which a dendrite has two stable voltages.

    Under the first it is down, and over the second it is up. A synapse reaches at most 1, so a
    larger value means never. Both are NaN for a dendrite that is not bistable at any drive.
    `options` are those of `iv_curve`.
    """
    closed, half, opened = (
        np.asarray(iv_curve(model, _VOLTAGES, s, **options)) for s in (0, 0.5, 1)
    )
    if not np.allclose(half, (closed + opened) / 2, atol=1e-9):
        raise InputError("its current is not linear in s_NMDA. Read iv_curve instead.", ("model",))
    inward = opened - closed < -1e-12
    drive = closed[inward] / (closed - opened)[inward]  # at which each voltage is a rest
    falling = np.flatnonzero((np.diff(drive) < 0) & (drive[:-1] > 0))
    if not falling.size:
        return np.nan, np.nan
    return max(float(drive[falling + 1].min()), 0.0), float(drive[falling].max())


def mean_activation(model: Any, rate: Quantity, **parameters: Any) -> Any:
    """The time average of s_NMDA under a periodic train, from Eq. 4."""
    cell = _parameters(model, parameters)
    with under("rate"):
        spikes = np.asarray(require_dimension(rate, 1 * Hz) * cell.tau_NMDA)
    with np.errstate(divide="ignore"):
        left, jump = np.exp(-1 / spikes), np.asarray(cell.jump)
    return jump / (1 - (1 - jump) * left) * spikes * (1 - left)
