import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

from brian_dendmem import read_bump
from brian_dendmem.codegen.bump import window_neurons

BUMP = ["amplitude", "location", "strength", "width", "norm", "bumps"]


def cue_then_delay(stimulus, noise=0):
    return [{"duration": "1 s", "stimulus": stimulus}, {"duration": "1 s", "noise": noise}]


def test_a_known_bump():
    distance = (np.arange(360) - 358.5 + 180) % 360 - 180
    rates = 20 * np.exp(-(distance**2) / 200)
    bump = read_bump(rates, rates > 5)
    assert bump.location == pytest.approx(358.5)
    assert bump.amplitude == pytest.approx(rates[np.abs(distance) < 5].mean())
    assert bump.strength == pytest.approx(np.exp(-(np.deg2rad(10) ** 2) / 2))
    assert bump.width == pytest.approx(2.355 * 10, abs=1)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.floats(-360, 360), st.floats(1, 360), st.floats(0, 12))
def test_the_simulation_reads_what_numpy_reads(seed, centre, width, floor):
    rng = np.random.default_rng(seed)
    stimuli = [{"amplitude": rng.uniform(0, 30), "location": rng.uniform(0, 360)} for _ in range(2)]
    record = {
        "every": "50 ms",
        "quantities": ["rate", "n_up", *BUMP, *(f"item_{name}" for name in BUMP)],
        "windows": {"A": {"location": centre, "width": width}},
        "floor": floor,
    }
    result = run(
        model="ring", seed=seed, trials=2, epochs=cue_then_delay(stimuli, 8), record=record
    )
    for prefix, neurons in (("", None), ("item_", window_neurons(360, centre, width))):
        expected = read_bump(
            result.rate.to_numpy(), result.n_up.to_numpy(), floor=floor, neurons=neurons
        )
        for name in BUMP:
            np.testing.assert_allclose(
                result[prefix + name].squeeze(), getattr(expected, name), atol=1e-8
            )


@pytest.mark.parametrize("n", [90, 360, 1440])
def test_noise_alone_has_no_location(n):
    keys = {"seed": 0, "trials": 20, "sweep": {"sigma": [1, 5, 10]}}
    model = {"preset": "ring", "n": n, "beta": min(1, 360 / n)}
    record = {
        "quantities": ["amplitude", "location", "item_location"],
        "windows": {"one": {"location": 0, "width": 60}},
    }
    result = run(model=model, epochs={"duration": "3 s", "noise": "sigma"}, record=record, **keys)
    assert result.location.isnull().all()
    assert result.item_location.notnull().mean() < (0.02 if n == 90 else 0.001)
    assert result.amplitude.max() > 2


@pytest.mark.parametrize("noise", [0, 5])
def test_a_bump_that_fills_its_window_has_a_location(noise):
    windows = {str(width): {"location": 100, "width": width} for width in (40, 60, 75)}
    record = {"epoch_ends": ["width", "item_location"], "windows": windows}
    epochs = cue_then_delay({"amplitude": 20, "location": 100}, noise)
    end = run(model="ring", seed=1, trials=20, epochs=epochs, record=record).isel(epoch=1)
    assert (end.width_end > 25).all()
    np.testing.assert_allclose(end.item_location_end, 100, atol=1)


def test_uniform_activity_has_no_location_in_any_window():
    for neurons in (None, (350, 61), (7, 13)):
        assert np.isnan(read_bump(np.full(360, 8.0), np.ones(360), neurons=neurons).location)


def test_any_held_bump_has_a_location_and_a_faded_one_has_none():
    epochs = cue_then_delay({"amplitude": "A", "location": "at"})
    result = run(model="ring-linear", sweep={"A": [1, 2, 20], "at": [0, 77, 359.5]}, epochs=epochs)
    end = result.sel(trial=0, time=2)
    assert end.location.sel(A=1).isnull().all()
    assert (end.amplitude.sel(A=2) < 1).all()
    np.testing.assert_allclose(end.location.sel(A=[2, 20]), [[0, 77, 359.5]] * 2, atol=1e-6)


def test_a_weak_bump_keeps_its_location_under_noise():
    epochs = cue_then_delay({"amplitude": 3, "location": 40}, noise=1)
    end = run(model="ring-linear", seed=1, trials=30, epochs=epochs).sel(time=2)
    assert (end.amplitude < 2.5).all()
    np.testing.assert_allclose(end.location, 40, atol=3)


def test_windows_tell_items_apart():
    stimuli = [{"amplitude": 20, "location": 5}, {"amplitude": 10, "location": 185}]
    windows = {
        name: {"location": at, "width": 100} for name, at in (("a", 0), ("b", 180), ("c", 270))
    }
    record = {"epoch_ends": ["item_location", "item_amplitude"], "windows": windows}
    end = run(model="ring", epochs=cue_then_delay(stimuli), record=record).isel(trial=0, epoch=1)
    np.testing.assert_allclose(end.item_location_end, [5, 185, np.nan])
    assert end.item_amplitude_end.sel(item="a") > end.item_amplitude_end.sel(item="b") > 3


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_epoch_means_cover_every_step(backend):
    names = ["rate", "amplitude", "location"]
    record = {
        "every": "1 ms",
        "quantities": names,
        "epoch_means": {"quantities": names, "last": "300 ms"},
    }
    epochs = [
        *cue_then_delay({"amplitude": 20, "location": 0}, 10),
        {"duration": "7 ms"},
        {"duration": 0},
    ]
    result = run(
        model="ring", seed=2, trials=2, epochs=epochs, record=record, how={"backend": backend}
    )
    for epoch, steps in ((1, slice(1701, 2001)), (2, slice(2001, 2008))):
        part, means = result.isel(time=steps), result.isel(epoch=epoch)
        np.testing.assert_allclose(means.rate_mean, part.rate.mean("time"), atol=1e-10)
        np.testing.assert_allclose(means.amplitude_mean, part.amplitude.mean("time"))
        circular = np.angle(np.exp(1j * np.deg2rad(part.location)).mean("time"), deg=True) % 360
        np.testing.assert_allclose(means.location_mean, circular)
    assert result.amplitude_mean.isel(epoch=3).isnull().all()
