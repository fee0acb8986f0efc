"""Changes one key of a document that was read from YAML."""

from pathlib import Path
from typing import Any

from brian_dendmem.errors import InputError, Key, unknown
from brian_dendmem.protocols.yaml_io import Places, read_value


def with_change(
    document: dict[str, Any], path: list[str], value: Any, place: str, places: Places
) -> dict[str, Any]:
    """A copy of `document` with `value` at `path`, which `places` then traces to `place`.

    Text is read as YAML, and None removes the key.
    """
    if isinstance(value, str) and (
        path != ["model", "extra"] or value == "null"
    ):  # its colons are not YAML's
        if not value.strip():
            raise InputError("has no value. Give one, or null to remove the key.", place=place)
        value, _ = read_value(value, place, Path())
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
    rest = path[1:]
    if rest and f"{step}.{rest[0]}" in (node or {}):  # a variable of an object, as in ab.w
        step, *rest = f"{step}.{rest[0]}", *rest[1:]
    item, key = _with((node or {}).get(step), rest, value)
    changed = {**(node or {}), step: item}
    return {name: each for name, each in changed.items() if each is not None}, (step, *key)
