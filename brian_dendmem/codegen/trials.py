"""Code objects that work through a group's trials, on every target."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from brian2 import CodeRunner, Function, Group, get_device
from brian2.codegen.runtime.cython_rt import CythonCodeObject
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject
from brian2.core.functions import DEFAULT_FUNCTIONS
from brian2.core.variables import Variables
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.devices.device import RuntimeDevice
from brian2.groups.neurongroup import StateUpdater

from brian_dendmem.codegen import TEMPLATE_CONSTANTS, noise
from brian_dendmem.codegen.cython import CythonCode
from brian_dendmem.codegen.usage import NOISE, assigned, is_used, names_used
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


def _clip(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


_FUNCTIONS = {
    "exp": header_function("exp", np.exp, ["any"], sympy_func=DEFAULT_FUNCTIONS["exp"].sympy_func),
    "_where": header_function("where", lambda x, a, b: np.where(x > 0, a, b), ["any"] * 3),
    "_between": header_function("between", _clip, ["any"] * 3),
    "_uniform": header_function("uniform", noise.uniform, ["integer"] * 3),
}


class TrialCode(CodeRunner):
    """Abstract code for a group made of equal blocks, such as rings, that do not touch each other.

    It works on the blocks from the group's ``_first_block`` to its ``_end_block``. Of the
    variables in the group's set `uniform`, it reads only the first value in each block.
    On the compiled targets, ``exp`` is the vectorising one of ``exp.h``.
    """

    kernel: ClassVar[str] = "trials"  # the template on compiled targets
    headers: tuple[str, ...] = ()
    arrays: tuple[str, ...] = ()  # what the template uses
    by_block: ClassVar[bool] = False  # whether the template has work of its own for each block
    reads: ClassVar[tuple[str, ...]] = ()  # values, one for each block, that the template uses

    abstract_code: Any
    user_code: Any
    template_kwds: Any

    def __init__(
        self, group: Any, code: str, name: str, when: str, order: int = 0, clock: Any = None
    ) -> None:
        super().__init__(
            group,
            "stateupdate",
            code,
            clock=clock or group.clock,
            when=when,
            order=order,
            name=f"{group.name}_{name}",
            check_units=False,
        )
        self.code = code
        self._storage: dict[str, np.ndarray] = {}

    def pieces(self, run_namespace: Mapping[str, Any]) -> dict[str, str]:
        """The abstract code: ``main``, and what else the template has a place for."""
        return {"main": self.code}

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
        group = self.group
        self.codeobj_class = code_class(group)
        self.variables = Variables(self)
        for name, function in _FUNCTIONS.items():
            self.variables._add_variable(name, function)
        pieces = self.pieces(run_namespace)
        # An empty user code spares scripts a warning for each name that they share with a model.
        if self.codeobj_class is NumpyCodeObject:
            self.template, self.needed_variables, self.template_kwds = "stateupdate", [], None
            self.abstract_code, self.user_code = pieces["main"], ""
            return

        self.abstract_code, self.user_code = pieces, dict.fromkeys(pieces, "")
        code = "\n".join(pieces.values())
        used = names_used(code, group.variables) | set(self.reads)
        uniform = {name: group.variables[name] for name in sorted(group.uniform & used)}
        uniform = {name: each for name, each in uniform.items() if name not in assigned(code)}
        for name, variable in uniform.items():
            # Brian2 then treats the name as a scalar, and moves its arithmetic out of the loop.
            self.variables.add_auxiliary_variable(name, variable.dim, variable.dtype, scalar=True)
            self.variables.add_reference(f"_stored_{name}", group, name, index="_idx")
        pointer = self.codeobj_class.generator_class.get_array_name
        read = {
            name: f"{pointer(variable)}[{0 if variable.scalar else '_first'}]"
            for name, variable in ((name, group.variables[name]) for name in self.reads)
        }
        codes = [code, *(getattr(group.variables.get(name), "expr", "") for name in used)]
        self.template = self.kernel
        self.needed_variables = [
            *("_first_block", "_end_block", *self.arrays, *self.reads, *uniform),
            *(f"_stored_{name}" for name in uniform),
        ]
        self.template_kwds = {
            "headers": ("common.h", "exp.h", "noise.h", *self.headers),
            "pieces": list(pieces),
            "block_size": group.block_size,
            "by_block": self.by_block or bool(uniform),
            "uniform": uniform,
            "read": read,
            "only_float_division": not any("%" in each or "//" in each for each in codes),
            **self.template_values(),
        }

    def run(self) -> None:
        if self.codeobj_class is NumpyCodeObject:
            self.numpy_step()
        super().run()


def add_block_range(group: Group, blocks: int) -> None:
    """Give a group the range of blocks on which its `TrialCode` works: all, until it is changed."""
    group.variables.add_array("_first_block", 1, dtype=np.int32, scalar=True)
    group.variables.add_array("_end_block", 1, dtype=np.int32, scalar=True, values=blocks)


class Tuning(NamedTuple):
    """How many trials a kernel likes side by side. It changes the speed, never the numbers."""

    batch: int  # in one program
    tile: int  # of those, taken through many steps at one go
    gpu_batch: int  # in one program on a GPU with enough memory
    lanes: int  # in one vector
    seconds: float  # roughly, for one trial's step in C++


class TrialUpdater(TrialCode):
    """Takes the place of a NeuronGroup's state updater, and draws its noise."""

    needs: tuple[str, ...] = ()  # what it uses besides the differential equations

    def __init__(self, group: Any, replaced: StateUpdater) -> None:
        super().__init__(group, "", "step", when="groups", order=group.order)
        self.integrator = replaced
        self.draws_always = False

    @staticmethod
    def tuning(neurons: int) -> Tuning:
        """For trials of this many neurons."""
        raise NotImplementedError

    def lay_out(self) -> None:
        """Arrange the group's arrays, once they are on their device."""
        self._storage.clear()

    def serve_tiles(self) -> None:
        """Speed up, given that only `TrialCode` will use the group."""

    def after_changes(self) -> list[TrialCode]:
        """Code that the caller promises to run whenever it has set a parameter."""
        return []

    def needs_z(self) -> bool:
        """Whether ``z`` has a use while ``sigma`` is zero."""
        group = self.group
        texts = (eq.expr.code for eq in group.equations.values() if eq.expr is not None)
        return "z" in names_used("\n".join(texts), {}, NOISE) or is_used(group.variables["z"])

    def template_values(self) -> dict[str, Any]:
        return {"seeded": self.group.seeded, "draws_always": int(self.draws_always)}

    def numpy_noise(self, sigma: np.ndarray) -> None:
        """Fill ``z``, given each block's sigma as a column."""
        z = self.array("z").reshape(len(self.array("_noise_key")), -1)
        if not (noisy := sigma.size if self.draws_always else np.count_nonzero(sigma)):
            z.fill(0)
            return
        if z.size < 4096 and not self.group.seeded:  # too few to repay our generator's 130 calls
            z[:] = np.random.standard_normal(z.shape)
        else:
            keys = self.array("_noise_key") + self.array("_noise_salt")
            # Without a seed the salt alone changes, so that seed() repeats the noise at any time.
            step = self.array("t_in_timesteps")[0] if self.group.seeded else 0
            z[:] = noise.normals(keys, step, z.shape[1])
        if noisy < sigma.size:
            z *= sigma != 0

    def update_abstract_code(self, run_namespace: Mapping[str, Any]) -> None:
        self.draws_always = self.needs_z()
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
