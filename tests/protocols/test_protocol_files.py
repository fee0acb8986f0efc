"""Protocol files as people write them, and as they get them wrong."""

import contextlib
import json

import numpy as np
import pytest
from brian2 import Hz, mm, ms, uS
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from brian_dendmem import InputError, Protocol, limits
from brian_dendmem.builtin import builtin_files
from brian_dendmem.parameters.arithmetic import evaluate

CLEAN = """\
model: {preset: ring, T_up: 8}
trials: 20
sweep:
  gap: {from: 0, to: 1, step: 0.5}
epochs:
  - name: cue
    duration: 400 ms
    stimulus: {amplitude: 20, location: 45}
  - name: delay
    duration: 1 s
    noise: 5
    set: {T_up: 3 + gap}
record:
  every: 100 ms
"""


@pytest.fixture
def load(tmp_path):
    def load(text, **changes):
        path = tmp_path / "p.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Protocol.from_yaml(path, changes)

    return load


def meaning(protocol):
    plan = protocol.plan()
    row = plan.runs.condition(1)
    epochs = [plan.epoch(slot, row) for slot in plan.slots]
    epochs = [plan.start(row).changes, *((e.variables, e.stimuli.values) for e in epochs)]
    return [plan.runs.count, plan.epoch_steps, plan.every, epochs]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        f"---\n{CLEAN}...\n",
        f"{CLEAN}---\n",
        CLEAN.replace("\n", "  \n\n"),
        *(
            CLEAN.replace("400 ms", same)
            for same in (
                "400ms",
                "0.4*second",
                "4e5 µs",
                "4e5 μs",
                ".4 s",
                "400\u00a0ms",
                "'2 * 0.2 sec'",
            )
        ),
        *(CLEAN.replace("20", same) for same in ("2e1", "020", "20.0", "+20", "2^2 * 5", "2_0")),
        *(CLEAN.replace("45", same) for same in ("045", "-315", "−315", "45°", "405 deg")),
        *(CLEAN.replace("cue", name) for name in ("off", "no", "1", "é $x$ {a}".join("''"))),
        CLEAN.replace("{from: 0, to: 1, step: 0.5}", "[0, 1/2, 1]"),
        CLEAN.replace("- name: cue", "- &base\n    name: cue").replace(
            "- name: delay", "- <<: *base\n    stimulus: null\n    name: delay"
        ),
    ],
)
def test_variations_mean_the_same(load, text):
    np.testing.assert_equal(meaning(load(text)), meaning(load(CLEAN)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trials:", "trails:", r":2: trails: unknown key 'trails'. Did you mean 'trials'"),
        (
            "noise: 5",
            "noise: 5\n    noise: 6",
            r":12: epochs\[1\].noise: is given twice, first on line 11",
        ),
        ("400 ms", "400", r":7: epochs\[0\].duration: 400 has no unit"),
        ("400 ms", "400 mV", r":7: epochs\[0\].duration: 400 mV has the wrong unit"),
        ("400 ms", "400 msecs", r":7: .*unknown unit 'msecs'"),
        ("400 ms", "400.5 ms", r":7: .*not a whole number of steps"),
        ("400 ms", "-1 s", ":7: .*negative"),
        ("400 ms", "1:30", ":7: .*cannot read '1:30'"),
        ("400 ms", "0,4 s", ":7: .*decimals with a point"),
        ("400 ms", "1e9 s", ":7: .*is over"),
        ("400 ms", "1 s + 1", ":7: .*units"),
        ("100 ms", "0.25 ms", ":14: record.every: .*not a whole number"),
        ("100 ms", "0 ms", ":14: record.every: .*too short"),
        ("noise: 5", "noise: .nan", r":11: epochs\[1\].noise"),
        ("noise: 5", "noise: 1e999", ":11: .*too large"),
        ("noise: 5", "noise: 1/0", ":11: .*not a finite"),
        ("noise: 5", "noise: 9**9**9", ":11: .*not a finite"),
        ("noise: 5", "noise: -5", ":11: .*negative"),
        ("noise: 5", "noise:", ":11: .*has no value"),
        ("noise: 5", "noise: __import__('os').getpid()", ":11: .*cannot read"),
        ("noise: 5", "noise: !!python/name:os.getpid ''", ":11: .*tag"),
        ("    noise", "\tnoise", ":11: not valid YAML"),
        ("amplitude: 20", "amplitude: 2,5", ":8: .*decimals with a point"),
        ("amplitude: 20", "amplitude:20", ":8: .*space after the colon"),
        ("location", "locaton", r":8: epochs\[0\].stimulus.locaton: .*Did you mean 'location'"),
        ("location: 45", "width: 5", ":8: .*needs a location"),
        ("T_up: 8", "T_up: 1", r":1: model.T_\w+: T_down \(2\) is above"),
        ("T_up: 8", "tup: 8", ":1: model.tup: .*Did you mean 'T_up'"),
        ("preset: ring", "preset: rnig", ":1: model.preset: .*Did you mean 'ring'"),
        ("3 + gap", "3 - 2*gap", r":12: .*above T_up.*At gap = 1"),
        ("3 + gap", "3 + gapp", ":12: .*unknown name 'gapp'.*Did you mean 'gap'"),
        ("3 + gap", "3", ":4: sweep.gap: is used nowhere"),
        ("{T_up: 3 + gap}", "{n: 3 + gap}", ":12: .*cannot change during a run"),
        ("gap", "ms", ":4: sweep.ms: is also a unit"),
        ("gap", "amplitude", ":4: sweep.amplitude: is also a quantity"),
        ("gap", "time", ":4: sweep.time: is also a quantity or a dimension"),
        ("step: 0.5", "step: 0.3", ":4: sweep.gap.step: .*whole steps"),
        ("step: 0.5", "step: 0", ":4: sweep.gap.step: .*larger step"),
        ("step: 0.5", "step: 1e-9", ":4: sweep.gap.step: makes over"),
        ("step: 0.5", "step: 0.5, and_back: yes", ":4: .*a repeat"),
        ("trials: 20", "trials: 2.5", ":2: trials: must be a whole number"),
        ("trials: 20", "trials: 1e12", ":2: trials: must be less"),
        ("trials: 20", "trials: 9e7", ":4: sweep.gap: makes over"),
        ("every: 100 ms", "quantities: [rates]", r":14: .*Did you mean 'rate'"),
        ("every: 100 ms", "neurons: [360]", ":14: record.neurons: .*0 to 359"),
        ("every: 100 ms", "evry: 1 s", ":14: record.evry: .*Did you mean 'every'"),
        ("record:", "---\nrecord:", "second document"),
        (
            "  - name: cue",
            "  - {repeat: 1e9, epochs: {duration: 1 s}}\n  - name: cue",
            ":6: .*makes over",
        ),
        (
            "  - name: cue",
            "  - {repeat: {k: [1]}, epochs: {duration: 1 s}}\n  - name: cue",
            ":6: .*used by none",
        ),
    ],
)
def test_mistakes_name_the_file_line_and_key(load, old, new, message):
    with pytest.raises(InputError, match=r"p\.yaml.*" + message):
        load(CLEAN.replace(old, new))


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}]\n" for k in range(25))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected keys"),
        ("- 1", "expected keys"),
        ("name: é".encode("latin-1"), "Save it as UTF-8"),
        ("a: " + "[" * 100_000, "nest"),
        (LAUGHS, "makes over"),
        ("a: &a [*a]", "needs a finished"),
        ("#" * (limits.FILE_BYTES + 1), "over 16 MB"),
        (CLEAN.replace("5\n", "1+" * 500 + "1\n"), "longer than"),
        (
            CLEAN.replace("trials: 20", "trials: 3e7") + "  quantities: [rate, n_up]",
            "record.every: the result would take",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_limits(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1/360", 1 / 360),
        ("-2**2", -4),
        ("10²", 100),
        ("f * Hz", 3 * Hz),
        ("1 / 4 ms", 250 * Hz),
        ("3 mm**2", 3 * mm**2),
        ("0.5 µS/mm²", 0.5 * uS / mm**2),
        ("max(1 ms, f * 2 ms) % 4 ms", 2 * ms),
    ],
)
def test_arithmetic(text, expected):
    assert evaluate(text, {"f": 3}) / expected == pytest.approx(1)


