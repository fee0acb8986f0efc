"""The three circuits against plain dense rings, and through the population analyses."""

import numpy as np
import pytest
import xarray as xr
from brian2 import Network, ms
from support import DenseRing, ring_distances, run

from brian_dendmem import (
    InputError,
    OrdinalCircuit,
    OverwriteCircuit,
    PreallocateCircuit,
    Protocol,
    analysis,
)
from brian_dendmem.experiments.circuit_studies import (
    CIRCUITS,
    circuit_activities,
    frontier,
    leak_study,
    recovery,
)
from brian_dendmem.recordings import circuit_activity, virtual_recording

LEAK, GAIN = 0.2, 1.1
# Each ring's share of the first and of the second stimulus, and the inhibition with the second.
ROUTES = {
    (OverwriteCircuit, 1): ([[1, LEAK]], 0),
    (OverwriteCircuit, 2): ([[1, 1]], 6),
    (OrdinalCircuit, 1): ([[1, LEAK], [LEAK, 1]], 0),
    (OrdinalCircuit, 2): ([[1, LEAK], [LEAK, 1]], 0),
    (PreallocateCircuit, 1): ([[1, LEAK], [LEAK, 1]], 0),
    (PreallocateCircuit, 2): ([[LEAK, 1], [1, LEAK]], 0),
}


def plain_rings(cls, context):
    """Each ring's voltages after 200 ms of each stimulus, at 40 and at 90 degrees, and a delay."""
    shares, erase = ROUTES[cls, context]
    first, second = (30 * np.exp(-(ring_distances(360)[at] ** 2) / 200) for at in (40, 90))
    found = []
    for of_first, of_second in shares:
        ring = DenseRing(18 / (ring_distances(360) + 2) ** 2, GAIN, 1 / 360)
        for drive in (GAIN * of_first * first, 0, GAIN * of_second * second - erase, 0):
            for _ in range(200):
                ring.step(drive)
        found.append(ring.v)
    return np.ravel(found)


@pytest.mark.parametrize(("cls", "context"), ROUTES)
def test_a_task_protocol_is_the_plain_rings(cls, context):
    task = {
        "fixation": 0,
        "stimulus": "200 ms",
        "delay": "200 ms",
        "response": 0,
        "pairs": [[40, 90]],
    }
    model = {"preset": cls, "leak": LEAK, "gain": GAIN}
    result = run(model=model, task=task, record={"quantities": "v"}).sel(
        context=f"R{context}", pair=0, trial=0
    )
    np.testing.assert_allclose(result.v[-1], plain_rings(cls, context), atol=1e-10)
    assert result.energy == pytest.approx(np.linalg.norm(result.v.clip(0), axis=1).mean())


def test_a_script_is_the_plain_rings(target):
    circuit = OrdinalCircuit(trials=2, leak=LEAK, gain=GAIN, context=2, name="circuit")
    readout, network = circuit.readout(), Network(circuit)
    for order, location in ((1, 40), (2, 90)):
        circuit.show(order, location)
        network.run(200 * ms)
        circuit.blank()
        network.run(200 * ms)
    target()
    np.testing.assert_allclose(circuit.v[720:], plain_rings(OrdinalCircuit, 2), atol=1e-10)
    np.testing.assert_allclose(circuit.report(), 90, atol=3)
    np.testing.assert_allclose(readout.location[:], [40, 90, 40, 90], atol=3)


def test_the_two_rings_have_their_own_noise_on_every_backend():
    task = {
        "fixation": "20 ms",
        "stimulus": "20 ms",
        "delay": 0,
        "response": 0,
        "noise": 5,
        "pairs": [[0, 90]],
    }
    keys = {"model": "preallocate", "seed": 1, "task": task, "record": {"epoch_ends": ["z", "v"]}}
    result = run(**keys)
    z = result.z_end[0, 0, 0, 0].to_numpy()
    assert abs(np.corrcoef(z[:360], z[360:])[0, 1]) < 0.2
    xr.testing.assert_allclose(run(how={"backend": "numpy"}, **keys), result, atol=1e-10)


@pytest.mark.parametrize("model", CIRCUITS.values())
def test_without_noise_every_condition_is_right(model):
    result = run(model=model, task={})
    assert result.correct.dims == ("context", "pair", "trial") and result.correct.all()
    np.testing.assert_allclose(result.error, 0, atol=1e-6)

    pairs = np.random.default_rng(0).uniform(0, 360, (40, 2))
    pairs[:10, 1] = pairs[:10, 0] + np.linspace(-45, 45, 10)
    sweep = {"wait": ["200 ms", "3 s", "10 s"]}
    result = run(model=model, sweep=sweep, task={"pairs": pairs, "delay": "wait"})
    assert result.correct.all()
    target = np.where((result.context == "R1").to_numpy()[:, None], *pairs.T)
    assert np.abs((result.report[..., 0] - target + 180) % 360 - 180).max() < 10


