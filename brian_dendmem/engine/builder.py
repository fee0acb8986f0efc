"""The state from which a trial starts, with no more building than it needs."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import Subgroup, second
from brian2.units.fundamentalunits import Quantity

from brian_dendmem.engine import describe
from brian_dendmem.engine.build import Build, Call, labelled
from brian_dendmem.engine.makers import is_class
from brian_dendmem.errors import InputError, under, unknown
from brian_dendmem.models.base import Model, Reader
from brian_dendmem.models.term_checks import check_terms
from brian_dendmem.parameters.arithmetic import Names, evaluate
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.units import require_dimension
from brian_dendmem.sweeps.fingerprints import digest

Values = dict[str, Any]  # by the key of an array: one number for all its elements, or one for each

_KEPT = 4
_TABLES_SHOWN = ("_weight", "_reach", "_pre", "_post", "_strengths", "_T_up", "_T_down")


@dataclass(frozen=True, eq=False)
class Start:
    """A build, and the values that one trial has in place of the build's own."""

    build: Build
    parameters: dict[str, Any]  # of each of the package's groups, by its label
    changes: Values

    @cached_property
    def values(self) -> Values:
        """The first value of every variable but the tables."""
        return {**self.build.values, **self.changes}

    @property
    def shape(self) -> str:
        """That of its build."""
        return self.build.shape

    def tables(self) -> Values:
        """The weights of the package's groups, which trials side by side must share."""
        return {
            f"{self.build.groups[label].name}.{name}": table
            for label, parameters in self.parameters.items()
            for name, table in parameters.tables().items()
        }

    def changed(self, settings: Mapping[str, Any], names: Names, running: bool) -> Start:
        """With parameters and variables set, by names such as ``T_up`` or ``ab.w``.

        Its `changes` are only those. A subgroup's are masked outside of it.
        """
        build, parameters, changes = self.build, dict(self.parameters), Values()
        given: dict[str, dict[str, Any]] = {}
        for dotted, value in settings.items():
            label, _, name = dotted.rpartition(".")
            with under(dotted):
                group = labelled(build.groups, label, name)
                if isinstance(group, Model) and name in group.Parameters.model_fields:
                    _refuse_fixed(group, name, running)
                    given.setdefault(label, {})[name] = value
                else:
                    key, numbers = self._variable(group, name, value, names)
                    if np.ma.isMA(numbers) and key in changes:
                        numbers = np.ma.where(numbers.mask, changes[key], numbers)
                    changes[key] = numbers
        for label, values in given.items():
            group, before = build.groups[label], parameters[label]
            try:
                evaluated = before.evaluated(values, names)
                assigned = build.assigned[label].items()
                if own := {k: v for k, v in assigned if f"{group.name}.{k}" not in self.changes}:
                    before = before.replace(**own)
                parameters[label] = after = before.replace(**evaluated)
                group.check_change(after, running)
                after.check_step(group.clock.dt)
                if running:
                    now, then = (
                        each.later_tables(self.parameters[label]) for each in (after, before)
                    )
                    changes.update(
                        (f"{group.name}.{k}", v) for k, v in now.items() if v is not then[k]
                    )
            except InputError as error:
                raise of_group(error, label) from None
            old, new = (numbers_of(group, each, not running) for each in (before, after))
            explicit = {f"{group.name}.{name}" for name in values}
            changes.update(
                (key, value)
                for key, value in new.items()
                if key in explicit or not _equal(value, old[key])
            )
        for group in build.models.values():
            if f"{group.name}.k_up" in changes and (seen := build.key(group, "_seen")):
                changes[seen] = -1.0  # has all that follows from k_up worked out anew
        return Start(build, parameters, changes)

    def merged(self, other: Start) -> Start:
        """This start with the changes of another."""
        changes = {key: filled(value, self.values[key]) for key, value in other.changes.items()}
        return Start(self.build, other.parameters, {**self.changes, **changes})

    def check_step(self, changes: Mapping[str, Any]) -> None:
        """Raise unless each of the package's groups can be integrated, after these changes."""
        for group in self.build.models.values():
            group.check_step(self.reader(group, changes))

    def reader(self, group: Any, changes: Mapping[str, Any]) -> Reader:
        """Gives the values of a group's variables."""
        keys, own, built = self.build.keys, self.changes, self.build.values

        def read(name: str) -> Any:
            key = keys[group.variables[name]]
            value = own.get(key, built[key])
            return filled(changes[key], value) if key in changes else value

        return read

    def digest(self, keys: Iterable[str]) -> str:
        """A fingerprint of the code, and of the values with these keys."""
        build, changes = self.build, self.changes
        parts = (
            changes[k] if k in changes else build.digest_of(k) for k in keys if k in build.values
        )
        return digest(build.fingerprint, *parts)

    def lines(self) -> list[str]:
        """The code and the values that are not zero, for people to read."""
        values = {**self.values, **self.tables()}
        shown = [
            f"{key} = {describe.summary(value)}"
            for key, value in sorted(values.items())
            if is_set(value)
            and not key.endswith((".i", ".trial", ".dt", ".N_incoming", ".N_outgoing"))
            if "._" not in key or key.endswith(_TABLES_SHOWN)
        ]
        return [*self.build.equations.split("\n"), *shown]

    def _variable(self, group: Any, name: str, value: Any, names: Names) -> tuple[str, Any]:
        build = self.build
        if not (key := build.key(group, name)) or name.startswith("_"):
            if name in group.variables and not name.startswith("_"):
                raise InputError("follows from an equation. Set what that equation uses.")
            known = [each for each in group.variables if each[0] != "_" and build.key(group, each)]
            fields = group.Parameters.model_fields if isinstance(group, Model) else ()
            own = [each for each in known if not group.variables[each].read_only]
            raise unknown("key", name, dict.fromkeys([*fields, *own]))
        variable = build.arrays[key]
        holder = group.source if isinstance(group, Subgroup) else group
        if variable.read_only:
            raise InputError("is read-only")
        if variable.owner.name != holder.name and name != "delay":
            raise InputError(f"belongs to another object. Set {key} instead.")
        like = Quantity(1.0, dim=variable.dim)
        items = value if isinstance(value, list) else [value]
        numbers = np.array([float(require_dimension(evaluate(x, names), like)) for x in items])
        size = 1 if variable.scalar else len(group) if group is not holder else variable.size
        if len(numbers) not in (1, size):
            raise InputError(f"has {len(numbers)} values. Give 1 or {size}.")
        if (
            np.any(numbers.astype(variable.dtype) != numbers)
            and np.dtype(variable.dtype).kind != "f"
        ):
            raise InputError("must be true or false" if variable.is_boolean else "must be whole")
        if name in ("delay", "sigma") and (numbers < 0).any():
            raise InputError("cannot be negative")
        if group is not holder and not variable.scalar:
            whole = np.ma.masked_all(variable.size)
            whole[group.start : group.stop] = numbers
            return key, whole
        return key, numbers if len(numbers) > 1 else numbers.item()