TOKENS = [
    *"0123456789+-*/%()., e_^[]'\\",
    "**",
    " ms",
    "Hz",
    "f",
    "exp(",
    "min(",
    "1e308",
    "mV",
    "²",
    "if",
    "\0",
]


@settings(max_examples=2000)
@given(st.lists(st.sampled_from(TOKENS), max_size=10).map("".join) | st.text(max_size=8))
def test_any_arithmetic_is_finite_or_refused(text):
    with contextlib.suppress(InputError):
        assert np.isfinite(float(evaluate(text, {"f": 3 * Hz})))


VALUES = [
    "",
    "~",
    "[]",
    "{}",
    "[[1]]",
    "[1, 2]",
    "{a: 1}",
    "-1",
    "0",
    "1e308",
    "1e-320",
    "x",
    "true",
    "3 mV",
    "1 s",
    "*a",
    "[1 s, 2]",
    "9" * 30,
]


@settings(max_examples=600)
@given(st.data())
def test_any_edit_of_a_built_in_file_loads_or_is_refused(tmp_path_factory, data):
    import re

    name = data.draw(st.sampled_from(["fig2b", "fig2c", "fig3b", "fig4g", "fig7c"]))
    text = builtin_files("protocols")[name].read_text()
    for _ in range(data.draw(st.integers(1, 2))):
        pattern = data.draw(
            st.sampled_from([r"(?<=: )[^,{}\n]+", r"(?<=:) .*", r"\w+(?=:)", r".*\n"])
        )
        spot = data.draw(st.sampled_from(list(re.finditer(pattern, text))))
        keys = re.findall(r"\w+(?=:)", text)
        new = data.draw(st.sampled_from(VALUES + keys))
        text = f"{text[: spot.start()]} {new}{text[spot.end() :]}"
    path = tmp_path_factory.getbasetemp() / "edited.yaml"
    path.write_text(text)
    try:
        assert Protocol.from_yaml(path).summary().startswith("Model")
    except InputError as error:
        assert "edited.yaml" in str(error)


