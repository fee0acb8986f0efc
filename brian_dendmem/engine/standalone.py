"""From a program to a compiled one in the cache. It runs inside a child process."""

import json
import logging
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from brian2 import SpikeGeneratorGroup, Synapses, TimedArray, get_device, prefs, set_device
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.devices.device import all_devices
from brian2.groups.neurongroup import Thresholder
from brian2.synapses.synapses import SynapticPathway

from brian_dendmem.codegen.cuda_toolkit import NVCC_FLAGS, architecture, find_toolkit
from brian_dendmem.codegen.trials import CppCode
from brian_dendmem.engine import cache
from brian_dendmem.engine.build import Build, is_events
from brian_dendmem.engine.commands import ObjectInfo
from brian_dendmem.engine.program import Assembly, Program, assemble
from brian_dendmem.engine.toolchain import FLAGS, RESOURCES, compiler, run_compilers
from brian_dendmem.errors import InputError

_SERVER, _STREAM = "dendmem_server.h", "dendmem_stream.h"
_STEPS_DRAWN_AHEAD = 1000  # brian2cuda sizes its buffers of random numbers by the steps left
_AS_BRIAN2_DOES = ("-ffast-math", "-fno-finite-math-only")


def compile_program(program: Program, key: str) -> Path:
    """Make the cache's entry for `program`, unless another process has by now."""
    with cache.building(key) as scratch:
        if entry := cache.find(key):
            return entry
        project, product = scratch / "project", scratch / "product"
        _generate(program, project, product)
        if program.gpu:
            (product / RESOURCES).write_text(_compile_for_gpu(project, program.gpu))
        else:
            _compile(project, program.build)
        (project / "main").rename(product / "main")
        return cache.publish(key, product)


def _generate(program: Program, project: Path, product: Path) -> None:
    build = program.build
    if program.gpu:
        from brian_dendmem.codegen.cuda import prepare_device

        prefs.devices.cuda_standalone.cuda_backend.compute_capability = float(program.gpu)
        prefs.devices.cuda_standalone.cuda_backend.gpu_id = 0
        logging.disable(logging.INFO)
        _refuse_slow_synapses(build)
        for each in build.constants.values():
            if isinstance(each, TimedArray):  # one from the caller's process knows no CUDA
                (each._init_1d if each.values.ndim == 1 else each._init_2d)()
    for name, draw in (("rand", "next_uniform"), ("randn", "next_normal")):
        code = f"inline double _{name}(int) {{ return dendmem::{draw}(); }}"
        implementations = DEFAULT_FUNCTIONS[name].implementations
        implementations.add_implementation(CPPStandaloneCodeObject, code, name=f"_{name}")
    kind = "cuda_standalone" if program.gpu else "cpp_standalone"
    all_devices["runtime"].defaultclock = None  # or its step would be copied to the build's clock
    all_devices[kind].defaultclock = build.device.defaultclock
    set_device(kind, build_on_run=False)
    device = get_device()
    if program.gpu:
        prepare_device(device)
    prefs.devices.cpp_standalone.openmp_threads = 0
    prefs.codegen.cpp.extra_compile_args = []  # or Brian2 would try each flag on the compiler
    assembly = assemble(program)
    device.clocks.update(build.clocks)
    device.synapses |= {each for each in build.objects if isinstance(each, Synapses)}
    preparing = [
        args[0].name for step, args in device.main_queue if step == "before_run_code_object"
    ]
    unwanted = ("run_network", "before_run_code_object", "after_run_code_object")
    device.main_queue[:] = [entry for entry in device.main_queue if entry[0] not in unwanted]
    device.headers += [f'"{_SERVER}"', *[f'"{_STREAM}"'] * (not program.gpu)]
    device.insert_code("main", _serve_call(program, assembly, preparing))
    device.build(directory=str(project), compile=False, run=False)
    for name in (_SERVER, _STREAM):
        text = CppCode.templater.env.get_template(name.removeprefix("dendmem_")).render()
        (project / name).write_text(f"#pragma once\n{text}\n")

    manifest = assembly.manifest
    if program.gpu and not build.side_by_side:  # brian2cuda cannot empty its queues or buffers
        buffers = [ObjectInfo("model", -1)] * build.draws
        manifest = manifest._replace(objects=buffers + manifest.objects, single_use=True)
    product.mkdir()
    (project / "static_arrays").rename(product / "static_arrays")
    (product / "manifest.json").write_text(json.dumps(manifest))


