"""The step of the rate models: rates, noise, sorted dendrites and the soma, a ring at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from brian2.codegen.codeobject import create_runner_codeobj
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.devices.device import RuntimeDevice

from brian_dendmem.codegen.trials import TrialUpdater, Tuning
from brian_dendmem.codegen.usage import is_written
from brian_dendmem.parameters.coupling import transform_points, weighted_sums, work_size
from brian_dendmem.parameters.uneven import MARK, THRESHOLDS, thresholds_at
from brian_dendmem.parameters.wiring import Indices, leading, row_lengths

RATES = "_rate = r"  # the kernels read the rates from this array, whatever defines them
FAULTS = {
    1: "its thresholds broke 0 <= T_down <= T_up. Keep them in that order.",
    2: "k_up was set to a number of dendrites that a neuron does not reach. Keep it in range.",
    3: "a threshold fell below zero. Keep them at zero or above.",
}
_SHARED_BYTES = 2**15  # of the 48 KB that every GPU gives a block
_BITS = 2  # the word at which a neuron's bits begin


class RateStep(TrialUpdater):
    """The state updater of `BistableRing` and `RateAutapse`. Each ring is a block."""

    kernel = "rate_step"
    by_block = True
    headers: tuple[str, ...] = ("dendrites.h",)
    reads = ("sigma", "T_up", "T_down", "r_total")
    needs = ("r", "output", "k_up", "T_up", "T_down")
    arrays: tuple[str, ...] = (
        *("_rate", "z", "k_up", "n_up", "_row", "_reach", "_weight", "_low", "_high", "_seen"),
        *("_rate_fault", "_noise_key", "_noise_salt", "_further_steps"),
        *("t", "dt", "t_in_timesteps"),
    )

    def __init__(self, group: Any, replaced: Any) -> None:
        super().__init__(group, replaced)
        self.spreads_total, self.recounts = True, False
        variables, parameters, n = group.variables, group.made_with, group.block_size
        self.words = parameters.words
        self.most_dendrites = 32 * (self.words - _BITS)  # that a neuron's words have bits for
        self.points, self.work = (
            (transform_points(n), work_size(n)) if parameters.coupling() else (0, 0)
        )
        self.seen = 4 + 2 * n if self.words else 2  # for each ring, as dendrites.h tells
        self.has_output = getattr(variables["output"], "expr", "") != "r"
        sizes = {"_rate": n, "_low": n, "_high": n, "_seen": self.seen}
        sizes |= {
            "_output": n * self.has_output,
            "_words": n * self.words,
            "_work": self.work,
        }
        sizes, tables = {name: size for name, size in sizes.items() if size}, parameters.tables()
        for name, size in sizes.items():
            dtype = np.int32 if name == "_words" else np.float64
            variables.add_array(name, size=size * group.blocks, dtype=dtype)
        variables.add_arrays(["_rate_fault", "_further_steps"], 1, dtype=np.int32, scalar=True)
        for name, table in tables.items():
            variables.add_dynamic_array(
                name, size=0, dtype=table.dtype, needs_reference_update=True
            )
        self.arrays = (*self.arrays, *sizes, *tables, *["r_inh"] * bool(self.points))
        self.headers = (*self.headers, *["coupling.h"] * bool(self.points))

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

    def serve_tiles(self) -> None:
        self.spreads_total = False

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
        code = f"_rate = _between{rate.removeprefix('clip')}" if rate.startswith("clip(") else RATES
        return code + "\n_output = output" * self.has_output

    def template_values(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("words", "points", "work", "seen")}
        absent = {"_output", "_each_T_up", "_each_T_down"} - set(self.arrays)
        own |= dict.fromkeys(sorted(absent), "")
        own |= {"recounts": int(self.recounts), **self._on_a_gpu()}
        return {**super().template_values(), **own}

    def _on_a_gpu(self) -> dict[str, Any]:
        """A ring's threads, and the arrays that they keep in shared memory if it has room."""
        group, n = self.group, self.group.block_size
        if n == 1 and not self.points:
            return {"threads": 1, "staged": []}
        busiest = ["_rate", "z", "n_up", "_low", "_high", *sorted(group.equations.diff_eq_names)]
        # In a script each launch is one step, and other code may look at any neuron.
        staged = [] if self.spreads_total else busiest[: _SHARED_BYTES // (8 * n)]
        return {"threads": min(-(-n // 64) * 32, 256), "staged": staged}

    def create_code_objects(self, run_namespace: Mapping[str, Any]) -> None:
        super().create_code_objects(run_namespace)
        if self.codeobj_class is NumpyCodeObject:
            self.numpy_rates = create_runner_codeobj(
                *(self.group, self._rates(), "stateupdate", run_namespace, ""),
                check_units=False,
                additional_variables=self.variables,
                codeobj_class=NumpyCodeObject,
            )

    def up_dendrites(self, k_up: Indices, words: Any) -> tuple[Indices, Indices]:
        """The source of each dendrite that is up, and its number there."""
        if not self.words:
            return leading(k_up)
        words = np.reshape(words, (len(k_up), self.words))
        holding = np.flatnonzero(k_up)
        up = _unpacked(words[holding])
        # A k_up that was set from outside stands for the strongest.
        reset = up.sum(axis=1) != k_up[holding]
        up[reset] = np.arange(up.shape[1]) < k_up[holding[reset], None]
        row, k = np.nonzero(up)
        return holding[row], k

    def numpy_recount(self) -> None:
        """Work out ``n_up`` from ``k_up``."""
        n, k_up, row = self.group.block_size, self.array("k_up"), self.array("_row")
        most = np.tile(row_lengths(row, self.array("_weight")), len(k_up) // n)
        if ((k_up < 0) | (k_up > most)).any():
            self.array("_rate_fault").fill(2)
            np.clip(k_up, 0, most, out=k_up)
        cells, k = self.up_dendrites(k_up, words := self.words and self.array("_words"))
        self.array("n_up")[:] = np.bincount(self._targets(cells, k), minlength=len(k_up))
        if self.words:
            words.fill(0)
            at = cells * self.words + _BITS + k // 32
            np.bitwise_or.at(words.view(np.uint32), at, (1 << k % 32).astype(np.uint32))

    def _targets(self, cells: Indices, k: Indices) -> Indices:
        """The neuron that bears the k-th dendrite of each of `cells`."""
        n = self.group.block_size
        j = cells % n
        return (
            cells - j + (j + self.array("_reach").take(self.array("_row")[j] + k, mode="clip")) % n
        )

    def numpy_step(self) -> None:
        array, n = self.array, self.group.block_size
        self.numpy_rates.run()
        r = array("_rate").reshape(-1, n)
        self.numpy_noise(array("sigma")[::n, None])
        array("r_total").reshape(r.shape)[:] = r.sum(axis=1, keepdims=True)
        if self.points:
            array("r_inh")[:] = weighted_sums(array("_links"), array("_strengths"), r).ravel()
        if self.recounts or array("_seen")[0] < 0:
            self.numpy_recount()
            array("_seen").fill(np.inf)  # so that any target finds its bounds stale
        output = array("_output").reshape(r.shape) if self.has_output else r
        (self._numpy_uneven if self.words else self._numpy_even)(output)

    def _numpy_uneven(self, output: np.ndarray) -> None:
        """Eq. 14 as written, on all the dendrites of each neuron that has left its bounds."""
        array, n, r = self.array, self.group.block_size, output.ravel()
        low, high, seen = array("_low"), array("_high"), array("_seen").reshape(-1, self.seen)
        thresholds = [(array(name), array(f"_each_{name}")) for name in THRESHOLDS]
        marks = np.tile([table[MARK] for _, table in thresholds], (len(seen), 1))
        now = np.hstack([marks, *(variable.reshape(-1, n) for variable, _ in thresholds)])
        if not np.array_equal(now, seen[:, 2:]):
            seen[:, 2:], low[:] = now, np.inf
            self._lengths = row_lengths(array("_row"), array("_weight"))
            if not np.all(now >= 0):
                array("_rate_fault").fill(3)
        woken, k = np.flatnonzero((r <= low) | (r >= high)), np.arange(self._lengths.max())
        words = array("_words").reshape(-1, self.words)
        for cells in np.array_split(woken, 1 + len(woken) * len(k) // 2**20):
            j, targets = cells[:, None] % n, self._targets(cells[:, None], k)
            w = array("_weight").take(array("_row")[j] + k, mode="clip") * (k < self._lengths[j])
            T_up, T_down = (thresholds_at(x[targets], table, n, j, k) for x, table in thresholds)
            bits, drive = _unpacked(words[cells]), w * r[cells, None]
            was = bits[:, : len(k)]
            up = (was | (drive > T_up)) & (drive > T_down) & (w > 0)
            np.add.at(array("n_up"), targets[up != was], 2 * up[up != was] - 1)
            was[:], array("k_up")[cells] = up, up.sum(axis=1)
            words[cells, _BITS:] = np.packbits(bits, axis=1, bitorder="little").view(np.int32)
            edge = np.where(up, T_down, np.maximum(T_up, T_down)) / np.where(w > 0, w, np.nan)
            high[cells] = np.fmin.reduce(edge, 1, where=~up, initial=np.inf) * (1 - 1e-14)
            low[cells] = np.fmax.reduce(edge, 1, where=up, initial=-np.inf) * (1 + 1e-14) + 1e-300

    def _numpy_even(self, r: np.ndarray) -> None:
        """The same where the dendrites that are up are the strongest, which is far less work."""
        array, n = self.array, self.group.block_size
        T_up, T_down = (array(name)[::n, None] for name in THRESHOLDS)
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


def _unpacked(words: np.ndarray) -> np.ndarray:
    """Whether each dendrite is up, given a row of words for each neuron."""
    bits = np.ascontiguousarray(words[:, _BITS:], np.int32).view(np.uint8)
    return np.unpackbits(bits, axis=1, bitorder="little").view(bool)
