"""Plots of locations, when each trial has a cue of its own and when all share one."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from support import run

from brian_dendmem import plotting

TIME = np.arange(101) / 10


def walks(seed, starts, rate, jitter):
    """Memories from 0.1 s, which diffuse from 1 s. Gives them, and their true shifts."""
    rng = np.random.default_rng(seed)
    size = len(starts), len(TIME)
    shift = (rng.normal(0, np.sqrt(rate / 10), size) * (TIME > 1)).cumsum(1)
    shift += rng.normal(0, jitter, size)
    shift[:, 0] = np.nan
    location = xr.DataArray(
        (starts[:, None] + shift) % 360, dims=("trial", "time"), name="location"
    )
    return location.assign_coords(time=TIME), shift


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from([2, 20, 200]), st.floats(0.01, 20))
def test_drawn_cues_add_nothing_to_the_variance(seed, spread, rate):
    starts = np.random.default_rng([seed, 1]).normal(0, spread, 60)
    location, shift = walks(seed, starts, rate, 0)
    found = plotting.location_variance(location)
    np.testing.assert_allclose(found[1:], shift[:, 1:].var(0, ddof=1), rtol=0.01, atol=1e-9)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.floats(0, 20), st.floats(0, 1), st.sampled_from([0, 2.3, 8, 9.9]))
def test_one_cue_keeps_the_variance_about_the_mean(seed, rate, jitter, since):
    location, shift = walks(seed, np.full(60, 359.5), rate, jitter)
    found = plotting.location_variance(location.sel(time=slice(since, None)))
    assert found[-1] == pytest.approx(shift[:, -1].var(ddof=1), rel=0.01, abs=1e-9)


def result_with(where, trials, **keys):
    cue = {"duration": "500 ms", "stimulus": {"amplitude": 20, "location": where}}
    record = {
        "every": "50 ms",
        "quantities": ["location", "item_location"],
        "epoch_ends": ["location", "rate"],
        "windows": {"cued": {"location": where, "width": 120}},
    }
    epochs = [cue, {"duration": "1 s", "noise": "sigma"}]
    keys.update(sweep={"sigma": [2, 4, 6, 8]}, seed=1, trials=trials)
    return run(model="ring", epochs=epochs, record=record, **keys)


def panels(result):
    """Each panel's title, label, and the greatest value that it draws."""
    return [
        (
            ax.get_title("left"),
            ax.get_ylabel(),
            max(np.nanmax(np.abs(x.get_ydata())) for x in ax.lines if x.get_linestyle() != ":"),
        )
        for ax in plotting.plot_result(result).axes
    ]


DRAWN = {"draw": {"where": {"uniform": [0, 360]}}}


def test_every_panel_of_drawn_cues_is_about_each_trials_own():
    result = result_with("where", 40, **DRAWN)
    error = (result.location.isel(time=-1) - result["where"] + 180) % 360 - 180
    variance = plotting.location_variance(result.location).isel(time=-1)
    np.testing.assert_allclose(variance, error.var("trial", ddof=1), atol=0.1)
    *locations, (heading, _, peak) = panels(result)
    assert [title for title, *_ in locations[:4]] == ["Diffusion", "At the end"] * 2
    assert len(locations) == 5 and all(most < 1 for *_, most in locations)
    assert heading.endswith("trial 0") and peak > 10

    few = panels(result.isel(trial=slice(5)))[1]
    assert few[1] == "location shift (degrees)" and few[2] < 1
    dots = plotting.plot_sweep(result.location.isel(time=-1), "sigma", Figure().add_subplot())
    np.testing.assert_array_equal(
        np.sort(dots.lines[0].get_ydata()), np.sort(result.location.isel(time=-1), None)
    )


def test_a_shared_cue_is_plotted_where_it_lies():
    found = panels(result_with(100, 10))
    assert all(most == pytest.approx(100, abs=3) for _, label, most in found if "location" in label)
    assert found[-1][0] == "rate_end, last epoch"
