"""The ``task`` form of a protocol: Remember-1st/Remember-2nd, as epochs, conditions and scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from brian2.units import second as _second
from pydantic import Field

from brian_dendmem.errors import InputError, Key, under
from brian_dendmem.parameters.frozen import Strict, plain
from brian_dendmem.protocols.ranges import Number, same_dimension
from brian_dendmem.protocols.runs import Axis, Schedule
from brian_dendmem.tasks import CONTEXTS, EPOCHS, PAIRS, TIMING, Trials

# The names under which a trial's locations reach its epochs, and the units of its scores.
FIRST, SECOND = "first_location", "second_location"
SCORES = {
    "report": "degrees",
    "error": "degrees",
    "attraction": "degrees",
    "correct": "1",
    "energy": "1",
}


class Task(Strict):
    """Both contexts, with each pair of locations. Any value but `pairs` may use swept names.

    Parameters
    ----------
    amplitude, width
        Of both stimuli.
    noise
        Throughout the trial.
    fixation, stimulus, delay, response
        The epochs' durations.
    pairs
        (first, second) in degrees; by default the paper's eight.
    """

    amplitude: Number = 30
    width: Number = 10
    noise: Number = 0
    fixation: Number = plain(TIMING.fixation * _second)
    stimulus: Number = plain(TIMING.stimulus * _second)
    delay: Number = plain(TIMING.delay * _second)
    response: Number = plain(TIMING.response * _second)
    pairs: tuple[tuple[Number, Number], ...] = Field(PAIRS, min_length=1)

    def schedule(self, record: dict[str, Any]) -> Schedule:
        """The task's runs, given the keys of a protocol's ``record``."""
        record = {
            "every": "50 ms",
            **record,
            "quantities": [*record.get("quantities", ["ring_location"]), "ring_norm"],
            "epoch_ends": [*record.get("epoch_ends", []), "location"],
        }
        axes = {
            "context": Axis(np.array([1.0, 2.0]), labels=CONTEXTS),
            "pair": Axis(np.arange(len(self.pairs)), self._locations(), "degrees"),
        }
        return Schedule(self._epochs(), record, axes, SCORES, _score, _own_key)

    def _epochs(self) -> list[dict[str, Any]]:
        epochs = []
        for name in EPOCHS:
            epoch = {
                "name": name,
                "duration": getattr(self, name.rstrip("12")),
                "noise": self.noise,
            }
            if name.startswith("stimulus"):
                order = int(name[-1])
                bump = {"amplitude": self.amplitude, "width": self.width, "order": order}
                epoch["stimulus"] = {**bump, "location": (FIRST, SECOND)[order - 1]}
            epochs.append(epoch)
        return epochs

    def _locations(self) -> dict[str, np.ndarray]:
        with under("task", "pairs"):
            columns = [
                same_dimension(dict(enumerate(column))) for column in zip(*self.pairs, strict=True)
            ]
            if any(hasattr(column, "dim") for column in columns):
                raise InputError("must be plain degrees")
        return dict(zip((FIRST, SECOND), columns, strict=True))


def _own_key(key: Key) -> Key:
    """The key under ``task`` behind an error in one of its epochs."""
    if len(key) < 3 or key[0] != "epochs":
        return key
    return "task", EPOCHS[int(key[1])].rstrip("12") if key[2] == "duration" else key[-1]


def _score(
    names: Sequence[Mapping[str, Any]], recorded: Mapping[str, np.ndarray], samples: np.ndarray
) -> dict[str, np.ndarray]:
    """Each trial's scores. Energy is the rates' mean norm before the response."""
    report, counted = recorded["location_end"][:, -1], samples[:, -2]
    norm = np.linalg.norm(recorded["ring_norm"], axis=-1)
    context, first, second = (
        np.array([each[key] for each in names]) for key in ("context", FIRST, SECOND)
    )
    trials = Trials(np.take(CONTEXTS, context.astype(int) - 1), first, second)
    return {
        "report": report,
        "error": trials.error(report),
        "attraction": trials.attraction(report),
        "correct": trials.correct(report).astype(float),
        "energy": np.mean(norm, axis=1, where=np.arange(norm.shape[1]) < counted[:, None]),
    }
