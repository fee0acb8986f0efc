"""The task as a network sees it: inputs, wanted outputs, the loss's mask and the readout.

Arrays have the axes (time, trial, channel). The inputs are fixation, a ring of eight units and
the two contexts. The outputs are fixation, the response ring, and one more ring for each head.
"""

from typing import NamedTuple

import numpy as np

from brian_dendmem.rnn.settings import HEADS
from brian_dendmem.tasks import CONTEXTS, TIMING, Timing, Trials, angular_difference

DT = 0.05  # seconds in a time step
GRACE = 0.1  # seconds at the start of the response that are neither trained nor scored
RING = 8
PREFERRED = np.arange(RING) * 360 / RING
STIMULUS = RESPONSE = slice(1, 1 + RING)
INPUTS = 1 + RING + len(CONTEXTS)
OUTPUTS = 1 + RING
BASELINE = 0.05


class Lesson(NamedTuple):
    """Noise-free inputs, the wanted outputs, and each squared error's share of the loss."""

    inputs: np.ndarray
    wanted: np.ndarray
    share: np.ndarray


def tuning(location: np.ndarray) -> np.ndarray:
    """The ring's activity (trial, unit) for locations in degrees. NaN gives none."""
    distance = np.radians(angular_difference(location[:, None], PREFERRED))
    return np.nan_to_num(0.8 * np.exp(-0.5 * (8 * distance / np.pi) ** 2))


def inputs(trials: Trials, timing: Timing = TIMING) -> np.ndarray:
    """The inputs without noise."""
    time = timing.times(DT)
    x = np.zeros((len(time), len(trials.context), INPUTS), np.float32)
    x[~timing.during(time, "response"), :, 0] = 1
    x[timing.during(time, "stimulus1"), :, STIMULUS] = tuning(trials.first)
    x[timing.during(time, "stimulus2"), :, STIMULUS] = tuning(trials.second)
    x[..., STIMULUS.stop :] = trials.context[:, None] == np.array(CONTEXTS)
    return x


def scored(timing: Timing = TIMING) -> np.ndarray:
    """Whether each time step lies in the response, after the grace period."""
    return timing.times(DT) > timing.bounds("response")[0] + GRACE


def lesson(trials: Trials, architecture: str) -> Lesson:
    """What an architecture is trained on.

    The loss is the masked mean squared error of the nine outputs, plus that of each head.
    """
    time = TIMING.times(DT)
    responding = TIMING.during(time, "response")
    y = np.full((len(time), len(trials.context), OUTPUTS), BASELINE)
    y[~responding, :, 0] = 0.85
    y[responding, :, RESPONSE] += tuning(trials.target)
    mask = np.ones_like(y)
    mask[responding], mask[scored()] = 0, 5
    mask[..., 0] *= 2
    wanted, share = [y], [mask / mask.size]

    order = Trials(trials.context, *np.full((len(trials.context), 2), [1, 2]).T)
    for role in HEADS[architecture]:
        held = [TIMING.during(time, f"stimulus{n}", "delay2") for n in getattr(order, role)]
        shape = (*y.shape[:2], RING)
        wanted.append(np.broadcast_to(BASELINE + tuning(getattr(trials, role)), shape))
        share.append(np.broadcast_to(np.transpose(held)[..., None], shape) / np.prod(shape))
    joined = (np.concatenate(parts, axis=-1, dtype=np.float32) for parts in (wanted, share))
    return Lesson(inputs(trials), *joined)


def report(outputs: np.ndarray, timing: Timing = TIMING) -> np.ndarray:
    """Each trial's reported location in degrees: the response ring's mean population vector."""
    ring = np.asarray(outputs)[scored(timing), :, RESPONSE].mean(axis=0)
    return np.angle(ring @ np.exp(1j * np.radians(PREFERRED)), deg=True) % 360


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """The numbers that a seed gives for "weights", "training", "checking" or "evaluation"."""
    return np.random.Generator(np.random.SFC64([seed, *purpose.encode()]))


def noisy(x: np.ndarray, deviation: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`x` plus Gaussian noise, whose standard deviation may differ by channel."""
    noise = rng.standard_normal(x.shape, np.float32)
    noise *= np.asarray(deviation, np.float32)
    noise += x
    return noise
