"""Code objects that work through a group's trials, on every target."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from brian2 import CodeRunner, Function, Group, get_device
from brian2.codegen.runtime.cython_rt import CythonCodeObject
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.codegen.translation import get_identifiers_recursively
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.core.variables import Variables
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.devices.device import RuntimeDevice
from brian2.groups.neurongroup import StateUpdater

from brian_dendmem.codegen import TEMPLATE_CONSTANTS, noise
from brian_dendmem.codegen.cython import CythonCode
from brian_dendmem.errors import InputError


class CppCode(CPPStandaloneCodeObject):
    """Brian2's C++ code object, with the package's templates."""

    templater = CPPStandaloneCodeObject.templater.derive(
        __package__, env_globals=TEMPLATE_CONSTANTS
    )


def code_class(group: Any) -> Any:
    """The class of code object that serves `group` on the active device."""
    native = get_device().code_object_class(group.codeobj_class)
    if native.__module__.startswith("brian2cuda"):
        from brian_dendmem.codegen.cuda import CudaCode

        return CudaCode
    ours = {
        CPPStandaloneCodeObject: CppCode,
        CythonCodeObject: CythonCode,
        NumpyCodeObject: NumpyCodeObject,
    }
    if native not in ours:
        raise InputError(f"{native.__name__} is not supported. Use numpy, Cython, C++ or CUDA.")
    return ours[native]


def check_device() -> None:
    """Raise at once if the active device cannot work here."""
    if type(get_device()).__module__.startswith("brian2cuda"):
        from brian_dendmem.codegen.cuda import prepare_device

        prepare_device(get_device())


def header_function(name: str, in_numpy: Any, arguments: list[str], **options: Any) -> Function:
    """A function of plain numbers that the headers define as ``dendmem_<name>``."""
    function = Function(
        in_numpy, arg_units=[1] * len(arguments), arg_types=arguments, return_unit=1, **options
    )
    function.implementations.add_implementation("numpy", in_numpy)
    for target in ("cpp", "cuda"):
        function.implementations.add_implementation(target, "", name=f"dendmem_{name}")
    types = ", ".join("int64_t" if kind == "integer" else "double" for kind in arguments)
    declaration = f"cdef extern from *:\n    double dendmem_{name}({types})"
    function.implementations.add_implementation("cython", declaration, name=f"dendmem_{name}")
    return function


_FUNCTIONS = {
    "exp": header_function("exp", np.exp, ["any"], sympy_func=DEFAULT_FUNCTIONS["exp"].sympy_func),
    "_gate": header_function("gate", lambda c, x: 1 / (1 + c * np.exp(x)), ["any"] * 2),
    "_where": header_function("where", lambda x, a, b: np.where(x > 0, a, b), ["any"] * 3),
    "_uniform": header_function("uniform", noise.uniform, ["integer"] * 3),
}


class TrialCode(CodeRunner):
    """Abstract code for a group made of trials, which reads per-trial values once per trial.

    The group has `trials`, `parts`, `trial_values`, ``_first_trial`` and ``_end_trial``. Where a
    trial has several parts, such as rings, the templates treat each as a trial of its own.
    On the compiled targets, ``exp`` is the vectorising one of ``exp.h``.
    """

    follows_tiles = True  # works on the current range of trials alone
    derives_from_parameters = False  # if so, it need run only after they change
    kernel: ClassVar[str] = "trials"  # the template on compiled targets
    headers: ClassVar[tuple[str, ...]] = ()
    arrays: ClassVar[tuple[str, ...]] = ()  # what the template uses
    by_trial: ClassVar[bool] = False  # whether the template has work of its own for each trial
    reads: ClassVar[tuple[str, ...]] = ()  # per-trial values that the template uses

    template_kwds: Any

    def __init__(self, group: Any, code: str, name: str, when: str, order: int = 0) -> None:
        # An empty user code spares scripts a warning for each name that they share with a model.
        super().__init__(
            group,
            "stateupdate",
            code,
            user_code="",
            clock=group.clock,
            when=when,
            order=order,
            name=f"{group.name}_{name}",
            check_units=False,
        )
        self._storage: dict[str, np.ndarray] = {}

    def numpy_step(self) -> None:
        """What the template does before the abstract code, for the numpy target."""

    def template_values(self) -> dict[str, Any]:
        """Constants for the template."""
        return {}

    def array(self, name: str) -> Any:
        """The storage of one of the group's variables, in runtime mode."""
        if (found := self._storage.get(name)) is None:
            variable = self.group.variables[name]
            found = variable.get_value()
            if not variable.dynamic:
                self._storage[name] = found
        return found

    def update_abstract_code(self, run_namespace: Mapping[str, Any]) -> None:
        self.codeobj_class = code_class(self.group)
        self.variables = Variables(self)
        for name, function in _FUNCTIONS.items():
            self.variables._add_variable(name, function)
        if self.codeobj_class is NumpyCodeObject:
            self.template, self.needed_variables, self.template_kwds = "stateupdate", [], None
            return

        group = self.group
        trial_values, read = {}, {}
        generator = self.codeobj_class.generator_class
        used = get_identifiers_recursively([self.abstract_code], group.variables) | set(self.reads)
        for name, index in group.trial_values.items():
            if name not in used:
                continue
            # Brian2 then treats the name as a scalar, and moves its arithmetic out of the loop.
            variable = group.variables[name]
            self.variables.add_auxiliary_variable(name, variable.dim, variable.dtype, scalar=True)
            self.variables.add_reference(f"_stored_{name}", group, name, index="_idx")
            trial_values[name] = (variable, index)
        for name in self.reads:
            index = group.trial_values.get(name, 0)
            read[name] = f"{generator.get_array_name(group.variables[name])}[{index}]"
        codes = [self.abstract_code, *(getattr(group.variables.get(n), "expr", "") for n in used)]
        self.template = self.kernel
        self.needed_variables = [
            *("_first_trial", "_end_trial", *self.arrays, *self.reads, *trial_values),
            *(f"_stored_{name}" for name in trial_values),
        ]
        self.template_kwds = {
            "headers": ("common.h", "exp.h", "noise.h", *self.headers),
            "trial_size": len(group) // (group.trials * group.parts),
            "by_trial": self.by_trial or bool(trial_values),
            "trial_values": trial_values,
            "parts": group.parts,
            "read": read,
            "only_float_division": not any("%" in code or "//" in code for code in codes),
            **self.template_values(),
        }

    def run(self) -> None:
        if self.codeobj_class is NumpyCodeObject:
            self.numpy_step()
        super().run()


