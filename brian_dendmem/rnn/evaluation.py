"""Runs a trained network on fresh trials: its activity, its energy and its errors."""

from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np
import xarray as xr

from brian_dendmem.analysis import make_activity
from brian_dendmem.errors import InputError, at_least, unknown
from brian_dendmem.rnn import signals
from brian_dendmem.rnn.network import Network
from brian_dendmem.tasks import CONTEXTS, TIMING, Timing, Trials, balanced_trials

NOISE_LEVELS = tuple(level / 100 for level in range(1, 10))  # the paper's
_BLOCK = 256  # trials run at once


def hidden_activity(
    network: Network,
    trials: int | Trials = 20,
    *,
    step: int | None = None,
    noise: float | None = None,
    seed: int = 0,
    timing: Timing = TIMING,
    last: str = "delay2",
) -> xr.DataArray:
    """The hidden states as the package's activity type, in bins of 50 ms.

    Parameters
    ----------
    trials : int or Trials
        Repeats of each of the sixteen conditions, or any trials, also at untrained locations.
    step : int, optional
        One of the network's checkpoints; by default its stop.
    noise : float, optional
        The standard deviation of the noise on the stimulus ring; by default that of training,
        which the other inputs keep in any case.
    seed : int
        Decides the noise. It is the same for every network, checkpoint and noise level.
    timing : Timing
        Other durations than those of training.
    last : str
        The epoch with which the activity ends.

    Returns
    -------
    DataArray (unit, trial, time)
        The trials are also labelled with their `report`, in degrees.
    """
    from brian_dendmem.rnn import cell

    trials, time = _chosen(trials), timing.times(signals.DT, last)
    (x,) = _inputs(network, trials, [noise], seed, timing)
    hidden, y = map(np.asarray, cell.run(network.weights(step), x))
    report = signals.report(y, timing)
    return make_activity(
        hidden[: len(time)].transpose(2, 1, 0),
        time,
        *trials,
        trials.correct(report),
        timing=timing,
        name=network.settings.name,
        report=report,
    )


def activity_energy(network: Network, *, step: int | None = None, seed: int = 0) -> float:
    """The L2 norm of the hidden state, averaged over conditions and from fixation to delay 2."""
    activity = hidden_activity(network, 4, step=step, seed=seed)
    return float(np.linalg.norm(activity.values, axis=0).mean())


def responses(
    network: Network,
    noise: float | Sequence[float] = NOISE_LEVELS,
    trials: int | Trials = 32,
    *,
    step: int | None = None,
    seed: int = 0,
    timing: Timing = TIMING,
) -> xr.Dataset:
    """What the network reports at each level of noise. See `hidden_activity` for the parameters.

    Returns
    -------
    Dataset (noise, trial)
        `report`, `error` and `attraction` (the error toward the distractor) in degrees, and
        `correct`. Trials are labelled with `context`, `first`, `second`, `target` and `distractor`.
    """
    from brian_dendmem.rnn import cell

    trials, weights = _chosen(trials), network.weights(step)
    levels = np.atleast_1d(noise).tolist()
    report = np.empty((len(levels), len(trials.context)))
    for row, x in zip(report, _inputs(network, trials, levels, seed, timing), strict=True):
        for start in range(0, len(row), _BLOCK):
            block = slice(start, start + _BLOCK)
            row[block] = signals.report(cell.outputs(weights, x[:, block]), timing)
    dims, degrees = ("noise", "trial"), {"units": "deg"}
    labels = (*Trials._fields, "target", "distractor")
    return xr.Dataset(
        {
            "report": (dims, report, degrees),
            "error": (dims, trials.error(report), degrees),
            "attraction": (dims, trials.attraction(report), degrees),
            "correct": (dims, trials.correct(report)),
        },
        {"noise": levels, **{name: ("trial", getattr(trials, name)) for name in labels}},
    )


def accuracy_under_noise(
    network: Network,
    noise: float | Sequence[float] = NOISE_LEVELS,
    trials: int | Trials = 32,
    *,
    step: int | None = None,
    seed: int = 0,
) -> xr.DataArray:
    """The share of correct trials, by `noise` and `context`. See `hidden_activity`."""
    return accuracy_of(responses(network, noise, trials, step=step, seed=seed))


def accuracy_of(answers: xr.Dataset) -> xr.DataArray:
    """The share of correct trials by `context`, from what `responses` gives."""
    contexts = xr.DataArray(list(CONTEXTS), dims="context", coords={"context": list(CONTEXTS)})
    among = xr.DataArray(answers["context"].values, dims="trial") == contexts
    correct = answers["correct"].reset_coords(drop=True)
    return correct.where(among).mean("trial").rename("accuracy").assign_attrs(units="1")


def _chosen(trials: int | Trials) -> Trials:
    if not isinstance(trials, Trials):
        at_least(1, trials=trials)
        return balanced_trials(trials)
    context, first, second = np.broadcast_arrays(*map(np.atleast_1d, trials))
    for name in set(context.tolist()) - set(CONTEXTS):
        raise unknown("context", name, CONTEXTS, ("trials",))
    return Trials(context, first.astype(float), second.astype(float))


def _inputs(
    network: Network, trials: Trials, levels: Sequence[float | None], seed: int, timing: Timing
) -> Iterator[np.ndarray]:
    """The inputs at each level, all from one draw of noise."""
    at_least(0, seed=seed)
    trained = network.settings.noise
    levels = [trained if level is None else level for level in levels]
    if not all(isinstance(level, Real) and 0 <= level < np.inf for level in levels):
        raise InputError(f"must be standard deviations of 0 or more, not {levels}", ("noise",))
    clean = signals.inputs(trials, timing)
    draw = signals.random_stream(seed, "evaluation").standard_normal(clean.shape, np.float32)
    for level in levels:
        deviation = np.full(signals.INPUTS, trained, np.float32)
        deviation[signals.STIMULUS] = level
        yield clean + deviation * draw
