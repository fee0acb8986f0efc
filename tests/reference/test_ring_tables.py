import numpy as np
import pytest
from brian2 import Network, StateMonitor, second
from support import run, table

from brian_dendmem import BistableRing
from brian_dendmem.plotting import location_variance

LINEAR = {"kind": "linear", "max_distance": 9}
AMPLITUDES = [
    ("ring", "ring-amplitude-power", {}),
    ("ring-linear", "ring-amplitude-linear", LINEAR),
]


def assert_amplitudes(reference, encoding, memory, n_up):
    np.testing.assert_allclose(encoding[:, 180], reference["encoding_rate"], atol=1e-6, rtol=0)
    np.testing.assert_allclose(memory[:, 180], reference["memory_rate"], atol=1e-6, rtol=0)
    np.testing.assert_array_equal(n_up[:, 180], reference["up_on_centre"])
    np.testing.assert_array_equal(n_up.sum(axis=1), reference["up_total"])


def test_noise_free_tables_in_a_script(target):
    tables = [table(name) for _, name, _ in AMPLITUDES]
    rings = [
        BistableRing(trials=len(reference), weights=weights, name=f"ring{k}")
        for k, (reference, (_, _, weights)) in enumerate(zip(tables, AMPLITUDES, strict=True))
    ]
    monitors = [
        StateMonitor(ring, "r", record=True, dt=1 * second, name=f"{ring.name}_rates")
        for ring in rings
    ]
    network = Network(rings, monitors)
    for ring, reference in zip(rings, tables, strict=True):
        ring.I_stim = ring.gaussian(reference["stimulus"], location=180)
    network.run(1 * second)
    for ring in rings:
        ring.I_stim = 0
    network.run(1 * second)
    target()
    states = [
        [np.reshape(x, (-1, 360)) for x in (monitor.r[:, 1], ring.r[:], ring.n_up[:])]
        for ring, monitor in zip(rings, monitors, strict=True)
    ]
    for reference, state in zip(tables, states, strict=True):
        assert_amplitudes(reference, *state)
    profiles = table("ring-profiles")
    for stimulus in (8, 16, 24, 32):
        for name, rates in zip(("encoding", "memory"), states[0], strict=False):
            expected = profiles[f"{name}_{stimulus}"]
            np.testing.assert_allclose(rates[stimulus // 2], expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    "backend", [pytest.param("cpp", marks=pytest.mark.quick), "cython", "numpy"]
)
@pytest.mark.parametrize(("model", "name", "_"), AMPLITUDES)
def test_noise_free_tables_in_a_protocol(backend, model, name, _):
    reference = table(name)
    changes = {"model": model, "stimulus": reference["stimulus"], "record.neurons": None}
    result = run("fig4d", how={"backend": backend}, **changes).isel(trial=0)
    rates = result.rate_end.to_numpy()
    assert_amplitudes(reference, rates[:, 0], rates[:, 1], result.n_up_end[:, 1].to_numpy())


def test_profiles_by_time():
    rate, reference = run("fig4c").rate.isel(trial=0), table("ring-profiles")
    for stimulus in (8, 16, 24, 32):
        for time, name in ((1, "encoding"), (2, "memory")):
            found = rate.sel(stimulus=stimulus, time=time)
            np.testing.assert_allclose(found, reference[f"{name}_{stimulus}"], atol=1e-6, rtol=0)


def assert_same_mean(samples, mean, trials, sd=None):
    sd = samples.std("trial", ddof=1) if sd is None else sd
    error = np.asarray(sd) * np.sqrt(1 / trials + 1 / samples.sizes["trial"])
    # The tables are rounded to three decimals.
    np.testing.assert_array_less(np.abs(samples.mean("trial") - mean), 4 * error + 5e-4)


def check_diffusion(result):
    reference, end = table("ring-diffusion"), result.sel(time=12)
    np.testing.assert_allclose(3 + result.gap, reference["T_up"])
    assert end.location.notnull().all()
    squares = (end.location - end.location.mean("trial")) ** 2
    error = np.hypot(
        reference["standard_error"], squares.std("trial") / result.sizes["trial"] ** 0.5
    )
    difference = location_variance(end.location) - reference["final_variance"]
    np.testing.assert_array_less(np.abs(difference), 4 * error)
    assert_same_mean(end.amplitude, reference["final_amplitude"], 1000)


def test_diffusion():
    check_diffusion(run("fig7ab"))


def test_drift():
    reference, location = table("ring-drift"), run("fig7c").location
    np.testing.assert_allclose(
        location.sel(time=2, trial=0), reference["start_location"], atol=0.05
    )
    end = location.sel(time=12)
    assert_same_mean(end, reference["final_mean"], 400, reference["final_sd"])
    np.testing.assert_allclose(end.std("trial"), reference["final_sd"], rtol=4 * np.sqrt(1 / 400))


def test_amplitude_under_noise():
    reference = table("ring-amplitude-noise")
    amplitude = run("fig6b", trials=100).amplitude.stack(row=("sigma", "stimulus"))
    assert_same_mean(amplitude.sel(time=1.3), reference["amplitude_300ms"], 100)
    assert_same_mean(
        amplitude.sel(time=11), reference["final_amplitude"], 100, reference["final_sd"]
    )
