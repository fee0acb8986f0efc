"""``KEY=VALUE`` changes to a protocol, as the command line's ``--set`` makes them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from brian_dendmem.errors import InputError, Key, unknown
from brian_dendmem.protocols.description import Description
from brian_dendmem.protocols.yaml_io import Places, read_value


def overridden(
    document: dict[str, Any], changes: Mapping[str, Any], places: Places
) -> dict[str, Any]:
    """A copy of `document` with each dotted key changed. Text values are read as YAML.

    An epoch is picked by its name or its number. A bare name that is not a key of the protocol
    is a swept name, or else a model parameter.
    """
    for dotted, value in changes.items():
        place, path = f"--set {dotted}", dotted.strip().split(".")
        if isinstance(value, str):
            value, _ = read_value(value, place, Path())
            if value is None and not changes[dotted].strip():
                raise InputError("has no value. Give one, or null to remove the key.", place=place)
        sweep = document.get("sweep")
        swept = sweep if isinstance(sweep, dict) else {}
        if path[0] not in Description.model_fields:
            path.insert(0, "sweep" if path[0] in swept else "model")
        if path[0] == "model" and len(path) > 1:
            if path[1] in swept:
                raise InputError(f"is swept. Set sweep.{path[1]} instead.", place=place)
            if not isinstance(document.get("model", {}), dict):
                document = {**document, "model": {"preset": document["model"]}}
        try:
            document, key = _with(document, path, value)
        except InputError as error:
            raise InputError(error.problem, place=place) from None
        places.lines = {other: at for other, at in places.lines.items() if other[: len(key)] != key}
        places.lines[key] = place
    return document


def _with(node: Any, path: list[str], value: Any) -> tuple[Any, Key]:
    """`node` copied along `path`, so that YAML aliases of it stay as they were."""
    if not path:
        return value, ()
    step = path[0]
    if isinstance(node, list):
        names = [item.get("name") if isinstance(item, dict) else None for item in node]
        if names.count(step) > 1:
            raise InputError(f"several entries are named '{step}'. Pick one by its number.")
        choices = {str(index): index for index in range(len(node))}
        choices.update({name: index for index, name in enumerate(names) if isinstance(name, str)})
        if step not in choices:
            raise unknown("entry", step, choices)
        index = choices[step]
        item, key = _with(node[index], path[1:], value)
        return [*node[:index], item, *node[index + 1 :]], (index, *key)
    if not isinstance(node, dict | None):
        raise InputError(f"'{step}' is under a plain value. Set that value as a whole.")
    item, key = _with((node or {}).get(step), path[1:], value)
    changed = {**(node or {}), step: item}
    return {name: each for name, each in changed.items() if each is not None}, (step, *key)
