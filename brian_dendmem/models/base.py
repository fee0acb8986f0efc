"""What every model shares: parameters, extension, trials side by side, and noise."""

import contextlib
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from brian2 import Clock, Equations, NeuronGroup, Quantity, get_device, ms
from brian2.devices.device import RuntimeDevice
from brian2.equations.equations import PARAMETER, SingleEquation
from brian2.units.fundamentalunits import get_dimensions
from pydantic import Field

from brian_dendmem.codegen.noise import part_keys, stream_key, trial_keys
from brian_dendmem.codegen.trials import NoiseSalt, TrialUpdater, check_device
from brian_dendmem.errors import InputError, SimulationError, under
from brian_dendmem.models.plugs import Drive, Recording
from brian_dendmem.parameters.frozen import Frozen
from brian_dendmem.parameters.model import ModelParameters
from brian_dendmem.parameters.units import as_text, require_dimension

MODEL_CLASSES: dict[str, type["Model"]] = {}


class _Options(Frozen):
    trials: int = Field(ge=1)
    seed: int | None = Field(None, ge=0)
    dt: Quantity = Field(1 * ms, gt=0)


class Model(NeuronGroup):
    """A NeuronGroup of independent trials, which protocols can run.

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
    dt, clock, method, namespace, name, order
        As for a NeuronGroup. By default the group has its own clock, with the paper's step.
    **parameters
        The fields of the class's `Parameters`.
    """

    state_updater: Any
    preset: ClassVar[str]  # the class's name in protocols
    extra: ClassVar[str] = ""
    Parameters: ClassVar[type[ModelParameters]]
    Drive: ClassVar[type[Drive]]
    Recording: ClassVar[type[Recording]]
    Step: ClassVar[type[TrialUpdater]]
    default_dt: ClassVar[Quantity]
    noise_like: ClassVar[Any] = 1.0  # has the dimension of sigma
    shared_parameters: ClassVar[bool] = True
    by_ring: ClassVar[tuple[str, ...]] = ()  # variables, besides parameters, uniform in a ring
    bounds: ClassVar[dict[Any, float]] = {}  # by dimension, in SI: a state beyond has diverged
    # Speed only: neurons in a compiled batch, and in the tile of it that is run at one go.
    batch_neurons: ClassVar[int]
    tile_neurons: ClassVar[int]
    gpu_neurons: ClassVar[int] = 2**21  # in a batch on a GPU with enough memory
    lanes: ClassVar[int] = 1  # trials in one vector
    step_seconds: ClassVar[float]  # roughly, per neuron in C++; it only sizes pieces of work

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
        dt: Quantity | None = None,
        clock: Clock | None = None,
        method: Any = "euler",
        namespace: dict[str, Any] | None = None,
        name: str | None = None,
        order: int = 0,
        _blank: bool = False,
        **parameters: Any,
    ) -> None:
        check_device()
        # A blank group is the runner's: it sets every value later, trial by trial.
        if dt is None and clock is None:
            dt = self.default_dt
        options = _Options(trials=trials, seed=seed, dt=dt if clock is None else clock.dt)
        given = self.Parameters(**parameters)
        sigma = self.checked_noise(sigma, "sigma")
        if not _blank:
            given.check_step(options.dt)
        tables = {} if _blank else given.tables()
        equations = self.compose(given, extra)

        self._parameters, self.trials, self.parts = given, options.trials, given.rings
        self.trial_values: dict[str, str] = {}  # variables with one value per trial, and its index
        self._blank, self._stored = _blank, False
        self._seeded = options.seed is not None
        self._replay: tuple[Any, int] | None = None
        if _blank:
            shared = [eq for eq in equations.values() if "shared" in eq.flags]
            uniform = {"sigma", *given.values(), *self.by_ring}
            self.trial_values = {eq.varname: "_first" for eq in shared if eq.varname in uniform}
            equations = Equations([_without_flag(eq, "shared") for eq in equations.values()])
        super().__init__(
            self.trials * given.neurons,
            equations,
            method=method,
            dt=None if clock else options.dt,
            clock=clock,
            namespace=namespace,
            order=order,
            name=name or f"{type(self).__name__.lower().lstrip('_')}*",
            dtype={name: _dtype(eq) for name, eq in equations.items()},
            **self.group_options(given),
        )
        self._add_trial_variables(options.seed)
        self.contained_objects.remove(self.state_updater)
        self.state_updater = self.Step(self, self.state_updater)
        self.contained_objects.append(self.state_updater)
        if not self._seeded:
            self.contained_objects.append(NoiseSalt(self))
        if _blank:
            self.variables.add_arrays(["_epoch_start", "_epoch_steps"], 1, dtype=float, scalar=True)
        self._prepare()
        if not _blank:
            for key, table in tables.items():
                self.variables[key].resize(len(table))
                self.variables[key].set_value(table)
            self._assign({**given.values(), **given.initial_state(), "sigma": sigma})
        self.add_objects()

    @property
    def parameters(self) -> Any:
        """The parameters with which the group was made."""
        return self._parameters

    def add_objects(self) -> None:
        """Override to call ``self.run_regularly`` and the like, at the end of construction."""

    @classmethod
    def own_equations(cls, parameters: Any) -> Equations:
        """The model's equations, before any extension."""
        raise NotImplementedError

    @classmethod
    def compose(cls, parameters: ModelParameters, extra: str | Equations = "") -> Equations:
        """All equations: the model's, each subclass's `extra`, and the parameters that they use."""
        equations = dict(cls.own_equations(parameters))
        for part in [*(vars(base).get("extra", "") for base in reversed(cls.__mro__)), extra]:
            equations.update(Equations(part) if isinstance(part, str) else part)
        used = set().union(*(eq.identifiers for eq in equations.values()), cls.also_used())
        for name, value in parameters.values().items():
            if name in used and name not in equations:
                flags = ["shared"] if cls.shared_parameters and not np.ndim(value) else []
                equations[name] = SingleEquation(
                    PARAMETER, name, get_dimensions(value), flags=flags
                )
        for name in cls.Step.reads:
            own = cls.own_equations(parameters)[name]
            if (equations[name].type, equations[name].flags) != (own.type, own.flags):
                raise InputError(
                    f"must stay as '{own}': the dendrites of a trial share one value. "
                    "To change it over time, assign to it between runs or in run_regularly.",
                    (name,),
                )
        return Equations(list(equations.values()))

    @classmethod
    def group_options(cls, parameters: Any) -> dict[str, Any]:
        """Further arguments of the NeuronGroup, such as its threshold."""
        return {}

    @classmethod
    def also_used(cls) -> set[str]:
        """Names that code other than the equations uses."""
        return set()

    @classmethod
    def checked_noise(cls, sigma: Any, key: str) -> Any:
        """`sigma`, if it can be the noise's strength."""
        with under(key):
            sigma = require_dimension(sigma, cls.noise_like)
            if np.any(sigma < 0):
                raise InputError("is a standard deviation, and cannot be negative")
        return sigma

    @classmethod
    def check_state(cls, name: str, values: Any, dimension: Any, when: str) -> None:
        """Raise if a state variable has left the range in which the model makes sense."""
        peak = np.max(np.abs(values))
        if not peak < cls.bounds.get(dimension, 1e50):
            shown = as_text(Quantity(peak, dim=dimension))
            raise SimulationError(
                f"the run diverged: {name} reached {shown} {when}. "
                "Lower dt, or weaken the input or feedback that drives it."
            )

    def _prepare(self) -> None:
        """Set up what the model needs besides its equations."""

    def _add_trial_variables(self, seed: int | None) -> None:
        add, trials = self.variables.add_array, np.arange(self.trials)
        index = np.repeat(trials.astype(np.int32), self.parameters.neurons)
        add("trial", len(self), dtype=np.int32, values=index, constant=True, read_only=True)
        add("_further_steps", 1, dtype=np.int32, scalar=True)
        add("_first_trial", 1, dtype=np.int32, scalar=True)
        add("_end_trial", 1, dtype=np.int32, scalar=True, values=self.trials)
        keys = part_keys(trial_keys(stream_key(seed or 0), trials), self.parts)
        add("_noise_key", len(keys), dtype=np.int64, values=keys)
        add("_noise_salt", 1, dtype=np.int64, scalar=True)

    def _assign(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if name in self.equations.parameter_names | self.equations.diff_eq_names:
                value = np.asarray(value, dtype=float).ravel()
                size = self.variables[name].size
                if 1 < value.size == self.parameters.neurons:
                    value = np.tile(value, self.trials)
                if value.size not in (1, size):
                    raise InputError(f"has {value.size} values. Give 1 or {size}.", (name,))
                self.variables[name].set_value(value)

    def _check_parameters(self) -> None:
        """Check the values that the parameters have now, however they got them."""
        now = {}
        for name in ["sigma", *self.Parameters.model_fields]:
            if name in self.equations.parameter_names:
                variable = self.variables[name]
                # In standalone mode, some values are not known until the program has run.
                with contextlib.suppress(NotImplementedError):
                    value = variable.get_value()
                    uniform = np.all(value == value[0]) or variable.scalar
                    if uniform or isinstance(getattr(self.parameters, name, 0), Quantity):
                        now[name] = Quantity(value[0] if uniform else value, dim=variable.dim)
        self.checked_noise(now.pop("sigma", 0), "sigma")
        self.parameters.replace(**now).check_step(self.clock.dt)

    def before_run(self, run_namespace: Mapping[str, Any] | None = None) -> None:
        if not self._blank:
            self._check_parameters()
        if self._replay and self._replay[0] == _generator_state():
            self.variables["_noise_salt"].set_value(self._replay[1])
        self._replay = None
        super().before_run(run_namespace)

    def after_run(self) -> None:
        if self._stored and self._seeded and isinstance(get_device(), RuntimeDevice):
            np.random.random()  # lets before_run see whether Brian2's generator was put back
        super().after_run()

    def _check_for_invalid_states(self) -> None:
        if self._blank:
            return
        self._check_parameters()
        for name in sorted(self.equations.diff_eq_names):
            variable = self.variables[name]
            self.check_state(name, variable.get_value(), variable.dim, f"in {self.name}")

    def _full_state(self) -> dict[str, Any]:
        self._stored = True
        return {**super()._full_state(), "_generator": _generator_state()}

    def _restore_from_full_state(self, state: Mapping[str, Any]) -> None:
        # A restored trial gets fresh noise, unless Brian2's generator is restored with it.
        salt, state = self.variables["_noise_salt"], dict(state)
        latest, generator = salt.item(), state.pop("_generator")
        super()._restore_from_full_state(state)
        self._stored, self._replay = True, (generator, salt.item())
        salt.set_value(max(latest, salt.item()) + 1)


def _generator_state() -> tuple[Any, ...]:
    _, words, position, *_ = np.random.get_state()
    return np.asarray(words).tobytes(), position


def _without_flag(eq: SingleEquation, flag: str) -> SingleEquation:
    flags = [other for other in eq.flags if other != flag]
    return SingleEquation(eq.type, eq.varname, eq.dim, eq.var_type, eq.expr, flags)


def _dtype(eq: SingleEquation) -> type:
    """The kernels' types, whatever Brian2's default precision is."""
    if eq.varname == "z":
        return np.float32
    return {"float": np.float64, "integer": np.int32, "boolean": bool}[eq.var_type]
