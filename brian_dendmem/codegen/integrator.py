"""The spiking cell's step, derived from its equations. It is of second order, spikes included.

Each variable relaxes exponentially along its own linearised equation, with all others at the
step's middle. A variable that only decays does so exactly, and enters as its mean over the step.
The soma goes first: it dates a crossing within the step, and counts ``t_spike`` from there.
"""

from collections.abc import Collection
from functools import cache, reduce
from itertools import combinations
from typing import NamedTuple

from brian2.utils.stringtools import get_identifiers

from brian_dendmem.codegen.compartments import Compartment
from brian_dendmem.codegen.symbolic import Expr, Piece, call, derivative, parse, symbol

TOTAL = "_v_total"  # the sum of the dendrites' voltages
# A step is too long where one of these is passed. The run is then refused.
_MOST_CHANGE = 0.025  # volts, of a compartment in one step
_MOST_CORRECTION = 0.0005  # volts, by which its gates' prediction was off
_MOST_EXCHANGE = 0.3  # steps times the rate at which two variables drive each other

_PER_STEP = "t t_in_timesteps z spiked spike_left spike_count last_spike interval _strain _total"
dt, t = parse("dt"), parse("t")

Values = dict[Expr, Expr]


class Source(NamedTuple):
    """The gates that a train's spikes raise, or the cell's own: stems in dendrites."""

    soma: tuple[str, ...]
    dendrite: tuple[str, ...]


class Step(NamedTuple):
    """Abstract code, and the variables that it needs besides the group's."""

    pieces: dict[str, str]
    per_cell: dict[str, bool]  # arrays, and whether each is in single precision
    rows: list[dict[str, str]]  # for each kind of dendrite: its arrays, and their stems or ""
    stages: list[list[str]]  # for each kind: its step, in parts that may be loops of their own
    handed: dict[str, bool]  # what one such part leaves to the next
    single: list[str]  # temporaries in single precision


def _larger(*values: Expr) -> Expr:
    return reduce(lambda a, b: call("_larger", a, b), values)


def _where(test: Expr, above_zero: Expr, otherwise: Expr) -> Expr:
    return call("_where", test, above_zero, otherwise)