def _refuse_slow_synapses(build: Build) -> None:
    """brian2cuda counts a delay on the clock of the Synapses and on the default clock."""
    for path in build.runners:
        slowest = max(path.group.clock.dt_, build.device.defaultclock.dt_)
        if isinstance(path, SynapticPathway) and slowest > path.clock.dt_ * (1 + 1e-9):
            raise InputError(
                f"on CUDA, {path.group.name} needs its own clock and the default clock to be as "
                f"fast as that of {path.source.name}. Give them that step, or use the cpp backend.",
                ("model",),
            )


def _braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _serve_call(program: Program, assembly: Assembly, preparing: list[str]) -> str:
    """The C++ that describes the program to ``server.h``."""
    build, on_gpu = program.build, bool(program.gpu)
    clock_arrays = {each for clock in build.clocks for each in clock.variables.values()}

    def name(variable: Any) -> str:
        return get_device().get_array_name(variable, not variable.dynamic)

    def array(variable: Any) -> str:
        host = f"dendmem::store({name(variable)})"
        if not on_gpu:
            return _braces([host, "{}"])
        turn = f", current_idx{name(variable)}" * is_events(variable)
        there = "{}" if variable in clock_arrays else f"dendmem::store(dev{name(variable)}{turn})"
        # Of our own groups' arrays, host code reads only those that the trials have in common.
        only_there = build.side_by_side and not (variable.scalar or variable.dynamic)
        return _braces([there, "{}" if only_there else host])

    def code(runner: Any) -> str:
        calls = [f"_run_{each.name}" for each in runner.code_objects]
        if on_gpu and isinstance(runner, Thresholder | SpikeGeneratorGroup):
            # brian2cuda delays spikes by keeping their lists, which take turns.
            events = name(runner.group.variables[f"_{getattr(runner, 'event', 'spike')}space"])
            turn = f"current_idx{events}"
            before = f"previous_idx{events} = {turn}; " * isinstance(runner, SpikeGeneratorGroup)
            return f"[] {{ {before}{turn} = ({turn} + 1) % dev{events}.size(); {calls[0]}(); }}"
        return calls[0] if len(calls) == 1 else f"[] {{ {'(); '.join(calls)}(); }}"

    objects = list(map(code, assembly.runners))
    if on_gpu:
        restart = ["random_number_buffer.set_seed(key);"] * build.draws
        restart += [f"{each.name}.i_end = {_STEPS_DRAWN_AHEAD};" for each in build.clocks]
        objects = ["_run_random_number_buffer"] * build.draws + objects
        synapses = [each.name for each in build.objects if isinstance(each, Synapses)]
        restart += [f"{each}_multiple_pre_post = true;" for each in synapses]  # not known here
    else:
        restart = ["dendmem::seed(key);"] * build.draws
        lists = map(name, filter(is_events, assembly.arrays))
        restart += [f"{each}[_num_{each} - 1] = 0;" for each in lists]
        paths = [each.name for each in assembly.runners if isinstance(each, SynapticPathway)]
        restart += [f"for (auto& due : {each}.queue[0]->queue) due.clear();" for each in paths]
    multistep = ["nullptr", "{}"]
    if on_gpu and build.side_by_side:
        step = build.groups[""].state_updater
        multistep = [code(step), array(step.group.variables["_further_steps"])]
    clocks = [
        [name(each.variables[key]) for key in ("timestep", "t", "dt")] for each in build.clocks
    ]
    ranges = [
        [*(array(group.variables[key]) for key in ("_first_block", "_end_block")), str(blocks)]
        for group, blocks in assembly.ranges
    ]
    parts = [
        *map(_braces, [map(array, assembly.arrays), objects]),
        *(_braces(map(_braces, rows)) for rows in (clocks, ranges)),
        f"[](uint64_t key) {{ {' '.join(restart)} }}",
        f"[] {{ {''.join(f'_before_run_{each}(); ' for each in preparing)}}}",
        *multistep,
    ]
    return f"dendmem::serve({_braces(parts)});"


