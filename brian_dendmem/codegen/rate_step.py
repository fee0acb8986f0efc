"""The step of the rate models: rates, noise, sorted dendrites and the soma, a ring at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.devices.device import RuntimeDevice

from brian_dendmem.codegen.trials import TrialCode, TrialUpdater, Tuning
from brian_dendmem.codegen.usage import is_written

RATES = "_rate = r"  # the kernels read the rates from this array, whatever defines them
FAULTS = {
    1: "its thresholds broke 0 <= T_down <= T_up. Keep them in that order.",
    2: "k_up was set to a number of dendrites that a neuron does not reach. Keep it in range.",
}


class RateStep(TrialUpdater):
    """The state updater of `BistableRing` and `RateAutapse`. Each ring is a block."""

    kernel = "rate_step"
    by_block = True
    headers = ("dendrites.h",)
    reads = ("sigma", "T_up", "T_down", "r_total")
    needs = ("r", "k_up", "T_up", "T_down")
    arrays = (
        *("_rate", "z", "k_up", "n_up", "_row", "_reach", "_weight", "_low", "_high", "_seen"),
        *("_rate_fault", "_noise_key", "_noise_salt", "_further_steps"),
        *("t", "dt", "t_in_timesteps"),
    )

    def __init__(self, group: Any, replaced: Any) -> None:
        super().__init__(group, replaced)
        self.spreads_total, self.recounts = True, False
        variables = group.variables
        variables.add_arrays(["_rate", "_low", "_high"], size=len(group), dtype=np.float64)
        variables.add_array("_seen", size=2 * len(group) // group.block_size, dtype=np.float64)
        variables.add_arrays(["_rate_fault", "_further_steps"], 1, dtype=np.int32, scalar=True)
        for name, dtype in (("_row", np.int32), ("_reach", np.int32), ("_weight", np.float64)):
            variables.add_dynamic_array(name, size=0, dtype=dtype, needs_reference_update=True)

    @staticmethod
    def tuning(neurons: int) -> Tuning:
        batch, tile, gpu_batch = (
            max(1, min(most_trials, most_neurons // neurons))
            for most_trials, most_neurons in ((1024, 23040), (64, 360), (2**16, 2**21))
        )
        return Tuning(batch, tile, gpu_batch, lanes=1, seconds=1e-8 + 1e-9 * neurons)

    def forget(self) -> None:
        """Have all that follows from ``k_up`` worked out anew."""
        self.group.variables["_seen"].set_value(-1)
        if isinstance(self.group.variables["k_up"].device, RuntimeDevice):
            self.numpy_recount()

    def serve_tiles(self, written: set[str]) -> list[TrialCode]:
        self.spreads_total = False
        return []

    def pieces(self, run_namespace: Mapping[str, Any]) -> dict[str, str]:
        self.recounts = is_written(self.group.variables["k_up"])
        self.integrator.update_abstract_code(run_namespace)
        spreads = self.spreads_total and self.codeobj_class is not NumpyCodeObject
        spread = "\n_stored_r_total = r_total" * spreads
        return {"first": self._rates(), "main": self.integrator.abstract_code + spread}

    def _rates(self) -> str:
        """`RATES`, with a clip that is quick on every target. Brian2's is slow on two."""
        rate = getattr(self.group.variables["r"], "expr", "")
        # Only the first, as an inner one may have to give a whole number.
        return f"_rate = _between{rate.removeprefix('clip')}" if rate.startswith("clip(") else RATES

    def template_values(self) -> dict[str, Any]:
        return {**super().template_values(), "recounts": int(self.recounts)}

    def create_code_objects(self, run_namespace: Mapping[str, Any]) -> None:
        super().create_code_objects(run_namespace)
        if self.codeobj_class is NumpyCodeObject:
            self.numpy_rates = create_runner_codeobj(
                *(self.group, self._rates(), "stateupdate", run_namespace, ""),
                check_units=False,
                additional_variables=self.variables,
                codeobj_class=NumpyCodeObject,
            )

    def numpy_recount(self) -> None:
        """Work out ``n_up`` from ``k_up``."""
        n, k_up, row = self.group.block_size, self.array("k_up"), self.array("_row")
        ends = np.flatnonzero(self.array("_weight") == 0)
        most = np.tile(ends[np.searchsorted(ends, row)] - row, len(k_up) // n)
        if ((k_up < 0) | (k_up > most)).any():
            self.array("_rate_fault").fill(2)
            np.clip(k_up, 0, most, out=k_up)
        cells = np.repeat(np.arange(len(k_up)), k_up)
        j, k = cells % n, np.arange(len(cells)) - (np.cumsum(k_up) - k_up)[cells]
        targets = cells - j + (j + self.array("_reach")[row[j] + k]) % n
        self.array("n_up")[:] = np.bincount(targets, minlength=len(k_up))

    def numpy_step(self) -> None:
        array, n = self.array, self.group.block_size
        self.numpy_rates.run()
        r = array("_rate").reshape(-1, n)
        sigma, T_up, T_down = (array(name)[::n, None] for name in ("sigma", "T_up", "T_down"))
        self.numpy_noise(sigma)
        array("r_total").reshape(r.shape)[:] = r.sum(axis=1, keepdims=True)
        if self.recounts or array("_seen")[0] < 0:
            self.numpy_recount()
            array("_seen").fill(np.inf)  # this target keeps no bounds, so another finds them stale
        if np.count_nonzero((T_down >= 0) & (T_down <= T_up)) < len(T_up):
            array("_rate_fault").fill(1)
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
