"""The appendix against its closed forms and against simulation."""

import math

import numpy as np
import pytest
from brian_dendmem.builtin_figures.design import MAPS
from brian_dendmem.builtin_figures.fig3 import PROFILES
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run, table

from brian_dendmem import (
    BistableRing,
    InputError,
    RateAutapse,
    refine_weights,
    simulated_band,
    theory,
    weights,
)

LINEAR_RING = BistableRing.Parameters(weights=weights.Linear(max_distance=9))


@pytest.mark.parametrize("panel", PROFILES)
def test_the_autapse_stores_what_theory_says(panel):
    profile = PROFILES[panel][1]
    # Off the round values, at which a rate only creeps up to a threshold.
    result = run("fig3f", **{"model.weights": profile, "stimulus": np.arange(0.03, 30, 0.1)})
    held, cell = result.rate_end[:, 0, 1], RateAutapse.Parameters(weights=profile)
    np.testing.assert_allclose(
        held, theory.memory_map(cell, held.stimulus, continuous=False), atol=1e-6
    )
    assert held.max() > 10
    np.testing.assert_allclose(held, theory.memory_map(cell, held.stimulus), atol=1.001)


def test_closed_forms():
    assert theory.linear_coefficients(RateAutapse, 0.8, 2.25) == pytest.approx((4, 1))
    stimuli, rates = np.array([2, 3.49, 3.51, 14, 100, 1000]), np.linspace(0, 900, 50)
    np.testing.assert_allclose(
        theory.memory_map(RateAutapse, stimuli), [0, 0, 1.008, 9.4, 78.2, 360], atol=1e-5
    )
    band = theory.band_edges(RateAutapse, rates, continuous=True)
    np.testing.assert_allclose(band.up, np.clip(4 * rates / 9 - 1, 0, 360), atol=1e-6)
    np.testing.assert_allclose(band.down, np.clip(2 * rates - 1, 0, 360), atol=1e-6)
    np.testing.assert_allclose(theory.linear_band(RateAutapse, 4, 1, rates), band.up, atol=1e-6)

    a, b = theory.linear_coefficients(BistableRing, 0.5, 1.2)
    assert theory.linear_map(BistableRing, a, b) == pytest.approx((0.5, 1.2))
    x, stimuli = np.arange(10.0), np.linspace(4, 30, 9)
    np.testing.assert_allclose(
        LINEAR_RING.weights.at(x, LINEAR_RING.circuit), a / (x + b) * np.exp(x**2 / 200)
    )
    np.testing.assert_allclose(
        theory.memory_map(LINEAR_RING, stimuli), 0.5 * (stimuli - 1.2), atol=1e-5
    )
    up = theory.band_edges(LINEAR_RING, stimuli, continuous=True).up
    np.testing.assert_allclose(theory.linear_band(LINEAR_RING, a, b, stimuli), up, atol=1e-5)


def test_the_rings_theory_is_near_the_papers_simulation():
    reference = table("ring-amplitude-power")
    stored = reference["stimulus"] <= 40
    found = theory.memory_map(BistableRing, reference["stimulus"][stored], continuous=False)
    assert np.abs(found - reference["memory_rate"][stored]).max() < 2  # one pair of dendrites
    as_matrix = BistableRing.Parameters(weights=BistableRing.Parameters().wiring().matrix())
    np.testing.assert_allclose(
        theory.memory_map(as_matrix, reference["stimulus"][stored], continuous=False), found
    )


