"""The multistable band, its fixed points, and the map from stimulus to memory."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.circuits import CircuitParameters, OverwriteParameters
from brian_dendmem.parameters.model import parameters_of
from brian_dendmem.parameters.rate import RateAutapseParameters, RateParameters
from brian_dendmem.parameters.units import require_dimension
from brian_dendmem.parameters.weights import Array, Profile
from brian_dendmem.theory import scope

if TYPE_CHECKING:
    import xarray as xr

_GRID = 2**16  # points in the continuum of distances
_KNOWN_FIELDS = {*OverwriteParameters.model_fields, *RateAutapseParameters.model_fields}
_FREE = ("I_stim", "sigma", "second_on")  # a trial's course, and no part of the model


class Band(NamedTuple):
    """The recurrent feedback while the rate rises and while it falls."""

    up: Array
    down: Array


class _Dendrites(NamedTuple):
    """Effective weights W = w R in falling order, and the feedback of all dendrites before each."""

    W: Array
    before: Array
    total: float
    gamma: float


def present_parameters(model: Any) -> Any:
    """The parameters of a rate model, given as a group, as a class or as themselves."""
    parameters = parameters_of(model)
    if not isinstance(parameters, RateParameters):
        raise InputError("must be a BistableRing, a RateAutapse or their Parameters", ("model",))
    fields = type(parameters).model_fields
    if parameters is model and (added := sorted(fields.keys() - _KNOWN_FIELDS)):
        problem = f"has '{added[0]}', whose equations it does not hold. Pass the class or a group."
        raise InputError(problem, ("model",))
    values = scope.present_values(model)
    changes = {name: values[name] for name in fields if name in values}
    made = parameters.values()
    changes = {name: x for name, x in changes.items() if not np.array_equal(x, made[name])}
    for name in filter(lambda name: np.ndim(changes[name]), changes):
        raise scope.beyond(f"its neurons differ in {name}")
    with under("model"):
        return parameters.replace(**changes) if changes else parameters


def rate_parameters(model: Any) -> Any:
    """`present_parameters`, if the theory describes the model."""
    parameters = present_parameters(model)
    for name in sorted(parameters.varying & {"T_up", "beta"}):  # tau moves no fixed point
        raise scope.beyond(f"has uneven {'thresholds' if name == 'T_up' else name}")
    if parameters.coupling():
        raise scope.beyond("has an inhibition that is not uniform")
    if isinstance(parameters, CircuitParameters) and parameters.gain != 1:
        raise scope.beyond(f"has a gain of {parameters.gain:g}")
    if not isinstance(model, RateParameters):
        check_follows(model, parameters, scope.base_of(model))
    return parameters


def check_follows(model: Any, parameters: Any, cls: Any) -> list[str]:
    """Raise unless the rates follow the equations of `cls` alone. Gives what they depend on."""
    actual, values = scope.equations_of(model, parameters), scope.present_values(model)
    names = ["v", "r", "output", "feedback", "T_up", "T_down"]
    used = scope.check_equations(actual, cls.compose(parameters), names, values)
    scope.check_objects(model, [name for name in used if name not in _FREE])
    if np.any(values.get("I_ext", 0)):
        raise scope.beyond("has an I_ext other than 0")
    return used


def checked(name: str, values: ArrayLike, positive: bool = False) -> Array:
    """`values` as finite plain numbers."""
    with under(name):
        values = np.asarray(require_dimension(np.asanyarray(values, dtype=float), 1))
        if positive and np.any(values <= 0):
            raise InputError("must be above zero")
    return values


def _dendrites(model: Any, parameters: Any, width: float, continuous: bool) -> _Dendrites:
    made = parameters_of(model)  # a group keeps the weights that were designed for these
    circuit, weights = parameters.circuit, parameters.weights
    gamma = circuit.gamma(float(checked("width", width, positive=True)))
    if continuous:
        if not isinstance(weights, Profile) or weights.jitter or weights.asymmetry:
            problem = (
                "the continuum needs a symmetric profile without jitter. Use continuous=False."
            )
            raise InputError(problem, ("weights",))
        # Denser near zero, where weights change fastest.
        x = parameters.reach * np.linspace(0, 1, _GRID) ** 2
        W, steps = weights.at(x, made.circuit) * circuit.shape(x, width), np.append(np.diff(x), 0)
        steps = circuit.gain * steps
    else:
        w, x = made.incoming()
        W, steps = w * circuit.shape(x, width), np.full(len(w), parameters.beta)
    order = np.argsort(-W, kind="stable")[: np.count_nonzero(W)]
    through = np.cumsum(np.append(0, steps[order]))
    return _Dendrites(W[order], through[:-1], through[-1], gamma)


def _ratio(threshold: float, W: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.minimum(threshold / W, 1e300)


def _reached(level: Array, needed: Array, dendrites: _Dendrites, continuous: bool) -> Array:
    """The feedback of the dendrites whose rising `needed` lies under `level`."""
    if continuous and len(needed):
        return np.interp(level, needed, dendrites.before, right=dendrites.total)
    return np.append(dendrites.before, dendrites.total)[np.searchsorted(needed, level)]


def band_edges(model: Any, rate: ArrayLike, *, continuous: bool = False, width: float = 10) -> Band:
    """The band's two edges at each `rate`: Eqs. 9 and 12 for the autapse, 34 to 36 for the ring."""
    parameters, rate = rate_parameters(model), checked("rate", rate)
    dendrites = _dendrites(model, parameters, width, continuous)
    inhibition = (dendrites.gamma - 1) * rate
    return Band(
        *(
            _reached(rate, _ratio(threshold, dendrites.W), dendrites, continuous) - inhibition
            for threshold in (parameters.T_up, parameters.T_down)
        )
    )


