"""Activity, analyses and networks that a release wrote open whole."""

from pathlib import Path

import numpy as np
import xarray as xr

from brian_dendmem import analysis, rnn
from brian_dendmem.tasks import TIMING

FORMAT1 = Path(__file__).parent / "format1"


def assert_holds(opened, stored):
    """Every stored variable and coordinate is there, with its values."""
    for name, variable in stored.variables.items():
        np.testing.assert_array_equal(opened[name], variable, err_msg=name)


def test_activity():
    activity = analysis.open_activity(FORMAT1 / "activity.nc")
    stored = xr.load_dataset(FORMAT1 / "activity.nc")
    assert_holds(activity.to_dataset(name=next(iter(stored))), stored)
    np.testing.assert_equal(
        {key: activity.attrs[key] for key in stored.rate.attrs}, stored.rate.attrs
    )
    assert analysis.epochs_of(activity) == TIMING.epochs
    assert analysis.decode(activity, splits=2).temporal.max() > 0.6
    # The paper's methods still give what the release stored.
    then = xr.load_dataset(FORMAT1 / "analysis.nc")
    now = {
        "rotation_angle": analysis.rotation(activity, 0, centring="each").rotation_angle,
        "dimension": analysis.participation_ratio(activity, recipe="paper"),
        "beta_rotation": analysis.beta_rotation(activity, recipe="paper"),
        "beta": analysis.beta_space(activity).beta,
        "rdm": analysis.rdm(activity),
        "cca": analysis.canonical_correlation(activity, 0).cca,
        "selectivity": analysis.selectivity(activity),
        "information": analysis.information(activity).information,
        **analysis.sample_sizes(activity),
    }
    for name, values in now.items():
        assert values.dims == then[name].dims, name
        np.testing.assert_allclose(values, then[name], rtol=1e-4, atol=1e-4, err_msg=name)


def test_an_analysis(dendmem):
    path = FORMAT1 / "analysis.nc"
    assert_holds(analysis.open_analysis(path), xr.load_dataset(path))
    opened = analysis.open_analysis(path)
    np.testing.assert_allclose(analysis.template_similarity(opened).cosine, opened.cosine)
    assert dendmem("plot", path, "-o", "analysis.png").exit_code == 0


def test_a_network():
    network, stored = (
        rnn.open_network(FORMAT1 / "network.nc"),
        xr.load_dataset(FORMAT1 / "network.nc"),
    )
    for name, weights in network.weights()._asdict().items():
        np.testing.assert_array_equal(weights, stored[name][-1])
    assert_holds(
        network.curves, stored[list(network.curves)].drop_dims("checkpoint", errors="ignore")
    )
    assert rnn.responses(network, noise=0.01).correct.mean() > 0.95
