"""The C++ compiler, and what tells its programs apart."""

import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from brian_dendmem.codegen.cuda_toolkit import NVCC_FLAGS, find_toolkit
from brian_dendmem.cores import allowed_cpus
from brian_dendmem.errors import SimulationError
from brian_dendmem.sweeps.fingerprints import digest

FLAGS = (
    *("-std=c++17", "-w", "-march=native", "-fno-math-errno", "-fno-trapping-math"),
    "-DDENDMEM_OWN_FLAGS",  # so the headers need not guard against those of a script
)
RESOURCES = "ptxas.txt"  # beside a GPU's program
NO_COMPILER = (
    "no working C++ compiler was found. Install g++ (Debian: apt install g++; macOS: "
    "xcode-select --install), or name one in the variable CXX."
)


def compiler() -> tuple[str, ...]:
    """The compiler's command."""
    return _command(os.environ.get("CXX"), os.environ.get("PATH"))


@cache
def _command(chosen: str | None, path: str | None) -> tuple[str, ...]:
    found = next(filter(shutil.which, ["c++", "g++", "clang++"]), "c++")
    return tuple(shlex.split(chosen or found))


@cache
def _identity(command: tuple[str, ...], path: str | None) -> str | None:
    try:
        probe = [*command, *FLAGS, "-x", "c++", "-dM", "-E", "-"]
        macros = subprocess.run(probe, input=b"", capture_output=True, check=True).stdout
    except OSError, subprocess.CalledProcessError:
        return None
    return digest(command, FLAGS, sorted(macros.splitlines())) if b"__cplusplus" in macros else None


def compiler_identity() -> str | None:
    """The compiler's version, flags and this processor's features; None if it does not work."""
    return _identity(compiler(), os.environ.get("PATH"))


def toolchain_identity(gpu: float | None) -> object:
    """What, besides its code, tells one program from another: for this CPU, or for a GPU."""
    return (find_toolkit(), NVCC_FLAGS, gpu) if gpu else compiler_identity()


class Resources(NamedTuple):
    """What each thread of a kernel takes."""

    registers: int
    spilled: int  # bytes that found no register


def kernel_resources(entry: Path) -> dict[str, Resources]:
    """By the name of each code object of a GPU's program in the cache."""
    found = re.findall(
        r"properties for \S*_run_kernel_(\w+?)_codeobject\w*\n.* (\d+) bytes spill stores.*\n"
        r".*Used (\d+) registers",
        (entry / RESOURCES).read_text(),
    )
    return {name: Resources(int(registers), int(spilled)) for name, spilled, registers in found}


def run_compilers(commands: list[list[str]], folder: Path) -> list[str]:
    """Run the commands, as many at a time as cores allow, and give their messages."""

    def run(arguments: list[str]) -> str:
        done = subprocess.run(
            arguments,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise SimulationError(f"the compiler failed:\n{done.stderr[-2000:]}")
        return done.stderr

    with ThreadPoolExecutor(allowed_cpus()) as pool:
        return list(pool.map(run, commands))
