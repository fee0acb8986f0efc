"""What protocols promise: layout, sweeps, repeats, seeds and a caller left alone."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import brian2 as b
import numpy as np
import pytest
import xarray as xr
from scipy import stats
from support import run

from brian_dendmem import (
    BistableRing,
    Draw,
    Epoch,
    Protocol,
    Range,
    Record,
    Repeat,
    SimulationError,
    Stimulus,
    analysis,
)
from brian_dendmem.builtin import builtin_files
from brian_dendmem.engine import pool

SHORT = {"trials": 5, "gap": [0, 0.6, 2], "epochs.delay.duration": "500 ms"}
CUE = {"duration": "300 ms", "stimulus": {"amplitude": 16, "location": 180}}


@pytest.mark.quick
def test_result_layout(tmp_path):
    Protocol.from_yaml("fig7ab", {**SHORT, "gap": "{from: 0, to: 2, step: 0.2}"}).run(
        tmp_path / "a.nc"
    ).close()
    result = xr.load_dataset(tmp_path / "a.nc")
    assert result.location.dims == ("gap", "trial", "time")
    assert result.sel(gap=0.6, time=2.3).location.shape == (5,)
    assert result.time.dtype == float and result.time[[0, -1]].values.tolist() == [0, 2.5]
    assert (result.location.units, result.amplitude.units, result.time.units) == (
        "degrees",
        "1",
        "s",
    )
    assert result.epoch_name.values.tolist() == ["cue", "settle", "delay"]
    assert result.epoch_end.values.tolist() == [1, 2, 2.5]
    assert (result.seed, result.backend, result.format_version) == (1, "cpp", 1)
    assert result.location.sel(time=0).isnull().all()
    xr.testing.assert_identical(result, Protocol.from_result(tmp_path / "a.nc").run(progress=False))
    assert [path.name for path in tmp_path.iterdir()] == ["a.nc"]


def test_a_trial_is_the_same_whatever_runs_beside_it():
    whole = run("fig7ab", **{**SHORT, "trials": 70})
    assert len(np.unique(whole.location[..., -1])) == 210
    for how in ({"workers": 1}, {"workers": 3}, {"batch": 3}):
        xr.testing.assert_identical(run("fig7ab", how=how, **{**SHORT, "trials": 70}), whole)
    for gaps in ([0.6], "{from: 0.2, to: 0.8, step: 0.2}"):
        part = run("fig7ab", **{**SHORT, "gap": gaps}).sel(gap=0.6)
        xr.testing.assert_equal(part, whole.sel(gap=0.6, trial=range(5)))
    for backend in ("numpy", "cython"):
        other = run("fig7ab", how={"backend": backend}, **SHORT)
        xr.testing.assert_allclose(other, whole.sel(trial=range(5)), atol=1e-9)


def test_noise_is_shared_only_on_request_and_a_drawn_seed_is_stored():
    keys = {"model": "ring", "sweep": {"tau": ["40 ms", "50 ms"]}, "record": {"epoch_ends": "z"}}
    keys["epochs"] = {"duration": "5 ms", "noise": 1}
    apart, shared = run(**keys), run(share_noise=True, **keys)
    assert (apart.z_end[0] != apart.z_end[1]).all()
    np.testing.assert_array_equal(shared.z_end[0], shared.z_end[1])
    assert apart.seed != shared.seed
    xr.testing.assert_equal(run(seed=apart.seed, **keys), apart)


def test_a_protocol_that_is_changed_in_place_or_pickled_runs_as_it_now_reads():
    epochs = {"duration": "500 ms", "stimulus": {"amplitude": "A"}}
    keys = {"model": "rate-autapse", "seed": 0, "epochs": epochs}
    protocol = Protocol(sweep={"A": [1]}, **keys)
    run(protocol)
    protocol.sweep["A"] = (2, 3)
    expected = run(sweep={"A": [2, 3]}, **keys)
    xr.testing.assert_identical(run(protocol), expected)
    xr.testing.assert_identical(run(pickle.loads(pickle.dumps(protocol))), expected)


def test_what_a_short_condition_never_reaches_is_nan():
    record = {"every": "20 ms", "quantities": "rate", "epoch_means": {"quantities": "rate"}}
    epochs = [{"duration": "30 ms"}, {"duration": "T * ms"}]
    result = run(model="rate-autapse", sweep={"T": [0, 10, 25]}, epochs=epochs, record=record)
    np.testing.assert_array_equal(result.time, [0, 0.02, 0.04, 0.055])
    nan = np.nan
    np.testing.assert_array_equal(result.rate[:, 0], [[0, 0, nan, nan], [0, 0, 0, nan], [0] * 4])
    np.testing.assert_array_equal(result.rate_mean[:, 0], [[0, nan], [0, 0], [0, 0]])


def test_a_tilde_is_the_home_folder_in_every_path(tmp_path, monkeypatch, dendmem):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    np.save(home / "w.npy", np.eye(360))
    (home / "model.yaml").write_text("preset: ring\nweights: {kind: matrix, file: ~/w.npy}")
    Protocol(model="~/model.yaml", epochs={"duration": "10 ms"}).to_yaml("~/short.yaml")
    assert dendmem("run", "~/short.yaml", "--output=~/short.nc", "--plot").exit_code == 0
    Protocol.from_result("~/short.nc").run("~odd.nc", progress=False).close()
    activity = analysis.planted_activity("Ordinal", 6, 1)
    analysis.save_activity(activity, "~/activity.nc")
    xr.testing.assert_equal(analysis.open_activity("~/activity.nc"), activity)
    assert {path.name for path in tmp_path.iterdir()} == {"home", "~odd.nc"}
    assert (home / "short.png").exists()


def test_editing_numbers_compiles_nothing(monkeypatch):
    run("fig7ab", **SHORT)
    monkeypatch.setattr(pool, "PythonChild", None)  # which every build needs
    edits = {
        **{"trials": 130, "seed": 9, "dt": "0.5 ms", "tau": "40 ms", "weights.scale": 20},
        **{
            "gap": [0.1],
            "record.every": "7 ms",
            "record.floor": 1,
            "epochs.delay.duration": "10 ms",
        },
        "epochs.settle": "{repeat: 3, epochs: [{duration: 5 ms}]}",
    }
    assert run("fig7ab", **edits).location.shape == (1, 130, 148)


def test_python_objects_and_yaml_are_one_protocol(tmp_path):
    step = Epoch(duration=0.1 * b.second, stimulus=Stimulus(amplitude="A * k", location="where"))
    protocol = Protocol(
        model={"preset": BistableRing, "tau": 20 * b.ms, "weights": lambda d: 9 / (d + 2) ** 2},
        seed=1,
        trials=2,
        sweep={"A": np.array([5, 10])},
        draw={"where": Draw(uniform=(0, 360))},
        epochs=[
            Repeat(repeat={"k": Range(start=1, stop=2, and_back=True)}, epochs=[step]),
            Epoch(name="off", duration="0.1 s"),
        ],
        record=Record(every=50 * b.ms, quantities=["rate"], neurons=range(0, 360, 90)),
    )
    protocol.to_yaml(tmp_path / "p.yaml")
    assert Protocol.from_yaml(tmp_path / "p.yaml") == protocol
    result = run(protocol)
    np.testing.assert_array_equal(result.k, [1, 2, 2, 1, np.nan])
    xr.testing.assert_identical(run(Protocol.from_result(result)), result)


@pytest.mark.parametrize("name", builtin_files("protocols"))
def test_built_in_protocols_write_back(name, tmp_path):
    protocol = Protocol.from_yaml(name)
    protocol.to_yaml(tmp_path / "p.yaml")
    assert Protocol.from_yaml(tmp_path / "p.yaml") == protocol and protocol.name == name


def test_set_holds_for_its_epoch_and_does_not_redesign_weights():
    def memory(model, changes):
        epochs = [{**CUE, "set": changes}, {"duration": "1 s"}]
        return run(model=model, epochs=epochs, record={"epoch_ends": "amplitude"}).amplitude_end[
            0, 1
        ]

    # No dendrite flips during the cue; once it ends, the decaying rate still flips some.
    assert 1 < memory("ring", {"T_up": 1e6, "T_down": 1e6}) < 0.9 * memory("ring", {})
    assert memory("ring", {"T_down": 2.1}) == memory("ring", {})
    # Designed weights grow with the model's T_up, so only a threshold set later bites.
    designed = memory("ring-linear", {})
    assert memory({"preset": "ring-linear", "T_up": 18}, {}) == designed
    assert memory("ring-linear", {"T_up": 18}) < 0.9 * designed


def test_sweeps_of_sizes_weights_and_durations_equal_separate_runs():
    def protocol(n, scale, delay, **keys):
        model = {"preset": "ring", "n": n, "weights": {"scale": scale}}
        return run(
            model=model, epochs=[CUE, {"duration": delay}], record={"every": "100 ms"}, **keys
        )

    sweep = {"size": [75, 360], "c": [12, 18], "wait": ["100 ms", "350 ms"]}
    result = protocol("size", "c", "wait", sweep=sweep)
    assert result.time.values.tolist() == [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.65]
    assert result.epoch_end.dims == ("wait", "epoch")
    for n, scale, wait in ((75, 18, 0.1), (360, 12, 0.35), (360, 18, 0.1)):
        alone = protocol(n, scale, f"{wait} s").amplitude.reindex(time=result.time)
        np.testing.assert_array_equal(result.amplitude.sel(size=n, c=scale, wait=wait), alone)


def test_values_drawn_for_each_trial():
    draw = {"at": {"uniform": [0, 360]}, "A": {"choice": [10, 20]}, "wide": {"normal": [10, 0.5]}}
    cue = {"duration": "300 ms", "stimulus": {"amplitude": "A", "location": "at", "width": "wide"}}
    result = run(
        model="ring", seed=1, trials=300, draw=draw, epochs=cue, record={"every": "300 ms"}
    )
    assert np.abs((result.location[:, -1] - result.at + 180) % 360 - 180).max() < 0.5
    assert stats.kstest(result.at / 360, "uniform").pvalue > 0.01
    assert stats.kstest((result.wide - 10) / 0.5, "norm").pvalue > 0.01
    np.testing.assert_array_equal(result.amplitude[:, -1] > 20, result.A == 20)


class AdaptingRing(BistableRing):
    extra = "I_extra = -g_a*a : 1\nda/dt = (r - a) / (100*ms) : 1\nticks : 1"

    class Parameters(BistableRing.Parameters):
        g_a: float = 0.1

    def add_objects(self):
        self.run_regularly("ticks += 1", dt=10 * b.ms)


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_a_subclass_matches_its_script(backend, numpy_target):
    record = {"epoch_ends": ["a", "ticks"]}
    epochs = [{**CUE, "duration": "145 ms"}, {**CUE, "duration": "155 ms"}]
    result = run(
        model=AdaptingRing,
        sweep={"g_a": [0, 0.5]},
        epochs=epochs,
        record=record,
        how={"backend": backend},
    )
    ring = AdaptingRing(g_a=0.5)
    ring.I_stim = ring.gaussian(16, 180)
    b.Network(ring).run(300 * b.ms)
    np.testing.assert_allclose(result.a_end.sel(g_a=0.5, trial=0, epoch=1), ring.a[:], atol=1e-10)
    assert result.ticks_end[0, 0, :, 0].values.tolist() == [15, 30]


@pytest.mark.parametrize(
    ("model", "stimulus"),
    [
        ("ring", {"amplitude": "A"}),
        ("spiking-autapse", {"current": "-A * nA/mm**2", "target": "dendrites"}),
    ],
)
def test_a_run_that_diverges_leaves_no_result(tmp_path, model, stimulus):
    protocol = Protocol(
        model=model, sweep={"A": [1, 1e12]}, epochs={"duration": "20 ms", "stimulus": stimulus}
    )
    with pytest.raises(SimulationError, match=r"(diverged|too fast).*A = 1000000000000"):
        protocol.run(tmp_path / "out.nc", progress=False)
    assert not (tmp_path / "out.nc").exists()


@pytest.mark.parametrize("target", ["cpp"], indirect=True)
def test_the_callers_state_is_left_alone(target):
    def state():
        generator = np.random.get_state()[1].tobytes()
        return (
            b.get_device(),
            dict(b.prefs),
            b.defaultclock.dt,
            Path.cwd(),
            generator,
            len(b.device.arrays),
        )

    before = state()
    for backend in ("cpp", "numpy", "cpp"):
        run(model="ring", epochs=CUE, how={"backend": backend})
    assert state() == before


def test_a_class_defined_in_an_unguarded_script_and_no_compiler(tmp_path):
    script = """
from brian_dendmem import *
class Leaky(BistableRing):
    extra = "I_extra = -leak*v : 1"
    class Parameters(BistableRing.Parameters):
        leak: float = 1
result = Protocol(model=Leaky, epochs={"duration": "1 s", "stimulus": {"amplitude": 1}}).run()
print(result.backend, round(result.amplitude[0, -1].item(), 6))
"""
    env = {**os.environ, "PATH": str(tmp_path), "CXX": ""}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["numpy", "0.333333"], done.stderr
    assert "Running on numpy" in done.stderr
