"""From an epoch's ``set``, ``noise`` and ``stimulus`` to the values of a model's variables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from brian_dendmem.engine.build import Build
from brian_dendmem.engine.builder import Start, Values
from brian_dendmem.errors import InputError, under, unknown
from brian_dendmem.models.base import Model
from brian_dendmem.models.plugs import Drive
from brian_dendmem.parameters.arithmetic import Names, evaluate
from brian_dendmem.protocols.description import Epoch
from brian_dendmem.protocols.timeline import Slot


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


def drives_for(build: Build, slots: Iterable[Slot]) -> tuple[dict[str, Drive], list[str]]:
    """A drive for each of the package's groups, and the labels of those that get any stimulus."""
    epochs = []
    for slot in slots:
        with under(*slot.key, "stimulus"):
            epochs.append(_by_target(build, slot.epoch.stimulus))
    drives = {
        label: group.Drive(
            group.Drive.layout_for([list(e.get(label, {}).values()) for e in epochs])
        )
        for label, group in build.models.items()
    }
    return drives, [label for label in drives if any(label in each for each in epochs)]


def stimuli(
    start: Start, drives: Mapping[str, Drive], given: Sequence[Mapping[str, Any]], names: Names
) -> Stimuli:
    """The variables through which an epoch's stimuli reach the groups of these `drives`."""
    build, values, changing, random = start.build, Values(), set(), False
    by_target = _by_target(build, given)
    for label, drive in drives.items():
        group, parsed = build.groups[label], []
        for index, keys in by_target.get(label, {}).items():
            with under(*[index][: len(given) - 1]):
                parsed.append(drive.Stimulus.parse(keys, names))
        for name, value in drive.values(parsed, start.parameters[label], group.clock.dt_).items():
            key, target = f"{group.name}.{name}", drive.adds_to(name)
            if target.startswith("_") or f"{group.name}.{target}" in build.used:
                tiled = group.trials > 1 and np.size(value) > 1
                values[key] = np.tile(value, group.trials) if tiled else value
            elif np.any(value) or (drive.varies(parsed) and target == "I_stim"):
                raise InputError(
                    f"has no effect, as the equations redefine {target} or do not use it. "
                    f"Keep {target}, and add terms of your own elsewhere."
                )
        if drive.varies(parsed):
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


def _by_target(build: Build, given: Sequence[Mapping[str, Any]]) -> dict[str, dict[int, Any]]:
    """Each group's stimuli, by their number in the epoch."""
    found: dict[str, dict[int, Any]] = {}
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
