"""Base classes of all validated values: pydantic models that raise the package's own error."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import numpy as np
from brian2.units.fundamentalunits import Quantity
from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter, ValidationError

from brian_dendmem.errors import InputError, shorten, under, unknown
from brian_dendmem.parameters.arithmetic import Names, evaluate
from brian_dendmem.parameters.units import as_text, require_dimension


class Strict(BaseModel):
    """An immutable record that refuses unknown keys and non-finite numbers."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        populate_by_name=True,
        defer_build=True,
    )

    def __init__(self, /, **values: Any) -> None:
        if self.model_config["extra"] == "forbid":
            self.refuse_unknown(values)
        try:
            super().__init__(**{key: value for key, value in values.items() if value is not None})
        except ValidationError as error:
            raise _as_input_error(error) from None

    @classmethod
    def refuse_unknown(cls, values: Mapping[str, Any]) -> None:
        """Raise for the first key that is not a field."""
        fields = cls.model_fields
        for key in values:
            if key not in fields:
                known = [field.alias or name for name, field in fields.items()]
                if key not in known:
                    raise unknown("key", key, known, (key,))

    def plain(self) -> dict[str, Any]:
        """The values that differ from the defaults, as numbers, texts, lists and dicts."""
        fields = type(self).model_fields
        values = {}
        for name, value in self:
            if (field := fields.get(name)) and value is field.default:
                continue
            written = plain(value)
            if field is None or field.is_required() or written != plain(field.default):
                values[getattr(field, "alias", None) or name] = written
        return values


def plain(value: Any) -> Any:
    """`value` in the types that YAML can hold."""
    if type(value) in (str, int, float):
        return value
    if isinstance(value, Strict):
        return value.plain()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim):
        return [plain(item) for item in value]
    if isinstance(value, Quantity) and not value.is_dimensionless:
        return as_text(value)
    return np.asarray(value).item() if isinstance(value, np.generic | np.ndarray) else value


_WORDING = {
    "missing": "is missing. Add it.",
    "tuple_type": "expected a list",
    "dict_type": "expected keys and values, as in {key: value}",
    "model_type": "expected keys and values, as in {key: value}",
    "too_short": "is empty. Give at least one entry.",
    "int_from_float": "must be a whole number",
}


def _as_input_error(error: ValidationError) -> InputError:
    first = error.errors()[0]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        key = cause.key if cause.place else first["loc"] + cause.key
        return InputError(cause.problem, key, cause.place)
    problem = _WORDING.get(first["type"], first["msg"].replace("Input should", "must"))
    if not problem.endswith("."):
        problem += f", but is {shorten(plain(first['input']))}"
    return InputError(problem, first["loc"])


def _least(value: Quantity) -> float:
    return np.asarray(value).item() if value.size == 1 else np.asarray(value).min(initial=np.inf)


def _positive(value: Quantity) -> Quantity:
    if _least(value) <= 0:
        raise InputError(f"must be above zero, but is {as_text(value.min())}")
    return value


def _not_negative(value: Quantity) -> Quantity:
    if _least(value) < 0:
        raise InputError(f"cannot be negative, but is {as_text(value.min())}")
    return value


Positive = Annotated[Quantity, AfterValidator(_positive)]
NotNegative = Annotated[Quantity, AfterValidator(_not_negative)]


class Frozen(Strict):
    """Validated numbers. Each may be given as arithmetic, and must have its default's dimension."""

    def __init__(self, /, **values: Any) -> None:
        super().__init__(**self.evaluated(values, {}))

    @classmethod
    def parse(cls, values: Any, names: Names) -> Self:
        """Build from a mapping whose arithmetic may use `names`."""
        if isinstance(values, cls):
            return values
        if not isinstance(values, Mapping):
            raise InputError(f"{_WORDING['dict_type']}, but is {shorten(values)}")
        return cls.from_evaluated(cls.evaluated(values, names))

    @classmethod
    def from_evaluated(cls, values: Mapping[str, Any]) -> Self:
        """Build from what `evaluated` gave, without doing its work again."""
        built = cls.__new__(cls)
        Strict.__init__(built, **values)
        return built

    @classmethod
    def evaluated(cls, values: Mapping[str, Any], names: Names) -> dict[str, Any]:
        """`values` with arithmetic done and dimensions checked."""
        cls.refuse_unknown(values)
        done = {}
        for key, value in values.items():
            if value is not None:
                with under(key):
                    done[key] = cls._evaluate_field(key, value, names)
        return done

    @classmethod
    def _evaluate_field(cls, key: str, value: Any, names: Names) -> Any:
        default, kinds = _field(cls, key)
        if kinds == (float,) and type(value := evaluate(value, names)) in (int, float):
            return require_dimension(value, _ONE)
        if nested := next((kind for kind in kinds if issubclass(kind, Frozen)), None):
            if dict in kinds and isinstance(value, Mapping):
                return {name: nested._parse_at(name, item, names) for name, item in value.items()}
            return nested.parse(nested.completed(value, default), names)
        if str in kinds or not {float, int, bool, Quantity} & set(kinds):
            return value
        if bool in kinds and isinstance(value, str) and value.lower() in _TRUTH_WORDS:
            return TypeAdapter(bool).validate_python(value)
        like = default if isinstance(default, Quantity) else _ONE
        if isinstance(value, list | tuple | range):
            items = [require_dimension(evaluate(item, names), like) for item in value]
            numbers = Quantity(list(map(float, items)), dim=like.dim, force_quantity=True)
            return numbers if Quantity in kinds else items
        value = require_dimension(evaluate(value, names), like)
        if Quantity in kinds:
            return Quantity(value, dtype=float, force_quantity=True)
        value = plain(value)
        return [value] if tuple in kinds and not isinstance(value, list) else value

    @classmethod
    def _parse_at(cls, key: str, values: Any, names: Names) -> Self:
        with under(key):
            return cls.parse(values, names)

    @classmethod
    def completed(cls, value: Any, default: Any) -> Any:
        """What a nested `value` stands for, given its field's default."""
        return value

    def replace(self, **changes: Any) -> Self:
        """A copy with some values changed, validated again."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return self.from_evaluated({**given, **self.evaluated(changes, {})})


_ONE = Quantity(1.0)
_TRUTH_WORDS = ("true", "false", "yes", "no", "on", "off")


@cache
def _field(cls: type[Frozen], key: str) -> tuple[Any, tuple[type, ...]]:
    """A field's default, and every class that its annotation mentions."""

    def classes(annotation: Any) -> list[type]:
        if get_origin(annotation) is Literal:
            return [str]
        own = get_origin(annotation) or annotation
        inner = [kind for argument in get_args(annotation) for kind in classes(argument)]
        return [own, *inner] if isinstance(own, type) else inner

    field = cls.model_fields[key]
    return field.default, tuple(classes(field.annotation))