def test_model_files_and_matrix_files_are_found_beside_their_users(load, tmp_path):
    w = np.random.default_rng(0).random((4, 4))
    (tmp_path / "sets").mkdir()
    np.save(tmp_path / "sets/w.npy", w)
    np.savetxt(tmp_path / "sets/w.csv", w, delimiter=",", encoding="utf-8-sig")
    sparse.save_npz(tmp_path / "sets/w.npz", sparse.csr_array(w))
    model = tmp_path / "sets/mine.yaml"
    for suffix in ("npy", "csv", "npz"):
        model.write_text(f"preset: ring\nn: 4\nweights: {{kind: matrix, file: w.{suffix}}}")
        protocol = load(CLEAN.replace("preset: ring", "preset: sets/mine.yaml"))
        (tmp_path / f"sets/w.{suffix}").unlink()
        found = load(protocol.to_yaml()).plan().first_start.parameters[""]
        np.testing.assert_array_equal(found.wiring().matrix().toarray(), w)
    model.write_text("preset: ring\n\ntau: 50")
    with pytest.raises(InputError, match=r"mine.yaml:3: model.tau: 50 has no unit"):
        load(CLEAN.replace("preset: ring", "preset: sets/mine.yaml"))
    model.write_text("preset: mine.yaml")
    with pytest.raises(InputError, match="leads back to itself"):
        load(CLEAN.replace("preset: ring", "preset: sets/mine.yaml"))


def test_the_published_schema_is_current_and_fits_the_built_in_files(dendmem, request):
    import jsonschema
    import yaml

    schema = json.loads(dendmem("schema").stdout)
    assert schema == json.loads((request.config.rootpath / "protocols/schema.json").read_text())
    for path in builtin_files("protocols").values():
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    for old, new in (("trials", "trails"), ("location", "locaton"), ("T_up: 8", "Tup: 8")):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(CLEAN.replace(old, new)), schema)
