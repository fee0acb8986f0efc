"""From a recipe to a compiled standalone program in the cache. Runs inside a worker process."""

import json
import re
from importlib.resources import files
from pathlib import Path

from brian2 import get_device, prefs, set_device
from brian2.core.variables import DynamicArrayVariable

from brian_dendmem.running import cache
from brian_dendmem.running.network import Assembly, Recipe, assemble
from brian_dendmem.running.toolchain import compiler_identity, run_compilers

_SERVER = '"dendmem_server.h"'


def build(recipe: Recipe, key: str | None) -> Path:
    """The cache entry for `recipe`. Without a `key`, the generated code is the key."""
    with cache.scratch() as scratch:
        project, product = scratch / "project", scratch / "product"
        _generate(recipe, project, product)
        key = key or cache.digest(
            cache.folder_digest(project, ".cpp", ".h"),
            cache.folder_digest(product),
            compiler_identity(),
        )
        with cache.lock(key):
            if entry := cache.find(key):
                return entry
            _compile(project)
            (project / "main").rename(product / "main")
            return cache.publish(key, product)


def _generate(recipe: Recipe, project: Path, product: Path) -> None:
    set_device("cpp_standalone", build_on_run=False)
    prefs.devices.cpp_standalone.openmp_threads = 0
    prefs.codegen.cpp.extra_compile_args = []  # or Brian2 would try each flag on the compiler
    device = get_device()
    assembly = assemble(recipe)
    device.headers.append(_SERVER)
    device.insert_code("main", _serve_call(assembly))
    device.build(directory=str(project), compile=False, run=False)
    server = files("brian_dendmem.codegen.templates").joinpath("server.h").read_text()
    (project / _SERVER.strip('"')).write_text(f"#pragma once\n{server}")
    product.mkdir()
    (project / "static_arrays").rename(product / "static_arrays")
    (product / "manifest.json").write_text(json.dumps(assembly.manifest))


def _serve_call(assembly: Assembly) -> str:
    def name(variable: object) -> str:
        return get_device().get_array_name(variable, not isinstance(variable, DynamicArrayVariable))

    arrays = dict(zip(assembly.manifest.arrays, assembly.arrays, strict=True))
    lists = (
        [f"dendmem::array({name(variable)})" for variable in assembly.arrays],
        [f"_run_{runner.codeobj.name}" for runner in assembly.objects],
        [
            "{" + ", ".join(name(clock.variables[key]) for key in ("timestep", "t", "dt")) + "}"
            for clock in assembly.clocks
        ],
    )
    tile = (name(arrays[f"model.{key}"]) for key in ("_first_trial", "_end_trial"))
    return (
        f"dendmem::serve({', '.join([*('{' + ', '.join(part) + '}' for part in lists), *tile])});"
    )


def _compile(project: Path) -> None:
    """Two translation units, as parsing the same headers for every file is most of a build.

    The code objects are optimised. The rest only sets up arrays, and is not.
    """
    objects = sorted(path.relative_to(project) for path in project.glob("code_objects/*.cpp"))
    includes = dict.fromkeys(
        line
        for path in objects
        for line in re.findall(r"^#include ?[<\"].*", (project / path).read_text(), re.MULTILINE)
    )
    kernels = [f"#define DENDMEM_SERVER\n#include {_SERVER}", *includes]
    for number, path in enumerate(objects):
        # Each keeps its helpers to itself, inside a namespace.
        function = (
            f"_{path.stem}"
            if path.stem.startswith(("before_run", "after_run"))
            else f"_run_{path.stem}"
        )
        kernels += [
            f'namespace unit{number} {{\n#include "{path.as_posix()}"\n}}',
            f"void {function}() {{ unit{number}::{function}(); }}",
        ]
    support = [path.name for path in sorted(project.glob("*.cpp"))]
    (project / "kernels.cc").write_text("\n".join(kernels))
    (project / "support.cc").write_text("\n".join(f'#include "{name}"' for name in support))
    run_compilers(
        [["-c", "-I.", "-O3", "kernels.cc"], ["-c", "-I.", "-O0", "support.cc"]], str(project)
    )
    # At the link step, -ffast-math only flushes denormals, which some processors are slow at.
    link = ["-ffast-math", "-Wl,-S", "kernels.o", "support.o", "-o", "main"]
    run_compilers([link], str(project))
