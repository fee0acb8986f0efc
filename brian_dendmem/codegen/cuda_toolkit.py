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

from brian_dendmem.errors import InputError
from brian_dendmem.extras import MissingExtraError

# Exact division and square roots, and no fused multiply-adds: the CPU's bits, for the noise too.
NVCC_FLAGS = ("-std=c++17", "-w", "--fmad=false", "--prec-div=true", "--prec-sqrt=true")


class Toolkit(NamedTuple):
    """The compiler, and cuRAND's files if they lie outside its own folders."""

    nvcc: Path
    version: str
    curand: tuple[Path, ...]  # the library first, then the headers

    def link_curand(self, project: Path) -> list[str]:
        """Make cuRAND visible from a project's folder, and return the linker's flags.

        NVIDIA's wheel has no plain libcurand.so, and its other headers may not suit the compiler.
        """
        for index, path in enumerate(self.curand):
            link = project / (path.name if index else "libcurand.so")
            link.unlink(missing_ok=True)
            link.symlink_to(path)
        folder = self.curand[0].parent if self.curand else self.nvcc.parent.parent / "lib64"
        return ["-L.", "-Xlinker", f"-rpath={folder}"]


class Gpu(NamedTuple):
    """The first GPU that CUDA_VISIBLE_DEVICES leaves."""

    name: str
    capability: float
    memory: float  # bytes


def find_toolkit(home: str | None = None) -> Toolkit:
    """The toolkit under `home` or CUDA_PATH, on the PATH or in /usr/local/cuda."""
    if sys.version_info < (3, 12):
        raise MissingExtraError(
            "CUDA needs Python 3.12 or later, as brian2cuda does. With such a Python, run in the "
            "project's folder: pip install '.[cuda]'"
        )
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
    if not ask("-x", "c++", "-E", "-", text="#include <curand.h>").returncode:
        return Toolkit(nvcc, release[0], ())
    wheel, folder = (
        ("nvidia-curand-cu12", "curand") if release[1] == "12" else ("nvidia-curand", "cu13")
    )
    for entry in sys.path:
        root = Path(entry, "nvidia", folder).absolute()
        if libraries := sorted(root.glob("lib/libcurand.so*")):
            return Toolkit(
                nvcc, release[0], (libraries[0], *sorted(root.glob("include/curand*.h")))
            )
    raise InputError(f"the CUDA toolkit at {nvcc} lacks cuRAND. Run: pip install {wheel}")


def find_gpu() -> Gpu:
    """Ask the driver."""
    mend = (
        "Run on a computer with an NVIDIA GPU, or use the cpp backend. To compile here for "
        "another computer, state its compute capability: dendmem run --build-only 8.0"
    )
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise InputError(f"no NVIDIA driver was found. {mend}") from None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    status = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), 75, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, device)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    )
    if status:
        raise InputError(f"the NVIDIA driver finds no usable GPU (its error {status}). {mend}")
    return Gpu(name.value.decode(), float(f"{major.value}.{minor.value}"), memory.value)
