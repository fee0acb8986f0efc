"""What Brian2's guide shows of a NeuronGroup works on each model, or is refused."""

import brian2 as b
import numpy as np
import pytest
from brian2 import Network, NeuronGroup, StateMonitor, Synapses, ms
from brian2.utils.logger import catch_logs

from brian_dendmem import (
    BistableRing,
    DendmemError,
    InputError,
    OrdinalCircuit,
    RateAutapse,
    SpikingAutapse,
)

MODELS = [BistableRing, RateAutapse, OrdinalCircuit, SpikingAutapse]
each_model = pytest.mark.parametrize("model", MODELS)
pytestmark = pytest.mark.usefixtures("numpy_target")


def driven(model, **keys):
    """Two trials under steady input, and the name of their soma's variable."""
    if model is SpikingAutapse:
        group = model(2, n_dendrites=2, dt=0.1 * ms, **keys)
        group.I_inj_soma = [40, 60] * b.nA / b.mm**2
        return group, "v_soma"
    group = model(trials=2, **({"n": 12} if model is not RateAutapse else {}), **keys)
    group.I_stim = np.linspace(5, 60, len(group))
    return group, "v"


def values(group, name):
    return np.array(group.state(name, use_units=False)[:])


@each_model
def test_subgroups_in_monitors_synapses_and_statements(model):
    (group, v), (whole, _) = driven(model, extra="x : 1\ny : 1"), driven(model)
    half = len(group) // 2
    first, second = group[:half], group[half:]
    links = Synapses(first, second, "x_post = n_up_pre + 1 : 1 (summed)", clock=group.clock)
    links.connect(j="i")
    second.run_regularly("y = i + 1")
    names = [v, *(["feedback", "r_total"] if v == "v" else ["firing_rate"])]
    part, all_ = (StateMonitor(each, names, record=True) for each in (second, whole))
    Network(group, whole, links, part, all_).run(40 * ms, namespace={})
    for name in names:
        np.testing.assert_array_equal(getattr(part, name), getattr(all_, name)[half:])
    assert np.all(second.x[:] > 0) and not first.x[:].any()
    np.testing.assert_array_equal(group.y[:], [*[0] * half, *range(1, half + 1)])


@each_model
@pytest.mark.parametrize("form", ["dict", "pandas"])
def test_copied_states_carry_on_alike(model, form):
    (group, v), (twin, _) = driven(model), driven(model)
    network = Network(group)
    network.run(60 * ms, namespace={})
    options = {"format": form, "units": form == "dict"}
    names = None if form == "dict" else [v, *(["k_up"] if v == "v" else [])]
    twin.set_states(group.get_states(names, read_only_variables=False, **options), **options)
    np.testing.assert_array_equal(values(twin, v), values(group, v))
    if v == "v":
        np.testing.assert_array_equal(twin.n_up[:], group.n_up[:])
        assert twin.n_up[:].any()
    if form == "dict":
        network.run(20 * ms, namespace={})
        Network(twin).run(20 * ms, namespace={})
        np.testing.assert_allclose(values(twin, v), values(group, v), atol=1e-12)


def test_dendrites_can_be_set_between_runs_and_during_one(target):
    rings = [BistableRing(n=90, name=name) for name in ("between", "during")]
    for ring in rings:
        ring.v = ring.gaussian(8, 180)
    rings[0].k_up = "3 * int(v > 6)"
    rings[1].run_regularly("k_up = 3 * int(v > 6) * int(t < 1*ms)", name="erasing")
    monitors = [
        StateMonitor(r, "n_up", record=True, when="end", name=f"{r.name}_up") for r in rings
    ]
    Network(rings, monitors).run(2 * ms)
    target()
    start = 8 * np.exp(-((np.arange(90) * 4 - 180) ** 2) / 200)
    held = np.maximum(3 * (start > 6), 4.5 * start > 9)
    weights = np.array([4.5, 0.5, 0.5])
    expected = sum(
        np.sum((np.arange(3) < k) & (weights * r > 2)) for k, r in zip(held, start, strict=True)
    )
    assert monitors[0].n_up[:, 0].sum() == monitors[1].n_up[:, 0].sum() == expected
    assert monitors[1].n_up[:, 1].sum() < monitors[0].n_up[:, 1].sum()


def test_more_dendrites_than_a_neuron_reaches_are_refused():
    ring = BistableRing(n=10)
    ring.k_up[3] = 11
    with pytest.raises(DendmemError, match="k_up"):
        Network(ring).run(1 * ms)


