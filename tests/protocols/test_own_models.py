"""A user's model is the same in a protocol as in a script, and is known by what it computes."""

import textwrap
from pathlib import Path

import brian2 as b
import numpy as np
import pytest
import xarray as xr
from brian2 import Network, NeuronGroup, ms
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import run

from brian_dendmem import BistableRing, InputError, Protocol, RateAutapse, SpikingAutapse
from brian_dendmem.engine import pool
from brian_dendmem.protocols import job
from brian_dendmem.sweeps import executors

SHORT = {"duration": "5 ms"}
NUMPY = {"backend": "numpy"}
TERMS = [
    "I_extra = x - g * y : 1",
    "I_extra = y * sin(t / (7*ms)) : 1\nr = clip(v - x, 0, 9 + g) : 1",
    "I_extra = x + g * z : 1",
    "I_extra = held + i / N : 1\nheld = g * x : 1 (constant over dt)",
]
SETUPS = [
    lambda self: setattr(self, "x", "h * randn()"),
    lambda self: setattr(self, "v", self.parameters.h + np.random.rand(len(self))),
    lambda self: setattr(self, "T_up", "4 + h"),
    lambda self: setattr(self, "I_stim", 2),
    lambda self: self.run_regularly("I_ext = h * (1 + y)", dt=4 * ms),
    lambda self: self.run_regularly("T_up *= 0.99"),
    lambda self: self.run_regularly(f"y += {self.parameters.g} / 100", dt=0.5 * ms, when="end"),
]


def drawn_class(base, terms, setups, own_init):
    class Parent(base):
        extra = "x : 1\ndy/dt = (r + h - y) / (20*ms) : 1"

        class Parameters(base.Parameters):
            g: float = 0.5
            h: float = 1

    class Child(Parent):
        extra = terms

        def add_objects(self):
            for setup in setups:
                setup(self)

    class Grandchild(Child):
        def __init__(self, slower=2, **keys):
            super().__init__(tau=slower * 10 * ms, **keys)

    return Grandchild if own_init else Child


@settings(max_examples=7, phases=[Phase.generate])
@given(st.randoms(use_true_random=False), st.integers(0, 2**31))
def test_drawn_models_agree_with_their_scripts(random, seed):
    base, backend = random.choice([BistableRing, RateAutapse]), random.choice(["cpp", "numpy"])
    model = drawn_class(base, random.choice(TERMS), random.sample(SETUPS, 4), random.random() < 0.3)
    keys = {"weights": lambda d: 9 / (d + 2), **({"n": 30} if base is BistableRing else {})}
    result = run(
        model={"preset": model, **keys},
        seed=seed,
        share_noise=True,
        sweep={"h": [1, 3]},
        epochs=[
            {"duration": "30 ms", "stimulus": {"amplitude": 20}},
            {"duration": "10 ms", "noise": 4, "set": {"beta": 0.5}},
            {"duration": "10 ms"},
        ],
        record={"epoch_ends": ["v", "y", "n_up"]},
        how={"backend": backend, "workers": 1},
    )
    before, b.prefs.codegen.target = b.prefs.codegen.target, "numpy"
    try:
        for h in (1, 3):
            b.seed(seed)
            group = model(h=h, seed=seed, **keys)
            network, beta, own = Network(group), group.beta[:].item(), group.I_stim[:].copy()
            for duration, stimulus, group.sigma, group.beta in (
                (30, 20, 0, beta),
                (10, 0, 4, 0.5),
                (10, 0, 0, beta),
            ):
                group.I_stim = own + stimulus
                network.run(duration * ms, namespace={})
            for name in ("v", "y", "n_up"):
                found = result[f"{name}_end"].sel(h=h, trial=0, epoch=2)
                np.testing.assert_allclose(found.squeeze(), getattr(group, name)[:], atol=1e-9)
    finally:
        b.prefs.codegen.target = before


def test_a_spiking_cells_own_values_and_changing_time_constant(numpy_target):
    class Slowing(SpikingAutapse):
        def add_objects(self):
            self.v_soma, self.s_NMDA_1, self.g_L = "V_init + 5*mV", 1, "2 * g_L"
            self.run_regularly("tau_NMDA *= 0.99", dt=1 * ms)

    model = {"preset": Slowing, "n_dendrites": 1}
    record = {"epoch_ends": ["v_soma", "s_NMDA_1"]}
    result = run(model=model, sweep={"V_init": ["-70 mV", "-60 mV"]}, epochs=SHORT, record=record)
    cell = Slowing(n_dendrites=1, V_init=-60 * b.mV)
    Network(cell).run(5 * ms)
    assert result.v_soma_end[1].item() == pytest.approx(cell.v_soma[0] / b.mV, abs=1e-4)
    assert result.s_NMDA_1_end[1].item() == pytest.approx(cell.s_NMDA_1[0], rel=1e-12)