class _Dynamics:
    """One compartment's equations, in the piece that steps them."""

    def __init__(self, of: Compartment, named: Values, piece: Piece, changing: set[Expr]) -> None:
        self.piece, self.V = piece, parse(of.voltage).xreplace(named)
        self.slopes = {parse(x).xreplace(named): parse(f).xreplace(named) for x, f in of.slopes}
        changing = changing | self.slopes.keys()
        self.rates = {x: derivative(slope, x) for x, slope in self.slopes.items()}
        self.means: Values = {}  # of each decaying variable over a step, as a share of its start
        for x, slope in self.slopes.items():
            rate = self.rates[x]
            if x != self.V and slope == rate * x and changing.isdisjoint(rate.free_symbols):
                self.means[x] = call("_mean_growth", dt * rate)
        self.others = [x for x in self.slopes if x != self.V and x not in self.means]
        self.strains: list[Expr] = []  # each is over 1 if the step is too long

    def loss(self, x: Expr) -> Expr:
        """The share of `x` that decays in a step."""
        return -dt * self.rates[x] * self.means[x] if x in self.means else parse("0")

    def is_apart(self, x: Expr, among: set[Expr]) -> bool:
        """Whether `x` neither drives any of the others `among` these, nor is driven by one."""
        pairs = ((self.slopes[x].has(y) or self.slopes[y].has(x)) for y in among - {x})
        return not any(pairs)

    def change(self, x: Expr, at: Values, span: Expr) -> tuple[Expr, Expr]:
        """That of `x` within `span`, and the factor by which it relaxes on the way."""
        let = self.piece.let
        growth, euler = (
            let(self.piece.scaled(span, each[x].xreplace(at), at.get(x, x)))
            for each in (self.rates, self.slopes)
        )
        relaxed = let(call("_relaxed", growth))
        self.strains.append(growth)
        if any(name.name.startswith("_xi") for name in self.slopes[x].free_symbols):
            self.strains.append(call("_square", 2 * growth))  # or the variance would be 2% low
        if x == self.V:
            self.linearised = growth, euler
        return let(euler * relaxed), relaxed

    def changes(self, start: Values, at: Values, span: Expr) -> Values:
        """Those of the `others` from their `start`, while all else is as it is `at`."""
        return {x: self.change(x, {**at, x: start[x]}, span)[0] for x in self.others}

    def moved(self, start: Values, at: Values, span: Expr) -> Values:
        """The `others` after `span`."""
        return {x: self.piece.let(start[x] + by) for x, by in self.changes(start, at, span).items()}

    def voltage_change(self, start: Values, at: Values, span: Expr) -> tuple[Expr, Values]:
        """That within `span`, and all values at the span's middle."""
        V, let = self.V, self.piece.let
        guess = self.moved(start, {**at, **start}, span / 2)
        at = {**at, **start, **guess}
        change, relaxed = self.change(V, at, span)
        if self.others:
            better = self.moved(start, {**at, V: let(start[V] + change / 2)}, span / 2)
            pulls = (derivative(self.slopes[V], x).xreplace(at) for x in self.others)
            pulled = sum(
                a * (better[x] - guess[x]) for a, x in zip(pulls, self.others, strict=True)
            )
            correction = let(span * relaxed * pulled)
            self.strains.append(round(_MOST_CORRECTION**-2) * call("_square", correction))
            change, at = let(change + correction), {**at, **better}
        self.strains.append(round(_MOST_CHANGE**-2) * call("_square", change))
        for x, y in combinations(self.others, 2):
            both = derivative(self.slopes[x], y) * derivative(self.slopes[y], x)
            self.exchange(both.xreplace(at))
        return change, {**at, V: let(start[V] + change / 2)}

    def exchange(self, rate_squared: Expr) -> None:
        """Note how fast two variables drive each other, which neither's own rate shows."""
        if rate_squared != 0:
            self.strains.append(call("_square", rate_squared * (dt / _MOST_EXCHANGE) ** 2))

    def watch_lags(self, lagging: Collection[Expr], at: Values) -> None:
        """The voltage sees another dendrite's as it was at the step's start."""
        for voltage in sorted(self.slopes[self.V].free_symbols & set(lagging) - {self.V}, key=str):
            self.exchange((10 * derivative(self.slopes[self.V], voltage).xreplace(at)) ** 2)

    def end(self, x: Expr, start: Expr, change: Expr, late: Expr | None) -> Expr:
        """The value of `x` after the step, with what is `late` of the spikes within it."""
        kept = x if late is None else x + late
        return call("_flushed", kept - start * self.loss(x)) if x in self.means else kept + change

    def arrive(self, piece: Piece, x: Expr, late: Expr, share: Expr, phase: Expr) -> None:
        """Eq. 4 at `phase` of the step. The step's start and its end share the jump."""
        jump = piece.let(share * (1 - (x + late) * (1 - phase * self.loss(x))))
        piece.stores[str(x)] = x + jump * (1 - phase)
        piece.stores[str(late)] = late + jump * phase


