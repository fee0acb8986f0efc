"""From a protocol's ``model`` entry to a class or a function, and its values."""

import inspect
import runpy
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from brian_dendmem.builtin import builtin_files
from brian_dendmem.engine.builder import of_group
from brian_dendmem.engine.makers import Maker, is_class
from brian_dendmem.errors import InputError, Key, choice_among, shorten, under, unknown
from brian_dendmem.models.base import MODEL_CLASSES, Model
from brian_dendmem.models.circuits import OrdinalCircuit, OverwriteCircuit, PreallocateCircuit
from brian_dendmem.models.rate_autapse import RateAutapse
from brian_dendmem.models.ring import BistableRing
from brian_dendmem.models.spiking import SpikingAutapse
from brian_dendmem.models.spiking_ring import SpikingOverwriteCircuit, SpikingRing
from brian_dendmem.models.term_checks import checked_constants
from brian_dendmem.models.terms import read_terms, subclass
from brian_dendmem.parameters.arithmetic import Names
from brian_dendmem.parameters.rate import RingParameters
from brian_dendmem.parameters.terms import as_mapping, with_terms
from brian_dendmem.parameters.uneven import THRESHOLDS
from brian_dendmem.protocols.arguments import names_taken, own_arguments
from brian_dendmem.protocols.ranges import listed, typed
from brian_dendmem.protocols.yaml_io import Places, read_file
from brian_dendmem.result_files import as_path

PRESET_CLASSES: dict[str, type[Model]] = {
    cls.preset: cls
    for cls in (
        *(BistableRing, RateAutapse, SpikingAutapse, SpikingRing),
        *(OverwriteCircuit, OrdinalCircuit, PreallocateCircuit, SpikingOverwriteCircuit),
    )
}
_FUNCTIONS: dict[str, Maker] = {}
_read_builtin = cache(read_file)


class ModelChoice(NamedTuple):
    """What makes a model, and its values as plain data that may hold arithmetic."""

    maker: Maker
    values: dict[str, Any]

    @property
    def name(self) -> str:
        """The model's name in YAML."""
        return getattr(self.maker, "preset", self.maker.__name__)

    @property
    def cls(self) -> type[Model]:
        """The model's class, for what works on no network."""
        if not is_class(self.maker):
            raise InputError("must be one of the package's models, or a subclass", ("model",))
        return self.maker

    @property
    def is_preset(self) -> bool:
        """Whether the class is the package's own."""
        return self.maker in PRESET_CLASSES.values()

    def with_terms(
        self, names: Names | None = None, later_varying: Collection[str] = ()
    ) -> ModelChoice:
        """With ``extra`` and ``constants`` made into a subclass, and each constant a plain key.

        `names` are those of any one run, and `later_varying` what epochs set for each neuron.
        """
        cls: Any = self.maker
        if not is_class(self.maker):
            return self
        values = dict(self.values)
        given = {key: values.pop(key) for key in _terms(cls) & values.keys()}
        if not (given or later_varying):
            return self
        constants = checked_constants(cls, given.get("constants", {}), names or {})
        later = frozenset(later_varying) & {*cls.Parameters.model_fields, *constants}
        parameters = with_terms(cls.Parameters, constants, later)
        values |= given.get("constants", {}) | {k: given[k] for k in given.keys() & {"initial"}}
        return ModelChoice(subclass(cls, read_terms(given.get("extra", "")), parameters), values)


def _terms(maker: Maker) -> set[str]:
    """The keys for a model's own terms, unless the user's code has other plans for them."""
    return {"extra", "constants", "initial"} - set(names_taken(maker)) if is_class(maker) else set()


def register_model[F: Callable[..., Any]](function: F) -> F:
    """Let YAML files and results name a function that returns a Network. It is also a decorator."""
    _FUNCTIONS[function.__name__] = function
    return function


def load_plugin(path: Path) -> None:
    """Run a Python file, and let protocols name the classes and the functions that it defines."""
    name = "dendmem_plugin"
    for key, found in runpy.run_path(str(path), run_name=name).items():
        if inspect.isfunction(found) and found.__module__ == name and not key.startswith("_"):
            register_model(found)