def test_xi_is_the_trials_own():
    class Coloured(BistableRing):
        extra = "dx/dt = -x / (5*ms) + xi * (2.5*ms)**-0.5 : 1"

    keys = {"model": Coloured, "seed": 1, "dt": "0.1 ms", "record": {"epoch_ends": "x"}}
    three, two = (run(trials=n, epochs={"duration": "30 ms"}, **keys).x_end for n in (3, 2))
    xr.testing.assert_equal(three[:2], two)
    assert three.var() == pytest.approx(1, rel=0.15) and (three[0] != three[1]).all()


def test_a_weight_function_follows_each_size_and_is_stored_for_those():
    def profile(d):
        return 18 / (d + 2) ** 2

    keys = {"epochs": {"duration": "200 ms", "stimulus": {"amplitude": 20, "location": 0}}}
    keys.update(seed=1, sweep={"n": [50, 77]})
    protocol = Protocol(model={"preset": "ring", "weights": profile}, **keys)
    result = run(protocol, how=NUMPY)
    xr.testing.assert_allclose(result, run(model="ring", how=NUMPY, **keys))
    xr.testing.assert_equal(run(Protocol.from_result(result), how=NUMPY), result)
    assert protocol.changed({"n": [64]}).plan().first_start.parameters[""].wiring().weight[
        1
    ] == profile(5.625)
    with pytest.raises(InputError, match="Give the function again"):
        Protocol.from_result(result, {"n": [64]})


def test_a_weight_function_is_kept_for_every_number_of_dendrites(tmp_path):
    model = {"preset": "rate-autapse", "weights": lambda x: 6 / (x + 1)}
    Protocol(model=model, sweep={"n_dendrites": [5, 900, 7]}, epochs=SHORT).to_yaml(
        tmp_path / "p.yaml"
    )
    (weights,) = [
        v
        for k, v in Protocol.from_yaml(tmp_path / "p.yaml")
        .plan()
        .tables({"n_dendrites": 900})
        .items()
        if "weight" in k
    ]
    np.testing.assert_array_equal(weights[:-1], 6 / np.arange(1, 901))


def test_a_class_runs_as_it_is_when_the_run_starts(tmp_path, monkeypatch):
    source = "from brian_dendmem import RateAutapse\nLEVEL = 1\nclass Edited(RateAutapse):\n"
    source += "    def add_objects(self):\n        self.run_regularly(f'I_ext = {LEVEL}')\n"
    (tmp_path / "edited_models.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    import edited_models

    protocol = Protocol(model=edited_models.Edited, epochs={"duration": "1 s"})
    edited_models.LEVEL, edited_models.Edited.extra = 0.25, "I_extra = 0.5 : 1"
    assert run(protocol, how=NUMPY).rate[0, -1] == pytest.approx(0.75)


class Idle(BistableRing):
    extra = "x : 1"

    class Parameters(BistableRing.Parameters):
        unused: float = 1
        first: float = 1

    def add_objects(self):
        self.v = "first"


class Deaf(BistableRing):
    extra = "I_stim = 0 : 1\nI_noise = 0 : 1"


class Hooked(BistableRing):
    def before_run(self, run_namespace):
        self.v = 1
        super().before_run(run_namespace)


def plain(size=2, unused=0):
    return Network(NeuronGroup(size, "dv/dt = -v / ms : 1\nspare : 1\nw = 2 * v : 1", name="g"))


def with_object(make):
    def model():
        network = plain()
        network.add(make(network["g"]))
        return network

    return model


def warmed():
    network = plain()
    network.run(1 * ms)
    return network


ENDS = {"record": {"epoch_ends": "g.v"}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": Idle, "sweep": {"unused": [1, 2]}}, "sweep.unused: changes nothing"),
        ({"model": Idle, "draw": {"unused": {"normal": [1, 1]}}, "trials": 3}, "changes nothing"),
        (
            {"model": {"preset": "ring", "T_up": "9 + 0*k"}, "sweep": {"k": [1, 2]}},
            "changes nothing",
        ),
        ({"model": Idle, "epochs": {**SHORT, "set": {"first": 2}}}, "set.first: changes nothing"),
        ({"model": Deaf, "epochs": {**SHORT, "noise": 1}}, "noise: has no effect"),
        ({"model": Deaf, "epochs": {**SHORT, "stimulus": {"amplitude": 1}}}, "has no effect"),
        (
            {
                "model": "ring",
                "sweep": {"n": [9, 18]},
                "record": {"epoch_ends": "v", "neurons": [3]},
            },
            "other neurons",
        ),
        ({"model": "Unheard"}, "--plugin"),
        ({"model": plain, "sweep": {"unused": [1, 2]}, **ENDS}, "changes nothing"),
        ({"model": plain, "sweep": {"size": [1, 2]}, **ENDS}, "different shape"),
        ({"model": plain}, "record.quantities: is missing"),
        ({"model": plain, "record": {"quantities": "v"}}, "as in g.v"),
        ({"model": {"preset": plain, "h.v": 1}, **ENDS}, "unknown object 'h'"),
        ({"model": {"preset": plain, "g.v": "1 mV"}, **ENDS}, "g.v: must be a plain number"),
        ({"model": {"preset": plain, "g.v": [1, 2, 3]}, **ENDS}, "Give 1 or 2"),
        ({"model": {"preset": plain, "g.w": 1}, **ENDS}, "follows from an equation"),
        ({"model": {"preset": plain, "sise": 1}, **ENDS}, "Did you mean 'size'"),
        ({"model": plain, "epochs": {**SHORT, "set": {"g.spare": 1}}, **ENDS}, "changes nothing"),
        ({"model": plain, "epochs": {**SHORT, "noise": 1}, **ENDS}, "Use set"),
        ({"model": plain, "epochs": {**SHORT, "stimulus": {"amplitude": 1}}, **ENDS}, "with set"),
        (
            {"model": with_object(lambda g: b.StateMonitor(g, "v", 0, name="m"))},
            r"m \(StateMonitor\)",
        ),
        ({"model": with_object(lambda g: b.NetworkOperation(lambda: 0))}, "Python cannot run"),
        ({"model": with_object(lambda g: b.Synapses(g, g, "w2 : 1"))}, "Call its connect"),
        ({"model": with_object(lambda g: g.run_regularly("v = k"))}, '"k" could not be resolved'),
        (
            {"model": with_object(lambda g: g.run_regularly("v = 1", dt=np.pi * ms))},
            "no common step",
        ),
        ({"model": with_object(lambda g: 1 / 0)}, r"test_own_models.py:\d+\): ZeroDivisionError"),
        ({"model": Hooked}, "Python cannot run"),
        ({"model": "ring", "record": {"quantities": "trial"}}, "unknown quantity"),
        (
            {
                "model": "ring",
                "epochs": {**SHORT, "set": {"I_stim": 1}, "stimulus": {"amplitude": 1}},
            },
            "Keep one way",
        ),
        ({"model": warmed}, "has run already"),
        ({"model": lambda: 3}, "return Network"),
    ],
)
def test_what_would_be_ignored_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Protocol(**{"epochs": SHORT, **keys})