def _code_objects(project: Path, suffix: str) -> list[Path]:
    paths = sorted(project.glob(f"code_objects/*{suffix}"))
    return [path for path in paths if not path.name.startswith("after_run")]


def _together(paths: list[Path]) -> list[str]:
    """Lines that compile code objects as one, as parsing the same headers for each file is most of
    a build. Each keeps its helpers to itself, inside a namespace.
    """
    texts = "\n".join(map(Path.read_text, paths))
    lines = ['#include "objects.h"', *dict.fromkeys(re.findall(r"(?m)^#include ?[<\"].*", texts))]
    for number, path in enumerate(paths):
        lines.append(f'namespace unit{number} {{\n#include "code_objects/{path.name}"\n}}')
        for function in re.findall(r"(?m)^void (\w+)\(\);", path.with_suffix(".h").read_text()):
            lines.append(f"void {function}() {{ unit{number}::{function}(); }}")
    return lines


def _support(project: Path, suffix: str) -> list[str]:
    paths = [*sorted(project.glob(f"*{suffix}")), *sorted(project.glob(f"brianlib/*{suffix}"))]
    return [f'#include "{path.relative_to(project)}"' for path in paths]


def _compile(project: Path, build: Build) -> None:
    """The package's code keeps its arithmetic as written, and Brian2's gets Brian2's flags."""
    paths = _code_objects(project, ".cpp")
    ours = [path for path in paths if build.side_by_side or "DENDMEM_INLINE" in path.read_text()]
    draws = f'#include "{_STREAM}"'
    units = {
        "kernels": (
            ["#define DENDMEM_SERVER", f'#include "{_SERVER}"', draws, *_together(ours)],
            ["-O3"],
        ),
        "support": (_support(project, ".cpp"), ["-O0"]),
    }
    if theirs := [path for path in paths if path not in ours]:
        units["plain"] = [draws, *_together(theirs)], ["-O3", *_AS_BRIAN2_DOES]
    if build.draws:
        units["stream"] = ["#define DENDMEM_STREAM", draws], ["-O3"]
    for name, (lines, _) in units.items():
        (project / f"{name}.cc").write_text("\n".join(lines))
    command = [*compiler(), *FLAGS, "-I."]
    run_compilers([[*command, "-c", *flags, f"{n}.cc"] for n, (_, flags) in units.items()], project)
    # Of two copies of an inline function the linker keeps the first, so the plainest goes last.
    objects = [f"{name}.o" for name in sorted(units, key="support".__eq__)]
    # At the link step, -ffast-math only flushes denormals, which some processors are slow at.
    run_compilers([[*command, "-ffast-math", "-Wl,-S", *objects, "-o", "main"]], project)


def _compile_for_gpu(project: Path, capability: float) -> str:
    """Gives the report of ptxas. Nothing here depends on this computer's processor."""
    toolkit = find_toolkit()
    lines = ["#define DENDMEM_SERVER", *_together(_code_objects(project, ".cu"))]
    (project / "all.cu").write_text("\n".join([*lines, *_support(project, ".cu")]))
    command = [str(toolkit.nvcc), *NVCC_FLAGS, f"-arch={architecture(capability)}", "-I.", "-O1"]
    command += ["-rdc=true", "-Xptxas=-v", "all.cu", *toolkit.link_curand(project), "-lcurand"]
    return run_compilers([[*command, "-o", "main"]], project)[0]
