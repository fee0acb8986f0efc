"""Where CUDA code can be tested: with nvcc, in the emulator, and on a GPU."""

import os
import subprocess
from pathlib import Path

import brian2 as b
import pytest

from brian_dendmem import InputError
from brian_dendmem.codegen import cuda_toolkit

EMULATOR = Path(__file__).parent / "emulator"


def require_toolkit():
    """Skip, unless DENDMEM_REQUIRE_CUDA says that this is where CUDA is meant to be tested."""
    try:
        cuda_toolkit.find_toolkit()
    except InputError as error:
        (pytest.fail if os.environ.get("DENDMEM_REQUIRE_CUDA") else pytest.skip)(error.problem)


@pytest.fixture
def nvcc():
    require_toolkit()


@pytest.fixture
def gpu():
    """Options of `run` for the GPU."""
    try:
        cuda_toolkit.usable_gpu()
    except InputError as error:
        pytest.skip(error.problem)
    return {"backend": "cuda"}


@pytest.fixture(scope="session")
def emulated_driver(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / cuda_toolkit.DRIVER
    subprocess.run(["c++", "-shared", "-fPIC", EMULATOR / "driver.cpp", "-o", library], check=True)
    return library


@pytest.fixture
def emulator(monkeypatch, emulated_driver):
    """Options of `run` for the emulator, which the processes that the test starts use too."""
    monkeypatch.setenv("CUDA_PATH", str(EMULATOR))
    require_toolkit()
    monkeypatch.setattr(cuda_toolkit, "DRIVER", str(emulated_driver))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(emulated_driver.parent), prepend=os.pathsep)
    return {"backend": "cuda", "batch": 3}


@pytest.fixture(params=["emulator", "gpu"])
def device(request):
    """Options of `run` for the emulator, and for the GPU."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def cuda_script(tmp_path):
    """Call it to select the CUDA device; it gives a function to build."""
    settings = None

    def start(capability=None):
        nonlocal settings
        import brian2cuda  # noqa: F401

        settings = b.prefs.devices.cuda_standalone.cuda_backend
        settings.compute_capability = capability
        b.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j2"]
        b.set_device("cuda_standalone", build_on_run=False)
        return lambda **options: b.device.build(directory=str(tmp_path / "my project"), **options)

    yield start
    if settings is not None:
        settings.compute_capability = None
        b.device.reinit()
        b.set_device("runtime")