def test_a_distractor_that_leaks_in_as_a_weaker_bump_does_not_move_the_report():
    found = leak_study((0, 0.2, 0.3, 0.6), trials=10)
    assert (abs(found.attraction) < 0.2).all()
    np.testing.assert_allclose(found.formula - found.formula[0], found.leak**2)


def test_a_leaked_distractor_is_held_beside_the_target_and_wins_only_through_an_open_gate():
    found = leak_study((0, 0.4, 1), trials=5)
    assert found.two_bumps.values[:2].tolist() == [0, 1]
    assert found.swaps.values[:2].tolist() == [0, 0] and found.swaps[2] > 0.3
    # Six of the eight pairs have two locations, and every error among them is a swap.
    np.testing.assert_allclose(1 - found.accuracy, found.swaps * 6 / 8)


def test_without_erasure_both_items_stay():
    keys = {"task": {"pairs": [[0, 90]]}, "record": {"epoch_ends": ["bumps"]}}
    result = run(model="overwrite", sweep={"erase": [0, 6]}, **keys).sel(context="R2").squeeze()
    assert result.bumps_end.isel(epoch=-1).values.tolist() == [2, 1]
    np.testing.assert_allclose(result.report, 90, atol=3)


def test_the_frontier_holds_the_amplitude():
    found = frontier((0, 0.6), noise=[10], trials=1)
    np.testing.assert_allclose(found.amplitude, 12, rtol=0.1)
    np.testing.assert_allclose(
        (found.T_up - found.T_down) / (found.T_up + found.T_down), [[0] * 3, [0.6] * 3]
    )
    assert (found.low <= found.accuracy).all() and (found.accuracy <= found.high).all()
    assert (found.energy.sel(circuit="Overwrite") < found.energy.sel(circuit="Ordinal")).all()


@pytest.fixture(scope="module")
def activities():
    return circuit_activities()


@pytest.mark.parametrize("name", CIRCUITS)
def test_the_blind_analysis_finds_each_circuits_strategy(activities, name):
    assert (recovery(activities[name], seeds=3) == name).all()


def test_a_virtual_recording_matches_its_data_set(activities):
    rng = np.random.default_rng(0)
    like = virtual_recording(activities["Overwrite"], units=40, trials=6, rate=20)
    like = (
        (like * rng.uniform(0.2, 2, (40, 1, 1)))
        .where(rng.random((40, 96, 1)) < 0.9)
        .assign_attrs(like.attrs)
    )
    wanted = analysis.sample_sizes(analysis.usable_units(like))
    recorded = virtual_recording(activities["Ordinal"], like, modulation=0)
    found = analysis.sample_sizes(recorded)
    np.testing.assert_array_equal(found.trials, wanted.trials)
    np.testing.assert_allclose(found.rate, wanted.rate, rtol=0.12)
    counts = recorded * 0.1
    assert (counts.var(["trial", "time"]) / counts.mean(["trial", "time"])).mean() == pytest.approx(
        1, abs=0.03
    )


def test_analyze_takes_a_result(dendmem):
    assert (
        dendmem("run", "task-activity", "--set", "trials=6", "--set", "model=ordinal").exit_code
        == 0
    )
    done = dendmem("analyze", "task-activity.nc", "--virtual", "--splits", 2, "-o", "found.nc")
    assert "Verdict: Ordinal" in done.stdout and xr.load_dataset("found.nc").n_units == 200
    dendmem("analyze", "task-activity.nc", "--virtual", "--splits", 1, "--seed", 1, "-o", "next.nc")
    assert not xr.load_dataset("next.nc").rdm.equals(xr.load_dataset("found.nc").rdm)
    for name in ("task-activity.nc", "found.nc"):
        assert dendmem("plot", name).exit_code == 0
    dendmem("run", "fig4g")
    assert "not from a protocol with a task" in dendmem("analyze", "fig4g.nc").stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "ring"}, "task: needs the model"),
        ({"epochs": {"duration": "1 s"}}, "cannot go with a task"),
        ({"task": {"delay": 2}}, "task.delay: 2 has no unit"),
        ({"task": {"width": -1}}, "task.width: must be greater"),
        ({"task": {"noise": -1}}, "task.noise"),
        ({"sweep": {"context": [1]}}, "sweep.context: is set by the task"),
    ],
)
def test_bad_tasks(keys, message):
    with pytest.raises(InputError, match=message):
        Protocol(**{"model": "overwrite", "task": {}, **keys})


def test_activity_needs_rates_and_one_condition():
    with pytest.raises(InputError, match="Add rate"):
        circuit_activity(run(model="overwrite", task={}))
    swept = run(model="overwrite", sweep={"leak": [0, 1]}, task={}, record={"quantities": "rate"})
    with pytest.raises(InputError, match="sweeps leak"):
        circuit_activity(swept)
    activity = circuit_activity(swept.sel(leak=0))
    assert activity.time[[0, -1]].values.tolist() == [-0.975, 3.975]
    assert (
        activity.sel(unit=0, trial=0, time=-0.025) == 0 < activity.sel(unit=0, trial=0, time=0.025)
    )