def choose_model(entry: Any, folder: Path, places: Places) -> ModelChoice:
    """Follow presets and model files down to the maker. `places` learns those files' lines."""
    if isinstance(entry, ModelChoice):
        return entry
    values = dict(entry) if isinstance(entry, Mapping) else {"preset": entry}
    visited: list[Path] = []
    while True:
        if "preset" not in values:
            raise InputError("names no preset. Add one, as in {preset: ring}.")
        preset = values.pop("preset")
        if callable(preset) and preset in PRESET_CLASSES.values():
            preset = preset.preset  # so that a class and its name give equal protocols
        if callable(preset):
            maker = _users_own(preset)
            break
        if (path := _model_file(preset, folder, visited)) is None:
            maker = {**_FUNCTIONS, **MODEL_CLASSES, **PRESET_CLASSES}[preset]
            break
        visited.append(path)
        is_builtin = path in builtin_files("models").values()
        inherited, lines = (_read_builtin if is_builtin else read_file)(path)
        inherited = {key: value for key, value in inherited.items() if key != "description"}
        values, folder = _merged(inherited, values), path.parent
        if not is_builtin:
            own: dict[Key, str] = {("model", *key): line for key, line in lines.lines.items()}
            places.lines = {
                **own,
                **places.lines,
                ("model", "preset"): own.get(("model", "preset"), ""),
            }
    return ModelChoice(maker, typed(_portable(maker, values)))


def model_of(entry: Any) -> ModelChoice:
    """`choose_model` for a function's argument ``model``."""
    with under("model"):
        return choose_model(entry, Path(), Places())


def _users_own(maker: Any) -> Maker:
    is_model = is_class(maker) and hasattr(maker, "preset")
    if not (is_model or inspect.isfunction(maker)):
        problem = "Give a model's class, or a function that returns a Network."
        raise InputError(f"{shorten(maker)} cannot be a model. {problem}")
    if (name := ModelChoice(maker, {}).name) in builtin_files("models"):
        raise InputError(f"is named '{name}', as a built-in model is. Rename it.")
    return maker if is_model else register_model(maker)


def _portable(maker: Maker, given: dict[str, Any]) -> dict[str, Any]:
    """`given` with its keys checked, objects' variables under dotted keys, and files read."""
    taken, values, constants = [*names_taken(maker), *sorted(_terms(maker))], {}, {}
    if "constants" in _terms(maker) and given.get("constants") is not None:
        with under("constants"):
            given = {**given, "constants": (constants := as_mapping(given["constants"]))}
    for key, value in given.items():
        if key in constants and key not in taken:  # as --set gives it
            constants[key] = value
        elif (
            key not in taken
            and "." not in str(key)
            and isinstance(value, Mapping)
            and not is_class(maker)
        ):
            values.update({f"{key}.{name}": item for name, item in value.items()})
        elif key == "sigma" and key not in taken:
            raise InputError("is set by the epochs. Give each noisy one a noise key.", (key,))
        elif key not in taken and "." not in str(key) and not _takes_any(maker):
            raise unknown("key", key, [*taken, *constants], (key,))
        elif value is not None:
            values[key] = value
    for key, value in values.items():
        label, _, name = key.rpartition(".")
        is_whole = (isinstance(value, Mapping) and "kind" in value) or callable(value)
        if label and (name in THRESHOLDS or (name in ("weights", "inhibition") and is_whole)):
            try:
                values[key] = RingParameters.portable({name: value})[name]
            except InputError as error:
                raise of_group(error, label) from None
    for key in own_arguments(maker):
        if key in values and not _is_plain(typed(values[key])):
            problem = "must be a number, a text or a list of them, so that a result can hold it"
            raise InputError(problem, (key,))
    return maker.Parameters.portable(values) if is_class(maker) else values


def _takes_any(maker: Maker) -> bool:
    kinds = [each.kind for each in inspect.signature(maker).parameters.values()]
    return not is_class(maker) and inspect.Parameter.VAR_KEYWORD in kinds


def _is_plain(value: Any) -> bool:
    items = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    )
    return isinstance(value, str | int | float) if items is None else all(map(_is_plain, items))


def _model_file(preset: Any, folder: Path, visited: list[Path]) -> Path | None:
    """The file that `preset` names, or None if it names a class."""
    builtin = builtin_files("models")
    if not isinstance(preset, str | Path):
        raise InputError(f"expected a preset's name or a file, but is {shorten(preset)}")
    if preset in builtin and builtin[str(preset)] not in visited:
        if preset in _FUNCTIONS:
            problem = f"'{preset}' names a built-in model and one of yours. Rename yours."
            raise InputError(problem, ("preset",))
        return builtin[str(preset)]
    if preset in MODEL_CLASSES or preset in _FUNCTIONS:
        return None
    if not str(preset).lower().endswith((".yaml", ".yml")):
        choices = choice_among(preset, {**builtin, **MODEL_CLASSES, **_FUNCTIONS})
        raise InputError(
            f"unknown model '{shorten(preset)}'. {choices} If it is your own, name its Python file "
            "with --plugin; in Python, define its class first, or call register_model.",
            ("preset",),
        )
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
        elif key == "extra" and base.get(key) and change:  # as a subclass's adds to its parent's
            merged[key] = [*listed(base[key]), *listed(change)]
    return merged
