"""What every model shares: parameters, extension, independent trials, and noise."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from brian2 import Clock, Equations, Group, NeuronGroup, Quantity, get_device, ms
from brian2.core.variables import Variable
from brian2.devices.device import RuntimeDevice
from brian2.equations.equations import PARAMETER, SingleEquation, check_subexpressions
from brian2.units.fundamentalunits import get_dimensions
from pydantic import Field

from brian_dendmem.codegen.noise import block_keys, stream_key, trial_keys
from brian_dendmem.codegen.trials import NoiseSalt, TrialUpdater, add_block_range, check_device
from brian_dendmem.errors import InputError, SimulationError, under
from brian_dendmem.models.plugs import Drive, Observables
from brian_dendmem.models.term_checks import check_size, check_terms, checked_constants, is_free
from brian_dendmem.parameters import terms
from brian_dendmem.parameters.frozen import Frozen
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.units import as_text, require_dimension

MODEL_CLASSES: dict[str, type[Model]] = {}

Reader = Callable[[str], np.ndarray]  # gives the values of a variable, in SI

_GROUP_OPTIONS = ("threshold", "reset", "refractory", "events", "method_options", "codeobj_class")


class _Options(Frozen):
    trials: int = Field(ge=1)
    seed: int | None = Field(None, ge=0)
    dt: Quantity = Field(1 * ms, gt=0)


class Model(NeuronGroup):
    """A NeuronGroup of independent trials.

    A subclass adds to `extra`, extends `Parameters`, and may override `add_objects`.

    Parameters
    ----------
    trials : int
        Independent copies, one after the other.
    seed : int, optional
        Gives the noise a stream of its own. Without it, the noise obeys Brian2's ``seed()``.
    sigma : optional
        The noise's strength.
    extra : str
        More equations. One that defines an existing variable replaces its definition.
    constants, initial : dict
        New parameters for those equations, and first values as arithmetic in the parameters.
    dt, clock, method, namespace, name, order
        As for a NeuronGroup. By default the group has its own clock, with the paper's step.
    **parameters
        The fields of the class's `Parameters`, and a NeuronGroup's ``threshold``, ``reset``,
        ``refractory``, ``events``, ``method_options`` and ``codeobj_class``.
    """

    state_updater: Any
    preset: ClassVar[str]  # the class's name in protocols
    extra: ClassVar[str] = ""
    Parameters: ClassVar[type[ModelParameters]]
    Drive: ClassVar[type[Drive]]
    Observables: ClassVar[type[Observables]]
    Step: ClassVar[type[TrialUpdater]]
    default_dt: ClassVar[Quantity]
    noise_like: ClassVar[Any] = 1.0  # has the dimension of sigma
    shared_parameters: ClassVar[bool] = True
    group_defaults: ClassVar[dict[str, Any]] = {}  # arguments of the NeuronGroup
    bounds: ClassVar[dict[Any, float]] = {}  # by dimension, in SI: a state beyond has diverged

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__()
        if not abstract:
            cls.preset = vars(cls).get("preset", cls.__name__)
            MODEL_CLASSES[cls.preset] = cls

    def __init__(
        self,
        *,
        trials: int = 1,
        seed: int | None = None,
        sigma: Any = 0,
        extra: str | Equations = "",
        constants: Mapping[str, Any] | None = None,
        dt: Quantity | None = None,
        clock: Clock | None = None,
        method: Any = "euler",
        namespace: dict[str, Any] | None = None,
        name: str | None = None,
        order: int = 0,
        **parameters: Any,
    ) -> None:
        check_device()
        if "dtype" in parameters:
            raise InputError("cannot be chosen: the kernels fix the types. Drop it.", ("dtype",))
        if dt is not None and clock is not None:
            raise InputError("cannot go with a clock, which has its own. Drop one.", ("dt",))
        dt = clock.dt if clock is not None else self.default_dt if dt is None else dt
        options = _Options(trials=trials, seed=seed, dt=dt)
        passed = {key: parameters.pop(key) for key in _GROUP_OPTIONS if key in parameters}
        if constants or ("initial" in parameters and "initial" not in self.Parameters.model_fields):
            constants = checked_constants(type(self), constants or {}, {})
            self.__dict__.update(Parameters=terms.with_terms(self.Parameters, constants))
        given = self.Parameters(**{**(constants or {}), **parameters})
        sigma = self.checked_noise(sigma, "sigma")
        given.check_step(options.dt)
        tables, equations = given.tables(), self.compose(given, extra)
        own = self.group_options(given)
        for key in passed.keys() & {*own, *["refractory"][: len(own)]}:
            raise InputError("is the model's own. Change its parameters instead.", (key,))

        self.made_with: Any = given  # `parameters`, for the package's own use
        self.trials = options.trials
        linked = {name for name, eq in equations.items() if "linked" in eq.flags}
        self.stored_names = (equations.parameter_names | equations.diff_eq_names) - linked
        self.block_size = given.neurons // given.rings
        self.uniform: set[str] = set()  # variables that have one value in each block
        self.seeded = options.seed is not None
        self.parameters_read = self._stored = False
        self._replay: tuple[Any, int] | None = None
        if clock is None and name and not name.endswith("*"):
            clock = Clock(options.dt, name=f"{name}_clock")  # so that a stored state finds it
        super().__init__(
            self.trials * given.neurons,
            equations,
            method=method,
            dt=options.dt if clock is None else None,
            clock=clock,
            namespace=namespace,
            order=order,
            name=name or f"{type(self).__name__.lower().lstrip('_')}*",
            dtype={name: self.dtype_of(eq) for name, eq in equations.items()},
            **{**self.group_defaults, **own, **passed},
        )
        self._add_trial_variables(options.seed)
        self.contained_objects.remove(self.state_updater)
        self.state_updater = self.Step(self, self.state_updater)
        self.contained_objects.append(self.state_updater)
        if not self.seeded:
            self.contained_objects.append(NoiseSalt(self))
        self._prepare()
        for key, table in tables.items():
            self.variables[key].resize(len(table))
            self.variables[key].set_value(table)
        check_terms(self, given)
        self._assign({**given.values(), **given.initial_state(), "sigma": sigma})
        for key in {*given.sizes, *given.fixed, *given.indirect} & self.variables.keys():
            self.variables[key].read_only = key not in self.own_equations(given)
        self.add_objects()

    @property
    def parameters(self) -> Any:
        """The parameters with which the group was made."""
        self.parameters_read = True
        return self.made_with

    @property
    def blocks(self) -> int:
        """How many rings or cells the group holds, each with noise of its own."""
        return len(self) // self.block_size

    def add_objects(self) -> None:
        """Override to set initial values, or to call ``self.run_regularly`` and the like."""

    @classmethod
    def has_own_setup(cls) -> bool:
        """Whether a subclass's Python code takes part in making a group."""
        return cls.add_objects is not Model.add_objects or cls.has_own_init()

    @classmethod
    def has_own_init(cls) -> bool:
        """Whether a subclass takes the arguments before the model does."""
        return cls.__init__ is not Model.__init__

    @classmethod
    def own_equations(cls, parameters: Any) -> Equations:
        """The model's equations, before any extension."""
        raise NotImplementedError

    @classmethod
    def declaration(cls, parameters: Any) -> tuple[Any, ...]:
        """All that a group's code follows from, unless the class `has_own_setup`."""
        extras = [str(vars(base).get("extra", "")) for base in cls.__mro__]
        plugs = cls.Step, cls.shared_parameters, float(cls.default_dt), *cls.Parameters.model_fields
        equations = cls.own_equations(parameters).values()
        own = [(eq.varname, eq.type, eq.expr and eq.expr.code, *eq.flags) for eq in equations]
        return *own, *extras, *plugs, str(cls.group_options(parameters))

    @classmethod
    def compose(cls, parameters: ModelParameters, extra: str | Equations = "") -> Equations:
        """All equations: the model's, each subclass's `extra`, and the parameters' variables."""
        own = cls.own_equations(parameters)
        equations = dict(own)
        for part in [*(vars(base).get("extra", "") for base in reversed(cls.__mro__)), extra]:
            part = "\n".join(part) if isinstance(part, list | tuple) else part
            equations.update(Equations(part) if isinstance(part, str) and part else part)
        used, varying = (
            set().union(*(eq.identifiers for eq in equations.values())),
            parameters.varying,
        )
        for name, value in parameters.values().items():
            fits = not cls.shared_parameters or np.size(value) in (1, parameters.neurons)
            if name not in equations and (
                name in used or (fits and name not in parameters.sizes and is_free(name))
            ):
                is_one = cls.shared_parameters and not np.ndim(value) and name not in varying
                flags = ["shared"] if is_one else []
                equations[name] = SingleEquation(
                    PARAMETER, name, get_dimensions(value), flags=flags
                )
        for name in own.keys() & {*cls.Step.reads, *cls.Step.arrays}:
            shape = [(eq.type, eq.var_type, eq.flags) for eq in (equations[name], own[name])]
            if shape[0] != shape[1]:
                raise InputError(
                    f"must stay as '{own[name]}', which the model's step relies on. "
                    "To change it over time, assign to it between runs or in run_regularly.",
                    (name,),
                )
        return Equations(list(equations.values()))

    @classmethod
    def dtype_of(cls, eq: SingleEquation) -> type:
        """The kernels' types, whatever Brian2's default precision is."""
        if eq.varname == "z":
            return np.float32
        return {"float": np.float64, "integer": np.int32, "boolean": bool}[eq.var_type]

    @classmethod
    def group_options(cls, parameters: Any) -> dict[str, Any]:
        """Further arguments of the NeuronGroup, such as its threshold."""
        return {}

    @classmethod
    def checked_noise(cls, sigma: Any, *key: str) -> Any:
        """`sigma`, if it can be the noise's strength."""
        with under(*key):
            sigma = require_dimension(sigma, cls.noise_like)
            if np.any(sigma < 0):
                raise InputError("is a standard deviation, and cannot be negative")
        return sigma

    @classmethod
    def group_arguments(cls) -> set[str]:
        """The names that making a group reserves, besides those of its `Parameters`."""
        return {*inspect.signature(Model.__init__).parameters, *_GROUP_OPTIONS, "initial", "dtype"}

    def check_change(self, parameters: ModelParameters, running: bool = True) -> None:
        """Raise unless the group, as it was made, can take these parameters."""
        names, made = sorted(parameters.varying & self.stored_names), self.made_with
        for name in sorted(names, key=lambda name: vars(parameters)[name] is vars(made)[name]):
            if self.variables[name].scalar:
                raise InputError(
                    f"is one number for all of {self.name}, as that was made. Make the group with "
                    "a value for each neuron, even if they start equal.",
                    (name,),
                )

    def assigned_parameters(self) -> dict[str, Any]:
        """The parameters whose variables have been given other values since the group was made."""
        made, varying, now = self.made_with.values(), self.made_with.varying, {}
        for name in made.keys() & self.Parameters.model_fields & self.equations.parameter_names:
            variable = self.variables[name]
            # In standalone mode, some values are not known until the program has run.
            with contextlib.suppress(NotImplementedError):
                value = variable.get_value()
                if np.array_equal(value, np.resize(np.asarray(made[name]), value.shape)):
                    continue
                if name in varying or np.any(value != value[0]):
                    if name in varying or isinstance(getattr(self.made_with, name), Quantity):
                        now[name] = Quantity(value.copy(), dim=variable.dim)
                else:
                    now[name] = Quantity(value[0], dim=variable.dim)
        return now

    def get_ready(self, namespace: Mapping[str, Any]) -> None:
        """Check the values ahead of a run, and work out what follows from them."""
        self.check_values()

    def check_step(self, read: Reader) -> None:
        """Raise if the equations, with these values, cannot be integrated with the group's step."""

    def fault(self, read: Reader) -> str:
        """What the compiled code has noted as wrong, if anything."""
        return ""

    def _prepare(self) -> None:
        """Set up what the model needs besides its equations."""

    def _add_trial_variables(self, seed: int | None) -> None:
        add, trials = self.variables.add_array, np.arange(self.trials)
        index = np.repeat(trials.astype(np.int32), self.made_with.neurons)
        add("trial", len(self), dtype=np.int32, values=index, constant=True, read_only=True)
        keys = block_keys(trial_keys(stream_key(seed or 0), trials), self.made_with.rings)
        add_block_range(self, len(keys))
        add("_noise_key", len(keys), dtype=np.int64, values=keys)
        add("_noise_salt", 1, dtype=np.int64, scalar=True)

    def _assign(self, values: Mapping[str, Any]) -> None:
        for name in sorted(values.keys() & self.stored_names):
            value = np.asarray(values[name], dtype=float).ravel()
            if 1 < value.size == self.made_with.neurons:
                value = np.tile(value, self.trials)
            with under(name):
                check_size(value, {1, self.variables[name].size})
            self.variables[name].set_value(value)

    def _read(self, name: str) -> np.ndarray:
        return self.variables[name].get_value()

    def check_values(self) -> None:
        """Check the values that the parameters have now, however they got them."""
        self.made_with.replace(**self.assigned_parameters()).check_step(self.clock.dt)
        with contextlib.suppress(NotImplementedError):
            sigma = Quantity(self._read("sigma"), dim=get_dimensions(self.noise_like))
            self.checked_noise(sigma, "sigma")
            self.check_step(self._read)

    def _warn_of_shadowed_names(self, run_namespace: Mapping[str, Any]) -> None:
        """As Brian2 does, but not of a script's name that only repeats the model's value."""
        own = self.own_equations(self.made_with)
        added = [eq for name, eq in self.equations.items() if eq.expr and eq is not own.get(name)]
        names = set(self.namespace).union(*(eq.identifiers for eq in added))
        for name in self.equations.parameter_names & {*self.Parameters.model_fields, "sigma"}:
            if isinstance(value := run_namespace.get(name), int | float | np.ndarray):
                with contextlib.suppress(NotImplementedError):
                    names.add(name)
                    if np.size(value) == 1 and np.all(self._read(name) == np.asarray(value)):
                        names.discard(name)
        self.resolve_all(sorted(names & self.variables.keys()), run_namespace)

    def equations_to_check(self) -> Equations:
        """Those whose units Brian2 checks before a run."""
        return self.equations

    def before_run(self, run_namespace: Mapping[str, Any] | None = None) -> None:
        equations = self.equations_to_check()
        equations.check_units(self, run_namespace=run_namespace)
        check_subexpressions(self, equations, run_namespace)
        Group.before_run(self, run_namespace)
        self._warn_of_shadowed_names(run_namespace or {})
        self.get_ready(run_namespace or {})
        if self._replay and self._replay[0] == _generator_state():
            self.variables["_noise_salt"].set_value(self._replay[1])
        self._replay = None

    def after_run(self) -> None:
        if self._stored and self.seeded and isinstance(get_device(), RuntimeDevice):
            np.random.random()  # lets before_run see whether Brian2's generator was put back
        super().after_run()

    def _check_for_invalid_states(self) -> None:
        self.check_values()
        if fault := self.fault(self._read):
            raise SimulationError(f"the run of {self.name} is not valid: {fault}")
        for name in sorted(self.equations.diff_eq_names):
            check_state(self, name, self._read(name), f"in {self.name}")

    def _full_state(self) -> dict[str, Any]:
        self._stored = True
        return {**super()._full_state(), "_generator": _generator_state()}

    def _restore_from_full_state(self, state: Mapping[str, Any]) -> None:
        made = self.made_with
        for name, table in made.tables().items():
            if name not in made.later_tables(made) and not np.array_equal(state[name][0], table):
                raise InputError(
                    f"the stored state of {self.name} has other weights, to which its dendrites "
                    "belong. Make the group with those weights, or copy v alone."
                )
        # A restored trial gets fresh noise, unless Brian2's generator is restored with it.
        salt, state = self.variables["_noise_salt"], dict(state)
        latest, generator = salt.item(), state.pop("_generator")
        super()._restore_from_full_state(state)
        self._stored, self._replay = True, (generator, salt.item())
        salt.set_value(max(latest, salt.item()) + 1)


def check_state(group: Any, name: str, values: np.ndarray, when: str) -> None:
    """Raise if a state variable of any group has left the range in which it makes sense."""
    variable: Variable = group.variables[name]
    bounds = group.bounds if isinstance(group, Model) else {}
    if not (peak := float(np.max(np.abs(values), initial=0))) < bounds.get(variable.dim, 1e50):
        raise SimulationError(
            f"the run diverged: {name} reached {as_text(Quantity(peak, dim=variable.dim))} {when}. "
            "Lower dt, or weaken the input or feedback that drives it."
        )


def _generator_state() -> tuple[Any, ...]:
    _, words, position, *_ = np.random.get_state()
    return np.asarray(words).tobytes(), position
