"""What a protocol cannot run, named before anything compiles."""

import math
import traceback
from fractions import Fraction

from brian2 import (
    BrianObject,
    Clock,
    CodeRunner,
    EventMonitor,
    Group,
    Network,
    NetworkOperation,
    PopulationRateMonitor,
    SpatialNeuron,
    StateMonitor,
    Synapses,
)
from brian2.core.base import BrianObjectException

from brian_dendmem.errors import InputError

_HOOKS = ("before_run", "run", "after_run")  # a script calls them, and an engine would not
_LIBRARIES = {"brian2", "brian_dendmem", "site-packages"}
_RECORD = "Drop it, and name what to keep under record."
_MENDS: dict[type, str] = {
    StateMonitor: _RECORD,
    EventMonitor: _RECORD,
    PopulationRateMonitor: _RECORD,
    NetworkOperation: "Python cannot run during a trial. Use run_regularly, or an epoch's set.",
    SpatialNeuron: "Write its compartments as equations, or run it in a script.",
}


def refuse_what_cannot_run(network: Network, objects: list[BrianObject]) -> None:
    """Raise for the first of a network's `objects` that no engine would run as a script does."""
    if network.t_ or not objects:
        problem = "has run already. Make that an epoch." if objects else "is empty. Add its groups."
        raise InputError(f"its network {problem}")
    names = [each.name for each in objects]
    for each in objects:
        if mend := _mend(each, names):
            raise InputError(f"protocols cannot run {each.name} ({type(each).__name__}). {mend}")
    network.check_dependencies()


def _mend(each: BrianObject, names: list[str]) -> str:
    for kind, mend in _MENDS.items():
        if isinstance(each, kind):
            return mend
    homes = {getattr(type(each), hook).__module__.partition(".")[0] for hook in _HOOKS}
    if not isinstance(each, CodeRunner | Group) or homes - {"brian2", "brian_dendmem"}:
        return _MENDS[NetworkOperation]
    if type(each.clock) is not Clock:
        return "Its clock is not regular. Use an epoch's set, or a TimedArray."
    if names.count(each.name) > 1:
        return "Another object has its name. Rename one."
    if isinstance(each, Synapses) and each.active and not each._connect_called:
        return "It has no synapses. Call its connect."
    return ""


def refusal(error: Exception) -> InputError:
    """What went wrong in a user's model, and where, as the package's error."""
    while isinstance(error, BrianObjectException) and isinstance(error.__cause__, Exception):
        error = error.__cause__
    if isinstance(error, InputError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [each for each in frames if not _LIBRARIES & set(each.filename.split("/")[:-1][-3:])]
    where = f" ({theirs[-1].filename}:{theirs[-1].lineno})" if theirs else ""
    return InputError(f"cannot be built{where}: {type(error).__name__}: {error}")


def base_step(clocks: list[Clock]) -> float:
    """The longest step that divides the steps of all clocks, in seconds."""
    steps = {clock.dt_: clock.name for clock in clocks}
    least = min(steps)
    shares = {step: Fraction(step / least).limit_denominator(100) for step in steps}
    parts = math.lcm(*(share.denominator for share in shares.values()))
    for step, share in shares.items():
        if parts > 100 or abs(share * least - step) > 1e-9 * step:
            raise InputError(
                f"its clocks {steps[least]} and {steps[max(steps) if parts > 100 else step]} have "
                "no common step. Make each step a multiple of the shortest."
            )
    return least / parts
