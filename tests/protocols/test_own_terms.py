"""``extra``, ``constants`` and ``initial``: a model's own terms, without a class."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from brian2 import Network, ms
from hypothesis import given, settings
from hypothesis import strategies as st
from support import DenseRing, ring_distances, run

from brian_dendmem import BistableRing, InputError, Protocol, theory
from brian_dendmem.builtin import builtin_files
from brian_dendmem.models.terms import read_terms

NUMPY = {"backend": "numpy"}
FACILITATING = """\
model:
  preset: ring
  n: 180
  constants: {U: 0.2, tau_u: 1.5 s}
  extra: |
    # Facilitation
    output = r * u / U : 1
    du/dt = (U - u) / tau_u
            + U * (1 - u) * r * Hz / 5 : 1
  initial: {u: U}
seed: 1
epochs:
  - {duration: 150 ms, stimulus: {amplitude: 20, location: 0, width: 20}}
  - {duration: 50 ms, set: {tau_u: 10 ms}}
record: {epoch_ends: [v, u]}
"""


def from_text(text, changes=None):
    Path("p.yaml").write_text(text)
    return Protocol.from_yaml("p.yaml", changes)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def facilitated(U, tau_u=(1500, 10)):
    ring, u = DenseRing(18 / (ring_distances(180) + 2) ** 2, 2, 1 / 180), np.full(180, U)
    cue = 20 * np.exp(-(ring_distances(180)[0] ** 2) / 800)
    for step in range(200):
        r = np.maximum(ring.v, 0)
        ring.step(cue * (step < 150), efficacy=u / U)
        u = u + (U - u) / tau_u[step >= 150] + U * (1 - u) * r / 5000
    return ring.v


def test_constants_are_swept_and_set_from_the_command_line(dendmem):
    Path("p.yaml").write_text(FACILITATING + "sweep: {U: [0.1, 0.4]}")
    assert dendmem("run", "p.yaml", "-o", "p.nc", "-q").exit_code == 0
    result = xr.load_dataset("p.nc")
    for U in (0.1, 0.4):
        np.testing.assert_allclose(result.v_end.sel(U=U)[0, -1], facilitated(U), atol=1e-9)
    assert np.abs(facilitated(0.1) - facilitated(0.4)).max() > 0.1
    again = pickle.loads(pickle.dumps(Protocol.from_result("p.nc")))
    xr.testing.assert_equal(run(again), result)


def test_a_constant_is_drawn_though_a_first_value_uses_it():
    result = run(from_text(FACILITATING + "trials: 2\ndraw: {U: {uniform: [0.1, 0.5]}}"))
    for U, v in zip(result.U.to_numpy(), result.v_end[:, -1], strict=True):
        np.testing.assert_allclose(v, facilitated(U), atol=1e-9)


@pytest.mark.parametrize(
    "changes",
    [{"U": 0.3}, {"constants.U": "0.3"}, {"sweep": {"x": [3]}, "constants.U": "x / 10"}],
)
def test_each_way_to_change_a_constant(changes):
    result = run(from_text(FACILITATING).changed(changes)).squeeze()
    np.testing.assert_allclose(result.v_end[-1], facilitated(0.3), atol=1e-9)


def test_a_script_takes_the_same_keys(numpy_target):
    keys = dict(from_text(FACILITATING).model.values)
    ring = BistableRing(**keys)
    network, ring.I_stim = Network(ring), ring.gaussian(20, 0, 20)
    network.run(150 * ms, namespace={})
    ring.I_stim, ring.tau_u = 0, 10 * ms
    network.run(50 * ms, namespace={})
    np.testing.assert_allclose(ring.v[:], facilitated(0.2), atol=1e-9)
    with pytest.raises(InputError, match="output = r"):
        theory.memory_map(ring, [10])


@pytest.mark.parametrize("preset", list(builtin_files("models")))
def test_every_preset_takes_terms(preset):
    model = {"preset": preset, "constants": {"slope": "2 mV/ms"}, "initial": {"y": "slope * ms"}}
    protocol = Protocol(
        model={**model, "extra": "dy/dt = slope : volt"},
        epochs={"duration": "2 ms"},
        record={"epoch_ends": "y"},
    )
    start = protocol.plan().first_start
    assert start.values[start.build.key(start.build.groups[""], "y")] == pytest.approx(0.002)
    if "autapse" in preset:
        np.testing.assert_allclose(run(protocol, how=NUMPY).y_end, 6)


def test_first_values_do_not_reach_the_next_protocol():
    keys = {"epochs": {"duration": "1 ms"}, "record": {"epoch_ends": "v"}, "how": NUMPY}
    found = [
        run(model={"preset": "rate-autapse", "initial": initial}, **keys).v_end.item()
        for initial in ({"I_ext": 50}, {"v": 1}, {})
    ]
    assert found == pytest.approx([1, 0.98, 0])


def test_a_model_file_passes_its_terms_on():
    Path("mine.yaml").write_text(
        "preset: ring\nn: 4\nconstants: {a: [1, 2, 3, 4], b: 1}\ninitial: {x: a + theta}\n"
        "extra: |\n  dx/dt = b / ms : 1\n  y = x : 1"
    )
    model = {"preset": "mine.yaml", "constants": {"b": 10}, "extra": "y = -x : 1"}
    result = run(model=model, epochs={"duration": "1 ms"}, record={"epoch_ends": "y"}, how=NUMPY)
    np.testing.assert_allclose(result.y_end[0, 0], [-11, -102, -193, -284])


def test_random_terms_obey_the_seed():
    extra = """
    dx/dt = -x / (2*ms) + xi * sqrt(1 / ms) : 1
    flat = rand() : 1 (constant over dt)
    normal = randn() : 1 (constant over dt)
    """
    protocol = Protocol(
        model={"preset": "ring", "extra": extra},
        dt="0.1 ms",
        seed=1,
        trials=6,
        epochs={"duration": "10 ms"},
        record={"epoch_ends": ["x", "flat", "normal"]},
    )
    first, same, other = (run(protocol.changed({"seed": seed})) for seed in (1, 1, 2))
    for name, sd in (("x_end", 1), ("flat_end", 12**-0.5), ("normal_end", 1)):
        assert first[name].equals(same[name]) and np.all(first[name] != other[name])
        assert np.all(first[name][0] != first[name][1])
        assert first[name].std() == pytest.approx(sd, rel=0.06)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("r * u / U", "r * u / UU", r":7: .*unknown name 'UU'"),
        ("r * u / U : 1", "r * u / U", r":7: .*not an equation|:7: .*cannot be read"),
        ("* Hz / 5", "/ 5", r":8: .*du/dt.*unit"),
        ("r * u / U", "r * (u / U", r":7: .*Close each bracket"),
        ("r * u / U", "r ^ 2", r":7: .*'\^' cannot be used"),
        ("r * u / U", "r * randn()", r":7: .*constant over dt"),
        ("r * u / U", "r * xi", r":7: .*xi"),
        ("r * u / U", "clip(r)", r":7: .*clip"),
        ("U : 1\n", "U : mV\n", r":7: .*volt"),
        ("U : 1\n", "U : 1 (linked)\n", r":7: .*linked"),
        ("# Facilitation", "output = r : 1", r":7: .*defined twice"),
        ("# Facilitation", "T_up = 9 + r : 1", r":6: .*must stay as"),
        ("# Facilitation", "r = v * mV : volt", r":[678]: .*unit"),
        ("# Facilitation", "r = output : 1", r":5: model.extra: .*cycl"),
        ("# Facilitation", "double : 1", r":6: .*double"),
        ("# Facilitation", "U = 2 : 1", r":4: model.constants.U: is a variable"),
        ("U: 0.2,", "U: 0.2, tau: 1 s,", r":4: model.constants.tau: is a parameter already"),
        ("U: 0.2,", "U: 0.2, v: 1,", r":4: model.constants.v: is a variable"),
        ("U: 0.2,", "U: 0.2, threshold: 1,", r":4: model.constants.threshold: is not a free name"),
        ("U: 0.2,", "U: 0.2, 'a b': 1,", r":4: model.constants.a b: is not a free name"),
        ("U: 0.2,", "U: [1, 2],", r":4: model.constants.U: has 2 values"),
        ("U: 0.2,", "U: {mean: 1},", r":4: model.constants.U: expected a number"),
        ("U: 0.2,", "U: nan,", r":4: model.constants.U: .*finite"),
        ("{U: 0.2, tau_u: 1.5 s}", "[U]", r":4: model.constants: expected names and values"),
        ("{u: U}", "{uu: U}", r":10: model.initial.uu: unknown variable 'uu'. Did you mean 'u'"),
        ("{u: U}", "{u: tau_u}", r":10: model.initial.u: must be a plain number"),
        ("{u: U}", "{u: [1, 2]}", r":10: model.initial.u: has 2 values. Give 1 or 180"),
        ("{u: U}", "{r: 1}", r":10: model.initial.r: is worked out at each step"),
        ("{u: U}", "{T_up: 1}", r":10: model.initial.T_up: is a parameter"),
        ("{u: U}", "{u: rand()}", r":10: model.initial.u: unknown function 'rand'"),
        ("tau_u: 10 ms", "tau_u: 10", r":14: epochs\[1\].set.tau_u: 10 has no unit"),
        ("  n: 180", "  tau_uu: 1 s", r":3: .*Did you mean 'tau_u'"),
    ],
)
def test_a_fault_is_given_its_line(old, new, message):
    assert old in FACILITATING
    with pytest.raises(InputError, match=r"p\.yaml(?:" + message + ")"):
        from_text(FACILITATING.replace(old, new, 1))


TOUCH = "__import__('pathlib').Path('touched').touch()"


@pytest.mark.parametrize(
    "text",
    [
        f"I_extra = {TOUCH} : 1",
        f'I_extra = "{TOUCH}" : 1',
        f"I_extra = 1 : {TOUCH}",
        "I_extra = open(chr(116), chr(119)) : 1",
        "I_extra = eval(chr(49)) : 1",
        "I_extra = system(0) : 1",
        "I_extra = r.real : 1",
        "I_extra = (lambda: 1)() : 1",
        "I_extra = (x for x in r) : 1",
        "I_extra = r if r else v : 1",
        "I_extra = exp(x=1) : 1",
        "I_extra = exp(*r) : 1",
        "I_extra = exp(1)(2) : 1",
        "I_extra = 1); exit(0 : 1",
        "I_extra = 1) + (2 : 1",
        "I_extra = 1 /* */ : 1",
        "I_extra = {{ 7 * 7 }} : 1",
        "I_extra = _noise_key : 1",
        "I_extra = 1j : 1",
        "I_extra = None : 1",
        "I_extra = 1e999 : 1",
        "I_extra = ｒ : 1",
        "I_extra = r\\\n#include <x> : 1",
        "I_extra = 9**9**9**9 : 1",
        "I_extra = ((((9**999)**999)**999)**999) : 1",
        "I_extra = 2**(999*999*999*999) : 1",
        "I_extra = 1 << 999999999 : 1",
        "x : second**9**9**9**9",
        "x : second.real",
        "I_extra = " + "(" * 400 + "1" + ")" * 400 + " : 1",
        "I_extra = " + "-" * 900 + "1 : 1",
        "I_extra = " + "r + " * 9000 + "1 : 1",
    ],
    ids=lambda text: ascii(text[:40]),
)
@pytest.mark.parametrize("key", ["extra", "constants", "initial"])
def test_hostile_text_is_refused(key, text):
    value = text.removeprefix("I_extra = ").removesuffix(" : 1")
    given_as = text if key == "extra" else {"v" if key == "initial" else "c": value}
    with pytest.raises(InputError):
        Protocol(model={"preset": "ring", "n": 4, key: given_as}, epochs={"duration": "1 ms"})
    assert not list(Path().iterdir())


def test_a_comment_reaches_no_code():
    extra = 'I_extra = 1 : 1  # */ """ {{ 7 * 7 }} \\'
    build = Protocol(model={"preset": "ring", "extra": extra}, epochs={"duration": "1 ms"})
    assert "7 * 7" not in build.plan().first_start.build.equations


PIECES = [
    "x",
    "dx/dt",
    "=",
    ":",
    " 1",
    "\n",
    "r",
    "(",
    ")",
    "**",
    "*",
    "9",
    ".",
    ",",
    "-",
    "#",
    "ms",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.booleans())
def test_any_text_is_read_or_refused_at_a_line(pieces, framed):
    text = f"x = {''.join(pieces)} : 1" if framed else "".join(pieces)
    try:
        terms = read_terms(text)
    except InputError as error:
        assert 1 <= int(error.key[1].removeprefix("line ")) <= text.count("\n") + 1
    else:
        assert all(term.name in text and "#" not in term.text for term in terms)
