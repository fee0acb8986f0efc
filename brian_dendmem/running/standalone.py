"""From a recipe to a compiled standalone program in the cache. Runs inside a worker process."""

import json
import logging
import re
import warnings
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

from brian2 import get_device, prefs, set_device

from brian_dendmem.codegen.cuda_toolkit import NVCC_FLAGS, find_toolkit
from brian_dendmem.running import cache
from brian_dendmem.running.network import Assembly, Recipe, assemble
from brian_dendmem.running.toolchain import FLAGS, compiler, run_compilers, toolchain_identity

_SERVER = '"dendmem_server.h"'


def build(recipe: Recipe, key: str | None) -> Path:
    """The cache entry for `recipe`. Without a `key`, the generated code is the key."""
    with cache.scratch() as scratch:
        project, product = scratch / "project", scratch / "product"
        _generate(recipe, project, product)
        key = key or cache.digest(
            cache.folder_digest(project, ".cpp", ".cu", ".h"),
            cache.folder_digest(product),
            toolchain_identity(recipe.gpu),
        )
        with cache.lock(key):
            if entry := cache.find(key):
                return entry
            if recipe.gpu:
                _compile_for_gpu(project, recipe.gpu)
            else:
                _compile(project)
            (project / "main").rename(product / "main")
            return cache.publish(key, product)


def _generate(recipe: Recipe, project: Path, product: Path) -> None:
    if recipe.gpu:
        warnings.simplefilter("ignore", SyntaxWarning)  # in its source
        import brian2cuda  # noqa: F401

        prefs.devices.cuda_standalone.cuda_backend.compute_capability = float(recipe.gpu)
        prefs.devices.cuda_standalone.cuda_backend.gpu_id = 0
        logging.disable(logging.INFO)
    set_device("cuda_standalone" if recipe.gpu else "cpp_standalone", build_on_run=False)
    prefs.devices.cpp_standalone.openmp_threads = 0
    prefs.codegen.cpp.extra_compile_args = []  # or Brian2 would try each flag on the compiler
    device = get_device()
    assembly = assemble(recipe)
    unwanted = ("run_network", "after_run_code_object")
    device.main_queue[:] = [entry for entry in device.main_queue if entry[0] not in unwanted]
    device.headers.append(_SERVER)
    device.insert_code("main", _serve_call(assembly, on_gpu=bool(recipe.gpu)))
    device.build(directory=str(project), compile=False, run=False)
    server = files("brian_dendmem.codegen.templates").joinpath("server.h").read_text()
    (project / _SERVER.strip('"')).write_text(f"#pragma once\n{server}")
    product.mkdir()
    (project / "static_arrays").rename(product / "static_arrays")
    (product / "manifest.json").write_text(json.dumps(assembly.manifest))


def _serve_call(assembly: Assembly, on_gpu: bool) -> str:
    def name(variable: Any) -> str:
        return get_device().get_array_name(variable, not variable.dynamic)

    def array(variable: Any) -> str:
        there = on_gpu and variable.name != "dt"
        text = f"dev{name(variable)}" if there else name(variable)
        text += "[0]" if there and variable.name.endswith("space") else ""
        return f"dendmem::{'dynamic_' * variable.dynamic}array({text}, {str(there).lower()})"

    def braces(items: Iterable[str]) -> str:
        return "{" + ", ".join(items) + "}"

    arrays = dict(zip(assembly.manifest.arrays, map(array, assembly.arrays), strict=True))
    calls = {runner: f"_run_{runner.codeobj.name}" for runner in assembly.objects}
    multistep = [
        call for runner, call in calls.items() if on_gpu and hasattr(runner, "takes_further_steps")
    ]
    clocks = [
        [name(clock.variables[key]) for key in ("timestep", "t", "dt")] for clock in assembly.clocks
    ]
    tile = [arrays[f"model.{key}"] for key in ("_first_trial", "_end_trial", "_further_steps")]
    lists = (
        arrays.values(),
        calls.values(),
        map(braces, clocks),
        [*tile, *(multistep or ["nullptr"])],
    )
    return f"dendmem::serve({', '.join(map(braces, lists))});"


def _code_objects(project: Path, suffix: str) -> list[str]:
    """Lines that compile every code object together, as parsing the same headers for each file is
    most of a build. Each keeps its helpers to itself, inside a namespace.
    """
    paths = sorted(project.glob(f"code_objects/*{suffix}"))
    paths = [path for path in paths if not path.name.startswith("after_run")]
    includes = re.findall(
        r"^#include ?[<\"].*", "\n".join(map(Path.read_text, paths)), re.MULTILINE
    )
    lines = [
        "#define DENDMEM_SERVER",
        '#include "objects.h"',
        f"#include {_SERVER}",
        *dict.fromkeys(includes),
    ]
    for number, path in enumerate(paths):
        function = f"_{path.stem}" if path.stem.startswith("before_run") else f"_run_{path.stem}"
        lines += [
            f'namespace unit{number} {{\n#include "code_objects/{path.name}"\n}}',
            f"void {function}() {{ unit{number}::{function}(); }}",
        ]
    return lines


def _support(project: Path, suffix: str) -> list[str]:
    return [f'#include "{path.name}"' for path in sorted(project.glob(f"*{suffix}"))]


def _compile(project: Path) -> None:
    """The code objects are optimised. The rest only sets up arrays, and is not."""
    (project / "kernels.cc").write_text("\n".join(_code_objects(project, ".cpp")))
    (project / "support.cc").write_text("\n".join(_support(project, ".cpp")))
    command = [*compiler(), *FLAGS, "-I."]
    run_compilers(
        [[*command, "-c", "-O3", "kernels.cc"], [*command, "-c", "-O0", "support.cc"]], project
    )
    # At the link step, -ffast-math only flushes denormals, which some processors are slow at.
    run_compilers(
        [[*command, "-ffast-math", "-Wl,-S", "kernels.o", "support.o", "-o", "main"]], project
    )


def _compile_for_gpu(project: Path, capability: float) -> None:
    """Nothing here depends on this computer's processor, so a login node can build for another."""
    toolkit = find_toolkit()
    (project / "all.cu").write_text(
        "\n".join([*_code_objects(project, ".cu"), *_support(project, ".cu")])
    )
    command = [
        str(toolkit.nvcc),
        *NVCC_FLAGS,
        f"-arch=sm_{round(capability * 10)}",
        "-I.",
        "-O1",
        "-rdc=true",
    ]
    run_compilers(
        [[*command, "all.cu", *toolkit.link_curand(project), "-lcurand", "-o", "main"]], project
    )
