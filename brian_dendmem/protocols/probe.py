"""A small run whose answer is known, to see whether a backend works."""

from brian_dendmem.errors import SimulationError
from brian_dendmem.protocols.protocol import Protocol

_PAPERS_RATE = 8.362720415  # of the centre neuron in Fig. 4D, after a stimulus of 16


def probe(backend: str) -> None:
    """Compile and run one trial of the ring, and raise unless it gives the paper's memory."""
    protocol = Protocol.from_yaml("fig4d", {"stimulus": [16]})
    rate = protocol.run(backend=backend, progress=False).rate_end.isel(epoch=1).item()
    if not abs(rate - _PAPERS_RATE) < 1e-6:
        raise SimulationError(f"it ran, but gave {rate} for {_PAPERS_RATE}. Try another compiler.")
