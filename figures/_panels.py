"""Pieces that several of the dendrite paper's figures share."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from brian_dendmem import Protocol, theory
from brian_dendmem.plotting import plot_band
from brian_dendmem.plotting.style import GREY


def parameters_of(result: xr.Dataset) -> Any:
    """The parameters of the model that made a result."""
    cls, values = Protocol.from_result(result).model
    return cls.Parameters(**values)


def draw_theory_band(ax: Axes, parameters: Any, top: float, **style: Any) -> None:
    """Both edges of the continuum band, up to the rate `top`."""
    rates = np.linspace(0, top, 600)
    up, down = theory.band_edges(parameters, rates, continuous=True)
    style = {"color": GREY, "label": "theory", **style}
    plot_band(rates, up, ax, **style)
    plot_band(rates, down, ax, unity=False, **{**style, "label": None})


def draw_simulated_band(ax: Axes, result: xr.Dataset, **style: Any) -> None:
    """The feedback that one neuron had at each rate."""
    plot_band(
        result.rate, result.feedback, ax, **{"color": "black", "label": "simulation", **style}
    )
