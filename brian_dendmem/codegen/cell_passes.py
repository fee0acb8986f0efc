"""One step of the spiking cells on the numpy target. ``cell_passes.h`` does the same in C++."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject

SLOTS = 16  # each cell keeps so many of its last spikes in `_recent`, as 1 + their time in steps


class NumpyPasses:
    """Runs the pieces of a `CellStep`, each on all cells and dendrites at once."""

    def __init__(self, step: Any, run_namespace: Mapping[str, Any]) -> None:
        self.step, self.array, self.size = step, step.array, step.group.block_size
        self.kinds = range(len(step.kinds))
        self.pieces = {
            name: create_runner_codeobj(
                *(step.group, code, "stateupdate", run_namespace, ""),
                check_units=False,
                additional_variables=step.variables,
                codeobj_class=NumpyCodeObject,
            ).run
            for name, code in step.code_of.items()
        }
        ring, place = np.divmod(np.arange(len(step.group)), self.size)
        offsets = (step.offsets(k)[:, None] for k in self.kinds)
        self.presynaptic = [ring * self.size + (place + each) % self.size for each in offsets]

    def run(self) -> None:
        """Trains, then the somas, their spikes, and the dendrites."""
        array, pieces = self.array, self.pieces
        self.step.numpy_noise(array("sigma").reshape(-1, self.size).any(axis=1)[:, None])
        if array("_stale")[0]:
            pieces["factors"]()
        for number, train in enumerate(self.step.trains, 1):
            self._train(number, train)
        pieces["clear"]()
        for k in self.kinds:
            pieces[f"total{k}"]()
        pieces["soma"]()
        if (spiked := np.flatnonzero(array("spiked"))).size:
            self._spikes(spiked)
        for k in self.kinds:
            pieces[f"dendrite{k}_0"]()

    def _train(self, number: int, train: Any) -> None:
        array, to = self.array, self.array(train.to)
        end = array("t_in_timesteps")[0] - array("_epoch_start")[0] + 1
        while (due := array(train.next) < end).any():
            array("_due")[:] = due
            self.pieces[f"train_{number}"]()
            for k in self.kinds:
                reached = (to < 0) | (to == np.array(self.step.kinds[k].numbers)[:, None])
                self._arrive(k, number, array("_share") * reached, array("_phase"))

    def _spikes(self, spiked: np.ndarray) -> None:
        array = self.array
        self.pieces["spike"]()
        share, phase, logged = array("_share"), array("_phase"), array("_logged")
        times = array("t_in_timesteps")[0] + 1 + np.minimum(phase[spiked], 0.999999)
        array("_recent")[spiked * SLOTS + logged[spiked] % SLOTS] = times
        logged[spiked] += 1
        for k, sources in enumerate(self.presynaptic):
            self._arrive(k, 0, share[sources], phase[sources])
        if "ring" in self.pieces:
            rings = array("spiked").reshape(-1, self.size)
            array("_spikes").reshape(rings.shape)[:] = rings.sum(axis=1, keepdims=True)
            self.pieces["ring"]()

    def _arrive(self, k: int, source: int, share: Any, phase: Any) -> None:
        self.array(f"_arriving{k}")[:], self.array(f"_arriving_at{k}")[:] = share, phase
        self.pieces[f"arrive{k}_{source}"]()
