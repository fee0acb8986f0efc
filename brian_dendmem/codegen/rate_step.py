"""The step of the rate models: noise, sorted dendrites and the soma, in one pass over a trial."""

from typing import Any

import numpy as np

from brian_dendmem.codegen.trials import TrialUpdater


class RateStep(TrialUpdater):
    """The state updater of `BistableRing` and `RateAutapse`."""

    kernel = "rate_step"
    by_trial = True
    takes_further_steps = True  # on a GPU, in the same launch
    headers = ("dendrites.h",)
    reads = ("sigma", "T_up", "T_down", "r_total")
    arrays = (
        *("v", "z", "k_up", "n_up", "_row", "_reach", "_weight", "_low", "_high", "_seen"),
        *(
            "_bad_thresholds",
            "_noise_key",
            "_noise_salt",
            "_further_steps",
            "t",
            "dt",
            "t_in_timesteps",
        ),
    )

    def __init__(self, group: Any, replaced: Any) -> None:
        super().__init__(group, replaced)
        variables = group.variables
        variables.add_arrays(["_low", "_high"], size=len(group), dtype=np.float64)
        variables.add_array("_seen", size=2 * group.trials * group.parts, dtype=np.float64)
        variables.add_array("_bad_thresholds", size=1, dtype=np.int32, scalar=True)
        for name, dtype in (("_row", np.int32), ("_reach", np.int32), ("_weight", np.float64)):
            variables.add_dynamic_array(name, size=0, dtype=dtype, needs_reference_update=True)

    def numpy_step(self) -> None:
        array, trials = self.array, self.group.trials * self.group.parts
        r = np.maximum(array("v"), 0).reshape(trials, -1)
        n = r.shape[1]
        sigma, T_up, T_down = (array(name)[::n, None] for name in ("sigma", "T_up", "T_down"))
        self.numpy_noise(sigma)
        array("_bad_thresholds")[:] |= not np.all((T_down >= 0) & (T_down <= T_up))
        array("_seen")[:] = -1  # this target keeps no bounds; another must work them out anew
        array("r_total")[:] = r.sum(axis=1)

        row, offset, weight = array("_row"), array("_reach"), array("_weight")
        k_up, n_up = array("k_up").reshape(r.shape), array("n_up").reshape(r.shape)
        T_up, T_down = np.broadcast_to(T_up, (trials, 1)), np.broadcast_to(T_down, (trials, 1))
        for change, edge, threshold in ((1, 0, T_up), (-1, -1, T_down)):
            # Before a row's start stands the zero that ends another row, or the last one.
            w = weight[row + k_up + edge]
            trial, j = np.nonzero(((w * r > threshold) == (change > 0)) & (w > 0))
            while len(j):
                entry = row[j] + k_up[trial, j] + edge
                np.add.at(n_up, (trial, (j + offset[entry]) % n), change)
                k_up[trial, j] += change
                w = weight[entry + change]
                again = ((w * r[trial, j] > threshold[trial, 0]) == (change > 0)) & (w > 0)
                trial, j = trial[again], j[again]
