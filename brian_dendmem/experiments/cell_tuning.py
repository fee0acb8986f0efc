"""NMDA conductances that give a spiking cell's dendrites the thresholds that a user wants."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from brian2.units import Hz
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.units import as_text, require_dimension
from brian_dendmem.protocols.presets import choose_model
from brian_dendmem.protocols.yaml_io import Places
from brian_dendmem.running.protocol import Protocol
from brian_dendmem.theory.membrane import bistable_range, mean_activation

_TRIED = 16  # scales of the conductances, side by side in each round
_SPANS = (0.6, 0.1, 0.02, 0.004)  # of those scales' logarithms, either side of zero


def design_nmda(
    thresholds: Quantity | Sequence[Quantity],
    model: Any = "spiking-autapse",
    *,
    hold: Any = "1.4 s",
    **how: Any,
) -> dict[str, Any]:
    """A protocol's ``model`` whose dendrite k turns on at an input rate of ``thresholds[k]``.

    The thresholds are those of Fig. 2B: a periodic train to the dendrites for `hold`, without the
    self-connection. The steady-state I-V curve gives a first guess, and simulation narrows it to
    about 0.05%.

    Parameters
    ----------
    thresholds
        Rising rates, one for each dendrite.
    model
        The spiking cell, as in a protocol.
    **how
        Options of `Protocol.run`.

    Returns
    -------
    dict
        `model`, with ``n_dendrites`` and ``g_NMDA_each``.
    """
    with under("thresholds"):
        rates = np.atleast_1d(require_dimension(Quantity(thresholds), 1 * Hz))
        if rates.ndim > 1 or not rates.size or np.any(np.diff(np.append(0, rates / Hz)) <= 0):
            raise InputError("must be above zero and rising, one for each dendrite")
    with under("model"):
        cls, values = choose_model(model, Path(), Places())
        values = {key: value for key, value in values.items() if key != "g_NMDA_each"}
        cell = cls.Parameters(**values)
        _, drive = bistable_range(cls, **values)
        if np.isnan(drive):
            raise InputError("its dendrites are not bistable at any drive. See theory.iv_curve.")
    conductances = cell.nmda(1) * drive / mean_activation(cls, rates, **values)
    base = {"preset": cls, **values, "n_dendrites": len(rates)}

    for span in _SPANS:
        scales = np.exp(np.linspace(-span, span, _TRIED))
        tried = {"autapse": False, "g_NMDA_each": conductances}
        result = Protocol(
            model={**base, **tried, "NMDA_scale": f"{float(cell.NMDA_scale)} * scale"},
            sweep={"f": rates, "scale": scales},
            epochs={"duration": hold, "stimulus": {"rate": "f", "target": "dendrites"}},
            record={"epoch_means": {"quantities": "v_dend", "last": hold}},
        ).run(**{"progress": False, **how})
        # A dendrite counts as up as in a hysteresis sweep: for most of its time at the level.
        voltage = result.v_dend_mean.isel(trial=0, epoch=0).to_numpy()
        is_up = np.diagonal(voltage, axis1=0, axis2=2) > float(cell.V_up) * 1e3
        down = np.sum(~is_up, axis=0)
        if span == _SPANS[0] and (stuck := np.flatnonzero((down == 0) | (down == _TRIED))).size:
            raise InputError(
                f"no NMDA conductance near the steady-state one gives {as_text(rates[stuck[0]])}. "
                "At low rates a dendrite falls back between spikes: raise it, or raise tau_NMDA.",
                ("thresholds",),
            )
        conductances = conductances * np.exp((down - _TRIED / 2) * 2 * span / (_TRIED - 1))
        conductances = Quantity(
            np.minimum.accumulate(np.asarray(conductances)), dim=conductances.dim
        )
    return {**base, "g_NMDA_each": conductances}
