"""Activity, analyses and networks that a release wrote open whole."""

from pathlib import Path

import numpy as np
import xarray as xr

from brian_dendmem import analysis, rnn

FORMAT1 = Path(__file__).parent / "format1"


def assert_holds(opened, stored):
    """Every stored variable and coordinate is there, with its values."""
    for name, variable in stored.variables.items():
        np.testing.assert_array_equal(opened[name], variable, err_msg=name)


def test_activity():
    activity = analysis.open_activity(FORMAT1 / "activity.nc")
    stored = xr.load_dataset(FORMAT1 / "activity.nc")
    assert_holds(activity.to_dataset(name=next(iter(stored))), stored)
    assert analysis.decode(activity, splits=2).temporal.max() > 0.6


def test_an_analysis(dendmem):
    path = FORMAT1 / "analysis.nc"
    assert_holds(analysis.open_analysis(path), xr.load_dataset(path))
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
