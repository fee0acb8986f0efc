"""Finds the CUDA compiler, cuRAND and the GPU, or says what is missing."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from brian_dendmem.errors import InputError, SimulationError
from brian_dendmem.extras import MissingExtraError

# Exact division and square roots, and no fused multiply-adds: the CPU's bits, for the noise too.
NVCC_FLAGS = ("-std=c++17", "-w", "--fmad=false", "--prec-div=true", "--prec-sqrt=true")
DRIVER = "libcuda.so.1"
_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _OUT_OF_MEMORY = 75, 76, 2  # as cuda.h numbers them
_ELSEWHERE = (
    "Run on a computer with an NVIDIA GPU, or use the cpp backend. To compile here for "
    "another computer, state its compute capability: dendmem run --build-only 8.0"
)


class Toolkit(NamedTuple):
    """The compiler, and cuRAND's files."""

    nvcc: Path
    version: str
    architectures: tuple[str, ...]  # that it compiles for
    curand: tuple[Path, ...]  # the library first, then the headers

    @property
    def release(self) -> float:
        """Such as 12.6."""
        return float(self.version.split()[1].rstrip(","))

    def link_curand(self, project: Path) -> list[str]:
        """Make cuRAND visible from a project's folder, and return the linker's flags.

        NVIDIA's wheel has no plain libcurand.so, and its other headers may not suit the compiler.
        """
        for index, path in enumerate(self.curand):
            link = project / (path.name if index else "libcurand.so")
            link.unlink(missing_ok=True)
            link.symlink_to(path)
        return ["-L.", "-Xlinker", f"-rpath={self.curand[0].parent}"]


class Gpu(NamedTuple):
    """The first GPU that CUDA_VISIBLE_DEVICES leaves."""

    name: str
    capability: float
    memory: float  # bytes


def architecture(capability: float) -> str:
    """nvcc's name for a compute capability."""
    return f"sm_{round(capability * 10)}"


def find_toolkit(home: str | None = None) -> Toolkit:
    """The toolkit under `home` or CUDA_PATH, on the PATH or in /usr/local/cuda."""
    if not find_spec("brian2cuda"):
        raise MissingExtraError(
            "brian2cuda is not installed. In the project's folder, run: pip install '.[cuda]'"
        )
    home = home or os.environ.get("CUDA_PATH")
    folders = (
        f"{home}/bin" if home else f"{os.environ.get('PATH', '')}{os.pathsep}/usr/local/cuda/bin"
    )
    if not (nvcc := shutil.which("nvcc", path=folders)):
        raise InputError(
            "nvcc was not found. Install the CUDA toolkit, 12 or 13, or set CUDA_PATH."
        )
    return _toolkit(Path(nvcc))


@cache
def _toolkit(nvcc: Path) -> Toolkit:
    def ask(*arguments: str, text: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run([nvcc, *arguments], input=text, capture_output=True, text=True)

    release = re.search(r"release (\d+)\.\d+.*", ask("--version").stdout)
    if not release or int(release[1]) < 12:
        raise InputError(f"{nvcc} is not of CUDA 12 or later. Set CUDA_PATH to a newer toolkit.")
    wheel, folder = (
        ("nvidia-curand-cu12", "curand") if release[1] == "12" else ("nvidia-curand", "cu13")
    )
    # However a toolkit is laid out, the library's folder lies beside that of the header.
    included = ask("-x", "c++", "-E", "-", text="#include <curand.h>").stdout
    own = [Path(name).parent for name in re.findall(r'"(.*)/curand\.h"', included)[:1]]
    for root in [*own, *(Path(entry, "nvidia", folder) for entry in sys.path)]:
        root = root.resolve()
        libraries = [*root.glob("lib*/libcurand.so*"), *root.glob("lib/*-gnu/libcurand.so*")]
        if libraries:
            curand = min(libraries), *sorted(root.glob("include/curand*.h"))
            return Toolkit(nvcc, release[0], tuple(ask("--list-gpu-code").stdout.split()), curand)
    raise InputError(f"the CUDA toolkit at {nvcc} lacks cuRAND. Run: pip install {wheel}")


def _driver() -> tuple[ctypes.CDLL, ctypes.c_int]:
    """The driver, and its number for the GPU."""
    try:
        driver, device = ctypes.CDLL(DRIVER), ctypes.c_int()
    except OSError:
        raise InputError(f"no NVIDIA driver was found. {_ELSEWHERE}") from None
    if status := driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        problem = f"the NVIDIA driver finds no usable GPU (its error {status})"
        raise InputError(f"{problem}. {_ELSEWHERE}")
    return driver, device


def usable_gpu(home: str | None = None) -> Gpu:
    """This computer's GPU, if the programs of `find_toolkit` can run on it."""
    toolkit, (driver, device) = find_toolkit(home), _driver()
    major, minor, version = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    known = float(f"{version.value // 1000}.{version.value % 1000 // 10}")
    gpu = Gpu(name.value.decode(), float(f"{major.value}.{minor.value}"), memory.value)
    if known < int(toolkit.release):  # a driver runs every toolkit of its own major release
        raise InputError(
            f"the NVIDIA driver is too old: it runs CUDA {known}, and {toolkit.nvcc} is of CUDA "
            f"{toolkit.release}. Update the driver"
            + ", or set CUDA_PATH to a toolkit of CUDA 12" * (known >= 12)
            + "."
        )
    check_capability(toolkit, gpu.capability)
    return gpu


def check_capability(toolkit: Toolkit, capability: float) -> None:
    """Raise unless the toolkit compiles for such a GPU."""
    if architecture(capability) not in toolkit.architectures:
        raise InputError(
            f"CUDA {toolkit.release} cannot compile for compute capability {capability}, only for "
            f"{', '.join(toolkit.architectures)}. Set CUDA_PATH to a toolkit that can."
        )


def check_room(needed: float) -> None:
    """Raise unless a new program would find so many bytes free on the GPU. It is slow to ask."""
    driver, device = _driver()
    context, free, total = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    mend = (
        "End the programs that nvidia-smi lists, or choose another GPU with CUDA_VISIBLE_DEVICES."
    )
    if not (status := driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)):
        driver.cuCtxPushCurrent_v2(context)
        driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
        driver.cuDevicePrimaryCtxRelease_v2(device)
    if status not in (0, _OUT_OF_MEMORY):
        raise SimulationError(f"the GPU takes no further program (its error {status}). {mend}")
    if free.value < needed:
        raise SimulationError(
            f"the GPU is full: {free.value / 1e9:.2f} GB are free, and the run needs about "
            f"{needed / 1e9:.2f} GB. {mend}"
        )
