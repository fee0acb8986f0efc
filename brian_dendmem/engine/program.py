"""A build with its stimuli and observers, as code on a device. Only a child process makes one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import brian2
import numpy as np
from brian2 import CodeRunner, Subgroup, Synapses, get_device, prefs, second
from brian2.core.variables import ArrayVariable
from brian2.devices.device import RuntimeDevice

from brian_dendmem.codegen.trials import TrialCode, Tuning
from brian_dendmem.engine.build import Build, is_events, is_plain_code
from brian_dendmem.engine.commands import ArrayInfo, Manifest, ObjectInfo
from brian_dendmem.engine.refusals import refusal
from brian_dendmem.engine.toolchain import toolchain_identity
from brian_dendmem.errors import DendmemError, InputError
from brian_dendmem.models.base import Model
from brian_dendmem.models.plugs import Drive, Observables, Readout
from brian_dendmem.sweeps.children import packed
from brian_dendmem.sweeps.fingerprints import digest, package_digest

SPIKE_COUNT = "_spikes_so_far"  # the runner's own count, for a group that keeps none


class Observer(NamedTuple):
    """A quantity of one group that a program must make readable."""

    name: str
    group: str  # its label
    readout: Readout
    sums: bool  # whether it is added up over steps, for a mean

    @property
    def role(self) -> str:
        """That of the code which fills its arrays."""
        return f"{self.source}.{'sums' if self.sums else 'samples'}"

    @property
    def source(self) -> str:
        """The role of the code, if any, that works out its variables."""
        return f"{self.group}:{self.readout.source}"


@dataclass(frozen=True)
class Program:
    """All that code is generated from. No value of a variable counts."""

    build: Build
    drives: dict[str, Drive]  # by the label of a group
    observables: dict[str, Observables]
    observers: tuple[Observer, ...]
    batch: int
    gpu: float | None = None  # the compute capability to build for

    @cached_property
    def key(self) -> str:
        """Equal for programs that can stand in for each other."""
        groups, build = self.build.groups, self.build
        sources = {(each.group, each.readout.source) for each in self.observers}
        plugs = [type(each) for each in (*self.drives.values(), *self.observables.values())]
        return digest(
            *(package_digest(), brian2.__version__, toolchain_identity(self.gpu)),
            *(build.fingerprint, self.observers, self.batch, packed(plugs, plugs)),
            [(label, drive.signature(groups[label])) for label, drive in self.drives.items()],
            [
                self.observables[label].signature(groups[label].made_with, source)
                for label, source in sorted(sources)
                if source
            ],
        )


class Assembly(NamedTuple):
    """A program's parts, in the order of its manifest."""

    manifest: Manifest
    arrays: list[ArrayVariable]
    runners: list[CodeRunner]
    ranges: list[tuple[Any, int]]  # the groups that follow a tile, and their blocks in each trial


def tuning(build: Build) -> Tuning:
    """How a build's trials are best put side by side."""
    if build.side_by_side:
        group = build.groups[""]
        return group.Step.tuning(group.made_with.neurons)
    neurons, synapses = build.size
    return Tuning(1, 1, 1, lanes=1, seconds=1e-7 + 3e-9 * neurons + 1e-10 * synapses)


def assemble(program: Program) -> Assembly:
    """Put the build on the active device, add what the protocol needs, and generate the code."""
    try:
        return _assemble(program)
    except DendmemError:
        raise
    except Exception as error:
        found = refusal(error)
        raise InputError(found.problem, ("model", *found.key)) from None


