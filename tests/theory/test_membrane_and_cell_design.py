import numpy as np
import pytest
from brian2 import Hz, mm, ms, mV, nA
from brian_dendmem.builtin_figures.design import THRESHOLDS
from plain.test_plain_cell import WithH
from support import run

from brian_dendmem import (
    InputError,
    SpikingAutapse,
    dendrite_thresholds,
    design_nmda,
    hysteresis,
    theory,
)


def test_the_iv_curve_is_eq_3():
    V, g = np.linspace(-100, 20, 25), 48 / 7.5**0.54
    expected = (
        0.5 * (V + 80)
        + 8.6 * (V + 90) / (1 + np.exp(0.1 * (V + 100)))
        + 0.014 * (V + 60)
        + 0.38 * 0.2 * V
        + 0.5 * g * 0.4 * V / (1 + 0.15 * np.exp(-0.08 * V))
    )
    options = {"dendrite": 3, "s_AMPA": 0.2, "NMDA_scale": 0.5}
    np.testing.assert_allclose(
        theory.iv_curve(SpikingAutapse, V * mV, 0.4, **options) / (nA / mm**2), expected
    )
    h_current = (V + 30) / (1 + np.exp((V + 80) / 6))
    np.testing.assert_allclose(
        theory.iv_curve(WithH, V * mV, 0.4, **options) / (nA / mm**2), expected + h_current
    )


def test_the_bistable_range_is_where_a_steady_drive_flips_the_dendrite():
    """One spike sets s_NMDA to `jump`, and with no decay it stays there."""
    down, up = theory.bistable_range(SpikingAutapse, g_ds=0)
    model = {
        "preset": "spiking-autapse",
        "autapse": False,
        "g_ds": 0,
        "g_AMPA": 0,
        "tau_NMDA": "1e9 s",
    }
    kick = {"duration": "1 ms", "stimulus": {"rate": "1 Hz", "target": "dendrites"}}
    result = run(
        model=model,
        sweep={
            "jump": [0.98 * down, 1.02 * down, 0.98 * up, 1.02 * up],
            "V_init": ["-88 mV", "-5 mV"],
        },
        epochs=[kick, {"duration": "3 s"}],
        record={"epoch_ends": "v_dend"},
    )
    is_up = result.v_dend_end.isel(trial=0, epoch=1, dendrite=0) > -50
    assert is_up.values.tolist() == [[False, False], [False, True], [False, True], [True, True]]
    assert np.isnan(theory.bistable_range(SpikingAutapse, Mg=0, Kir_scale=0)).all()


def test_mean_activation():
    epochs = {"duration": "2 s", "stimulus": {"rate": "20 Hz", "target": "dendrites"}}
    record = {"epoch_means": {"quantities": "s_NMDA_1", "last": 1000 * ms}}
    found = run(model={"preset": "spiking-autapse", "autapse": False}, epochs=epochs, record=record)
    assert found.s_NMDA_1_mean.item() == pytest.approx(
        theory.mean_activation(SpikingAutapse, 20 * Hz),
        rel=2e-3,  # the mean is of each step's end, which lies half a step's decay low
    )


def test_the_papers_thresholds_give_back_its_conductances():
    epochs = [
        {"duration": "100 ms"},
        {"duration": "1 s", "stimulus": {"rate": "f * Hz", "target": "dendrites"}},
    ]
    model, record = {"preset": "spiking-autapse", "autapse": False}, {"epoch_ends": "v_dend"}
    result = run(model=model, sweep={"f": np.arange(10, 70, 0.1)}, epochs=epochs, record=record)
    is_up = result.v_dend_end.isel(trial=0, epoch=1) > -40
    found = design_nmda(is_up.idxmax("f").to_numpy() * Hz)["g_NMDA_each"]
    paper = SpikingAutapse.Parameters()
    np.testing.assert_allclose([g / paper.nmda(i) for i, g in enumerate(found, 1)], 1, atol=0.01)


def test_twenty_dendrites_hold_twenty_levels():
    cell = design_nmda(THRESHOLDS)
    sweep = hysteresis({**cell, "autapse": False}, 1, 101, hold="1 s", last="0.1 s").run(
        progress=False
    )
    np.testing.assert_allclose(dendrite_thresholds(sweep).up[0], THRESHOLDS / Hz + 0.5, atol=0.01)
    held = run("cell-levels", model=cell).isel(trial=0, epoch=-1)
    assert np.unique(held.n_up_end).tolist() == list(range(21))
    assert (held.firing_rate_mean.groupby(held.n_up_end).mean().diff("n_up_end") > 0.5).all()


@pytest.mark.parametrize(
    ("thresholds", "message"), [([20, 10] * Hz, "rising"), ([10, 20], "no unit")]
)
def test_bad_thresholds(thresholds, message):
    with pytest.raises(InputError, match=message):
        design_nmda(thresholds)