class TrialUpdater(TrialCode):
    """Takes the place of a NeuronGroup's state updater."""

    def __init__(self, group: Any, replaced: StateUpdater) -> None:
        super().__init__(group, "", "step", when="groups", order=group.order)
        self.integrator = replaced

    def template_values(self) -> dict[str, Any]:
        return {"seeded": self.group._seeded}

    def numpy_noise(self, sigma: np.ndarray) -> None:
        """Fill ``z``, given each trial's sigma as a column."""
        z = self.array("z").reshape(len(self.array("_noise_key")), -1)
        if not (noisy := np.count_nonzero(sigma)):
            z.fill(0)
            return
        if z.size < 4096 and not self.group._seeded:  # too few to repay our generator's 130 calls
            z[:] = np.random.standard_normal(z.shape)
        else:
            keys = self.array("_noise_key") + self.array("_noise_salt")
            # Without a seed the salt alone changes, so that seed() repeats the noise at any time.
            step = self.array("t_in_timesteps")[0] if self.group._seeded else 0
            z[:] = noise.normals(keys, step, z.shape[1])
        if noisy < sigma.size:
            z *= sigma != 0

    def integration_code(self, run_namespace: Mapping[str, Any]) -> str:
        """The abstract code of one step."""
        self.integrator.update_abstract_code(run_namespace)
        return self.integrator.abstract_code

    def update_abstract_code(self, run_namespace: Mapping[str, Any]) -> None:
        self.abstract_code = self.integration_code(run_namespace)
        super().update_abstract_code(run_namespace)


class NoiseSalt(Group):
    """Draws each step's noise keys from Brian2's generator, so that they obey ``seed()``."""

    add_to_magic_network = False

    def __init__(self, group: Any) -> None:
        super().__init__(clock=group.clock, when="before_groups", name=f"{group.name}_noise")
        self._N, self.codeobj_class = 1, None
        self.variables = Variables(self)
        self.variables.add_constant("N", 1)
        self.variables.add_reference("_noise_salt", group)
        in_runtime = isinstance(get_device(), RuntimeDevice)
        self._salt = self.variables["_noise_salt"].get_value() if in_runtime else np.zeros(1)
        self._enable_group_attributes()
        if not in_runtime:
            code = "_noise_salt = floor(rand() * 9007199254740992.0)"
            self.run_regularly(code, when="before_groups", name=f"{self.name}_salt")

    def run(self) -> None:
        self._salt[0] = np.random.random() * 2**53
