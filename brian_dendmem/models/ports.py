"""How spikes reach a cell's gates, and how a spike that cannot arrive is refused.

Compiled code cannot raise an error. So the statements that deliver a spike also note any fault in
the cell's variable ``port_fault``, and `problem_of` reads it after the run.
"""

import ast
import logging
import re
import zlib
from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

import numpy as np
from brian2 import Subgroup, Synapses
from brian2.groups.neurongroup import to_start_stop
from brian2.utils.stringtools import get_identifiers

from brian_dendmem.errors import InputError, shorten, suggestion

FAULT = "port_fault"
_PROBLEMS: dict[int, str] = {}  # by the value that each leaves in `FAULT`
_ARGUMENT = re.compile(r"^\s*_port_(dendrite|weight)_\d+ = (.*)$", re.MULTILINE)
_MENDS = {
    "dendrite": "Add '{} : integer' to its model, or give a number, 'all', or None for the soma.",
    "weight": "Add '{} : 1' to its model, or give a number.",
}
_refused: WeakSet[Synapses] = WeakSet()
_commuting: set[str] = set()  # how Brian2's warning describes each port's statements


def _tag(text: str) -> int:
    """A number above zero that is the same in every process."""
    return zlib.crc32(text.encode()) % 2**24 + 1


def _noting(condition: str, problem: str, end: str) -> str:
    _PROBLEMS[_tag(problem)] = problem
    return f"{FAULT}{end} += ({condition}) * ({_tag(problem)} - {FAULT}{end})\n"


def noting_share(share: str, name: str, end: str = "") -> str:
    """A statement that notes a `share` of the closed channels outside 0 to 1, rounding apart."""
    problem = f"'{name}' was outside 0 to 1 at a spike, which drives a gate past its range"
    mend = "Keep it from 0 to 1: it is the share of the closed channels that the spike opens."
    return _noting(f"{share} * (1 - {share}) < -1e-6", f"{problem}. {mend}", end)


def problem_of(faults: Any) -> str:
    """What the first of these values of ``port_fault`` notes; nothing if none notes a fault."""
    noted = np.ravel(faults)[np.flatnonzero(faults)]
    return (
        _PROBLEMS.get(int(noted[0]), "a spike's dendrite or weight is wrong") if noted.size else ""
    )


def on_pre(gates: Mapping[int, list[str]], weight: Any, chosen_by: str | None = None) -> str:
    """Eq. 4 as Synapses' statements, for these compartments or the one that `chosen_by` gives."""
    weight = _expression("weight", weight)
    tag = _tag(f"{weight} {chosen_by}")  # keeps the names of joined ports apart
    share, dendrite = f"_port_weight_{tag}", f"_port_dendrite_{tag}"
    code = f"{share} = ({weight}) * jump_post\n"
    code += noting_share(share, "jump" if weight == "1" else f"({weight}) * jump", "_post")
    if chosen_by is not None:
        chosen_by = _expression("dendrite", chosen_by)
        code += f"{dendrite} = {chosen_by}\n" + _noting(
            f"({dendrite} - 1) * ({len(gates)} - {dendrite}) < 0 or {dendrite} % 1 != 0",
            f"a synapse's '{chosen_by}' named a dendrite that does not exist. "
            f"Give each synapse a whole number from 1 to {len(gates)}.",
            "_post",
        )
    for compartment, names in gates.items():
        own = share if chosen_by is None else f"{share} * ({dendrite} == {compartment})"
        code += "".join(f"{gate}_post += {own} * (1 - {gate}_post)\n" for gate in names)
    _commuting.add(f" {len(code.splitlines())} lines of abstract code, first line is: '{share} ")
    logging.getLogger("brian2.codegen.generators.base").addFilter(_is_news)
    return code


def _is_news(record: logging.LogRecord) -> bool:
    """Each spike scales 1 - s by a factor, so their order is free, which Brian2 cannot see.

    Its warning stays for an ``on_pre`` that holds more than a port.
    """
    return not any(description in record.getMessage() for description in _commuting)


def _expression(key: str, value: Any) -> str:
    try:
        return ast.unparse(ast.parse(str(value).strip(), mode="eval"))
    except SyntaxError:
        problem = f"must be a number or a variable of the Synapses, not '{shorten(value)}'"
        raise InputError(problem, (key,)) from None


def check_names(cells: Any, run_namespace: Mapping[str, Any] | None) -> None:
    """Raise if Synapses onto `cells` gave their port a name that nothing defines."""
    # Synapses that were refused may live on unused, and must not stop the mended ones.
    for synapses in {each() for each in Synapses.__instances__()} - {None, *_refused}:
        if getattr(synapses, "variables", {}).get(f"{FAULT}_post") is not cells.variables[FAULT]:
            continue
        for key, expression in _ARGUMENT.findall("\n".join(p.code for p in synapses._pathways)):
            for name in sorted(get_identifiers(expression)):
                try:
                    synapses.resolve_all([name], run_namespace or {}, user_identifiers=set())
                except KeyError:
                    _refused.add(synapses)
                    known = [*synapses.equations.names, *["all"] * (key == "dendrite")]
                    mend = suggestion(name, known) or _MENDS[key].format(name)
                    problem = f"'{name}' is not a variable of {synapses.name}. {mend}"
                    raise InputError(problem, ("port", key)) from None


class CellSubgroup(Subgroup):
    """Some of a group's spiking cells."""

    def __init__(self, source: Any, item: Any, among: range) -> None:
        start, stop = to_start_stop(item, len(among))
        super().__init__(source, among.start + start, among.start + stop)

    def __getitem__(self, item: Any) -> CellSubgroup:
        return CellSubgroup(self.source, item, range(self.start, self.stop))

    def _check_for_invalid_states(self) -> None:
        """The whole group checks itself. Brian2's limit would overflow the gates' precision."""

    def port(self, *arguments: Any, **options: Any) -> str:
        """As `SpikingModel.port`."""
        return self.source.port(*arguments, **options)
