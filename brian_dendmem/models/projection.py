"""Coupling by distance from one ring to another, without a synapse for each pair."""

from typing import Any

import numpy as np
from brian2 import Group, NeuronGroup, Quantity
from brian2.core.variables import ArrayVariable, Variables

from brian_dendmem.codegen.trials import TrialCode, add_block_range
from brian_dendmem.errors import InputError, under, unknown
from brian_dendmem.models.base import Model
from brian_dendmem.parameters import coupling
from brian_dendmem.parameters.units import require_dimension
from brian_dendmem.parameters.weights import Weights


class _Sums(TrialCode):
    kernel = "projection"
    by_block = True
    headers = ("coupling.h",)
    arrays = ("_links", "_strengths", "_sent", "total", "_work")

    def template_values(self) -> dict[str, Any]:
        n = self.group.block_size
        return {"points": coupling.transform_points(n), "work": coupling.work_size(n)}

    def numpy_step(self) -> None:
        array = self.array
        sent = array("_sent").reshape(-1, self.group.block_size)
        array("total")[:] = coupling.weighted_sums(
            array("_links"), array("_strengths"), sent
        ).ravel()


class Projection(Group):
    """At each step, ``I_ext[i] = w[i] * total[i]``, where ``total[i] = sum(weights[i, j] * r[j])``.

    It does what summed `Synapses` between all pairs do, at the cost of a convolution. Several
    projections onto one variable add up, with each other and with summed `Synapses`.

    Parameters
    ----------
    source, target
        Groups of as many neurons, of which one at least is a ring. Each trial reaches its own.
    weights
        Any kind that a ring's inhibition takes.
    w : optional
        The first value of the variable ``w``, which scales the weights and may be negative.
    pre, post : str
        The source's variable or subexpression, and the target's variable.
    """

    add_to_magic_network = True

    def __init__(
        self,
        source: NeuronGroup,
        target: NeuronGroup,
        weights: Any,
        w: Any = 1,
        *,
        pre: str = "r",
        post: str = "I_ext",
        name: str = "projection*",
    ) -> None:
        n = _ring_size(source, target)
        sent, received = _variable(source, pre, "pre"), _variable(target, post, "post")
        if not isinstance(received, ArrayVariable) or post not in _inputs(target):
            problem = f"must be a free parameter of each neuron, as in '{post} : 1'"
            raise InputError(problem, ("post",))
        with under("weights"):
            tables = coupling.ring_coupling(Weights.parse(weights, {}), n).tables()
        with under("w"):
            like = Quantity(1.0, dim=received.dim / sent.dim, force_quantity=True)
            w = np.asarray(require_dimension(Quantity(w) if isinstance(w, list) else w, like))
            if w.size not in (1, n, len(target)):
                raise InputError(f"has {w.size} values. Give 1 or {n}.")

        super().__init__(clock=target.clock, name=name)
        self._N = size = len(target)
        self.block_size, self.uniform = n, set[str]()
        self.codeobj_class, self.namespace = target.codeobj_class, source.namespace
        self.variables = variables = Variables(self)
        variables.add_constant("N", size)
        variables.add_arange("i", size)
        variables.create_clock_variables(self.clock)
        add_block_range(self, size // n)
        variables.add_array("w", size, like.dim, np.resize(w, size).astype(float), np.float64)
        variables.add_arrays(["_sent", "total"], size, dimensions=sent.dim, dtype=np.float64)
        variables.add_array("_work", size // n * coupling.work_size(n), dtype=np.float64)
        for key, table in tables.items():
            variables.add_dynamic_array(key, 0, dtype=table.dtype, needs_reference_update=True)
            variables[key].resize(len(table))
            variables[key].set_value(table)
        variables.add_reference("_source", source, pre)
        variables.add_reference("_target", target, post)
        self.add_dependency(source)
        self.add_dependency(target)
        # Summed Synapses overwrite their variable one place before its group, so this adds later.
        adding: Any = target.order - 0.5
        self.contained_objects[:] = [
            TrialCode(self, "_sent = _source\n_target = 0", "gather", "before_groups"),
            _Sums(self, "_target += w * total", "add", "groups", adding),
        ]
        self._enable_group_attributes()


def _ring_size(source: Any, target: Any) -> int:
    for key, group in (("source", source), ("target", target)):
        if not isinstance(group, NeuronGroup):
            raise InputError("must be a whole group. For a part of one, use Synapses.", (key,))
    rings = [each for each in (source, target) if isinstance(each, Model) and hasattr(each, "n")]
    if not rings:
        raise InputError("a projection needs a ring at one end. Use Synapses.")
    if len(source) != len(target) or rings[0].n != rings[-1].n:
        raise InputError(
            f"{source.name} and {target.name} differ in size. Give them the same n and trials, or "
            "use Synapses."
        )
    return rings[0].n


def _variable(group: NeuronGroup, name: str, key: str) -> Any:
    if name not in group.equations:
        raise unknown("variable", name, group.equations, (key,))
    return group.variables[name]


def _inputs(group: NeuronGroup) -> set[str]:
    """The variables that nothing of the group's own writes."""
    names = {name for name in group.equations.parameter_names if not group.equations[name].flags}
    if isinstance(group, Model):
        names -= {*group.state_updater.reads, *group.state_updater.arrays}
    return names
