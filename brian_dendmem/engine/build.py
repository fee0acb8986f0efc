"""One trial of a model, as Brian2 builds it: its objects, the code that they run, their values."""

import inspect
import logging
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from brian2 import (
    BrianObject,
    CodeRunner,
    Function,
    Group,
    Network,
    PoissonInput,
    SpikeGeneratorGroup,
    Subgroup,
    Synapses,
    TimedArray,
    get_device,
    second,
)
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, Variable
from brian2.groups.neurongroup import SubexpressionUpdater
from brian2.synapses.synapses import SynapticPathway

from brian_dendmem.codegen.trials import NoiseSalt, TrialUpdater
from brian_dendmem.codegen.usage import names_used, usage
from brian_dendmem.engine import describe
from brian_dendmem.engine.makers import Globals, Maker, is_class, named_globals, put_globals
from brian_dendmem.engine.refusals import base_step, refusal, refuse_what_cannot_run
from brian_dendmem.engine.sandbox import Sandbox, sandbox
from brian_dendmem.errors import DendmemError, InputError, unknown
from brian_dendmem.models.base import Model
from brian_dendmem.sweeps.fingerprints import digest

_BRIAN2S = {*DEFAULT_CONSTANTS, *DEFAULT_FUNCTIONS, *DEFAULT_UNITS}
_RANDOM = {"rand", "randn", "poisson", "xi"}
_BY_PLACE = {"i", "N", "trial"}  # would tell a trial its place among others
_RANGE = ("_first_block", "_end_block")  # an engine's own


class Call(NamedTuple):
    """How to build a model."""

    maker: Maker
    arguments: Mapping[str, Any]
    dt: float | None  # in seconds; None leaves the model's own
    seed: int


