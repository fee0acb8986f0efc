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
        r.sum(axis=1, out=array("r_total"))
        array("_seen").fill(-1)  # this target keeps no bounds; another must work them out anew
        if np.count_nonzero((T_down >= 0) & (T_down <= T_up)) < len(T_up):
            array("_bad_thresholds").fill(1)
            return

        offset, weight, k_up, n_up = map(array, ("_reach", "_weight", "k_up", "n_up"))
        edge, cells = array("_row") + k_up.reshape(r.shape), None
        while True:  # each turn moves a neuron by one dendrite, and drops those that have settled
            # Before a row's start stands the zero that ends another row, or the last one.
            weakest_up = weight.take(edge - 1)
            falls = (weakest_up * r <= T_down) & (weakest_up > 0)
            moving = np.flatnonzero(falls | (weight.take(edge) * r > T_up))
            if not len(moving):
                return
            own = moving // n % len(T_up) if cells is None else moving
            cells = moving if cells is None else cells[moving]
            falls, edge, r = falls.take(moving), edge.take(moving), r.take(moving)
            T_up, T_down, change = T_up.take(own), T_down.take(own), 1 - 2 * falls
            j = cells % n
            np.add.at(n_up, cells - j + (j + offset[edge - falls]) % n, change)
            k_up[cells] += change
            edge += change
