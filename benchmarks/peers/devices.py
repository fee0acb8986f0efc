"""Times a Brian2 network on any device, in a process of its own."""

import tempfile
from typing import Any

_FOLDERS = []  # kept until the process ends, as a standalone run's results are read from there


def select_device(device: str) -> None:
    """A runtime target, or a standalone device."""
    import brian2

    if device == "cuda_standalone":
        import brian2cuda  # noqa: F401
    if not device.endswith("standalone"):
        brian2.prefs.codegen.target = device
        return
    from brian_dendmem.codegen.trials import check_device

    brian2.set_device(device, build_on_run=False)
    check_device()  # without which plain brian2cuda does not build on CUDA 13


def timed_run(network: Any, duration: Any) -> float:
    """The seconds of the run itself, without code generation or compilation."""
    import brian2

    network.run(duration, namespace={})
    if brian2.get_device() is not brian2.all_devices["runtime"]:
        _FOLDERS.append(tempfile.TemporaryDirectory())
        brian2.device.build(directory=_FOLDERS[-1].name, with_output=False)
    return brian2.device._last_run_time