def test_a_generator_that_no_seed_reaches_is_refused():
    def unseeded():
        network = plain()
        network["g"].v = np.random.default_rng().random(2)
        return network

    with pytest.raises(InputError, match="no seed could repeat it"):
        run(model=unseeded, seed=1, epochs=SHORT, **ENDS)


def test_noise_that_a_class_turns_on_is_each_trials_own():
    class Restless(RateAutapse):
        def add_objects(self):
            self.run_regularly("sigma = 5 * int(t > 1*ms)")

    result = run(model=Restless, trials=3, epochs=SHORT, record={"epoch_ends": "v"})
    assert len(np.unique(result.v_end)) == 3


def test_wrong_units_in_a_class_are_refused():
    class WrongUnits(BistableRing):
        extra = "I_extra = 3*mV : 1"

    with pytest.raises(InputError, match="unit"):
        run(model=WrongUnits, epochs=SHORT)


def test_parameters_can_be_drawn_and_a_bad_draw_is_found_before_the_run(monkeypatch):
    keys = {"model": "rate-autapse", "seed": 1, "record": {"epoch_ends": "rate"}}
    keys["epochs"] = {"duration": "1 ms", "stimulus": {"amplitude": 1}}
    result = run(trials=50, draw={"tau": {"normal": ["50 ms", "10 ms"]}}, **keys)
    np.testing.assert_allclose(result.rate_end[:, 0], 1e-3 / result.tau)
    monkeypatch.setattr(job.Job, "run", None)
    with pytest.raises(InputError, match=r"draw.tau: .*At tau = -"):
        run(trials=5000, draw={"tau": {"normal": ["50 ms", "25 ms"]}}, **keys)


PLUGIN = """
    from brian2 import Network, NeuronGroup, ms
    from brian_dendmem import RateAutapse

    LEVEL, FIRST = {level}, 5

    class Mine(RateAutapse):
        def add_objects(self):
            self.I_ext = "LEVEL"

    def theirs(tau=1 * ms):
        group = NeuronGroup(1, "drate/dt = (LEVEL - rate) / tau : 1", name="g")
        group.rate = "FIRST"
        return Network(group)
"""


def write_plugin(level, comment=""):
    Path("mine.py").write_text(textwrap.dedent(PLUGIN.format(level=level)) + comment)


