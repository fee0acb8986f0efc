"""From a protocol's ``model`` entry to a class and its parameters."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from brian_dendmem.builtin import builtin_files
from brian_dendmem.errors import InputError, Key, shorten, under, unknown
from brian_dendmem.models.base import MODEL_CLASSES, Model
from brian_dendmem.protocols.ranges import typed
from brian_dendmem.protocols.yaml_io import Places, read_file
from brian_dendmem.result_files import as_path

for _module in ("ring", "rate_autapse", "spiking", "circuits"):
    import_module(f"brian_dendmem.models.{_module}")  # each class registers itself


class ModelChoice(NamedTuple):
    """A model class, and its parameters as plain data that may hold arithmetic."""

    cls: type[Model]
    values: dict[str, Any]


def choose_model(entry: Any, folder: Path, places: Places) -> ModelChoice:
    """Follow presets and model files down to a class. `places` learns the lines of those files."""
    if isinstance(entry, ModelChoice):
        return entry
    values = dict(entry) if isinstance(entry, Mapping) else {"preset": entry}
    visited: list[Path] = []
    while True:
        if "preset" not in values:
            raise InputError("names no preset. Add one, as in {preset: ring}.")
        preset = values.pop("preset")
        if isinstance(preset, type) and issubclass(preset, Model):
            if not preset.__module__.startswith("brian_dendmem.") or not hasattr(preset, "preset"):
                break
            preset = preset.preset  # so that a class and its name give equal protocols
        path = _model_file(preset, folder, visited)
        if path is None:
            preset = MODEL_CLASSES[preset]
            break
        visited.append(path)
        inherited, lines = read_file(path)
        inherited.pop("description", None)
        values, folder = _merged(inherited, values), path.parent
        if path not in builtin_files("models").values():
            own: dict[Key, str] = {("model", *key): line for key, line in lines.lines.items()}
            places.lines = {
                **own,
                **places.lines,
                ("model", "preset"): own.get(("model", "preset"), ""),
            }
    if preset.__init__ is not Model.__init__ and not preset.__init__.__module__.startswith(
        "brian_dendmem."
    ):
        raise InputError(
            f"{preset.__name__} has an __init__ of its own, whose values a sweep could not follow. "
            "Put equations in `extra`, defaults in `Parameters` and the rest in `add_objects`."
        )
    values = {key: value for key, value in values.items() if value is not None}
    if "sigma" in values:
        raise InputError("is set by the epochs. Give each noisy one a noise key.", ("sigma",))
    preset.Parameters.refuse_unknown(values)
    return ModelChoice(preset, typed(preset.Parameters.portable(values)))


def model_of(entry: Any) -> ModelChoice:
    """`choose_model` for a function's argument ``model``."""
    with under("model"):
        return choose_model(entry, Path(), Places())


def _model_file(preset: Any, folder: Path, visited: list[Path]) -> Path | None:
    """The file that `preset` names, or None if it names a class."""
    builtin = builtin_files("models")
    if not isinstance(preset, str | Path):
        raise InputError(f"expected a preset's name or a file, but is {shorten(preset)}")
    if preset in builtin and builtin[str(preset)] not in visited:
        return builtin[str(preset)]
    if preset in MODEL_CLASSES:
        return None
    if not str(preset).lower().endswith((".yaml", ".yml")):
        raise unknown("model", preset, {**builtin, **MODEL_CLASSES}, ("preset",))
    path = (folder / as_path(preset)).resolve()
    if path in visited or not path.is_file():
        problem = "leads back to itself. End on a preset." if path in visited else "does not exist"
        raise InputError(f"the model file {path} {problem}", ("preset",))
    return path


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A nested mapping changes the inherited one, unless it names a kind of its own."""
    merged = {**base, **changes}
    for key, change in changes.items():
        if isinstance(change, Mapping) and "kind" not in change and isinstance(base.get(key), dict):
            merged[key] = {**base[key], **change}
    return merged
