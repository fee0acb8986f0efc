"""Weights that store a wanted map from stimulus to memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from brian_dendmem.errors import InputError
from brian_dendmem.parameters.weights import Array, Table
from brian_dendmem.theory.band import checked, rate_parameters

Map = Callable[[float], float]

_SAMPLES = 4097


def wanted_memory(memory: Map, stimulus: ArrayLike) -> Array:
    """A user's map at each stimulus. Where it is negative or undefined, no memory is wanted."""

    def at(value: np.float64) -> float:
        try:
            return float(memory(value))
        except ValueError, ZeroDivisionError:  # the math module's way of being undefined
            return 0.0

    with np.errstate(all="ignore"):
        return np.fmax([at(value) for value in np.asarray(stimulus, dtype=float)], 0)


def stimulus_for(memory: Map, levels: Array, top: float) -> Array:
    """The map's inverse: the largest stimulus up to `top` that leaves no more than each level."""
    low, high = np.zeros(len(levels)), np.full(len(levels), top)
    for _ in range(50):
        middle = (low + high) / 2
        under = wanted_memory(memory, middle) <= levels
        low, high = np.where(under, middle, low), np.where(under, high, middle)
    return low


def design_weights(
    model: Any, memory: Map, max_stimulus: float, *, width: float = 10, subdivisions: int = 1
) -> Table:
    """The weights with which `model` holds ``memory(stimulus)``: Eqs. 25 and 46.

    The smallest memories, just past the map's threshold, always fail the T_down test and fade.

    Parameters
    ----------
    memory
        An increasing function of one stimulus, zero or negative up to a threshold above zero.
    max_stimulus
        The end of the range to store. The weights stop there, so the memory saturates.
    subdivisions
        Table entries per dendrite. More than one only serves the continuum theory.
    """
    parameters = rate_parameters(model)
    circuit, top = parameters.circuit, float(checked("max_stimulus", max_stimulus, positive=True))
    gamma = circuit.gamma(float(checked("width", width, positive=True)))
    stimuli = np.linspace(0, top, _SAMPLES)
    wanted = wanted_memory(memory, stimuli)
    _check_map(parameters, stimuli, wanted, gamma)

    spacing = (np.max(parameters.distances[:2]) or 1) / subdivisions
    x = spacing * np.arange(int(gamma * wanted[-1] / circuit.gain / spacing + 1e-9) + 1)
    w = circuit.design(x, lambda levels: stimulus_for(memory, levels, top), width)
    if (rising := np.flatnonzero(np.diff(w) > 0)).size:
        most = circuit.gain * x[rising[0]] / gamma
        raise InputError(
            f"needs weights that rise again beyond {x[rising[0]]:g} degrees, where the bump is too "
            f"weak to hold dendrites up. This ring stores up to {most:.3g} in this way: flatten "
            "the map, lower max_stimulus, widen the stimulus or raise beta.",
            ("memory",),
        )
    return Table(values=w, spacing=spacing)


def _check_map(parameters: Any, stimuli: Array, wanted: Array, gamma: float) -> None:
    def refuse(problem: str) -> InputError:
        return InputError(problem, ("memory",))

    if not np.isfinite(wanted).all() or not wanted.any():
        raise refuse("must be finite, and above zero for some stimulus up to max_stimulus")
    if (falls := np.flatnonzero(np.diff(wanted) < -1e-12 * wanted.max())).size:
        raise refuse(
            f"falls at a stimulus of {stimuli[falls[0]]:.3g}. A stronger stimulus can only turn "
            "more dendrites on, so the map must increase."
        )
    if wanted[1] > 0:
        raise refuse(
            "responds to the weakest stimulus, which needs an infinite weight. Keep it at zero "
            "up to a threshold."
        )
    capacity = parameters.circuit.gain * parameters.reach / gamma
    if wanted[-1] > capacity:
        raise refuse(
            f"reaches {wanted[-1]:.3g}, but all dendrites together hold {capacity:.3g}. "
            "Add dendrites, raise beta or lower max_stimulus."
        )
    # The last dendrite on has W (m + I/gamma) = T_up, and stays on if W m > T_down.
    holds = gamma * wanted * (parameters.T_up - parameters.T_down) > parameters.T_down * stimuli
    lost = np.flatnonzero(~holds & np.maximum.accumulate(holds))
    if lost.size or not holds.any():
        where = f"from a stimulus of {stimuli[lost[0]]:.3g}" if lost.size else "throughout"
        raise refuse(
            f"is too small a share of the stimulus {where}: dendrites would fall under T_down "
            "when the stimulus ends. Lower T_down, raise T_up or make the map steeper."
        )


def linear_coefficients(
    model: Any, slope: float, threshold: float, width: float = 10
) -> tuple[float, float]:
    """(a, b) of W(x) = a / (x + b) for memory = slope * (stimulus - threshold): Eqs. 29 and 51."""
    circuit = rate_parameters(model).circuit
    checked("slope", slope, positive=True)
    checked("threshold", threshold, positive=True)
    gamma = circuit.gamma(width)
    per_distance = circuit.gain * (1 + 1 / (slope * gamma))
    return gamma * circuit.T_up / per_distance, threshold / per_distance


def linear_map(model: Any, a: float, b: float, width: float = 10) -> tuple[float, float]:
    """The slope and threshold of the memory that W(x) = a / (x + b) stores: Eq. 52."""
    circuit = rate_parameters(model).circuit
    gamma = circuit.gamma(width)
    if not 0 < circuit.gain * a < gamma * circuit.T_up:
        limit = gamma * circuit.T_up / circuit.gain
        raise InputError(f"must lie between 0 and {limit:.4g}, or feedback runs away", ("a",))
    return 1 / (
        gamma * (circuit.T_up * gamma / (circuit.gain * a) - 1)
    ), gamma * b * circuit.T_up / a


def linear_band(model: Any, a: float, b: float, rate: ArrayLike, width: float = 10) -> Array:
    """The band's rising edge for W(x) = a / (x + b), which is straight: Eq. 30."""
    parameters, rate = rate_parameters(model), checked("rate", rate)
    circuit = parameters.circuit
    x = np.clip(a * rate / circuit.T_up - b, 0, parameters.reach)
    return circuit.gain * x - (circuit.gamma(width) - 1) * rate
