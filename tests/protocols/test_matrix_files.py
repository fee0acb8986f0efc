"""Matrices as other programs save them, and large ones in protocols."""

import base64
import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from brian_dendmem import InputError, Protocol, limits, weights

WEIGHTS = st.sampled_from([0.0, 1.0, 2.0, 3.0, 0.25, 1e-7, 1234.5])
SQUARES = st.integers(1, 5).flatmap(lambda n: arrays(float, (n, n), elements=WEIGHTS))
LABELS = {
    "from 0": range,
    "from 1": lambda n: range(1, n + 1),
    "angles": lambda n: np.arange(n) * 360 // n,
    "names": lambda n: [f"cell {k}" for k in range(n)],
}
EPOCHS = [{"duration": "1 ms"}]


@pytest.fixture
def read(tmp_path):
    def read(content, name="w.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return weights.Weights.parse({"kind": "matrix", "file": path}, {}).entries().toarray()

    return read


@settings(max_examples=400)
@given(
    SQUARES,
    st.sampled_from(list(LABELS)),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    st.fixed_dictionaries(
        {
            "header": st.booleans(),
            "index": st.booleans(),
            "index_label": st.sampled_from([None, False, "to/from"]),  # False is R's write.table
            "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
            "lineterminator": st.sampled_from(["\n", "\r\n", "\r"]),
        }
    ),
    st.sampled_from(["", "\ufeff"]),
)
def test_whatever_pandas_writes(read, w, labels, marks, options, bom):
    if len(w) == 1:
        marks = marks[0] + "."  # "0,25" alone is as well an index and a weight
    names = LABELS[labels](len(w))
    text = pd.DataFrame(w, names, names).to_csv(sep=marks[0], decimal=marks[1], **options)
    np.testing.assert_array_equal(read(bom + text), w)


@pytest.mark.parametrize(
    "text",
    [
        '"","V1","V2"\n"1",0,1.5\n"2",2,0\n',  # R's write.csv
        '"";"V1";"V2"\n"1";0;1,5\n"2";2;0\n',  # write.csv2
        '"V1" "V2"\n"1" 0 1.5\n"2" 2 0\n',  # write.table
        "# from numpy\n0.0e+00 1.5e+00\n2.0e+00 0.0e+00  # the last row\n",
        "   0   1.5\n   2     0\n\n",
        "0, 1.5,\n2, 0,\n",
        "sep=;\nWeights;;;\n;;;\n;;a;b\n;a;0;1,5\n;b;2;0\n;;;\n",
        'from,0,1\n0,"0","1,5"\n1,2,0',
    ],
)
def test_other_programs(read, text):
    assert read(text).tolist() == [[0, 1.5], [2, 0]]


def test_weights_that_look_like_labels_stay_weights(read):
    assert read("0,1,2\n1,0,1\n2,1,0\n").tolist() == [[0, 1, 2], [1, 0, 1], [2, 1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,1\n1,x,1\n1,1,0", "row 2, column 2: 'x' is not a number"),
        ("x,5,1\n1,0,1\n1,1,0", "row 1, column 1: 'x'"),
        ("0;1;1\n#N/A;0;1\n1;1;0", "row 2, column 1: '#N/A'"),
        ("0,1,1\n1,,1\n1,1,0", "row 2, column 2 is empty"),
        (",a,b\n\na,0,1\nb,NA,0", "row 4, column 2: 'NA'"),
        (",0,1\n0,0,-1\n1,2,0", "row 2, column 3: '-1' must be finite and not negative"),
        ("0,1,1\n1,0\n1,1,0", "row 2 ends at column 2"),
        ("0;1,234\n2;0", "row 1, column 2: '1,234' may have a decimal comma or thousands"),
        ("0;1,5\n1.234;0", "'1,5' has a comma, where other numbers have a point"),
        ("0,1.5\n2,0\n1,1", "3 rows of 2 numbers"),
        (",0,1\n1,0,1\n0,2,0", "sort them"),
        (",a,b\nb,0,1\na,2,0", "different orders"),
        ("a,b\n", "no numbers"),
        ("", "no numbers"),
        ("0,1\n1,0".encode("utf-16"), "Save it as CSV UTF-8"),
        ("0," * 10**6, "over 7,071"),
        ("0\n" * 10**5, "over 7,071"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(InputError, match=rf"w\.csv.*{message}"):
        read(text)


def npz(**parts):
    np.savez(buffer := io.BytesIO(), **parts)
    return buffer.getvalue()


def test_damaged_and_oversized_binary_files(read, monkeypatch):
    outside = npz(format="csr", shape=[2, 2], data=[1.0], indices=[10**8], indptr=[0, 1, 1])
    wide = npz(format="coo", shape=[10**12] * 2, data=[1.0], row=[0], col=[0])
    for content, message in ((outside, "cannot read"), (wide, "neurons wide"), (b"PK", "cannot")):
        with pytest.raises(InputError, match=message):
            read(content, "w.npz")
        with pytest.raises(InputError, match=r"damaged|neurons wide"):
            weights.Matrix(data=base64.b64encode(content).decode()).entries()
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.npy", bytes(10**5))
    monkeypatch.setattr(limits, "SYNAPSES", 1000)
    with pytest.raises(InputError, match="over 1,000 entries"):
        read(buffer.getvalue(), "w.npz")


def test_the_largest_matrix_fits_the_packed_limit():
    rows = np.arange(10**5, dtype=np.int64)
    text = weights.Matrix.of(
        sparse.coo_array((np.ones(10**5), (rows // 400, rows % 400)), (400, 400))
    )
    assert len(text.data) / 10**5 * limits.SYNAPSES + 6 * limits.NEURONS < limits.PACKED_BYTES


def test_a_large_matrix_survives_yaml_and_a_result(tmp_path):
    w = np.random.default_rng(0).random((1100, 1100))
    protocol = Protocol(model={"preset": "ring", "n": 1100, "weights": w}, epochs=EPOCHS)
    assert len(protocol.to_yaml(tmp_path / "p.yaml")) > limits.FILE_BYTES
    protocol.run(tmp_path / "p.nc", backend="numpy", progress=False).close()
    for again in Protocol.from_yaml(tmp_path / "p.yaml"), Protocol.from_result(tmp_path / "p.nc"):
        found = weights.Weights.parse(again.model.values["weights"], {})
        np.testing.assert_array_equal(found.entries().toarray(), w)


def test_long_lists_survive_yaml(tmp_path):
    table = {"kind": "table", "values": (1 / np.arange(1, limits.YAML_VALUES + 2)).tolist()}
    model = {"preset": "rate-autapse", "weights": table}
    epochs = [{"duration": "1 ms", "stimulus": {"amplitude": "A"}}]
    protocol = Protocol(model=model, sweep={"A": list(range(30_000))}, epochs=epochs)
    protocol.to_yaml(tmp_path / "p.yaml")
    assert Protocol.from_yaml(tmp_path / "p.yaml").to_yaml() == protocol.to_yaml()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: &a " + "A" * 10**6 + "\nb: [" + "*a, " * 99 + "]", "makes over"),
        ("a: &a [!floats " + "A" * 32 * 10**4 + "]\nb: [" + "*a, " * 99 + "]", "makes over"),
        ("a: !floats AAAA", "damaged"),
        ("a: " + "A" * 2**23, "over 4 MB"),
    ],
    ids=["text", "list", "damaged", "large"],
)
def test_packed_values_have_limits(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(limits, "PACKED_BYTES", 2**22)
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        Protocol.from_yaml(tmp_path / "p.yaml")


def test_a_matrix_written_out_in_yaml(tmp_path):
    model = "{preset: ring, n: 2, weights: {kind: matrix, values: [[0, 1.5], [2, 0]]}}"
    (tmp_path / "p.yaml").write_text(f"model: {model}\nepochs: [{{duration: 1 ms}}]")
    given = Protocol.from_yaml(tmp_path / "p.yaml").model.values["weights"]
    assert weights.Weights.parse(given, {}).entries().toarray().tolist() == [[0, 1.5], [2, 0]]
