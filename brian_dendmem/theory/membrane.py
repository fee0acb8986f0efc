"""A spiking cell's dendrite at steady state, from the mechanisms that are simulated."""

from typing import Any

import numpy as np
from brian2.units import Hz, mV
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.model import parameters_of
from brian_dendmem.parameters.spiking import CellParameters
from brian_dendmem.parameters.units import require_dimension
from brian_dendmem.theory import scope

_VOLTAGES = np.linspace(-120, 30, 15_001) * mV


def _parameters(model: Any, changes: dict[str, Any]) -> Any:
    parameters = parameters_of(model)
    if not isinstance(parameters, CellParameters):
        raise InputError("must be SpikingAutapse, a subclass, or a group of one", ("model",))
    return parameters.replace(**changes)


def _values(model: Any, changes: dict[str, Any]) -> dict[str, Any]:
    """The present values, with `changes` and what follows from them."""
    values, made = _parameters(model, changes).values(), parameters_of(model).values()
    moved = {name for name, x in made.items() if not np.array_equal(x, values.get(name))}
    assigned = scope.assigned_values(model)
    return {**values, **{name: assigned[name] for name in assigned.keys() - moved - set(changes)}}


def _check_dendrite(model: Any, cell: Any, dendrite: int, values: dict[str, Any]) -> None:
    """Raise unless the dendrite's equations are those of the class's mechanisms."""
    if model is parameters_of(model):
        raise InputError("has no mechanisms. Pass the class or a group.", ("model",))
    cell = model.parameters if scope.is_group(model) else cell
    own = scope.base_of(model).own_equations.__func__(scope.class_of(model), cell)
    voltage, held = f"v_dend_{min(dendrite, cell.n_dendrites)}", ("v_soma",)
    actual = scope.equations_of(model, cell)
    used = scope.check_equations(actual, own, [voltage], values, held)
    scope.check_objects(model, [name for name in used if not name.startswith("I_inj_")])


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
    values = _values(model, parameters)
    _check_dendrite(model, cell, dendrite, values)
    suffix = f"_{dendrite}"
    values |= {name.removesuffix(suffix): x for name, x in values.items() if name.endswith(suffix)}
    values.update(s_NMDA=s_NMDA, s_AMPA=s_AMPA, v_soma=v_soma)
    try:
        return sum(mechanism.curve(V, values) for mechanism in model.dendrite.values())
    except InputError:
        raise
    except ValueError:  # from broadcasting
        raise scope.beyond("has cells that differ", "Give their one value as a keyword.") from None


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
    cell, values = _parameters(model, parameters), _values(model, parameters)
    if model is not parameters_of(model):
        cell = model.parameters if scope.is_group(model) else cell
        gates = [f"s_NMDA_{i}" for i in cell.dendrites]
        actual, own = scope.equations_of(model, cell), scope.base_of(model).compose(cell)
        scope.check_objects(model, scope.check_equations(actual, own, [*gates, "jump"], values))
        if gates[0] not in model.gates(1):
            raise scope.beyond("has no gate s_NMDA that spikes raise")
    with under("rate"):
        spikes = np.asarray(require_dimension(rate, 1 * Hz) * values["tau_NMDA"])
    with np.errstate(divide="ignore"):
        left, jump = np.exp(-1 / spikes), np.asarray(values["jump"])
    return jump / (1 - (1 - jump) * left) * spikes * (1 - left)
