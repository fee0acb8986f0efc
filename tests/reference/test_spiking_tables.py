import numpy as np
import pytest
from support import run, table

from brian_dendmem import Protocol, dendrite_thresholds, hysteresis


def voltages(reference):
    return np.transpose([reference[f"v{i}"] for i in range(1, 11)])


def check_staircase(result):
    reference, memory = table("spiking-memory"), result.isel(trial=0, epoch=slice(0, None, 2))
    np.testing.assert_array_equal(memory.n_up_mean, reference["up"])
    np.testing.assert_allclose(memory.firing_rate_mean, reference["rate_hz"], rtol=0.01)
    np.testing.assert_allclose(memory.v_dend_mean, voltages(reference), atol=1)


@pytest.mark.parametrize("dt", [pytest.param("0.25 ms", marks=pytest.mark.quick), "0.01 ms"])
def test_staircase(dt):
    result = run("fig2c", dt=dt)
    check_staircase(result)
    times = result.spike_times[0].to_numpy()
    np.testing.assert_array_equal(np.searchsorted(times, result.time), result.spike_count[0])
    last = times[times > 12.7]
    assert 1 / np.diff(last).mean() == pytest.approx(
        table("spiking-memory")["rate_hz"][-1], rel=0.01
    )


def test_hysteresis():
    reference, result = table("spiking-hysteresis"), run("fig2b")
    np.testing.assert_array_equal(result.f, reference["input_hz"])
    np.testing.assert_allclose(result.v_dend_mean[0], voltages(reference), atol=1)
    assert "time" not in result.dims

    is_up, f = voltages(reference) > -40, reference["input_hz"][:, None]
    found = dendrite_thresholds(result).isel(trial=0)
    np.testing.assert_array_equal(found.up, np.arange(14, 60, 5))
    np.testing.assert_array_equal(found.down, np.where(is_up, f, np.inf)[71:].min(axis=0))


def test_the_helper_writes_the_same_sweep():
    helper = hysteresis({"preset": "spiking-autapse", "autapse": False}, "1 Hz", "71 Hz", "1 Hz")
    written = Protocol.from_yaml("fig2b")
    assert helper.epochs[0].repeat["level"].values() == pytest.approx(
        written.epochs[0].repeat["f"].values()
    )
    papers = {"epochs.0.repeat.level.to": 16, "epochs.0.epochs.0.stimulus.in_phase": False}
    short = helper.changed(papers).run(progress=False)
    np.testing.assert_allclose(
        short.v_dend_mean[0, :16], voltages(table("spiking-hysteresis"))[:16], atol=1
    )


def check_ring(how=None):
    """A cue of 3 nA/mm**2 leaves no memory, and too few spikes for a mean within 5%."""
    reference = table("spiking-ring")
    result = run(
        "spiking-ring-levels", how=how, trials=4, **{"sweep.cue": reference["cue"].tolist()}
    )
    counts = result.spike_count_end.diff("epoch").isel(epoch=-1)
    best = (sum(counts.roll(neuron=k) for k in range(5)) / 5).max("neuron").mean("trial")
    np.testing.assert_allclose(best, reference["amplitude"], atol=1.5)
    mean, up = counts.mean(["trial", "neuron"]), result.n_up_end[..., -1, :].sum("neuron")
    np.testing.assert_allclose(mean, reference["mean_rate"], rtol=0.05, atol=0.05)
    np.testing.assert_allclose(up.mean("trial"), reference["up_total"], rtol=0.05)
    read = result.isel(epoch=-1, cue=slice(1, None)).mean("trial")
    np.testing.assert_allclose(read.amplitude_end, reference["amplitude"][1:], atol=1.5)
    np.testing.assert_allclose(read.location_end, 180, atol=1)
    assert result.location_end[0, :, -1].isnull().all() and result.amplitude_end.units == "Hz"


def test_the_ring():
    check_ring()