class Build:
    """A model, built for one trial. It never runs: engines take its code and its values.

    Attributes
    ----------
    groups
        What has variables, by its label: its name, or "" for the group that a class makes.
    arrays, values
        Each stored variable and its first value, by a key such as ``"ab.w"``.
    used, written
        The keys of the variables that some code uses, and assigns to.
    touched
        For a class, the keys that its ``add_objects`` read or wrote; None if it read `parameters`.
    """

    def __init__(self, call: Call, namespace: Mapping[str, Any] | None = None) -> None:
        self.call = call
        self.is_declared = False  # whether it serves any values of the parameters
        self._digests: dict[str, str] = {}
        if namespace is None:  # a function's equations may name its arguments and its globals
            outside = getattr(call.maker, "__globals__", None)
            namespace = {} if outside is None else {**outside, **_arguments(call)}
        try:
            with sandbox(call.seed) as device:
                self.device = device
                self.network, main, touched = _make(call, device)
                self._survey(main, namespace)
                self.touched = touched and {self.keys.get(each, "") for each in touched}
        except DendmemError:
            raise
        except Exception as error:
            raise refusal(error) from error

    def __reduce__(self) -> tuple[Any, ...]:
        outside = named_globals(self.call.maker)
        return _built_again, (self.call, outside, self.namespace, self.fingerprint)

    @cached_property
    def models(self) -> dict[str, Model]:
        """Those of the groups that are the package's."""
        return {label: group for label, group in self.groups.items() if isinstance(group, Model)}

    def key(self, group: Any, name: str) -> str | None:
        """The key of a group's variable, if that is stored."""
        return self.keys.get(holder_of(group, name).variables.get(name))

    def digest_of(self, key: str) -> str:
        """A fingerprint of one variable's first values."""
        if key not in self._digests:
            self._digests[key] = digest(self.values[key])
        return self._digests[key]

    @cached_property
    def assigned(self) -> dict[str, dict[str, Any]]:
        """The parameters that the model's own code gave other values, in each of `models`."""
        return {label: group.assigned_parameters() for label, group in self.models.items()}

    @cached_property
    def equations(self) -> str:
        """The code, for people to read."""
        return describe.readable(self.objects, self.constants)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for builds that one program can run, given their values."""
        functions = [each for each in self.constants.values() if isinstance(each, Function)]
        compiled_in = [each.values if isinstance(each, TimedArray) else 0 for each in functions]
        # Brian2 writes a function's code for one step; other code reads the step from an array.
        steps = [clock.dt_ for clock in self.clocks] if functions else []
        text = [line for line in self.equations.split("\n") if not _tells_of_dt(line)]
        exact = [(name, getattr(each, "value", 0)) for name, each in self.constants.items()]
        details = list(describe.exhaustive(self.objects, self.keys))
        return digest(text, details, self.network.schedule, exact, steps, *compiled_in)

    @cached_property
    def shape(self) -> str:
        """Equal for builds that also have the same steps, and as many synapses."""
        sizes = [len(group) for group in self.groups.values()]
        return digest(self.fingerprint, sizes, [clock.dt_ for clock in self.clocks])

    @cached_property
    def steps(self) -> dict[str, float]:
        """Each group's step, in seconds."""
        return {label: group.clock.dt_ for label, group in self.groups.items()}

    @cached_property
    def strides(self) -> list[int]:
        """How many of the build's steps make one of each clock's."""
        return [round(clock.dt_ / self.dt) for clock in self.clocks]

    @cached_property
    def size(self) -> tuple[int, int]:
        """Its neurons and its synapses."""
        groups = [
            each for each in self.groups.values() if not isinstance(each, Subgroup | CodeRunner)
        ]
        groups += [each for each in self.groups.values() if isinstance(each, SpikeGeneratorGroup)]
        synapses = sum(len(each) for each in groups if isinstance(each, Synapses))
        return sum(map(len, groups)) - synapses, synapses

    @cached_property
    def evolving(self) -> set[str]:
        """The keys of the variables that the model changes as it runs, parameters aside."""
        own = {
            f"{g.name}.{n}" for g in self.models.values() for n in ("sigma", *g.made_with.values())
        }
        return (self.written | {f"{g.name}.k_up" for g in self.models.values()}) - own

    def _survey(self, main: Model | None, namespace: Mapping[str, Any]) -> None:
        for each in self.network.sorted_objects:
            each._network = self.network.id  # or Brian2 would warn that it never ran
            if isinstance(each, Model):  # its noise comes from the trial's key
                each.seeded = True
                each.contained_objects[:] = [
                    part for part in each.contained_objects if not _is_salt(part)
                ]
        everything = self.network.sorted_objects
        refuse_what_cannot_run(self.network, everything)
        self.objects: list[BrianObject] = [each for each in everything if each.active]
        self.runners = [each for each in self.objects if isinstance(each, CodeRunner)]
        holders = [each for each in everything if isinstance(each, Group)]
        holders += [end for each in holders for end in _ends(each) if end not in holders]
        self.groups: dict[str, Any] = {"" if each is main else each.name: each for each in holders}
        used_clocks = {each.clock.name: each.clock for each in everything}
        self.dt = base_step([each.clock for each in self.objects])
        default = self.device.defaultclock
        if not any(clock is default for clock in used_clocks.values()):
            default.dt, default = self.dt * second, None
        given = default if main is None else main.clock
        self.given_dt = None if given is None else given.dt_  # what a protocol's dt can decide
        clocks = {"defaultclock": self.device.defaultclock, **used_clocks}
        self.clocks = [clocks[name] for name in sorted(clocks)]

        self._find_arrays([*self.clocks, *holders])
        self._follow_names(namespace)
        for each in self.objects:
            if isinstance(each, Model):
                each.get_ready(self.namespace)
            elif isinstance(each, SpikeGeneratorGroup):  # only then does it put its spikes in steps
                each.before_run(self.namespace)
        self.makes_own_noise = any(  # from z, whatever the epochs say
            group.state_updater.needs_z() or self.key(group, "sigma") in self.written
            for group in self.models.values()
        )
        tables = {
            self.key(group, name)
            for group in self.models.values()
            for name in group.made_with.tables()
        }
        self.values = {
            key: _compact(variable)
            for key, variable in self.arrays.items()
            if key not in tables and not is_events(variable) and variable.name not in _RANGE
        }
        self.side_by_side = main is not None and self._allows_copies(main)

    def _find_arrays(self, holders: list[Any]) -> None:
        # From Brian2 2.11 on, a pathway's delays have a private name as well, which comes first.
        paths = [each for each in holders if isinstance(each, SynapticPathway)]
        self.keys: dict[Variable, str] = {x.variables["delay"]: f"{x.name}.delay" for x in paths}
        for owners_first in (True, False):
            for holder in holders:
                for name, variable in holder.variables.items():
                    if isinstance(variable, ArrayVariable) and variable not in self.keys:
                        if owners_first and variable.owner.name != holder.name:
                            continue
                        if variable.device is not self.device:
                            raise InputError(
                                f"{holder.name} uses {variable.owner.name}, which was made outside "
                                "of the model. Make it inside."
                            )
                        self.keys[variable] = f"{holder.name}.{name}"
        self.arrays: dict[str, ArrayVariable] = {key: each for each, key in self.keys.items()}

    def _follow_names(self, namespace: Mapping[str, Any]) -> None:
        """Find the variables that the code uses, and look up its other names."""
        self.used = {key for key in self.arrays if key.endswith(".delay") or "._" in key}
        self.written: set[str] = set()
        self.constants: dict[str, Any] = {}
        self.namespace: dict[str, Any] = {}
        self.names: set[str] = set()
        for each in self.objects:
            group, written = each, set[str]()
            if isinstance(each, CodeRunner):
                group, (code, written) = each.group, usage(each)
                code += " " + " ".join(each.needs if isinstance(each, TrialUpdater) else ())
            elif isinstance(each, Subgroup) or "equations" not in vars(each):
                continue
            else:
                code = " ".join(each.equations.identifiers)
            variables = dict(group.variables)
            if isinstance(each, PoissonInput):
                variables.update(each.variables)
            names = names_used(code, variables)
            self.names |= {"xi" if name.startswith("xi_") else name for name in names}
            if each is not group:
                self.used.update(self.keys.get(variables.get(name), "") for name in names)
                self.written.update(self.keys.get(variables.get(name), "") for name in written)
            own = {name: variables[name] for name in names & variables.keys()}
            found = {name: each for name, each in own.items() if isinstance(each, Function)}
            foreign = sorted(n for n in names - own.keys() - written - _BRIAN2S if n[0] != "_")
            foreign = [name for name in foreign if not name.startswith("xi_") and name != "xi"]
            found.update(_looked_up(group, foreign, namespace))
            self.constants.update({f"{group.name}.{name}": found[name] for name in sorted(found)})
            self.namespace.update({name: namespace[name] for name in foreign if name in namespace})
        self.used |= self.written
        timed = {id(each): each.name for each in self.constants.values() if _is_timed(each)}
        if len(set(timed.values())) < len(timed):
            raise InputError("two of its TimedArrays have one name. Give each a name of its own.")
        stateful = any(not getattr(each, "stateless", True) for each in self.constants.values())
        self.draws = stateful or bool(self.names & _RANDOM)  # from Brian2's generator

    def _allows_copies(self, group: Model) -> bool:
        """Whether trials can run side by side, as blocks of one larger group."""
        kernels = [group.state_updater, *group.thresholder.values()]
        others = [each for each in self.objects if each is not group and each not in kernels]
        return (
            group.trials == 1
            and group.events.keys()
            == ({"spike"} if group.group_options(group.made_with) else set())
            and all(is_plain_code(each) and each.group.name == group.name for each in others)
            and not (self.draws or self.names & _BY_PLACE or group._linked_variables)
        )