@pytest.mark.parametrize(("model", "quantity"), [("Mine", "rate"), ("theirs", "g.rate")])
def test_a_result_runs_again_only_with_its_own_model(dendmem, model, quantity):
    Path("p.yaml").write_text(
        f"model: {model}\nepochs: {{duration: 1 s}}\nrecord: {{epoch_ends: {quantity}}}"
    )
    command = ("run", "--plugin", "mine.py", "--backend", "numpy", "--overwrite")
    write_plugin(1)
    assert dendmem(*command, "p.yaml").exit_code == 0
    assert "/dt = (" in xr.load_dataset("p.nc").equations
    write_plugin(1, "# A comment changes nothing.")
    assert dendmem("check", "p.nc", "--plugin", "mine.py").exit_code == 0
    write_plugin(2)
    refused = dendmem(*command, "p.nc", "-o", "again.nc", "--set", "trials=2")
    assert refused.exit_code == 2 and f"--set preset={model}" in refused.stderr
    assert dendmem(*command, "p.nc", "-o", "again.nc", "--set", f"preset={model}").exit_code == 0
    (again,) = xr.load_dataset("again.nc").values()
    assert again.item() == pytest.approx(2)


def test_resuming_keeps_only_the_chunks_that_the_model_would_give_now(tmp_path, monkeypatch):
    levels, simulated, simulate = {1: 0.1, 2: 0.2, 3: 0.3}, [], job.Job.run

    class Tabled(RateAutapse):
        class Parameters(RateAutapse.Parameters):
            k: int = 1

        def add_objects(self):
            self.I_ext = levels[self.parameters.k]

    def interfering(self, runs, tick):
        simulated.extend(runs)
        if not (tmp_path / "seen").exists():
            (tmp_path / "out.nc").write_text("mine")
        return simulate(self, runs, tick)

    for module in (executors, job):
        monkeypatch.setattr(module, "CHUNK_BYTES", 1)
    monkeypatch.setattr(job.Job, "run", interfering)
    keys = {"epochs": {"duration": "1 s"}, "record": {"epoch_ends": "rate"}}
    protocol = Protocol(model=Tabled, sweep={"k": [1, 2, 3]}, **keys)
    with pytest.raises(InputError, match="appeared during the run"):
        protocol.run(tmp_path / "out.nc", progress=False)
    assert (tmp_path / "out.nc").read_text() == "mine"
    (tmp_path / "out.nc").rename(tmp_path / "seen")
    levels[2], simulated[:] = 0.7, []
    with protocol.run(tmp_path / "out.nc", progress=False) as result:
        np.testing.assert_allclose(result.rate_end.squeeze(), [0.1, 0.7, 0.3])
    assert simulated == [1]


@pytest.mark.parametrize("backend", ["cpp", "numpy"])
def test_a_sweep_of_connectivity_may_leave_no_synapse(backend):
    def sparse(p=0.0):
        group = NeuronGroup(4, "v : 1", threshold="t < dt / 2", reset="", name="g")
        links = b.Synapses(group, group, "w : 1", on_pre="v += w", delay=1 * ms, name="links")
        links.connect(p=p)
        return Network(group, links)

    model = {"preset": sparse, "links.w": 2}
    how = {"backend": backend, "workers": 1}
    result = run(model=model, sweep={"p": [1, 0]}, trials=2, epochs=SHORT, how=how, **ENDS)
    np.testing.assert_array_equal(result.g_v_end.mean(["epoch", "g_neuron"]), [[8, 8], [0, 0]])


def test_a_simulator_keeps_its_program_and_compiles_for_no_value(monkeypatch):
    keys = {"epochs": {"duration": "1 ms"}, "record": {"epoch_ends": "g.v"}}
    protocol = Protocol(model={"preset": plain, "g.v": 1}, **keys)
    with protocol.simulator(workers=1) as simulator:
        simulator.run()
        monkeypatch.setattr(pool.EnginePool, "_start", None)
        for changes, expected in (({"g.v": [2, 3]}, [2, 3]), ({"dt": "0.5 ms"}, [1, 1])):
            found = simulator.run(changes).g_v_end.squeeze()
            np.testing.assert_allclose(found, np.multiply(expected, np.exp(-1)))
    with pytest.raises(InputError, match="closed"):
        simulator.run()


def test_a_network_runs_on_dask_as_it_does_here():
    distributed = pytest.importorskip("distributed")

    def wandering(tau=5 * ms):
        group = NeuronGroup(3, "dv/dt = xi * tau**-0.5 : 1", method="euler", name="g")
        group.v = "rand()"
        return Network(group)

    keys = {"model": wandering, "seed": 1, "trials": 4, "epochs": SHORT, **ENDS}
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        xr.testing.assert_identical(run(how={"scheduler": cluster}, **keys), run(**keys))
