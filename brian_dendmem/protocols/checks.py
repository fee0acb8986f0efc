"""Tries a plan's conditions ahead of a run, so that bad values and idle names are found at once."""

import itertools
from collections.abc import Iterator

import numpy as np

from brian_dendmem import limits
from brian_dendmem.errors import InputError, suggestion
from brian_dendmem.parameters.arithmetic import Names, names_in
from brian_dendmem.parameters.weights import Function
from brian_dendmem.protocols.arguments import names_taken
from brian_dendmem.protocols.plan import Plan
from brian_dendmem.protocols.runs import Row
from brian_dendmem.protocols.timeline import used_by

_EPOCHS = 5000  # tried before a run; the rest are checked as they come
_BUILDS = 8  # likewise, of a model whose Python code must run for each condition


def check(plan: Plan) -> None:
    """Raise for what would stop a run of `plan` under any seed."""
    total = plan.trial_bytes * plan.runs.count
    if plan.trial_bytes > limits.TRIAL_BYTES or total > limits.RESULT_BYTES:
        raise InputError(
            f"the result would take {total / 1e9:,.1f} GB, and {plan.trial_bytes / 1e9:,.2f} GB a "
            "trial. Record less often, fewer quantities or neurons, or fewer trials.",
            ("record", "every"),
        )
    rows: list[Row] = []
    for row in some_rows(plan, [*plan.model_names, *plan.record_names]):
        kinds = [kind for each in plan.start(row).parameters.values() for _, kind in each]
        # A function's weights are read now, at every size, for the protocol to keep them.
        if len(rows) < 2 or any(isinstance(each, Function) for each in kinds):
            plan.tables(row)
        check_layout(plan, row)
        rows.append(row)
    slots = [*plan.templates.values(), *plan.slots[:: -max(1, len(plan.slots) // 500)]]
    tried = {}
    for key, (epoch, _, _) in plan.templates.items():
        count = max(4, _EPOCHS // len(slots))
        own = plan.runs.probes(used_by(epoch) - set(plan.model_names))
        bases = rows if epoch.set or used_by(epoch) & set(plan.model_names) else rows[:1]
        pairs = ({**base, **names} for names in own for base in bases)
        tried[key] = list(itertools.islice(pairs, count))
    for slot in slots:
        for row in tried[slot.key]:
            plan.epoch(slot, row)
    _check_names(plan)


def check_draws(plan: Plan) -> None:
    """Raise for a value that the plan's seed does draw."""
    for row in plan.runs.extremes():
        check_layout(plan, row)
        for slot in plan.templates.values():
            plan.epoch(slot, row)


def check_layout(plan: Plan, row: Names) -> None:
    """Raise unless this run fits into the same result as the first."""
    start, first = plan.start(row), plan.first_start
    if start.build.dt != first.build.dt:
        raise InputError("has another step in each condition. Run each on its own.", ("model",))
    if start.shape == first.shape and not plan.record_names:
        return
    ours, its = plan.coordinates_at(row), plan.coordinates
    same = all(np.array_equal(ours[name][1], its[name][1]) for name in its.keys() & ours.keys())
    layouts = [[(o.name, o.sizes) for o in each] for each in (plan.outputs_at(row), plan.outputs)]
    if not same or layouts[0] != layouts[1]:
        raise InputError(
            "has a different shape or other neurons in each condition. Record only quantities "
            "that a swept size leaves as they are, or run each size on its own.",
            ("record",),
        )


def some_rows(plan: Plan, used: list[str]) -> Iterator[Row]:
    """Runs that differ in the `used` names, until the model has been built often enough."""
    builds: list[object] = []
    for names in plan.runs.probes(used):
        yield (row := {**plan.first_row, **names})
        if (build := plan.start(row).build) not in builds and not build.is_declared:
            builds.append(build)
        if len(builds) >= _BUILDS:
            return


def _check_names(plan: Plan) -> None:
    elsewhere = set(plan.record_names).union(*(used_by(s.epoch) for s in plan.templates.values()))
    description = plan.description
    for section, names in (("sweep", description.sweep), ("draw", description.draw)):
        for name in names:
            problem = ""
            if name in plan.reserved:
                problem = "is also a quantity or a dimension of the result. Choose another name."
            elif name not in elsewhere and name not in plan.model_names:
                hint = suggestion(name, names_taken(plan.model.maker))
                problem = f"is used nowhere. Use it, or remove it. {hint}".strip()
            elif name not in elsewhere and not _has_effect(plan, name):
                where = "what it sets" if name in names_in(plan.model.values) else "it"
                problem = (
                    f"changes nothing, as the model's code and the record do not use {where}. "
                    "Use it, or remove it."
                )
            if problem:
                raise InputError(problem, (section, name))


def _has_effect(plan: Plan, name: str) -> bool:
    """Whether some two runs that differ only in `name` compute something else."""
    values = list(plan.runs.probes([name]))
    if name in plan.runs.draws:
        values += [{name: row[name]} for row in plan.runs.rows(range(min(4, plan.runs.count)))[1]]
    if len({float(each[name]) for each in values}) < 2:
        return True
    values = [*values[:2], *values[2 :: max(1, len(values) // 6)]]
    for others in itertools.islice(plan.runs.probes(set(plan.model_names) - {name}), 4):
        found = set()
        for names in values:
            row = {**plan.first_row, **others, **names}
            try:
                readouts = [each.tobytes() for each in plan.readout_values(row).values()]
            except InputError:  # a value that the model refuses is not without effect
                return True
            found.add((plan.identity([row]), *readouts))
            if len(found) > 1:
                return True
    return False
