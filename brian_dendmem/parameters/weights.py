"""Weights: profiles over distance, and explicit matrices."""

import base64
import io
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from brian_dendmem import limits
from brian_dendmem.errors import InputError, under, unknown
from brian_dendmem.parameters.arithmetic import Names, evaluate, substitute
from brian_dendmem.parameters.frozen import Frozen, plain
from brian_dendmem.parameters.matrix_files import UNREADABLE, read_matrix, read_sparse
from brian_dendmem.parameters.units import require_dimension
from brian_dendmem.result_files import as_path

if TYPE_CHECKING:
    from scipy.sparse import coo_array

Array = NDArray[np.float64]


class Feedback(NamedTuple):
    """What Eqs. 25 and 46 need to know of a model, per unit of distance.

    On the ring, distance is in degrees. In the autapse it is the dendrite's index.
    """

    T_up: float
    gain: float  # feedback per unit of distance switched on: beta, or 2 beta n/360
    inhibition: float  # w_inh n/360
    is_ring: bool

    def gamma(self, width: float) -> float:
        """Eq. 42's factor, for a Gaussian stimulus whose SD is `width` degrees."""
        return 1 + self.inhibition * width * float(np.sqrt(2 * np.pi))

    def shape(self, x: Array, width: float) -> Array:
        """R(x), the bump's shape; the autapse has none."""
        return np.exp(-(x**2) / (2 * width**2)) if self.is_ring else np.ones_like(x)

    def design(self, x: Array, stimulus_for: Callable[[Array], Array], width: float) -> Array:
        """Eqs. 25 and 46: the weights at `x` that store memory m for ``stimulus_for(m)``."""
        gamma, feedback = self.gamma(width), self.gain * x
        with np.errstate(divide="ignore", over="ignore"):
            needed = self.shape(x, width) * (feedback + stimulus_for(feedback / gamma))
            return gamma * self.T_up / needed


class Weights(Frozen):
    """Base of every kind of weights.

    Parameters
    ----------
    asymmetry : float
        Scales weights by 1 + asymmetry where the target lies at a larger angle than the source,
        and by 1 - asymmetry on the other side.
    jitter : float
        Coefficient of variation of a log-normal factor, of mean 1, drawn for each synapse.
    seed : int
        Seeds the jitter.
    """

    kind: ClassVar[str]
    designed: ClassVar[bool] = False  # whether the values depend on the model's other parameters

    asymmetry: float = Field(0.0, ge=-1, le=1)
    jitter: float = Field(0.0, ge=0, le=10)
    seed: int = Field(0, ge=0)

    @classmethod
    def completed(cls, value: Any, default: Any) -> Any:
        """A mapping without a kind changes the default weights."""
        if isinstance(value, Mapping) and "kind" not in value and default is not None:
            return {**plain(default), **value}
        return value

    @classmethod
    def parse(cls, values: Any, names: Names) -> Any:
        """Accept a `Weights`, a mapping with a kind, a function of distance or a matrix."""
        if isinstance(values, Weights):
            return values
        if callable(values):
            return Function(points=Points(values, {}))
        if isinstance(values, str):
            values = {"kind": values}
        if not isinstance(values, Mapping):
            return Matrix.of(values)
        rest = dict(values)
        if (kind := rest.pop("kind", None)) is None:
            raise InputError(f"is missing. Choose from: {', '.join(KINDS)}.", ("kind",))
        if not isinstance(kind, str) or kind not in KINDS:
            raise unknown("kind of weights", kind, KINDS, ("kind",))
        return KINDS[kind].from_keys(rest, names)

    @classmethod
    def portable(cls, value: Any, default: Any = None) -> Any:
        """Unevaluated weights as plain data, with any file read."""
        value = cls.completed(value, default)
        if not isinstance(value, Mapping):
            value = cls.parse(value, {})
        elif value.get("kind") == Matrix.kind:
            source = {key: value[key] for key in Matrix.SOURCES if key in value}
            rest = {key: item for key, item in value.items() if key not in source}
            value = {**rest, "data": Matrix.from_keys(source, {}).data}
        value = plain(value)
        if isinstance(points := value.get("points"), Points):  # its own, as it may read more
            value["points"] = Points(points.function, points.known)
        return value

    @classmethod
    def from_keys(cls, values: dict[str, Any], names: Names) -> Self:
        """Build this kind from the keys that stand beside ``kind``."""
        return cls(**cls.evaluated(values, names))

    def plain(self) -> dict[str, Any]:
        """Every value of this kind, and the optional ones that are in use."""
        optional = Profile.model_fields
        own = {name: plain(value) for name, value in self if name not in optional}
        return {"kind": self.kind, **own, **super().plain()}


