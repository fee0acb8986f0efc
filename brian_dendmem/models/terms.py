"""Equations from a file: screened, read one by one, and made into a subclass.

Brian2's parser takes any Python expression, and evaluates units and powers. So text from a file
must first prove to be plain arithmetic.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

from brian2 import Equations, second
from brian2.equations.equations import EQUATION, EquationError
from brian2.equations.unitcheck import check_dimensions
from brian2.units.fundamentalunits import DimensionMismatchError

from brian_dendmem import limits
from brian_dendmem.errors import InputError, Key, shorten, suggestion
from brian_dendmem.models.base import Model
from brian_dendmem.models.term_checks import is_free
from brian_dendmem.parameters.model import ModelParameters

_FORMS = "Write dx/dt = ... : unit, x = ... : unit or x : unit, with 1 for no unit."
_STATEMENT = re.compile(r"[^:]*(?::.*|\Z)")  # as far as the end of the line that has its unit
_STRANGE = re.compile(r"[^\w\s.,:=<>!()*/%+-]|(?<!\w)_", re.ASCII)
_UNIT_POWER = re.compile(r"\*\*(?! *-?[0-9](\.[0-9]+)? *($|/|\*(?!\*)))")
_ARITHMETIC = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Call, ast.Name, ast.Constant, ast.Load),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.USub, ast.UAdd),
    *(ast.And, ast.Or, ast.Not, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
)
_FLAGS = {
    "differential equation": ["unless refractory"],
    "parameter": ["constant", "shared"],
    "subexpression": ["shared", "constant over dt"],
}


class Term(NamedTuple):
    """One equation, and where it stands under ``extra``."""

    name: str
    text: str
    key: Key


def read_terms(extra: Any) -> tuple[Term, ...]:
    """The equations in a text, or in a list of texts of which the later redefine the earlier."""
    parts = {(k,): text for k, text in enumerate(extra)} if isinstance(extra, list) else {(): extra}
    terms: dict[str, Term] = {}
    for key, text in parts.items():
        if not isinstance(text, str):
            problem = "expected equations as text. Quote them, or write | and put them below."
            raise InputError(problem, ("extra", *key))
        terms.update({term.name: term for term in _read(text, ("extra", *key))})
    return tuple(terms.values())


@lru_cache(maxsize=32)
def _read(text: str, key: Key) -> tuple[Term, ...]:
    if len(text) > limits.EQUATIONS_CHARACTERS:
        raise InputError(f"is over {limits.EQUATIONS_CHARACTERS:,} characters. Use a class.", key)
    text, terms = re.sub("#.*", "", text), dict[str, Term]()
    for found in _STATEMENT.finditer(text):
        if statement := " ".join(found[0].split()):
            line = text.count("\n", 0, found.end() - len(found[0].lstrip())) + 1
            term = Term("", statement, (*key, f"line {line}"))
            with _blaming(term):
                name = _screened(statement)
                if name in terms:
                    raise InputError(f"{name} is defined twice. Keep one.")
                Equations(statement).check_flags(_FLAGS)
            terms[name] = term._replace(name=name)
    return tuple(terms.values())


def _screened(statement: str) -> str:
    """The name that `statement` defines, if it holds nothing but arithmetic."""
    if strange := _STRANGE.search(statement):
        what = "a name that starts with _" if strange[0] == "_" else ascii(strange[0])
        raise InputError(f"{what} cannot be used. Use names, numbers and + - * / ** % ( ) < > ==.")
    if len(statement) > limits.EQUATION_CHARACTERS:
        raise InputError(f"it is over {limits.EQUATION_CHARACTERS} characters. Name its parts.")
    if not EQUATION.matches(statement):
        raise InputError(f"it is not an equation. {_FORMS}")
    (parts,) = EQUATION.parse_string(statement)
    if not is_free(parts["identifier"]):
        raise InputError(f"{parts['identifier']} is not a free name. Choose another.")
    if _UNIT_POWER.search(parts["unit"]):
        raise InputError("its unit's powers must be small numbers, as in amp/meter**2")
    try:
        tree = ast.parse(parts.get("expression", "0").strip(), mode="eval").body
    except SyntaxError:
        raise InputError(
            f"it cannot be read. Close each bracket, and end with a unit. {_FORMS}"
        ) from None
    for node in ast.walk(tree):
        if not _is_arithmetic(node):
            raise InputError(
                f"{shorten(ast.unparse(node)) or 'its operator'} is not arithmetic. Remove it."
            )
    _growth(tree)
    return parts["identifier"]


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, int | float) and node.value < 1e308
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Name) and not node.keywords
    return isinstance(node, _ARITHMETIC)


def _growth(node: ast.AST) -> float:
    """The highest power to which anything is raised. SymPy would work whole ones out in full."""
    growth = max(map(_growth, ast.iter_child_nodes(node)), default=1)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        inner = list(ast.walk(node.right))
        for each in inner:
            if isinstance(each, ast.Constant) and isinstance(each.value, int):
                growth *= max(1, each.value) ** (1 + any(isinstance(x, ast.Pow) for x in inner))
        if growth > limits.POWER:
            raise InputError(f"its whole powers come to over {limits.POWER}. Use exp and log.")
    return growth


@contextmanager
def _blaming(term: Term) -> Iterator[None]:
    try:
        yield
    except (
        EquationError,
        DimensionMismatchError,
        SyntaxError,
        ValueError,
        TypeError,
        KeyError,
        RecursionError,
    ) as error:
        problem = getattr(error, "problem", None) or str(error.__cause__ or error)
        problem = " ".join(problem.split())
        raise InputError(f"in '{shorten(term.text)}': {problem}", term.key) from None


class _WithTerms(Model, abstract=True):
    """Has each fault of its terms name the line."""

    terms: ClassVar[tuple[Term, ...]] = ()

    @classmethod
    def compose(cls, parameters: ModelParameters, extra: str | Equations = "") -> Equations:
        try:
            return super().compose(parameters, extra)
        except (EquationError, ValueError) as error:
            named = (term for term in cls.terms if (term.name,) == getattr(error, "key", ()))
            if term := next(named, None):
                with _blaming(term):
                    raise
            raise InputError(f"{error}", ("extra",)) from None

    def _prepare(self) -> None:
        for term in self.terms:
            with _blaming(term):
                self._check(self.equations[term.name])
        for (
            name,
            equation,
        ) in self.equations.items():  # a term may have changed a unit that they use
            used = (term for term in self.terms if term.name in equation.identifiers)
            if cause := next(used, None):
                with _blaming(cause):
                    self._check(self.equations[name])
        super()._prepare()

    def _check(self, equation: Any) -> None:
        if equation.expr is None:
            return
        known = {}
        for name in sorted(equation.identifiers):
            try:
                known.update(self.resolve_all([name], {}, set()))
            except KeyError:
                hint = suggestion(name, [*self.equations, *self.Parameters.model_fields])
                mend = "Define it, or list it under constants."
                raise InputError(f"unknown name '{name}'. {hint or mend}") from None
        is_slope = equation.varname in self.equations.diff_eq_names
        wanted = equation.dim / second.dim if is_slope else equation.dim
        check_dimensions(equation.expr.code, wanted, {**self.variables, **known})
        if not all(getattr(each, "stateless", True) for each in known.values()):
            raise InputError(
                "it draws a number. Give that an equation of its own, as in "
                "x = randn() : 1 (constant over dt)."
            )


@lru_cache(maxsize=32)
def subclass(cls: Any, terms: tuple[Term, ...], parameters: type[ModelParameters]) -> type[Model]:
    """`cls` as a user would extend it in Python. It keeps the name, and YAML cannot find it."""
    extra = "\n".join(term.text for term in terms)
    body: Mapping[str, Any] = {"extra": extra, "terms": terms, "Parameters": parameters}
    body = {**body, "preset": cls.preset, "__module__": __name__}
    return type(cls.__name__, (_WithTerms, cls), dict(body), abstract=True)
