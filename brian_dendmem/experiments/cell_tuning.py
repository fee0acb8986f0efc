"""NMDA conductances that give a spiking cell's dendrites the thresholds that a user wants."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2.units import Hz, mV
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.errors import InputError, under
from brian_dendmem.parameters.units import as_text, require_dimension
from brian_dendmem.protocols.presets import model_of
from brian_dendmem.protocols.protocol import Protocol
from brian_dendmem.theory.membrane import bistable_range, iv_curve, mean_activation

_TRIED = 16  # scales of the conductances, side by side in each round
_SPANS = (0.4, 0.05, 0.008)  # of those scales' logarithms, either side of zero


def design_nmda(
    thresholds: Quantity | Sequence[Quantity],
    model: Any = "spiking-autapse",
    *,
    hold: Any = "1 s",
    **how: Any,
) -> dict[str, Any]:
    """A protocol's ``model`` whose dendrite k turns on at an input rate of ``thresholds[k]``.

    A threshold is the lowest rate of a periodic train to the dendrites that turns one on within
    `hold`, from rest and without the self-connection. The steady-state I-V curve gives a first
    guess, and simulation narrows it to about 0.1%.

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
        `model`, with ``n_dendrites`` and ``g_NMDA_each``. Each added dendrite draws current from
        the soma, so ``I_ton`` is changed to leave the resting soma as near its threshold as it was.
    """
    with under("thresholds"):
        rates = np.atleast_1d(require_dimension(Quantity(thresholds), 1 * Hz))
        if rates.ndim > 1 or not rates.size or np.any(np.diff(np.append(0, rates / Hz)) <= 0):
            raise InputError("must be above zero and rising, one for each dendrite")
    chosen = model_of(model)
    with under("model"):
        whole = chosen.with_terms()
    cls, values = whole.cls, whole.values
    with under("model"):
        values = {key: value for key, value in values.items() if key != "g_NMDA_each"}
        cell: Any = cls.Parameters(**values)
        _, drive = bistable_range(cls, **values)
        for dendrite in cell.dendrites:  # raises for one that the guess does not describe
            iv_curve(cls, cell.V_th, 0, dendrite=dendrite, **values)
        if np.isnan(drive):
            raise InputError("its dendrites are not bistable at any drive. See theory.iv_curve.")
    conductances = cell.nmda(1) * drive / mean_activation(cls, rates, **values)
    V = np.linspace(-120, 0, 12_001) * mV
    v_rest = V[np.argmax(iv_curve(cls, V, 0, v_soma=cell.V_th, **values) > 0)]
    drawn = (len(rates) - cell.n_dendrites) * cell.g_ds * (cell.V_th - v_rest)
    base = {"preset": cls, **values, "n_dendrites": len(rates), "I_ton": cell.I_ton - drawn}

    for span in _SPANS:
        scales = np.exp(np.linspace(-span, span, _TRIED))
        tried = {"autapse": False, "g_NMDA_each": conductances}
        result = Protocol(
            model={**base, **tried, "NMDA_scale": f"{float(cell.NMDA_scale)} * scale"},
            sweep={"f": rates, "scale": scales},
            epochs=[
                {"duration": "100 ms"},
                {"duration": hold, "stimulus": {"rate": "f", "target": "dendrites"}},
            ],
            record={"epoch_ends": "v_dend"},
        ).run(**{"progress": False, **how})
        voltage = result.v_dend_end.isel(trial=0, epoch=1).to_numpy()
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