class Profile(Weights):
    """Weights that depend on distance alone, and are zero beyond `max_distance` if one is given."""

    max_distance: float | None = Field(None, ge=0)

    def formula(self, d: Array, circuit: Feedback | None) -> Array:
        """The weights at distances `d`, before `max_distance` applies."""
        raise NotImplementedError

    def at(self, d: Array, circuit: Feedback | None = None) -> Array:
        """The weights at distances `d`. Designed weights need the model's `circuit`."""
        d = np.asarray(d, dtype=float)
        near = (
            np.full(d.shape, True) if self.max_distance is None else d <= self.max_distance + 1e-9
        )
        w = np.zeros(d.shape)
        with np.errstate(all="ignore"):
            w[near] = self.formula(d[near], circuit)
        bad = ~(np.isfinite(w) & (w >= 0))
        if bad.any():
            raise InputError(
                f"must be finite and not negative, but are {w[bad][0]:g} at distance "
                f"{d[bad][0]:g}. Change the profile, or cut it with max_distance."
            )
        return w


class PowerLaw(Profile):
    """``scale / (distance + offset) ** power``. The defaults are the paper's ring."""

    kind = "power_law"
    scale: float = Field(18.0, ge=0)
    offset: float = Field(2.0, gt=0)
    power: float = 2.0

    def formula(self, d: Array, circuit: Feedback | None) -> Array:
        return self.scale / (d + self.offset) ** self.power


class Gaussian(Profile):
    """``scale * exp(-distance**2 / (2 * width**2))``."""

    kind = "gaussian"
    scale: float = Field(1.0, ge=0)
    width: float = Field(10.0, gt=0)

    def formula(self, d: Array, circuit: Feedback | None) -> Array:
        return self.scale * np.exp(-(d**2) / (2 * self.width**2))


class Linear(Profile):
    """Weights designed so that memory = slope * (stimulus - threshold): Eqs. 29 and 51.

    `width` is the stimulus's SD in degrees. As in the paper, the weights are zero from the
    distance at which the formula stops falling.
    """

    kind = "linear"
    designed = True
    slope: float = Field(0.5, gt=0)
    threshold: float = Field(1.2, gt=0)
    width: float = Field(10.0, gt=0)

    def formula(self, d: Array, circuit: Feedback | None) -> Array:
        if circuit is None:
            raise InputError("linear weights are designed for a model. Pass its circuit.")
        w = circuit.design(d, lambda memory: memory / self.slope + self.threshold, self.width)
        return np.where(d <= d[np.argmin(w)], w, 0.0)


class Formula(Profile):
    """Arithmetic in the distance ``d``, such as ``"18 / (d + 2)**2"``."""

    kind = "formula"
    expression: str

    @classmethod
    def from_keys(cls, values: dict[str, Any], names: Names) -> Self:
        if "expression" in values:
            others = {name: value for name, value in names.items() if name != "d"}
            values = {**values, "expression": substitute(str(values["expression"]), others)}
        return super().from_keys(values, names)

    def formula(self, d: Array, circuit: Feedback | None) -> Array:
        with under("expression"):
            return require_dimension(evaluate(self.expression, {"d": d}), 1)


class Table(Profile):
    """Weights at distances 0, `spacing`, 2 `spacing`, ...: linear between, zero beyond the last."""

    kind = "table"
    values: tuple[float, ...] = Field(min_length=1)
    spacing: float = Field(1.0, gt=0)

    def formula(self, d: Array, circuit: Feedback | None) -> Array:
        position = d / self.spacing
        position = np.where(
            np.isclose(position, position.round(), 0, 1e-9), position.round(), position
        )
        return np.interp(position, np.arange(len(self.values)), self.values, right=0.0)


class Points:
    """A function's weights, each read from it once. Without the function, there are no more."""

    def __init__(self, function: Callable[[Any], Any] | None, known: Mapping[float, float]) -> None:
        self.function, self.known = function, dict(known)

    def __reduce__(self) -> tuple[Any, ...]:
        return Points, (None, self.known)

    def __call__(self, distance: np.float64) -> float:
        if (key := round(float(distance), 9)) not in self.known:
            if self.function is None:
                raise InputError(
                    f"come from a function, and were kept only at the distances then in use, which "
                    f"{distance:g} is not. Give the function again, or a formula."
                )
            self.known[key] = float(self.function(distance))
        return self.known[key]