def test_simulated_bands_follow_the_edges():
    band = simulated_band("rate-autapse", 14, dt="0.1 ms", progress=False)
    # The feedback of a step comes from the rate before it.
    rate, feedback = band.rate.to_numpy()[:-1], band.feedback.to_numpy()[1:]
    edges = theory.band_edges(RateAutapse, rate)
    np.testing.assert_array_equal(feedback[:10_000], edges.up[:10_000])
    np.testing.assert_array_equal(
        feedback[20_000:], np.minimum(edges.down[20_000:], feedback.max())
    )

    centre, flank = (
        simulated_band("ring", 40, neuron=k, dt="0.1 ms", progress=False) for k in (None, 190)
    )
    assert (
        centre.rate.sel(time=2) == pytest.approx(13.84, abs=0.01)
        and flank.rate.max() < 0.7 * centre.rate.max()
    )
    rising = centre.sel(time=slice(0, 1))
    assert np.abs(rising.feedback - theory.band_edges(BistableRing, rising.rate).up).max() < 2.5


def test_fixed_points_and_their_margins():
    points = theory.fixed_points(RateAutapse)
    np.testing.assert_array_equal(points.rate, np.arange(361))
    k = np.arange(1, 360)
    np.testing.assert_allclose(points.to_up[1:-1], 9 * (k + 1) / 4 - k)
    np.testing.assert_allclose(points.to_down[1:-1], k - 2 * k / 4)
    assert np.isinf([points.to_up[-1], points.to_down[0]]).all()
    assert theory.fixed_points(RateAutapse, 14).n_up[0] == 10
    assert theory.fixed_points(BistableRing).n_up.values.tolist()[:5] == [0, 1, 3, 5, 7]


@settings(max_examples=15)
@given(st.booleans(), st.floats(0.5, 4), st.floats(0.5, 1.3), st.floats(4, 12))
def test_designed_weights_map_back(on_ring, threshold, power, most):
    model = (BistableRing if on_ring else RateAutapse).Parameters(T_down=0.1)

    def memory(stimulus):
        return (
            most * math.pow((stimulus - threshold) / (25 - threshold), power)
            if stimulus > threshold
            else 0
        )

    stimuli = np.linspace(threshold + 3, 24, 30)
    wanted = list(map(memory, stimuli))
    fine = model.replace(weights=theory.design_weights(model, memory, 25, subdivisions=50))
    np.testing.assert_allclose(theory.memory_map(fine, stimuli), wanted, atol=0.04)
    coarse = model.replace(weights=theory.design_weights(model, memory, 25))
    levels = theory.memory_map(coarse, stimuli, continuous=False)
    step = np.diff(np.unique([0, *levels])).max()  # whole dendrites make a staircase
    np.testing.assert_allclose(levels, wanted, atol=step)


@pytest.mark.parametrize(
    ("model", "memory", "top", "reason"),
    [
        (RateAutapse, lambda x: (x - 2) * (20 - x), 20, "must increase"),
        (RateAutapse, lambda x: x, 20, "infinite weight"),
        (RateAutapse, lambda x: 0, 20, "above zero"),
        (RateAutapse, lambda x: 30 * (x - 2), 20, "all dendrites together hold 360"),
        (RateAutapse, lambda x: 0.1 * (x - 2), 20, "throughout: dendrites would fall under T_down"),
        (RateAutapse, lambda x: 3 * math.log(x), 90, "from a stimulus of 38"),
        (BistableRing, lambda x: x - 2, 40, "rise again beyond 10 degrees"),
    ],
)
def test_maps_that_cannot_be_stored(model, memory, top, reason):
    with pytest.raises(InputError, match=reason):
        theory.design_weights(model, memory, top)


@pytest.mark.parametrize("name", MAPS)
def test_refinement_halves_the_error_or_nears_the_limit(name):
    from brian_dendmem import simulated_memory

    found = refine_weights(BistableRing, MAPS[name], 30)
    stimuli = np.random.default_rng(0).uniform(0, 30, 400)
    wanted = MAPS[name](np.maximum(stimuli, 1.2))
    error = np.sqrt(np.mean((simulated_memory(BistableRing, stimuli, found.weights) - wanted) ** 2))
    assert error == pytest.approx(found.error, rel=0.15)
    assert found.error < max(found.designed_error / 2, 1.2 * found.limit)
    assert found.limit == pytest.approx(1.87 / 12**0.5, rel=0.15)  # of even steps of 2 beta / gamma
