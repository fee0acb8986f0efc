"""The band of one neuron, traced by simulation."""

from typing import TYPE_CHECKING, Any

from brian_dendmem.errors import under
from brian_dendmem.protocols.presets import model_of
from brian_dendmem.protocols.protocol import Protocol

if TYPE_CHECKING:
    import xarray as xr


def simulated_band(
    model: Any = "ring",
    stimulus: float = 80,
    *,
    neuron: int | None = None,
    erase: float = -10,
    dt: Any = "0.01 ms",
    **how: Any,
) -> xr.Dataset:
    """A neuron's ``rate`` and recurrent ``feedback`` at each step, as in Figs. 3B, 4B and 5.

    A stimulus traces the rising edge for 1 s, the memory settles for 1 s, and uniform input of
    `erase` traces the falling edge for 1 s.

    Parameters
    ----------
    model
        A rate model, as in a protocol. On the ring the stimulus is a bump at 180 degrees.
    neuron
        On the ring; by default the one at the bump's centre.
    **how
        Options of `Protocol.run`.
    """
    chosen = model_of(model)
    with under("model"):
        whole = chosen.with_terms()
        n = whole.cls.Parameters(**whole.values).neurons // whole.cls.Parameters.rings
    record: dict[str, Any] = {"every": dt, "quantities": ["rate", "feedback"]}
    if n > 1 or neuron is not None:
        record["neurons"] = [n // 2 if neuron is None else neuron]
    epochs = [
        {"name": "cue", "duration": "1 s", "stimulus": chosen.cls.Drive.probe(stimulus)},
        {"name": "memory", "duration": "1 s"},
        {"name": "erase", "duration": "1 s", "stimulus": {"amplitude": erase}},
    ]
    return Protocol(model=chosen, dt=dt, epochs=epochs, record=record).run(**how).squeeze()