class Function(Profile):
    """Any Python function of one distance. In YAML, its `points` are [distance, weight]."""

    kind = "function"
    points: Points

    @classmethod
    def evaluated(cls, values: Mapping[str, Any], names: Names) -> dict[str, Any]:
        rest = {key: value for key, value in values.items() if key != "points"}
        points = values.get("points")
        if not isinstance(points, Points | None):
            try:
                points = Points(None, {float(d): float(w) for d, w in points})
            except TypeError, ValueError:
                raise InputError("expected pairs of distance and weight", ("points",)) from None
        return {**super().evaluated(rest, names), "points": points}

    def formula(self, d: Array, circuit: Feedback | None) -> Array:
        return np.array(list(map(self.points, d)), dtype=float)


def exported(value: Any) -> Any:
    """Plain data, with each function of distance as the points that have been read from it."""
    if isinstance(value, dict):
        return {key: exported(item) for key, item in value.items()}
    return sorted(map(list, value.known.items())) if isinstance(value, Points) else value


class Matrix(Weights):
    """One weight per pair: entry (i, j) is from neuron j onto neuron i. Build it with `of`.

    `data` holds the matrix as text, so that a protocol or result that uses it stands alone.
    """

    kind = "matrix"
    SOURCES: ClassVar = ("file", "values", "data")
    data: str = Field(repr=False)

    @classmethod
    def of(cls, matrix: Any, **options: Any) -> Self:
        """From an array, nested lists or a SciPy sparse matrix."""
        from scipy import sparse

        try:
            if not sparse.issparse(matrix):
                if np.asarray(matrix).dtype.kind in "UO":  # as YAML gives it
                    matrix = np.asarray(matrix, dtype=float)
                matrix = np.asanyarray(matrix).astype(float, casting="same_kind", copy=False)
                require_dimension(matrix, 1)
                matrix = sparse.csr_array(np.asarray(matrix))
            entries = _checked(matrix.astype(float, casting="same_kind")).tocsr()
        except InputError:
            raise
        except TypeError, ValueError:
            raise InputError("expected a kind of weights, a function or a matrix") from None
        indices = entries.indices.astype(np.int32), entries.indptr.astype(np.int32)
        entries = sparse.csr_array((entries.data, *indices), shape=entries.shape)
        buffer = io.BytesIO()
        sparse.save_npz(buffer, entries, compressed=False)
        return cls(data=base64.b64encode(buffer.getvalue()).decode(), **options)

    @classmethod
    def from_keys(cls, values: dict[str, Any], names: Names) -> Self:
        options = {key: value for key, value in values.items() if key not in ("file", "values")}
        if len(values.keys() & cls.SOURCES) != 1:
            raise InputError("a matrix needs either a file or values. Give one of them.")
        options = cls.evaluated(options, names)
        if "file" in values:
            with under("file"):
                return cls.of(read_matrix(as_path(str(values["file"]))), **options)
        return cls.of(values["values"], **options) if "values" in values else cls(**options)

    def entries(self) -> coo_array:
        """The matrix, in sparse form."""
        return _decoded(self.data)


def _checked(matrix: Any) -> Any:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"must be a square matrix, but has the shape {matrix.shape}")
    if matrix.shape[0] > limits.NEURONS:
        raise InputError(f"is over {limits.NEURONS:,} neurons wide. Use a smaller ring.")
    if matrix.nnz > limits.SYNAPSES:
        raise InputError(f"has over {limits.SYNAPSES:,} entries. Use a sparser matrix.")
    entries = matrix.tocoo()
    bad = np.flatnonzero(~(np.isfinite(entries.data) & (entries.data >= 0)))
    if bad.size:
        raise InputError(
            f"must be finite and not negative, but entry ({entries.row[bad[0]]}, "
            f"{entries.col[bad[0]]}) is {entries.data[bad[0]]:g}. "
            "Inhibition is given as positive numbers, in w_inh and inhibition."
        )
    entries.sum_duplicates()
    return entries


@lru_cache(maxsize=2)
def _decoded(data: str) -> coo_array:
    try:
        matrix = read_sparse(io.BytesIO(base64.b64decode(data))).astype(float, casting="same_kind")
    except UNREADABLE:
        raise InputError("is damaged. Give the matrix as a file instead.", ("data",)) from None
    return _checked(matrix)


KINDS: dict[str, type[Weights]] = {
    kind.kind: kind for kind in (PowerLaw, Gaussian, Linear, Formula, Table, Function, Matrix)
}
