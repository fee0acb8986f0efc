"""The generator and the approximate functions, against published values and exact ones."""

import ctypes
import subprocess

import numpy as np
import pytest
from brian2 import Network, ms
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from brian_dendmem import BistableRing
from brian_dendmem.codegen import noise
from brian_dendmem.codegen.trials import CppCode
from brian_dendmem.engine.toolchain import compiler

WORD = st.integers(0, 2**32 - 1)
EXPORTS = """
extern "C" {
void normals(float* z, int n, uint64_t key, uint32_t step) { dendmem_normals(z, 0, n, key, step); }
void exps(double* x, int n) { for (int j = 0; j < n; j++) x[j] = dendmem_exp(x[j]); }
void gates(double* x, int n, double c) { while (n--) x[n] = dendmem_gate2(c, x[n] / M_LN2); }
double uniform(uint64_t key, uint32_t s, uint32_t k) { return dendmem_uniform(key, s, k); }
}
"""


@pytest.fixture(
    scope="module", params=["-O3 -march=native -ffast-math -fno-finite-math-only", "-O1"]
)
def headers(request, tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("headers"), CppCode.templater.env
    text = "\n".join(
        env.get_template(name).render() for name in ("common.h", "exp.h", "noise.h", "cell.h")
    )
    (folder / "headers.cpp").write_text(text + EXPORTS)
    flags = ["-std=c++11", "-fPIC", *request.param.split()]
    # Linked with -ffast-math, the library would make this whole process flush tiny numbers.
    for step in ([*flags, "-c", "headers.cpp"], ["-shared", "headers.o", "-o", "headers.so"]):
        subprocess.run([*compiler(), *step], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "headers.so"))
    library.uniform.restype = ctypes.c_double
    return library


def in_place(function, x, *more):
    x = np.array(x)
    function(x.ctypes.data_as(ctypes.c_void_p), len(x), *more)
    return x


@pytest.mark.parametrize(
    ("key", "counter", "expected"),
    [  # Random123's known answers for Threefry-2x32-20
        (0, (0, 0), (0x6B200159, 0x99BA4EFE)),
        (2**64 - 1, (2**32 - 1, 2**32 - 1), (0x1CB996FC, 0xBB002BE7)),
        (0x0370734413198A2E, (0x243F6A88, 0x85A308D3), (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_threefry_known_answers(key, counter, expected):
    assert tuple(np.ravel(noise.threefry(np.uint64(key), *counter))) == expected


@given(st.integers(0, 2**64 - 1), WORD, st.integers(1, 500))
def test_the_header_gives_numpys_bits(headers, key, step, n):
    arguments = ctypes.c_uint64(key), ctypes.c_uint32(step)
    found = in_place(headers.normals, np.zeros(n, np.float32), *arguments)
    np.testing.assert_array_equal(found, noise.normals(np.uint64(key), step, n)[0])
    assert (
        headers.uniform(arguments[0], n, arguments[1]) == noise.uniform(np.uint64(key), n, step)[0]
    )


def test_a_script_gives_numpys_bits(target):
    ring = BistableRing(n=500, trials=4, seed=1, sigma=10, name="ring")
    Network(ring).run(3 * ms)
    target()
    keys = noise.trial_keys(noise.stream_key(1), np.arange(4))
    np.testing.assert_array_equal(ring.z[:], noise.normals(keys, 2, 500).ravel())


def test_box_muller_is_the_exact_transform():
    a, b = np.random.default_rng(0).integers(0, 2**32, (2, 200_000), np.uint32)
    a[:3] = 0, 5, 2**31
    radius, angle = np.sqrt(-2 * np.log((a >> 1 | 1) / 2**31)), b.view(np.int32) / 2**31 * np.pi / 2
    x, y = noise.box_muller(a, b)
    np.testing.assert_allclose(x, radius * np.cos(angle) * (1 - 2.0 * (a & 1)), atol=2e-5)
    np.testing.assert_allclose(y, radius * np.sin(angle), atol=2e-5)


def test_moments_tails_and_correlations():
    keys = noise.trial_keys(noise.stream_key(1), np.arange(40))
    z = np.array([noise.normals(keys, step, 360) for step in range(500)], dtype=float)
    error = 4 / np.sqrt(z.size)
    for power, moment, variance in ((1, 0, 1), (2, 1, 2), (3, 0, 15), (4, 3, 96)):
        assert np.mean(z**power) == pytest.approx(moment, abs=error * variance**0.5)
    for edge in (2, 3, 4):
        expected = 2 * stats.norm.sf(edge) * z.size
        assert np.sum(np.abs(z) > edge) == pytest.approx(expected, abs=4 * expected**0.5)
    for axis, lag in ((0, 1), (1, 1), (2, 1), (2, 16), (2, 32)):
        other = np.roll(z, lag, axis)
        assert abs(np.mean(z * other)) < error
        assert abs(np.mean((z**2 - 1) * (other**2 - 1))) < 2 * error


def test_exp_keeps_its_bound_and_saturates(headers):
    x = np.linspace(-708, 709.78, 1_000_003)
    np.testing.assert_allclose(in_place(headers.exps, x), np.exp(x), rtol=1e-14)
    far = np.append(np.geomspace(709.79, 1e308, 999), [710.1, 710.2, 711, np.inf])
    assert (in_place(headers.exps, far) == np.inf).all()
    assert (in_place(headers.exps, -far) == 0).all()
    assert np.isnan(in_place(headers.exps, [np.nan] * 19)).all()


@pytest.mark.parametrize("c", [0, 1e-20, 0.15, 1, 1000, 1e20])
def test_gate_keeps_its_bound_and_saturates(headers, c):
    def gates(x):
        return in_place(headers.gates, x, ctypes.c_double(c))

    x = np.linspace(-200, 200, 1_000_003)
    exact = 1 / (1 + c * np.exp(x))
    np.testing.assert_array_less(
        np.abs(gates(x) - exact), exact * (1e-6 + 1.5e-7 * np.abs(x)) + 1e-15
    )
    far = np.append(np.geomspace(89, 1e308, 999), np.inf)
    assert (abs(gates(far) - (c == 0)) < 1e-15).all()
    np.testing.assert_allclose(gates(-far), 1, rtol=1e-15)
