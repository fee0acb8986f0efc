"""Ring weights refined against the simulator, where Eq. 46 only approximates."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brian_dendmem.errors import InputError
from brian_dendmem.parameters.circuits import CircuitParameters
from brian_dendmem.parameters.model import parameters_of
from brian_dendmem.parameters.weights import Array, Table, Weights
from brian_dendmem.protocols.protocol import Protocol
from brian_dendmem.theory import scope
from brian_dendmem.theory.band import check_follows, present_parameters
from brian_dendmem.theory.design import Map, design_weights, stimulus_for, wanted_memory

_FIT_STIMULI = 240


class Refinement(NamedTuple):
    """Refined weights, and RMS errors of the memory on stimuli that the fit did not use."""

    weights: Table
    error: float
    designed_error: float  # with the weights of Eq. 46
    limit: float  # of the best staircase whose steps are whole pairs of dendrites


def _centre(model: Any, weights: Weights | None, stimuli: Array, width: float, how: Any) -> Any:
    parameters, made = _ring(model), parameters_of(model)
    if weights is None and (weights := made.weights).designed and made is not parameters:
        options = {name: getattr(weights, name) for name in Weights.model_fields}
        table = made.weights.at(made.distances, made.circuit)  # a group's weights stay as made
        weights = Table(values=table, spacing=360 / made.n, **options)
    preset = "ring" if made is model else scope.class_of(model)
    model = {"preset": preset, **dict(parameters), "weights": weights}
    centre = parameters.n // 2
    cue = {"amplitude": "stimulus", "location": parameters.angles[centre], "width": width}
    result = Protocol(
        model=model,
        sweep={"stimulus": stimuli},
        epochs=[{"duration": "1 s", "stimulus": cue}, {"duration": "1 s"}],
        record={"epoch_ends": ["rate", "n_up"], "neurons": [centre]},
    ).run(**{"progress": False, **how})
    return result.isel(trial=0, epoch=1, neuron=0)


def simulated_memory(
    model: Any, stimuli: ArrayLike, weights: Weights | None = None, *, width: float = 10, **how: Any
) -> Array:
    """The ring's peak rate 1 s after a cue of 1 s, for each of the distinct `stimuli`."""
    return _centre(model, weights, np.asarray(stimuli), width, how).rate_end.to_numpy()


def _ring(model: Any) -> Any:
    """The ring's parameters, if a protocol with them and its class runs the same model."""
    parameters = present_parameters(model)
    if not parameters.circuit.is_ring:
        raise InputError("must be a BistableRing or its Parameters", ("model",))
    if isinstance(model, CircuitParameters):
        raise InputError("does not say which circuit. Pass the class or a group.", ("model",))
    if scope.is_group(model):
        try:
            used = check_follows(model, parameters, type(model))
            known = {*parameters.values(), *scope.base_of(model).compose(parameters), "second_on"}
            known |= parameters.initial_state().keys()
            for name in sorted(scope.assigned_values(model).keys() & set(used) - known):
                raise scope.beyond(f"has values of its own for {name}")
        except InputError as error:
            difference = error.problem.partition(scope.BEYOND)[0]
            mend = "A protocol runs a class: put the change in a subclass, and pass that."
            raise InputError(f"{difference}. {mend}", error.key) from None
    return parameters


def refine_weights(
    model: Any, memory: Map, max_stimulus: float, *, width: float = 10, rounds: int = 16, **how: Any
) -> Refinement:
    """Improve the weights of `design_weights` by simulation.

    The centre neuron's memory is a staircase, with a step for each pair of dendrites. Each round
    finds the stimulus at which each step is taken, and changes that pair's weight so as to move
    it to where the wanted map is half-way up the step. `how` goes to `Protocol.run`.
    """
    parameters = _ring(model)
    designed = design_weights(model, memory, max_stimulus, width=width)
    circuit, spacing = parameters.circuit, designed.spacing
    gamma, grid = circuit.gamma(width), np.linspace(0, max_stimulus, 2 * _FIT_STIMULI + 1)
    fit, unseen = grid[2::2], grid[1::2]
    wanted = wanted_memory(memory, fit)

    counts = 2 * np.arange(len(designed.values)) + 1
    ideal = np.append(0, counts * parameters.beta / gamma)
    shape = circuit.shape(spacing * np.arange(len(counts)), width)
    # The centre's total input at which each pair turns on, according to the theory.
    needed = gamma * circuit.T_up / (np.array(designed.values) * shape)
    best, least, levels = designed, np.inf, ideal.copy()
    for turn in range(rounds):
        weights = Table(values=gamma * circuit.T_up / (needed * shape), spacing=spacing)
        found = _centre(model, weights, fit, width, how)
        rate, n_up = found.rate_end.to_numpy(), found.n_up_end.to_numpy()
        if (error := _rms(rate - wanted)) < least:
            best, least = weights, error
        for step, count in enumerate(counts, 1):
            if np.any(n_up == count):
                levels[step] = rate[n_up == count].mean()
        aim = stimulus_for(memory, (levels[:-1] + levels[1:]) / 2, max_stimulus)
        taken = (np.sum(n_up[:, None] < counts, axis=0) + 0.5) * fit[0]
        move = np.clip(aim - taken, -0.2 * needed, 0.2 * needed) * 0.7 * (1 - turn / rounds)
        needed = np.maximum.accumulate(needed + move)

    wanted = wanted_memory(memory, unseen)
    error, designed_error = (
        _rms(simulated_memory(model, unseen, each, width=width, **how) - wanted)
        for each in (best, designed)
    )
    return Refinement(
        best, error, designed_error, _rms(np.abs(wanted[:, None] - ideal).min(axis=1))
    )


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))