class _Writer:
    """Puts the pieces together. The first, ``factors``, need run only when a parameter changes."""

    def __init__(self, soma: Compartment, kinds: tuple[Compartment, ...]) -> None:
        names = [
            f"{name.rpartition('_')[0]}_{number}"
            for kind in kinds
            for name, _ in kind.slopes
            for number in kind.numbers
        ]
        self.voltages = {symbol(name) for name in names if name.startswith("v_dend_")}
        names += [name for name, _ in soma.slopes] + [TOTAL, *_PER_STEP.split()]
        codes = " ".join(code for each in (soma, *kinds) for _, code in each.slopes)
        names += [name for name in get_identifiers(codes) if name.startswith("_xi")]
        self.changing = set(map(symbol, names))
        self.factors, self.soma = Piece("factors", set()), Piece("soma", self.changing)
        self.body = _Dynamics(soma, {}, self.soma, self.changing)
        self.step = Step({}, {"_share": False, "_phase": False, "_total": False}, [], [], {}, [])
        self.kept: dict[tuple[Expr, bool], Expr] = {}

    def kept_by_cell(self, expression: Expr, single: bool = False) -> Expr:
        """An array that holds `expression` for each cell, or the expression if it is one."""
        varies = self.soma.varies(expression)
        if not (single or varies) and (expression.is_Atom or expression.is_number):
            return expression.evalf(17) if expression.is_number else expression
        if (expression, single) not in self.kept:
            name = f"_kept_{len(self.kept)}"
            self.kept[expression, single], self.step.per_cell[name] = parse(name), single
            (self.soma if varies else self.factors).stores[name] = expression
        return self.kept[expression, single]

    def step_soma(self, gates: set[str]) -> None:
        """Through what is left of a spike, then freely, and then into a new spike."""
        body, let, stores = self.body, self.soma.let, self.soma.stores
        V, left, V_spike, V_th = map(parse, ("v_soma", "spike_left", "V_spike", "V_th"))
        total, before = parse("_total"), parse("_total_before")
        self.soma.varying.add(before)
        at = {x: x * mean for x, mean in body.means.items()} | {t: let(t + dt / 2)}
        at[parse(TOTAL)] = let(total + _where(before**2, total - before, 0) / 2)

        coupled = {V, *body.others}
        apart = [x for x in body.others if body.is_apart(x, coupled)]
        whole = {x: let(x + body.change(x, at, dt)[0]) for x in apart}
        body.others = [x for x in body.others if x not in apart]

        def in_spike(start: Values, span: Expr) -> Values:
            held = {**at, V: V_spike}
            return body.moved(start, held | body.moved(start, held | start, span / 2), span)

        held = let(dt - _larger(dt - left, 0))
        free, first = let(dt - held), let(_where(left, parse("V_reset"), V))
        start = in_spike({x: x for x in body.others}, held)
        change, middle = body.voltage_change({**start, V: first}, at, free)
        body.watch_lags(self.voltages, middle)
        spiked = let(_where(_larger(change, 0) + first - V_th, 1, 0))
        reached = _larger(V_th - first, 0) / _larger(change, 1e-30)
        share = let(_where(spiked, reached, 1))
        span = let(free * share)
        middle[V] = let(first + share * change / 2)
        after = let(free - span)
        end = whole | in_spike(body.moved(start, middle, span), after)

        remains = _where(spiked, _larger(parse("t_spike") - after, 1e-12), _larger(left - dt, 0))
        stores["spike_left"] = remains = let(remains)
        stores["v_soma"] = _where(remains, V_spike, first + change)
        for x in (*body.means, *end):
            late = parse(f"_late_{x}") if str(x) in gates else None
            if late is not None:
                self.soma.varying.add(late)
                self.step.per_cell[str(late)], stores[str(late)] = False, parse("0")
            stores[str(x)] = body.end(x, x, end.get(x, x) - x, late)
        stores.update(spiked=spiked, _total_before=total, _phase=(held + span) / dt)

        self.pull = derivative(body.slopes[V], parse(TOTAL)).xreplace(middle)
        self.seen = {**at, **{x: (x + end[x]) / 2 for x in end}}  # by the dendrites
        self.seen[V] = V_spike + (middle[V] - V_spike) * span / dt

    def step_dendrites(
        self, kind: Compartment, sources: tuple[Source, ...], narrow: frozenset[str]
    ) -> None:
        """Add the pieces of one kind of dendrite."""
        k = len(self.step.rows)
        rows = {f"_each{k}_{stem}": stem for stem in kind.stems}
        named = {parse(kind.name(stem)): parse(name) for name, stem in rows.items()}
        piece = Piece(f"dendrite{k}", {*named.values(), parse("_strain")})
        own = _Dynamics(kind, named, piece, self.changing)
        raised = {f"_each{k}_{stem}" for source in sources for stem in source.dendrite}
        lates = {x: parse(f"_late{x}") for x in own.slopes if str(x) in raised}
        piece.varying.update(lates.values())

        # The copies are where double precision turns into single.
        start = {x: x if rows[str(x)] in narrow else piece.let(x, True) for x in named.values()}
        means = {x: start[x] * mean for x, mean in own.means.items()}
        start_moving = {x: start[x] for x in (own.V, *own.others)}
        change, middle = own.voltage_change(start_moving, {**self.seen, **start, **means}, dt)
        own.watch_lags(self.voltages, middle)
        back = derivative(own.slopes[own.V], self.body.V).xreplace(middle)
        own.exchange(len(kind.numbers) * self.pull * back)
        changes = {own.V: change, **own.changes(start, middle, dt)}
        for x in own.slopes:
            piece.stores[str(x)] = own.end(x, start[x], changes.get(x), lates.get(x))
        piece.stores.update({str(late): parse("0") for late in lates.values()})
        self.body.strains += [each for each in own.strains if not piece.varies(each)]
        if strains := dict.fromkeys(filter(piece.varies, own.strains)):
            piece.stores["_strain"] = call("_worst", parse("_strain"), _larger(*strains))

        single = piece.is_polynomial()
        stages = piece.stages(lambda x: self.kept_by_cell(x, single), own.linearised)
        self.step.stages.append(stages)
        self.step.handed.update(dict.fromkeys(piece.handed, single))
        stems = (rows.get(name.removeprefix("_late")) for name in piece.stores)
        wide = {f"_{piece.name}_new_{n}" for n, x in enumerate(stems) if x and x not in narrow}
        self.step.single.extend(name for name in piece.temporaries if single and name not in wide)
        self.step.pieces[f"total{k}"] = f"_total = _summed(_total, _each{k}_v_dend)"
        share, phase = parse(f"_arriving{k}"), parse(f"_arriving_at{k}")
        for number, source in enumerate(sources):
            arrival = Piece(f"arrive{k}_{number}", {share, phase, *named.values(), *lates.values()})
            for x in (x for x in lates if rows[str(x)] in source.dendrite):
                own.arrive(arrival, x, lates[x], share, phase)
            self.step.pieces[arrival.name] = arrival.code(self.kept_by_cell)
        self.step.rows.append({**rows, **dict.fromkeys(map(str, lates.values()), "")})

    def finish(self, sources: tuple[Source, ...]) -> Step:
        """Add the pieces that others have handed work to."""
        share, phase, body = parse("_share"), parse("_phase"), self.body
        for number, source in enumerate(sources):
            arrival = Piece(f"arrive_{number}", {*self.soma.varying, share, phase})
            for x in (x for x in body.slopes if str(x) in source.soma):
                body.arrive(arrival, x, parse(f"_late_{x}"), share * parse("_to_soma"), phase)
            arrival.varying.add(parse("_to_soma"))
            self.step.pieces[arrival.name] = arrival.code(self.kept_by_cell)
        strains = dict.fromkeys([parse("_strain"), *body.strains])
        self.soma.stores["_strain"] = _larger(*strains)
        self.step.pieces["soma"] = self.soma.code(self.kept_by_cell)
        self.factors.varying = set().union(*(x.free_symbols for x in self.factors.stores.values()))
        self.step.pieces["factors"] = self.factors.code()
        return self.step


@cache
def derive(
    soma: Compartment,
    kinds: tuple[Compartment, ...],
    sources: tuple[Source, ...],
    narrow: frozenset[str],
) -> Step:
    """The step of a cell. The stems in `narrow` are stored in single precision."""
    writer = _Writer(soma, kinds)
    writer.step_soma({gate for source in sources for gate in source.soma})
    for kind in kinds:
        writer.step_dendrites(kind, sources, narrow)
    return writer.finish(sources)