def memory_map(
    model: Any, stimulus: ArrayLike, *, continuous: bool = True, width: float = 10
) -> Array:
    """The rate that is held after each `stimulus`, from rest: Eqs. 27 and 48.

    Dendrites that the memory's own rate cannot keep above T_down are dropped, which those
    equations assume away.
    """
    parameters, stimulus = rate_parameters(model), checked("stimulus", stimulus)
    W, before, total, gamma = dendrites = _dendrites(model, parameters, width, continuous)
    # A dendrite is reached only once all stronger ones are, hence the running maximum.
    needed = np.maximum.accumulate(gamma * _ratio(parameters.T_up, W) - before)
    feedback = _reached(stimulus, needed, dendrites, continuous)

    through = np.append(before[1:], total)[: len(W)]
    holds = np.append(True, W * through / gamma > parameters.T_down)
    last_held = np.maximum.accumulate(np.where(holds, np.append(0, through), 0))
    count = np.searchsorted(np.append(0, through), feedback)
    return np.where(holds[count], feedback, last_held[count]) / gamma


def fixed_points(model: Any, stimulus: float = 0, *, width: float = 10) -> xr.Dataset:
    """The stable states under a steady `stimulus`, by their number of up dendrites.

    ``to_up`` and ``to_down`` say how far the rate may rise or fall before a dendrite flips: the
    distance to each edge of the band, infinite where no dendrite is left to flip.
    """
    import xarray as xr

    parameters = rate_parameters(model)
    W, before, total, gamma = _dendrites(model, parameters, width, continuous=False)
    rate = np.maximum(np.append(before, total) + checked("stimulus", stimulus), 0) / gamma
    next_up, last_up = np.append(W, 0), np.append(np.inf, W)
    stable = ~(next_up * rate > parameters.T_up) & np.append(True, W * rate[1:] > parameters.T_down)
    stable &= last_up > next_up  # dendrites of equal weight flip together
    values = {
        "rate": rate,
        "to_up": np.append(_ratio(parameters.T_up, W), np.inf) - rate,
        "to_down": rate - np.append(-np.inf, _ratio(parameters.T_down, W)),
    }
    return xr.Dataset(
        {name: ("n_up", value[stable]) for name, value in values.items()},
        {"n_up": np.flatnonzero(stable)},
    )