def labelled[T](objects: Mapping[str, T], label: str, name: str) -> T:
    """What stands for the object in a key such as ``ab.w``, given the key's two parts."""
    if label in objects:
        return objects[label]
    if label:
        raise unknown("object", label, filter(None, objects))
    raise InputError(f"names no object. Put one first, as in {next(iter(objects))}.{name}.")


def holder_of(group: Any, name: str) -> Any:
    """The group itself, but for the ``delay`` of Synapses, which is that of their ``on_pre``."""
    paths = vars(group).get("_pathways", []) if name == "delay" else []
    return next((path for path in paths if path.objname == "pre"), group)


def is_plain_code(runner: BrianObject) -> bool:
    """Whether it runs statements on each neuron, as ``run_regularly`` does."""
    return type(runner) in (CodeRunner, SubexpressionUpdater) and runner.template == "stateupdate"


def is_events(variable: Variable) -> bool:
    """Whether it lists a step's spikes, or other events."""
    return variable.name.startswith("_") and variable.name.endswith("space")


def _make(call: Call, device: Sandbox) -> tuple[Network, Model | None, Any]:
    """The network, the group if a class makes one, and what its ``add_objects`` touched."""
    maker, arguments, touched = call.maker, dict(call.arguments), set[ArrayVariable]()
    if not is_class(maker):
        if call.dt is not None:
            device.defaultclock.dt = call.dt * second
        network = maker(**arguments)
        if not isinstance(network, Network):
            problem = f"returns {type(network).__name__}. End it with return Network(...)."
            raise InputError(f"the function {maker.__name__} {problem}")
        if get_device() is not device:
            raise InputError("it calls set_device. Drop that, and choose a backend for the run.")
        return network, None, touched

    def add_objects() -> None:
        device.touched, group.parameters_read = touched, False
        maker.add_objects(group)
        device.touched, reads[:] = set(), [group.parameters_read]

    group: Any = maker.__new__(maker)
    reads = [False]
    vars(group)["add_objects"] = add_objects
    if call.dt is not None:
        arguments["dt"] = call.dt * second
    maker.__init__(group, **arguments)
    del vars(group)["add_objects"]
    return Network(group, name="network"), group, None if reads[0] else touched


