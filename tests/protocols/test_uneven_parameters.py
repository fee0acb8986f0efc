"""Each way to give uneven values, and what is refused."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from brian2 import Network, ms
from support import DenseRing, ring_distances, run

from brian_dendmem import (
    BistableRing,
    DendmemError,
    InputError,
    OrdinalCircuit,
    Projection,
    Protocol,
    RateAutapse,
    simulated_memory,
    theory,
)

N = 48
NUMPY = {"backend": "numpy"}
WEIGHTS = 18 / (ring_distances(N) + 2) ** 2 + 0.2 * (ring_distances(N) < 30)
CUE = {"duration": "100 ms", "stimulus": {"amplitude": 30, "location": 0, "width": 20}}
GAUSSIAN = {"kind": "gaussian", "width": 60}


def spread(mean, cv=0.3, per="dendrite", seed=1):
    return {"mean": mean, "cv": cv, "per": per, "seed": seed}


def dense(stretches, beta=1):
    """The voltages after 100 steps of the cue, and 100 without, under each pair of thresholds."""
    ring, cue = DenseRing(WEIGHTS, beta, 1 / N), 30 * np.exp(-(ring_distances(N)[0] ** 2) / 800)
    for step in range(100 * len(stretches)):
        ring.step(cue * (step < 100), *stretches[step // 100])
    return ring.v


def drawn(**keys):
    return [each.toarray() for each in BistableRing(n=N, weights=WEIGHTS, **keys).thresholds()]


def test_mappings_are_log_normal_and_apart_from_other_draws():
    ring = BistableRing(
        T_up=spread(9, 0.2), T_down=spread(9, 0.2), weights={"jitter": 0.2, "seed": 1}
    )
    T_up, T_down = (each.toarray().ravel() for each in ring.thresholds())
    assert (T_up.mean(), T_up.std() / 9) == pytest.approx((9, 0.2), rel=0.01)
    assert np.log(T_up).std() ** 2 == pytest.approx(np.log(1.04), rel=0.02)
    np.testing.assert_array_equal(T_up, T_down)
    jitter = (ring.weights / BistableRing().weights).ravel()
    assert abs(np.corrcoef(jitter, T_up)[0, 1]) < 0.01
    np.testing.assert_array_equal(
        BistableRing(T_up=spread(9, 0.2)).thresholds()[0].toarray().ravel(), T_up
    )

    keys = {
        name: spread(mean, 0.2, "neuron")
        for name, mean in (("tau", "50 ms"), ("beta", 1), ("T_up", 9))
    }
    ring = BistableRing(n=4000, weights={"max_distance": 1}, **keys)
    values = np.array([ring.tau[:] / (50 * ms), ring.beta[:], ring.T_up[:] / 9])
    np.testing.assert_allclose([values.mean(axis=1), values.std(axis=1) / 0.2], 1, atol=0.04)
    np.testing.assert_allclose(np.corrcoef(values), np.eye(3), atol=0.05)


@pytest.mark.parametrize("per", ["neuron", "dendrite"])
@pytest.mark.parametrize("when", ["model", "epoch"])
def test_each_number_of_a_mapping_can_be_swept(per, when):
    given = {"T_up": spread("m", "c", per, "k"), "T_down": spread(3, 0.5, per, 9)}
    result = run(
        model={
            "preset": "ring",
            "n": N,
            "weights": WEIGHTS,
            "beta": 1,
            **(given if when == "model" else {}),
        },
        sweep={"m": [4, 6], "c": [0.1, 0.5], "k": [1, 2]},
        trials=2,
        epochs=[{**CUE, "set": given if when == "epoch" else {}}, {"duration": "100 ms"}],
        record={"epoch_ends": "v"},
    ).stack(run=["m", "c", "k"])
    for (m, c, k), v in zip(result.run.to_numpy(), result.v_end[1, -1].T, strict=True):
        first = drawn(T_up=spread(m, c, per, int(k)), T_down=given["T_down"])
        np.testing.assert_allclose(
            v, dense([first, first if when == "model" else (9, 2)]), atol=1e-9
        )


def test_a_matrix_from_a_file_goes_into_the_result(dendmem):
    T_up = np.random.default_rng(0).uniform(1, 9, (N, N)).round(2)
    np.savetxt("T.csv", T_up, delimiter=",")
    np.save("w.npy", WEIGHTS)
    Path("p.yaml").write_text(
        f"model: {{preset: ring, n: {N}, beta: 1, T_up: {{file: T.csv}}, "
        f"weights: {{kind: matrix, file: w.npy}}}}\n"
        f"epochs: {CUE}\nrecord: {{epoch_ends: v}}"
    )
    assert dendmem("run", "p.yaml", "-o", "p.nc", "-q").exit_code == 0
    Path("T.csv").unlink()
    np.testing.assert_allclose(
        run(Protocol.from_result("p.nc")).v_end[0, 0], dense([(T_up, 2)]), atol=1e-9
    )


def test_code_changes_thresholds_at_each_step(numpy_target):
    ring = BistableRing(n=N, weights=WEIGHTS, beta=1, T_up=spread(6), T_down=spread(2))
    first, ring.I_stim = drawn(T_up=spread(6), T_down=spread(2)), ring.gaussian(30, 0, 20)
    ring.run_regularly("T_down = 2 + theta / 30 * int(t > 99.5*ms)\nI_stim *= int(t < 99.5*ms)")
    Network(ring).run(200 * ms, namespace={})
    later = first[0], first[1] * (1 + np.arange(N)[:, None] * 360 / N / 60)
    np.testing.assert_allclose(ring.v[:], dense([first, later]), atol=1e-9)


@pytest.mark.parametrize("backend", ["numpy", "cpp"])
def test_a_threshold_that_dips_below_zero_gives_no_result(backend):
    class Dipping(BistableRing):
        def add_objects(self):
            self.run_regularly("T_down = 2 - 3 * int(t < 1*ms and theta > 300)")

    model = {"preset": Dipping, "n": N, "T_up": spread(9)}
    with pytest.raises(DendmemError, match="below zero"):
        run(model=model, epochs={"duration": "3 ms"}, how={"backend": backend})


def test_the_state_can_be_stored_and_copied(numpy_target):
    keys = {"n": N, "weights": WEIGHTS, "beta": 1, "T_up": spread(6), "T_down": spread(1, seed=2)}
    ring, copy = BistableRing(**keys), BistableRing(**keys)
    network, ring.I_stim = Network(ring), ring.gaussian(30, 0, 20)
    network.run(100 * ms, namespace={})
    up, ring.I_stim = ring.dendrites().toarray(), 0
    network.store()
    copy.set_states(ring.get_states(read_only_variables=False))
    np.testing.assert_array_equal(copy.dendrites().toarray(), up)
    ring.T_down = spread(50)
    network.run(20 * ms, namespace={})
    network.restore()
    network.run(100 * ms, namespace={})
    Network(copy).run(100 * ms, namespace={})
    expected = dense([drawn(T_up=keys["T_up"], T_down=keys["T_down"])] * 2)
    np.testing.assert_allclose([ring.v[:], copy.v[:]], [expected] * 2, atol=1e-9)
    with pytest.raises(InputError, match="k_up: does not tell"):
        ring.dendrites(k_up=ring.k_up[:])


@pytest.mark.parametrize(("T_up", "how"), [(4, NUMPY), (spread(4), {})])
def test_an_epoch_can_turn_the_dendrites_off(T_up, how):
    result = run(
        model={"preset": "ring", "n": N, "weights": WEIGHTS, "beta": 1, "T_up": T_up},
        epochs=[CUE, {"duration": "1 ms", "set": {"k_up": 0, "v": 0}}],
        record={"epoch_ends": "v"},
        how=how,
    )
    assert result.v_end[0, 0].max() > 20 and not result.v_end[0, 1].any()


def test_autapses_take_values_by_dendrite_and_by_neuron(numpy_target):
    rng, w = np.random.default_rng(0), np.array([1, 3, 0, 2, 0.5, 0.3])
    T_up, T_down, tau = rng.uniform(1, 9, 6), rng.uniform(1, 6, 4), rng.uniform(10, 50, 4)
    keys = {"T_up": T_up, "T_down": T_down, "tau": tau * ms, "beta": spread(1, per="neuron")}
    cells = RateAutapse(trials=4, n_dendrites=6, weights={"kind": "table", "values": w}, **keys)
    np.testing.assert_array_equal(cells.thresholds()[0], T_up * (w > 0))
    network, v, up = Network(cells), np.zeros(4), np.zeros((4, 6), bool)
    for cells.I_stim in (9, 0):
        network.run(150 * ms, namespace={})
        for _ in range(150):
            up = (up | (np.outer(v, w) > T_up)) & (np.outer(v, w) > T_down[:, None])
            v = v + (cells.beta[:] * up.sum(axis=1) + cells.I_stim[:] - v) / tau
        np.testing.assert_allclose(cells.v[:], v, atol=1e-9)
    assert len(set(cells.beta[:])) == 4 and up.any()


def test_each_ring_of_a_circuit_is_the_uneven_ring(numpy_target):
    keys = {"n": N, "T_up": spread(4), "tau": spread("40 ms", per="neuron"), "inhibition": GAUSSIAN}
    circuit, ring = OrdinalCircuit(trials=2, leak=1, **keys), BistableRing(**keys)
    circuit.show(1, 90)
    ring.I_stim = ring.gaussian(30, 90)
    Network(circuit, ring).run(100 * ms, namespace={})
    np.testing.assert_allclose(circuit.v[:], np.tile(ring.v[:], 4), atol=1e-9)


@pytest.mark.parametrize(
    "keys",
    [
        {"T_up": spread(9), "T_down": spread(2), "weights": {"max_distance": 3}},
        {"T_up": spread(9, per="neuron"), "inhibition": GAUSSIAN},
    ],
)
def test_a_large_ring_needs_no_square_array(keys):
    BistableRing(n=8)  # loads what it needs
    tracemalloc.start()
    BistableRing(n=3600, **keys)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3600**2 * 8 / 3


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"T_up": [9] * 7}, "T_up: has 7 values, but n is 8"),
        ({"T_up": [9] * 16}, "T_up: has 16 values. Give 1 or 8"),
        ({"T_up": []}, "T_up: is empty"),
        ({"T_up": np.ones((7, 7))}, "T_up: is 7 neurons wide"),
        ({"T_up": np.ones((8, 7))}, "T_up: must be a square matrix"),
        ({"T_up": np.ones((8, 8, 8))}, "T_up: "),
        ({"T_up": [[1, 2], [3]]}, "T_up: "),
        ({"T_up": -np.ones((8, 8))}, "T_up: must be finite and not negative"),
        ({"T_up": {"kind": "gaussian"}}, "T_up.kind: is no key"),
        ({"T_down": [1] * 7 + [-1]}, "T_down: cannot be negative"),
        ({"T_down": [1] * 7 + [np.nan]}, "T_down: must be a finite number"),
        ({"T_up": spread(-9)}, "T_up.mean: cannot be negative"),
        ({"T_up": spread("9 mV")}, "T_up.mean: must be a plain number"),
        ({"T_up": {"cv": 0.1}}, "T_up.mean: is missing"),
        ({"T_up": spread(9, -0.1)}, "T_up.cv: must be greater than or equal to 0"),
        ({"T_up": spread(9, 11)}, "T_up.cv: must be less than or equal to 10"),
        ({"T_up": spread(9, per="synapse")}, "T_up.per: must be 'neuron' or 'dendrite'"),
        ({"T_up": spread(9, seed=0.5)}, "T_up.seed: must be a whole number"),
        ({"T_up": {"mean": 9, "sd": 1}}, "T_up.sd: unknown key"),
        ({"beta": spread(1)}, "beta: belongs to a neuron"),
        ({"beta": np.ones((8, 8))}, "beta: belongs to a neuron"),
        ({"tau": spread(50, per="neuron")}, "tau.mean: 50 has no unit"),
        ({"tau": spread("2 ms", 3, "neuron")}, "tau: .* is shorter than the time step"),
        ({"beta": [1] * 8, "extra": "beta = 2 : 1"}, "beta: has no effect"),
        ({"n": 10**6, "T_up": spread(9, per="neuron")}, "weights: reach too many dendrites"),
        ({"inhibition": np.ones((7, 7))}, "inhibition: is 7 neurons wide"),
        ({"inhibition": -np.ones((8, 8))}, "inhibition: must be finite and not negative"),
        ({"inhibition": {"width": 9}}, "inhibition.kind: is missing"),
        ({"inhibition": "linear"}, "inhibition.kind: linear weights are designed"),
        ({"inhibition": {**GAUSSIAN, "scale": 1000}}, "unstable"),
        ({"inhibition": GAUSSIAN, "extra": "r_inh = r : 1"}, "inhibition: "),
        ({"inhibition": GAUSSIAN, "extra": "feedback = n_up - r_total : 1"}, "inhibition: "),
    ],
)
def test_bad_values_are_refused_before_anything_compiles(keys, message):
    with pytest.raises(InputError, match=message):
        Protocol(model={"preset": "ring", "n": 8, **keys}, epochs={"duration": "1 ms"})


def test_a_swept_name_does_not_replace_a_mapping_unseen():
    keys = {"sweep": {"T_up": [5, 10]}, "epochs": {"duration": "1 ms"}}
    with pytest.raises(InputError, match="T_up: would be replaced"):
        Protocol(model={"preset": "ring", "T_up": spread(9)}, **keys)
    model = {"preset": "ring", "n": 4, "T_up": spread("T_up", per="neuron")}
    low, high = run(model=model, record={"epoch_ends": "T_up"}, how=NUMPY, **keys).T_up_end.values
    np.testing.assert_allclose(high, 2 * low)
    assert low.std() > 0


def ring_in_a_network(cv=0.0):
    return Network(BistableRing(n=N, name="a"), BistableRing(n=N, T_up=spread(9, cv), name="b"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"a.T_up": spread(9)}, "a.T_.*: is one number for all of a"),
        ({"b.tau": spread("9 ms", per="neuron")}, "b.tau: is one number for all of b"),
        ({"b.inhibition": GAUSSIAN}, "b.inhibition: is uniform in b"),
    ],
)
def test_a_network_says_how_to_make_room_for_them(keys, message):
    with pytest.raises(InputError, match=message):
        Protocol(model={"preset": ring_in_a_network, **keys}, epochs={"duration": "1 ms"})


def test_a_network_sets_them_by_name():
    T_up = np.random.default_rng(0).uniform(1, 9, (N, N))
    result = run(
        model={
            "preset": ring_in_a_network,
            "b.T_up": T_up,
            "b.beta": 1,
            "b.weights": {"kind": "matrix", "values": WEIGHTS},
        },
        epochs=[
            {**CUE, "stimulus": {**CUE["stimulus"], "group": "b"}},
            {"duration": "100 ms", "set": {"b.T_down": spread(4)}},
        ],
        record={"epoch_ends": "b.v"},
        how=NUMPY,
    )
    later = T_up, drawn(T_down=spread(4))[1]
    np.testing.assert_allclose(result.b_v_end[0, -1], dense([(T_up, 2), later]), atol=1e-9)


@pytest.mark.parametrize(
    "keys", [{"T_down": spread(2)}, {"beta": spread(1, per="neuron")}, {"inhibition": GAUSSIAN}]
)
def test_the_theory_refuses_them_and_a_simulation_does_not(keys):
    for model in (BistableRing(n=N, trials=2, **keys), BistableRing.Parameters(n=N, **keys)):
        with pytest.raises(InputError, match="which the theory does not describe"):
            theory.memory_map(model, [10])
    assert simulated_memory(BistableRing(n=N, **keys), [30], **NUMPY) > 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": BistableRing(n=9)}, "differ in size"),
        ({"target": BistableRing(n=8)[:4]}, "target: must be a whole group"),
        ({"post": "v"}, "post: must be a free parameter"),
        ({"post": "z"}, "post: must be a free parameter"),
        ({"pre": "rate"}, "pre: unknown variable"),
        ({"w": 1 * ms}, "w: must be a plain number"),
        ({"w": [1, 2]}, "w: has 2 values"),
        ({"weights": np.ones((3, 3))}, "weights: is 3 neurons wide"),
    ],
)
def test_a_bad_projection_is_refused(keys, message):
    ring = BistableRing(n=8)
    with pytest.raises(InputError, match=message):
        Projection(**{"source": ring, "target": ring, "weights": GAUSSIAN, **keys})


def test_a_series_and_a_list_of_terms_work_in_a_script():
    ring = BistableRing(n=3, T_up=pd.Series([7, 8, 9]), extra=["a : 1", "I_extra = a : 1"])
    assert ring.T_up[:].tolist() == [7, 8, 9] and ring.equations["I_extra"].expr.code == "a"
