"""A JSON Schema of protocol files, with which editors complete keys and flag wrong ones."""

from collections.abc import Iterable
from typing import Any, Literal, get_args, get_origin

from brian_dendmem.builtin import builtin_files
from brian_dendmem.models.ring_readout import Window
from brian_dendmem.parameters.frozen import Strict, plain
from brian_dendmem.parameters.uneven import STREAMS, THRESHOLDS, Spread
from brian_dendmem.parameters.weights import KINDS, Matrix
from brian_dendmem.protocols.description import Description, Draw, Epoch, EpochMeans, Record, Repeat
from brian_dendmem.protocols.presets import PRESET_CLASSES
from brian_dendmem.protocols.ranges import Range
from brian_dendmem.protocols.task import Task

Schema = dict[str, Any]

# Any number may be arithmetic, which only `dendmem check` can judge.
_NUMBER: Schema = {"type": ["number", "string", "boolean"]}
_NAME: Schema = {"type": "string"}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _by_name(item: Schema) -> Schema:
    return {"type": "object", "additionalProperties": item}


def _keys(classes: Iterable[type[Strict]], **special: Schema) -> Schema:
    """An object with the fields of any of `classes`."""
    classes = list(classes)
    properties: dict[str, Schema] = {}
    for cls in classes:
        for name, field in cls.model_fields.items():
            if get_origin(field.annotation) is Literal:
                schema = {"enum": list(get_args(field.annotation))}
            else:
                schema = dict(_one_or_more(_NUMBER))
            if (
                not field.is_required()
                and (default := plain(field.default))
                and not field.default_factory
            ):
                schema["default"] = default
            properties.setdefault(field.alias or name, schema)
    required = [
        field.alias or name
        for name, field in classes[0].model_fields.items()
        if field.is_required() and len(classes) == 1
    ]
    properties = {**properties, **special}
    return {
        "type": "object",
        "properties": properties,
        "patternProperties": {r"\.": {}},  # an object's own key, as in ab.w
        "additionalProperties": False,
        "required": required,
    }


def protocol_schema() -> Schema:
    """The schema. It knows the keys of the package's own models."""
    models = PRESET_CLASSES.values()
    parameters = [cls.Parameters for cls in models]
    preset = {"type": "string", "examples": list(builtin_files("models"))}
    other = {**_NAME, "not": {"enum": list(builtin_files("models"))}}
    users_own = {"type": "object", "properties": {"preset": other}, "required": ["preset"]}
    sources: Schema = {key: {} for key in Matrix.SOURCES}
    weights = {
        "anyOf": [
            {"enum": list(KINDS)},
            _keys(KINDS.values(), kind={"enum": list(KINDS)}, **sources),
        ]
    }
    spread = _keys([Spread], mean=_NUMBER)
    by_neuron = [_one_or_more(_NUMBER), spread]
    rows = {"type": "array", "items": {"type": "array"}}
    matrix = _keys([Strict], kind={"enum": [Matrix.kind]}, **sources)
    uneven = {
        name: {"anyOf": by_neuron + [rows, matrix] * (name in THRESHOLDS)} for name in STREAMS
    }
    values = _by_name(_one_or_more(_NUMBER))
    terms = {"extra": _one_or_more(_NAME), "constants": values, "initial": values}
    series = {"anyOf": [_one_or_more(_NUMBER), _keys([Range])]}
    epochs = {"$ref": "#/$defs/epochs"}
    epoch = _keys(
        [Epoch],
        stimulus=_one_or_more(_keys((cls.Drive.Stimulus for cls in models), group=_NAME)),
        noise={"anyOf": [_NUMBER, _by_name(_NUMBER)]},
        set={"anyOf": [{"$ref": "#/$defs/parameters"}, values]},  # any variable or constant
    )
    repeat = _keys([Repeat], repeat={"anyOf": [_NUMBER, _by_name(series)]}, epochs=epochs)
    top = _keys(
        [Description],
        model={"anyOf": [preset, {"$ref": "#/$defs/parameters"}, users_own]},
        sweep=_by_name(series),
        draw=_by_name(_keys([Draw], choice=series)),
        task=_keys([Task], pairs={"type": "array"}),
        epochs=epochs,
        record=_keys(
            [Record, *(cls.Observables for cls in models)],
            epoch_means=_keys([EpochMeans]),
            windows=_by_name(_keys([Window])),
        ),
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "brian_dendmem protocol",
        **top,
        "$defs": {
            "epochs": _one_or_more({"anyOf": [epoch, repeat]}),
            "parameters": _keys(
                parameters, preset=preset, weights=weights, inhibition=weights, **uneven, **terms
            ),
        },
    }
