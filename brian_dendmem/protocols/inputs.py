"""From an epoch's ``set``, ``noise`` and ``stimulus`` to the values of a model's variables."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from brian_dendmem.engine.build import Build
from brian_dendmem.engine.builder import Start, Values
from brian_dendmem.errors import InputError, under, unknown
from brian_dendmem.models.base import Model
from brian_dendmem.models.plugs import Drive
from brian_dendmem.parameters.arithmetic import Names, evaluate
from brian_dendmem.protocols.description import Epoch

Targets = dict[str, dict[int, Any]]  # each group's stimuli, by their number in the epoch


class Stimuli(NamedTuple):
    """One trial's stimuli in one epoch."""

    values: Values
    changing: frozenset[str]  # the groups whose stimulus changes within the epoch
    random: bool  # whether they differ from trial to trial


def variables(start: Start, epoch: Epoch, names: Names, live: Collection[str]) -> Values:
    """What an epoch's ``set`` and ``noise`` change. Either is refused where it has no effect."""
    build, values = start.build, Values()
    if epoch.set:
        with under("set"):
            given = dotted(epoch.set, build.groups)
            values = start.changed(given, names, running=True).changes
            for key, value in given.items():
                label, _, name = key.rpartition(".")
                if build.key(build.groups[label], name) not in live:
                    _refuse_idle(start, key, value, names, live)
            start.check_step(values)
    if epoch.noise is not None:
        by_name = isinstance(epoch.noise, Mapping)
        if not (by_name or build.models):
            raise InputError("reaches only the package's groups. Use set instead.", ("noise",))
        for label, text in (
            epoch.noise if by_name else dict.fromkeys(build.models, epoch.noise)
        ).items():
            with under("noise", *[label] * by_name):
                group = _model(build, label, "noise")
                sigma = float(group.checked_noise(evaluate(text, names)))
                if sigma and build.key(group, "sigma") not in build.used:
                    raise InputError("has no effect, as no equation uses sigma. Drop it.")
            values[f"{group.name}.sigma"] = sigma
    return values


def drives_for(
    build: Build, epochs: Collection[Targets]
) -> tuple[dict[str, Drive], dict[str, Drive]]:
    """A drive for each of the package's groups, and those of the groups that get any stimulus."""
    drives = {
        label: group.Drive(
            group.Drive.layout_for([list(e.get(label, {}).values()) for e in epochs])
        )
        for label, group in build.models.items()
    }
    return drives, {k: drive for k, drive in drives.items() if any(k in each for each in epochs)}


def stimuli(start: Start, drives: Mapping[str, Drive], by_target: Targets, names: Names) -> Stimuli:
    """The variables through which an epoch's stimuli reach the groups of these `drives`."""
    build, values, changing, random = start.build, Values(), set(), False
    count = sum(map(len, by_target.values()))
    for label, drive in drives.items():
        group, parsed = build.groups[label], []
        for index, keys in by_target.get(label, {}).items():
            with under(*[index][: count - 1]):
                parsed.append(drive.Stimulus.parse(keys, names))
                drive.check(parsed[-1], group)
        varies, dt = drive.varies(parsed), build.steps[label]
        for name, value in drive.values(parsed, start.parameters[label], dt).items():
            key, target = f"{group.name}.{name}", drive.adds_to(name)
            if target.startswith("_") or f"{group.name}.{target}" in build.used:
                tiled = group.trials > 1 and np.size(value) > 1
                values[key] = np.tile(value, group.trials) if tiled else value
            elif np.any(value) or (varies and target == "I_stim"):
                raise InputError(
                    f"has no effect, as the equations redefine {target} or do not use it. "
                    f"Keep {target}, and add terms of your own elsewhere."
                )
        if varies:
            changing.add(label)
        random |= drive.is_random(parsed)
    return Stimuli(values, frozenset(changing), random)


def dotted(values: Mapping[str, Any], labels: Collection[str]) -> dict[str, Any]:
    """`values` with ``{ab: {w: 1}}`` written as ``{ab.w: 1}``."""
    found = {}
    for key, value in values.items():
        if key in labels and isinstance(value, Mapping):
            found.update({f"{key}.{name}": item for name, item in value.items()})
        else:
            found[key] = value
    return found


def by_group(values: Mapping[str, Any], labels: Collection[str]) -> dict[str, dict[str, Any]]:
    """`values` under the labels of their objects."""
    found: dict[str, dict[str, Any]] = {}
    for key, value in dotted(values, labels).items():
        label, _, name = key.rpartition(".")
        found.setdefault(label, {})[name] = value
    return found


def targets(build: Build, given: Sequence[Mapping[str, Any]]) -> Targets:
    """An epoch's stimuli, sorted by the group that they reach."""
    found: Targets = {}
    for index, stimulus in enumerate(given):
        keys = dict(stimulus)
        with under(*[index][: len(given) - 1], "group"):
            if "group" not in keys and "" not in build.models and len(build.models) != 1:
                mend = f"Name one of: {', '.join(build.models)}." if build.models else _USE_SET
                raise InputError(f"is missing. {mend}")
            label = str(
                keys.pop("group", "" if "" in build.models else next(iter(build.models), ""))
            )
            _model(build, label, "a stimulus")
        found.setdefault(label, {})[index] = keys
    return found


_USE_SET = "Only the package's groups take one. Give an input variable its values with set."


def _model(build: Build, label: str, what: str) -> Model:
    if label not in build.groups:
        raise unknown("group", label, filter(None, build.models))
    if label not in build.models:
        raise InputError(f"{label} cannot take {what}. {_USE_SET}")
    return build.models[label]


def _refuse_idle(start: Start, key: str, value: Any, names: Names, live: Collection[str]) -> None:
    """A parameter that no code uses may still act through what is derived from it."""
    changes = start.changed({key: value}, names, running=True).changes
    differs = any(np.any(start.values[each] != changes[each]) for each in changes)
    if (differs or not changes) and not changes.keys() & live:
        raise InputError(
            "changes nothing during a run, as no equation or statement uses it. If it sets a first "
            "value, put it under model.",
            (key,),
        )
