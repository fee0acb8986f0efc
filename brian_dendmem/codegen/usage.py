"""What each of Brian2's objects computes, as its author wrote it, and which variables that uses."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from brian2 import BrianObject, CodeRunner, Equations
from brian2.core.variables import Subexpression, Variable
from brian2.groups.neurongroup import Resetter, StateUpdater, Thresholder
from brian2.synapses.synapses import StateUpdater as SynapticUpdater
from brian2.synapses.synapses import SummedVariableUpdater, SynapticPathway
from brian2.utils.stringtools import get_identifiers

NOISE = "sigma * sqrt(ms/dt) * z"  # the models' own use of z, which vanishes with sigma

_ASSIGNED = re.compile(r"(?:^|;)\s*(\w+)\s*(?:[-+*/%]|\*\*|//)?=(?!=)", re.MULTILINE)


class Usage(NamedTuple):
    """A runner's work, in the names of its group."""

    code: str  # expressions and statements, one to a line
    written: set[str]


def assigned(statements: str) -> set[str]:
    """The names that these statements write."""
    return set(_ASSIGNED.findall(statements))


def usage(runner: CodeRunner) -> Usage:
    """What `runner` computes. It need not have generated any code."""
    group, runner = runner.group, getattr(runner, "integrator", runner)
    match runner:
        case StateUpdater() | SynapticUpdater():
            refractory = vars(group).get("_refractory")
            code, written = _slopes(group.equations)
            return Usage(f"{code}\n{refractory if isinstance(refractory, str) else ''}", written)
        case Thresholder():
            return Usage(group.events[runner.event], set())
        case SummedVariableUpdater():
            return Usage(runner.expression.code, {runner.target_varname})
        case SynapticPathway():
            code, written = _slopes(group.event_driven or Equations([]))
            written |= {"lastupdate"} if written else set()
            return Usage(f"{code}\n{runner.code}", written | assigned(runner.code))
        case Resetter():
            code = group.event_codes[runner.event]
        case _:
            code = getattr(runner, "code", runner.abstract_code)
    return Usage(code, assigned(code))


def _slopes(equations: Equations) -> Usage:
    slopes = dict(equations.diff_eq_expressions)
    return Usage("\n".join(f"{name} + {each.code}" for name, each in slopes.items()), set(slopes))


def names_used(code: str, variables: Mapping[str, Variable], skipping: str = "") -> set[str]:
    """The names in `code` and in the subexpressions that it leads to, but for a piece of text."""
    found: set[str] = set()
    pending = [code]
    while pending:
        text = re.sub("#.*", "", pending.pop())
        new = get_identifiers(text.replace(skipping, "1") if skipping else text) - found
        found |= new
        subexpressions = (variables.get(name) for name in new)
        pending += [each.expr for each in subexpressions if isinstance(each, Subexpression)]
    return found


def is_used(variable: Variable) -> bool:
    """Whether any living runner names `variable`, other than in the models' own noise."""
    return any(
        names & names_used(usage(runner).code, runner.group.variables, NOISE)
        for runner, names in _reaching(variable)
    )


def is_written(variable: Variable) -> bool:
    """Whether any living runner assigns to `variable`."""
    return any(names & usage(runner).written for runner, names in _reaching(variable))


def _reaching(variable: Variable) -> Iterator[tuple[CodeRunner, set[str]]]:
    """The runners that can reach `variable`, with the names by which they can."""
    for reference in list(BrianObject.__instances__()):
        runner = reference()
        try:
            variables = runner.group.variables if isinstance(runner, CodeRunner) else {}
        except AttributeError, ReferenceError:  # its making failed, or its group is gone
            continue
        if names := {name for name, each in variables.items() if each is variable}:
            yield runner, names
