"""What keeps a GPU busy, as far as it can be counted: full batches, few launches and few copies."""

import brian2 as b
import numpy as np
import pytest
import xarray as xr
from support import run

from brian_dendmem import Protocol
from brian_dendmem.builtin import builtin_files
from brian_dendmem.codegen.cuda_toolkit import Gpu
from brian_dendmem.engine.pool import EnginePool
from brian_dendmem.parameters.arithmetic import names_in
from brian_dendmem.protocols import job
from brian_dendmem.sweeps.executors import split

PROTOCOLS = sorted(builtin_files("protocols"))


def batches(protocol, memory=8e10):
    """The number of trials in each batch of a run, and the most that one could hold."""
    work = job.Job(protocol.plan(), EnginePool("cuda", 0), gpu=Gpu("", 8.0, memory))
    runs = work.plan.runs
    sizes = [
        part.stop - part.start
        for chunk in split([range(runs.count)], work, lambda: 1)
        for part, _ in work._batches(chunk, runs.rows(chunk)[1])
    ]
    return sizes, work.batch_size(work.plan.first_start.build)


@pytest.fixture(autouse=True)
def ample_memory(monkeypatch):
    monkeypatch.setattr(job, "allowed_memory", lambda: 2**37)


@pytest.fixture
def counted(emulator, monkeypatch, tmp_path):
    """Gives the launches, and the copies to or from the host, of a run in one batch."""

    def count(protocol):
        np.zeros(2, np.int64).tofile(tmp_path / "counts")
        with monkeypatch.context() as patch:
            patch.delenv("NVCC_APPEND_FLAGS", raising=False)  # there is nothing to sanitize
            patch.setenv("EMULATOR_COUNTS", str(tmp_path / "counts"))
            run(protocol, how=emulator)
        return np.fromfile(tmp_path / "counts", np.int64)

    return count


@pytest.mark.parametrize("name", PROTOCOLS)
def test_all_trials_that_can_share_a_batch_do(name):
    """Those with other weights, thresholds or inhibition, which are mappings, cannot."""
    protocol = Protocol.from_yaml(name)
    (sizes, full), runs = batches(protocol), protocol.plan().runs
    in_tables = names_in([each for each in protocol.model.values.values() if type(each) is dict])
    in_tables |= set(protocol.plan().table_names)
    last = max((k + 1 for k, axis in enumerate(runs.axes) if axis in in_tables), default=0)
    sharing = runs.count // np.prod(runs.shape[:last], dtype=int)
    assert min(sizes[:-1], default=full) >= min(full, sharing)


def test_a_batch_is_full_whatever_is_recorded_until_memory_ends(monkeypatch):
    protocol = Protocol.from_yaml("fig7ab", {"trials": 1100, "record.quantities": "rate"})
    assert batches(protocol)[0] == batches(protocol, memory=4e9)[0] == [5825, 5825, 450]
    assert 0 < max(batches(protocol, memory=1e8)[0]) * 360 * 200 < 1e8
    monkeypatch.setattr(job, "allowed_memory", lambda: 2**32)
    assert 2**28 < max(batches(protocol)[0]) * protocol.plan().trial_bytes <= 2**29


@pytest.mark.parametrize("name", PROTOCOLS)
def test_launches_and_copies_follow_what_is_recorded_and_not_the_steps(name, counted):
    protocol = Protocol.from_yaml(name, {"trials": 1})
    plan = protocol.plan()
    kinds, epochs = [output.kind for output in plan.outputs], len(plan.slots)
    seconds = plan.total_steps * plan.dt
    launches, copies = counted(protocol) / -(-plan.runs.count // 3)
    averaged = np.minimum(plan.epoch_steps, plan.mean_steps).sum(axis=-1).max() * ("means" in kinds)
    stops = averaged + plan.samples * ("samples" in kinds) + plan.total_steps / 1000
    print(f"{launches / seconds:,.0f} launches and {copies / seconds:,.0f} copies a second")
    # Each stop takes the step's kernel, at most three for each quantity, and one for each array.
    at_a_stop = 1 + sum(3 + len(output.readout.expressions) for output in plan.outputs)
    at_starts = max(100, len(plan.first_start.build.arrays)) * (epochs + 1)
    assert 0 < launches < at_a_stop * stops + at_starts
    assert 0 < copies < plan.total_steps / 200 + 2 * at_starts


def test_a_networks_spikes_gather_on_the_gpu(counted, emulator):
    def clocks():
        cells = b.NeuronGroup(
            40,
            "dv/dt = (1 + i) / (4*ms) : 1",
            threshold="v > 1",
            reset="v = 0",
            method="euler",
            name="cells",
        )
        return b.Network(cells)

    record = {"quantities": "cells.spike_times"}
    protocol = Protocol(model=clocks, epochs={"duration": "350 ms"}, record=record)
    found = run(protocol, how=emulator)
    xr.testing.assert_equal(found, run(protocol))
    assert found.cells_spike_times.notnull().sum() > 40 * 1000  # more than its log holds
    assert counted(protocol)[1] < 50