def _assemble(program: Program) -> Assembly:
    prefs.core.default_float_dtype = np.float64
    build, batch, network = program.build, program.batch, program.build.network
    for each in [*build.objects, *build.groups.values()]:
        each.__instancefollower__.add(each)  # it was made in a sandbox
    if build.side_by_side:
        _multiply(build.groups[""], batch)
    _move(build, batch)
    roles: dict[Any, str] = dict.fromkeys(build.runners, "model")
    if build.side_by_side:
        _for_tiles(build.groups[""], roles)
    for group in build.models.values():
        roles.update(dict.fromkeys(group.state_updater.after_changes(), "derived"))
    for label, drive in program.drives.items():
        group = build.groups[label]
        group.variables.add_arrays(["_epoch_start", "_epoch_steps"], 1, dtype=float, scalar=True)
        roles.update(dict.fromkeys(drive.attach(group), f"drive:{label}"))
    sources = {f"{label}:": group for label, group in build.groups.items()}
    for each in program.observers:
        if each.source not in sources:
            group = program.observables[each.group].attach(
                sources[f"{each.group}:"], each.readout.source
            )
            roles.update(dict.fromkeys(group.contained_objects, each.source))
            sources[each.source] = group
            network.add(group)
    columns = _observe(program.observers, sources, roles)
    network.add(runner for runner in roles if runner not in network.sorted_objects)
    for each in network.sorted_objects:
        each._network = None
    network.run(0 * second, namespace=build.namespace)

    runners = [each for each in network.sorted_objects if each in roles and each.code_objects]
    keys = dict(build.keys)
    for group in sources.values():
        for name, variable in group.variables.items():
            if isinstance(variable, ArrayVariable):
                keys.setdefault(variable, f"{group.name}.{name}")
    arrays = {
        key: _info(number, variable, batch, key in build.written)
        for number, (variable, key) in enumerate(keys.items())
    }
    objects = [ObjectInfo(roles[each], _clock_number(build, each.clock)) for each in runners]
    named = {name: [keys[variable] for variable in found] for name, found in columns.items()}
    tile = batch if program.gpu else tuning(build).tile if build.side_by_side else 1
    ranges = [
        (group, len(group) // group.block_size // batch)
        for group in sources.values()
        if build.side_by_side
    ]
    return Assembly(Manifest(arrays, objects, named, batch, tile), list(keys), runners, ranges)


def _multiply(group: Model, copies: int) -> None:
    """Make a group of one trial hold several, each with shared variables of its own."""
    variables, neurons = group.variables, len(group)
    for name in group.equations:
        if variables[name].scalar:
            variables[name].scalar, variables.indices[name] = False, "_idx"
            if isinstance(variables[name], ArrayVariable):
                variables[name].size = neurons
                group.uniform.add(name)
    for variable in variables.values():
        own = isinstance(variable, ArrayVariable) and variable.owner.name == group.name
        if own and not (variable.scalar or variable.dynamic):
            variable.size = neurons * copies + 1 if is_events(variable) else variable.size * copies
    group._N = group.stop = variables["N"].value = neurons * copies
    group.trials = copies


def _move(build: Build, copies: int) -> None:
    """Give the build's arrays to the active device. A trial's start fills them."""
    device = get_device()
    for variable in build.arrays.values():
        values = variable.get_value()
        values = np.resize(values * (not is_events(variable)), variable.size).astype(variable.dtype)
        variable.device, variable.size = device, len(values)  # Brian2 2.10 takes no NumPy integer
        device.add_array(variable)
        if isinstance(device, RuntimeDevice):
            variable.set_value(values)
        else:
            variable.size *= not variable.dynamic
            device.init_with_zeros(variable, variable.dtype)
            device.array_cache[variable] = values  # for Brian2's checks; none is compiled in
    for holder in [*build.clocks, *build.objects, *build.groups.values()]:
        if variables := vars(holder).get("variables"):
            variables.device = device
    for group in build.groups.values():
        if "block_size" in vars(group):
            group.variables["_end_block"].set_value(len(group) // group.block_size)
        if isinstance(group, Model):
            group.state_updater.lay_out()


def _for_tiles(group: Model, roles: dict[Any, str]) -> None:
    """Have all of a group's code work on a range of its trials."""
    for plain in list(filter(is_plain_code, roles)):
        name = plain.name.removeprefix(f"{group.name}_") + "_tiled"
        tiled = TrialCode(group, plain.abstract_code, name, plain.when, plain.order, plain.clock)
        tiled.check_units = plain.check_units
        group.contained_objects[group.contained_objects.index(plain)] = tiled
        roles[tiled] = roles.pop(plain)
    group.state_updater.serve_tiles()


def _observe(
    observers: tuple[Observer, ...], sources: dict[str, Any], roles: dict[Any, str]
) -> dict[str, list[ArrayVariable]]:
    """The arrays that hold each quantity, with code that fills them where they need any."""
    columns: dict[str, list[ArrayVariable]] = {}
    code: dict[str, list[str]] = {}
    for each in observers:
        group, readout = sources[each.source], each.readout
        variables, columns[each.name] = group.variables, []
        expressions = list(readout.expressions)
        if each.sums and readout.circular:
            expressions = [f"{f}(({x}) * pi / 180)" for f in ("cos", "sin") for x in expressions]
        for name in expressions:
            if name == SPIKE_COUNT and name not in variables:
                _count_spikes(group, roles)
            direct = readout.event or (
                isinstance(variables.get(name), ArrayVariable)
                and variables.indices[name] == "_idx"
                and name not in vars(group).get("uniform", ())
            )
            if each.sums or not direct:
                lines = code.setdefault(each.role, [])
                column = f"_{each.role.rpartition('.')[2]}_{len(lines)}"
                lines.append(f"{column} {'+=' if each.sums else '='} {name}")
                _add_column(group, name := column)
            columns[each.name].append(variables[name])
    for role, lines in code.items():
        source, _, kind = role.rpartition(".")
        group, text = sources[source], "\n".join(lines)
        if "block_size" in vars(group):
            roles[TrialCode(group, text, kind, when="end")] = role
        else:
            roles[_runner(group, "stateupdate", text, kind, when="end")] = role
    return columns


def _add_column(group: Any, name: str) -> None:
    if isinstance(group, Synapses) or "_synaptic_pre" in group.variables:
        group.variables.add_dynamic_array(name, size=0, dtype=np.float64, index="_idx")
    else:
        group.variables.add_array(name, len(group), dtype=np.float64, index="_idx")


def _count_spikes(group: Any, roles: dict[Any, str]) -> None:
    whole = group.source if isinstance(group, Subgroup) else group
    if SPIKE_COUNT not in whole.variables:
        _add_column(whole, SPIKE_COUNT)
        counter = _runner(
            *(whole, "reset", f"{SPIKE_COUNT} += 1", "counter"),
            when="end",
            order=-1,
            needed_variables=["_spikespace"],
            template_kwds={"eventspace_variable": whole.variables["_spikespace"]},
        )
        roles[counter] = "model"
    if group is not whole:
        group.variables.add_reference(SPIKE_COUNT, whole)


def _runner(group: Any, template: str, code: str, name: str, **options: Any) -> CodeRunner:
    name = f"{group.name}_{name}"
    return CodeRunner(
        group, template, code, "", clock=group.clock, name=name, check_units=False, **options
    )


def _info(number: int, variable: ArrayVariable, batch: int, written: bool) -> ArrayInfo:
    shared = variable.scalar or variable.dynamic or variable.name in ("_cos", "_sin")
    width = 0 if variable.dynamic else variable.size // (1 if shared else batch)
    fixed = variable.constant or is_events(variable) or variable.name.endswith("_block")
    is_state = written if variable.dynamic else not fixed
    return ArrayInfo(number, np.dtype(variable.dtype).str, width, shared, is_state)


def _clock_number(build: Build, clock: Any) -> int:
    return [each.name for each in build.clocks].index(clock.name)
