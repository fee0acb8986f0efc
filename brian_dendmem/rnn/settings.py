"""What decides a trained network. The defaults are the paper's."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from brian_dendmem.errors import InputError, unknown
from brian_dendmem.parameters.frozen import Frozen
from brian_dendmem.tasks import CONDITIONS

# The location that each extra head holds through the delays, as an attribute of `Trials`.
HEADS = {
    "overwrite": ("target",),
    "ordinal": ("first", "second"),
    "preallocate": ("target", "distractor"),
}
ARCHITECTURES = tuple(HEADS)
RICH_GAIN = 1.0  # the paper calls gains up to this rich, and larger ones lazy

_MOST_STATES = 2**20  # batch times units: a step then holds about 2 GB


def _architecture(name: Any) -> str:
    spelled = str(name).strip().lower().replace("-", "").replace("_", "")
    if spelled not in HEADS:
        raise unknown("architecture", name, HEADS)
    return spelled


Architecture = Annotated[str, BeforeValidator(_architecture)]
Gain = Annotated[float, Field(ge=0, le=100)]
Steps = Annotated[int, Field(ge=0, le=10_000_000)]


class Recipe(Frozen):
    """The settings that all networks of a sweep share.

    Attributes
    ----------
    units : int
        The number N of GRU units.
    batch : int
        Trials in a step: the sixteen conditions, equally often.
    learning_rate : float
        Adam's step size.
    noise : float
        The standard deviation of the noise on every input, at every time step.
    orthogonality : float
        The weight (lambda) of the two heads' overlap in the loss.
    max_overlap : float
        A two-head network stops only once its heads overlap less than this.
    max_steps : int
        A network that has not met the stopping rule by this step is flagged.
    check_every : int
        Steps between two checks of the stopping rule, and two points of the training curves.
    checkpoints : int
        How many sets of weights to keep, spread from step 0 to the stop.
    """

    units: int = Field(128, ge=2, le=2048)
    batch: int = Field(128, ge=1, le=4096)
    learning_rate: float = Field(0.001, gt=0)
    noise: float = Field(0.01, ge=0, le=100)
    orthogonality: float = Field(0.001, ge=0)
    max_overlap: float = Field(0.001, gt=0)
    max_steps: Steps = 10_000
    check_every: int = Field(10, ge=1, le=100)
    checkpoints: int = Field(16, ge=2, le=1000)

    @model_validator(mode="after")
    def _check_recipe(self) -> Self:
        if self.batch % len(CONDITIONS):
            problem = f"must be a multiple of the task's {len(CONDITIONS)} conditions"
            raise InputError(f"{problem}, such as 16 or 128, but is {self.batch}", ("batch",))
        if self.batch * self.units > _MOST_STATES:
            problem = f"times units is over {_MOST_STATES:,}. Lower one of them."
            raise InputError(problem, ("batch",))
        self.require_checked(self.max_steps, "max_steps")
        return self

    def require_checked(self, step: int, *key: str) -> None:
        """Raise unless training can pause at `step`."""
        if step % self.check_every:
            problem = f"must be a multiple of check_every ({self.check_every}), but is {step}"
            raise InputError(problem, key)

    def recipe(self) -> dict[str, Any]:
        """The shared settings, by name."""
        return {name: getattr(self, name) for name in Recipe.model_fields}


class Settings(Recipe):
    """One network: a `Recipe`, and the following.

    Attributes
    ----------
    architecture : str
        "overwrite" has one auxiliary head, for the target. "ordinal" has heads for the first and
        the second location, and "preallocate" for the target and the distractor.
    gain : float
        The paper's k: recurrent weights start with a standard deviation of k / sqrt(N).
    seed : int
        Decides the first weights and all noise.
    continue_to : int
        Train at least to this step, even past the stop, and keep the weights there too.
    """

    architecture: Architecture = "overwrite"
    gain: Gain = 1.0
    seed: int = Field(0, ge=0, lt=2**32)
    continue_to: Steps = 0

    @model_validator(mode="after")
    def _check_continuation(self) -> Self:
        self.require_checked(self.continue_to, "continue_to")
        return self

    @property
    def name(self) -> str:
        """Such as ``overwrite-k0.2-seed3``."""
        return f"{self.architecture}-k{self.gain:.12g}-seed{self.seed}"
