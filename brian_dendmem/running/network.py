"""The Brian2 network that runs a protocol. Only a process of the runner's own makes one."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from brian2 import CodeRunner, Network, prefs, second
from brian2.codegen.translation import get_identifiers_recursively
from brian2.core.variables import ArrayVariable, DynamicArrayVariable

from brian_dendmem.codegen.trials import TrialCode
from brian_dendmem.errors import InputError
from brian_dendmem.models.plugs import Readout
from brian_dendmem.protocols.outputs import Output

# Their values would depend on a trial's place in its batch, or on an unseeded generator.
_UNREPEATABLE = {"i", "N", "trial", "rand", "randn", "poisson", "xi"}


@dataclass(frozen=True)
class Recipe:
    """What a network is made from. Of `parameters` and `recording`, only the sizes count."""

    model: Any
    parameters: Any
    drive: Any
    recording: Any
    outputs: tuple[Output, ...]
    batch: int
    gpu: float | None = None  # the compute capability to build for


class ArrayInfo(NamedTuple):
    """One array of an engine."""

    index: int  # type: ignore[assignment]
    dtype: str
    width: int  # elements per trial; 0 if all trials share the array
    is_state: bool  # whether each batch must start from its first values


class ObjectInfo(NamedTuple):
    """One code object of an engine."""

    role: str  # model, drive or once; or an observer's: SOURCE, SOURCE.samples or SOURCE.means
    dt: float  # of its own clock, in seconds; 0 if it shares the model's


class Manifest(NamedTuple):
    """What an engine holds."""

    arrays: dict[str, ArrayInfo]
    objects: list[ObjectInfo]
    columns: dict[str, list[str]]  # the arrays that hold each output
    batch: int
    tile: int  # 0 if the engine can only run its whole batch


class Assembly(NamedTuple):
    """A network, and its parts in the manifest's order."""

    network: Network
    manifest: Manifest
    arrays: list[ArrayVariable]
    objects: list[CodeRunner]
    clocks: list[Any]


def assemble(recipe: Recipe) -> Assembly:
    """Make the network on the active device, and generate its code."""
    prefs.core.default_float_dtype = np.float64
    sizes = {name: getattr(recipe.parameters, name) for name in recipe.parameters.model_fields_set}
    model = recipe.model(trials=recipe.batch, seed=0, name="model", _blank=True, **sizes)
    roles = dict.fromkeys(_runners(model), "model")
    roles.update(dict.fromkeys(recipe.drive.attach(model), "drive"))
    groups = {"model": model}
    for source in sorted({output.readout.source for output in recipe.outputs} - {"model"}):
        groups[source] = recipe.recording.attach(model, source)
        roles.update(dict.fromkeys(_runners(groups[source]), source))
    columns = _add_observers(recipe.outputs, groups, roles)

    network = Network(*groups.values(), name="network")
    network.add(runner for runner in roles if runner not in network.sorted_objects)
    network.run(0 * second, namespace={})
    objects = [runner for runner in network.sorted_objects if runner in roles and runner.codeobj]
    for runner in objects:
        _check_repeatable(runner)

    arrays = {"dt": model.clock.variables["dt"]}
    for name, group in groups.items():
        for key, variable in group.variables.items():
            if isinstance(variable, ArrayVariable) and variable.owner.name == name:
                arrays[f"{name}.{key}"] = variable
    tiled = all(getattr(runner, "follows_tiles", False) for runner in objects)
    for runner in objects:
        if tiled and getattr(runner, "derives_from_parameters", False):
            roles[runner] = "once"
    manifest = Manifest(
        {
            name: _info(*entry, recipe.batch)
            for name, entry in zip(arrays, enumerate(arrays.values()), strict=True)
        },
        [
            ObjectInfo(
                roles[runner], 0.0 if runner.clock is model.clock else float(runner.clock.dt)
            )
            for runner in objects
        ],
        columns,
        recipe.batch,
        (recipe.batch if recipe.gpu else tile_size(recipe.model, recipe.parameters)) * tiled,
    )
    clocks = list(dict.fromkeys([model.clock, *(runner.clock for runner in objects)]))
    return Assembly(network, manifest, list(arrays.values()), objects, clocks)


def tile_size(model: Any, parameters: Any) -> int:
    """Trials that a compiled engine takes through all their steps together."""
    return max(1, model.tile_neurons // parameters.neurons)


def _runners(owner: Any) -> list[CodeRunner]:
    found = []
    for part in owner.contained_objects:
        if not isinstance(part, CodeRunner):
            raise InputError(
                f"holds a {type(part).__name__}, which protocols cannot run", ("model",)
            )
        found.append(part)
    return found


def _check_repeatable(runner: CodeRunner) -> None:
    code = runner.abstract_code
    blocks = list(code.values()) if isinstance(code, dict) else [code]
    used = get_identifiers_recursively(blocks, runner.group.variables)
    for name in sorted(_UNREPEATABLE & used):
        raise InputError(
            f"its code uses '{name}', so a trial would depend on its batch. Use z for noise, "
            "and theta for a neuron's place.",
            ("model",),
        )


def _info(index: int, variable: ArrayVariable, batch: int) -> ArrayInfo:
    is_events = variable.name.startswith("_") and variable.name.endswith("space")
    is_table = isinstance(variable, DynamicArrayVariable) or variable.name in ("_cos", "_sin")
    width = 0 if variable.scalar or is_table or is_events else variable.size // batch
    return ArrayInfo(
        index, np.dtype(variable.dtype).str, width, width > 0 and not variable.constant
    )


def _mean_terms(readout: Readout) -> list[str]:
    if not readout.circular:
        return list(readout.expressions)
    return [f"{part}(({x}) * pi / 180)" for part in ("cos", "sin") for x in readout.expressions]


def _add_observers(
    outputs: tuple[Output, ...], groups: dict[str, Any], roles: dict[Any, str]
) -> dict[str, list[str]]:
    """Give each output arrays of its own, with code that fills them where it needs any."""
    columns: dict[str, list[str]] = {}
    code: dict[tuple[str, str], list[str]] = {}
    for output in outputs:
        readout, is_mean = output.readout, output.kind == "means"
        variables, kind = groups[readout.source].variables, "means" if is_mean else "samples"
        columns[output.name] = []
        for expression in _mean_terms(readout) if is_mean else readout.expressions:
            name = f"_{expression}space" if readout.event else expression
            direct = (
                isinstance(variables.get(name), ArrayVariable) and variables.indices[name] == "_idx"
            )
            if is_mean or not direct:
                lines = code.setdefault((readout.source, kind), [])
                name = f"_{kind}_{len(lines)}"
                variables.add_array(name, len(groups[readout.source]), dtype=np.float64)
                lines.append(f"{name} {'+=' if is_mean else '='} {expression}")
            columns[output.name].append(f"{readout.source}.{name}")
    for (source, kind), lines in code.items():
        roles[TrialCode(groups[source], "\n".join(lines), kind, when="end")] = f"{source}.{kind}"
    return columns