def _built_again(
    call: Call, outside: Globals, namespace: Mapping[str, Any], fingerprint: str
) -> Build:
    put_globals(outside)
    logging.disable(logging.WARNING)  # the first build has given Brian2's warnings
    try:
        build = Build(call, namespace)
    finally:
        logging.disable(logging.NOTSET)
    if build.fingerprint != fingerprint:
        raise InputError(
            "comes out differently in a worker process. Let it depend only on its own module, its "
            "arguments, and the generators that Brian2's seed() reaches.",
            ("model",),
        )
    return build


def _arguments(call: Call) -> dict[str, Any]:
    bound = inspect.signature(call.maker).bind_partial(**call.arguments)
    bound.apply_defaults()
    return bound.arguments


def _looked_up(group: Group, names: list[str], namespace: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return group.resolve_all(names, namespace, user_identifiers=set())
    except KeyError as error:
        raise InputError(
            f"in {group.name}: {error.args[0]} Make it a parameter or an argument of the model, "
            "or give it in the object's namespace."
        ) from None


def _ends(synapses: Any) -> list[Subgroup]:
    """The subgroups that Synapses join, which a network need not hold."""
    ends = [vars(synapses).get(end) for end in ("source", "target")]
    return [end for end in ends if isinstance(end, Subgroup)]


def _is_salt(part: BrianObject) -> bool:
    return isinstance(part, NoiseSalt)


def _is_timed(found: Any) -> bool:
    return isinstance(found, TimedArray)


def _tells_of_dt(line: str) -> bool:
    return line.startswith(("  N = ", "  dt = "))


def _compact(variable: ArrayVariable) -> Any:
    """A variable's values, or their one number if they are all the same."""
    values = variable.get_value()
    return values if not values.size or (values != values[0]).any() else values[0].item()