@each_model
def test_a_named_group_made_again_restores_from_a_file(model, tmp_path):
    def network():
        group, v = driven(model, name="group")
        if isinstance(group, BistableRing):
            group.readout(dt=10 * ms)
        return Network(group), group, v

    first, group, v = network()
    first.run(30 * ms, namespace={})
    first.store(filename=tmp_path / "state")
    again, twin, _ = network()
    again.restore(filename=tmp_path / "state")
    for each in (first, again):
        each.run(10 * ms, namespace={})
    np.testing.assert_array_equal(values(twin, v), values(group, v))


def test_a_state_with_other_weights_is_refused(tmp_path):
    Network(BistableRing(name="ring")).store(filename=tmp_path / "state")
    with pytest.raises(InputError, match="other weights"):
        Network(BistableRing(name="ring", weights={"scale": 9})).restore(
            filename=tmp_path / "state"
        )


@each_model
def test_a_name_that_the_model_shadows_is_warned_of(model):
    def warns(group, value):
        with catch_logs() as logs:
            Network(group).run(0 * ms, namespace={"sigma": value})
        return any("'sigma' is an internal variable" in message for *_, message in logs)

    name = f"shadowing_{model.__name__}"
    assert warns(driven(model, name=f"{name}_unequal")[0], 1)
    # Of an equal value, only where Brian2 itself does, as it does from 2.11 on.
    plain = NeuronGroup(1, "sigma : 1\ntwice = 2 * sigma : 1", name=f"{name}_plain")
    assert warns(driven(model, name=f"{name}_equal")[0], 0) == warns(plain, 0)


@each_model
def test_linked_variables_timed_arrays_functions_and_events(model):
    @b.check_units(x=1, result=1)
    def twice(x):
        return 2 * x

    extra = "outer : 1 (linked)\ndx/dt = twice(outer * ramp(t)) / ms : 1\ncount : integer"
    names = {"twice": twice, "ramp": b.TimedArray([1, 3], dt=2 * ms)}
    group, _ = driven(model, extra=extra, namespace=names, events={"full": "x > 5"})
    group.run_on_event("full", "count += 1")
    source = b.NeuronGroup(1, "level : 1", clock=group.clock)
    source.level, group.outer = 0.5, b.linked_var(source, "level")
    follower = b.NeuronGroup(len(group), "seen : integer (linked)\nsoma : 1", clock=group.clock)
    follower.seen = b.linked_var(group, "count")
    events = b.EventMonitor(group, "full")
    Network(group, source, follower, events).run(4 * ms, namespace={})
    np.testing.assert_allclose(group.x[:], 8)
    np.testing.assert_array_equal(follower.seen[:], events.count[:])
    assert events.count[0] > 0


@pytest.mark.parametrize("model", MODELS[:2])
def test_a_rate_model_can_spike_and_take_another_method(model):
    options = {"threshold": "v > 3", "reset": "v = 0", "refractory": 30 * ms}
    group, _ = driven(model, method="rk4", beta=0, extra="feedback = 0 : 1", **options)
    spikes = b.SpikeMonitor(group)
    Network(group, spikes).run(20 * ms, namespace={})
    last = len(group) - 1
    assert spikes.t[spikes.i == last] == [2] * ms  # 60 (1 - exp(-t / tau)) passes 3 in the third
    assert group.v[last] == pytest.approx(60 * (1 - np.exp(-17 / 50)), rel=1e-7)


@pytest.mark.parametrize(
    ("model", "keys"),
    [
        *((model, {"dtype": np.float32}) for model in MODELS),
        (BistableRing, {"dt": 1 * ms, "clock": b.Clock(1 * ms)}),
        (BistableRing, {"extra": "n_up = 3 : integer"}),
        (BistableRing, {"extra": "z = 0 : 1"}),
        *((SpikingAutapse, {key: "v_soma > 0*mV"}) for key in ("threshold", "refractory")),
    ],
)
def test_what_cannot_work_is_refused(model, keys):
    with pytest.raises(InputError, match="|".join([*keys, "must stay"])):
        model(**keys)


def test_a_parameter_that_acts_only_at_the_start_is_read_only():
    for name in ("V_init", "NMDA_power"):
        with pytest.raises(TypeError, match="read-only"):
            setattr(SpikingAutapse(), name, getattr(SpikingAutapse.Parameters(), name))
