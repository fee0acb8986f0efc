"""A network's result is drawn by its objects' names, and the rates drawn are the true ones."""

import io

import numpy as np
import pytest
from brian2 import Network, NeuronGroup, SpikeGeneratorGroup, Synapses, ms
from support import run

from brian_dendmem import BistableRing, SpikingAutapse
from brian_dendmem.plotting import plot_activity, plot_profiles, plot_raster, plot_result

NUMPY = {"backend": "numpy", "workers": 1}


def clocks():
    """Twenty neurons that each fire at 100 Hz, in turn."""
    times = np.arange(20) * 0.5 * ms + 0.2 * ms
    ticks = SpikeGeneratorGroup(20, np.arange(20), times, period=10 * ms, name="ticks")
    sink = NeuronGroup(20, "v : 1", threshold="v > 1000", name="sink")
    links = Synapses(ticks, sink, "w : 1", on_pre="v += w; w += 1", name="links")
    links.connect(j="i")
    return Network(ticks, sink, links)


def ours():
    cells = SpikingAutapse(13, n_dendrites=2, dt=0.1 * ms, name="cells")
    return Network(BistableRing(trials=2, n=24, name="a"), BistableRing(n=36, name="b"), cells)


def panels(result):
    figure = plot_result(result)
    figure.savefig(io.BytesIO(), dpi=20)
    return {ax.get_title("left"): ax for ax in figure.axes}


def test_spikes_and_counts_become_rasters_and_rates():
    quantities = ["ticks.spike_times", "ticks.spike_count", "sink.spike_times", "links.w"]
    result = run(
        model=clocks,
        trials=2,
        sweep={"long": ["50 ms", "100 ms"]},
        epochs=[{"duration": "long"}, {"duration": "50 ms"}],
        record={"quantities": quantities, "epoch_ends": ["ticks.spike_count", "sink.v"]},
        how=NUMPY,
    )
    found = panels(result)
    raster = found["ticks_spike_times, trial 0, long = 0.05"].lines[0]
    assert len(raster.get_xdata()) == 200
    np.testing.assert_allclose(raster.get_xdata() % 0.01, raster.get_ydata() * 5e-4 + 2e-4)
    silent = found["sink_spike_times, trial 0, long = 0.05"]
    assert len(silent.lines[0].get_xdata()) == 0
    assert silent.get_xlim() == pytest.approx((0, 0.1))
    for heading in ("ticks_firing_rate, mean over neurons", "ticks_firing_rate, last epoch"):
        for line in found[heading].lines[:2]:
            rates = line.get_ydata()
            np.testing.assert_allclose(rates[np.isfinite(rates)], 100)
    binned = plot_result(result[["ticks_spike_times", "epoch_end"]].set_coords("epoch_end"))
    for line, end in zip(binned.axes[1].lines, (0.1, 0.15), strict=True):
        np.testing.assert_allclose(line.get_ydata(), 100)
        assert line.get_xdata()[-1] == pytest.approx(end, rel=0.01)
    for patch, weight in zip(found["links_w at the end"].patches, (10, 15), strict=True):
        shares, edges, _ = patch.get_data()
        assert shares.max() == 1
        assert edges[shares.argmax()] == pytest.approx(weight, abs=0.2)


@pytest.fixture(scope="module")
def mixed():
    names = ["a.rate", "a.location", "b.rate", "b.item_location", "cells.v_dend"]
    return run(
        model=ours,
        epochs={"duration": "20 ms", "stimulus": {"group": "b", "amplitude": 15, "location": 90}},
        record={
            "quantities": [*names, "cells.spike_times"],
            "epoch_ends": names,
            "b.windows": {"left": {"location": 90, "width": 90}},
        },
        how=NUMPY,
    )


def test_every_prefixed_dimension_is_drawn(mixed):
    assert {"a_copy", "b_neuron", "b_item", "cells_dendrite", "cells_spike"} <= set(mixed.dims)
    for name in mixed.data_vars:
        alone = mixed.drop_vars(set(mixed.data_vars) - {name})
        assert any(heading.startswith(name) for heading in panels(alone))
    assert panels(mixed)["b_rate, trial 0"].get_ylabel() == "angle (degrees)"


def test_plot_functions_take_a_networks_variables(mixed):
    (line,) = plot_profiles(mixed.b_rate_end).lines
    assert line.get_xdata()[line.get_ydata().argmax()] == 90
    assert plot_activity(mixed.b_rate).collections[0].get_array().shape == (36, 3)
    assert plot_raster(mixed.cells_spike_times).get_ylabel() == "neuron"