class Builder:
    """Builds a model again only where its Python code could make something else of the change.

    A function and an ``__init__`` see their arguments. An ``add_objects`` sees only what it
    touches, and other parameters are values that can simply be put in place.
    """

    _declared: dict[Any, Build] = {}  # noqa: RUF012 - builds that no Python code took part in

    def __init__(self) -> None:
        self._kept: list[Build] = []
        self._lock = threading.Lock()

    def start(self, call: Call) -> Start:
        """The start of a trial. Bad values raise."""
        maker = call.maker
        if not is_class(maker) or maker.has_own_init():
            build = self._find(call, lambda build: _same_arguments(build.call, call))
            return Start(build, {k: group.made_with for k, group in build.models.items()}, {})
        parameters = maker.Parameters.from_evaluated(call.arguments)
        parameters.check_step(maker.default_dt if call.dt is None else call.dt * second)

        def serves(build: Build) -> bool:
            group = build.groups[""]
            if parameters.form() != group.made_with.form():
                return False
            if not build.touched:
                return build.touched is not None or _same_arguments(build.call, call)
            ours, its = (numbers_of(group, each, True) for each in (parameters, group.made_with))
            return all(_equal(ours[key], its[key]) for key in build.touched & ours.keys())

        build = self._find(call, serves, None if maker.has_own_setup() else parameters)
        check_terms(build.groups[""], parameters)
        changes = {} if build.touched is None else numbers_of(build.groups[""], parameters, True)
        for key in build.touched or ():
            changes.pop(key, None)
        made = {label: group.made_with for label, group in build.models.items()}
        start = Start(build, made if build.touched is None else {**made, "": parameters}, changes)
        start.check_step({})
        return start

    def _find(self, call: Call, serves: Any, declared: ModelParameters | None = None) -> Build:
        with self._lock:
            for build in self._kept:
                made = build.call
                same = made.maker is call.maker and made.dt == call.dt
                if same and (made.seed == call.seed or not build.device.drew) and serves(build):
                    return build
            build = Build(call) if declared is None else self._declared_build(call, declared)
            self._kept = [build, *self._kept[: _KEPT - 1]]
            return build

    def _declared_build(self, call: Call, parameters: ModelParameters) -> Build:
        cls: Any = call.maker
        key = (cls, call.dt, parameters.form(), cls.declaration(parameters))
        if key not in self._declared:
            if len(self._declared) > 4 * _KEPT:
                self._declared.clear()
            self._declared[key] = Build(call)
            self._declared[key].is_declared = True
        return self._declared[key]


def numbers_of(group: Model, parameters: ModelParameters, with_state: bool) -> Values:
    """The variables of `group` that `parameters` decide, in SI."""
    given = {**parameters.values(), **(parameters.initial_state() if with_state else {})}
    numbers, stored = Values(), group.stored_names
    for name, value in given.items():
        if name in stored:
            if type(value) is not float:
                value = np.asarray(value, float)
                if value.size == parameters.neurons > 1:
                    value = np.tile(value, group.trials) if group.trials > 1 else value
                elif value.size == 1:
                    value = value.item()
                elif value.size != len(group):
                    raise InputError("must be one value. To try several, sweep it.", (name,))
            numbers[f"{group.name}.{name}"] = value
    return numbers


def of_group(error: InputError, label: str) -> InputError:
    """`error`, whose key is one of a group's, with that key as a protocol has it."""
    first = [f"{label}.{name}" if label else name for name in error.key[:1]] or [label][
        : len(label)
    ]
    return InputError(error.problem, (*first, *error.key[1:]))


def is_set(value: Any) -> bool:
    """Whether any of a variable's values is not zero."""
    return bool(value.any() if isinstance(value, np.ndarray) else value)


def filled(value: Any, others: Any) -> Any:
    """`value`, with `others` where it is masked."""
    return np.where(value.mask, others, value.data) if np.ma.isMA(value) else value


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(np.asarray(a), np.asarray(b))
    return bool(a == b)


def _same_arguments(a: Call, b: Call) -> bool:
    first, second = a.arguments, b.arguments
    return first.keys() == second.keys() and all(_equal(first[k], second[k]) for k in first)


def _refuse_fixed(group: Model, name: str, running: bool) -> None:
    parameters = group.Parameters
    if running and name in (*parameters.sizes, *parameters.fixed):
        raise InputError("cannot change during a run. Put it under model, or sweep it.")
    if name in parameters.sizes:
        raise InputError("shapes the group as it is made. Make it an argument of the function.")
