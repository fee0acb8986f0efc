"""Uneven thresholds, weighted inhibition and `output`, against Eqs. 13 and 14 as written."""

import ctypes
import subprocess

import numpy as np
import pytest
from brian2 import Network, StateMonitor, Synapses, ms, prefs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import circulant
from support import DenseRing, ring_distances, run

from brian_dendmem import BistableRing, Projection, weights
from brian_dendmem.codegen.trials import CppCode
from brian_dendmem.engine.toolchain import compiler
from brian_dendmem.parameters.coupling import (
    BY_DISTANCE,
    ring_coupling,
    transform_points,
    weighted_sums,
    work_size,
)

DEPRESSION = "output = r * x : 1\ndx/dt = (1 - x) / (100*ms) - x * r / (400*ms) : 1\ncopy : 1"
SEEDS = st.integers(0, 2**32)


def some_weights(rng, n):
    """As given, and as a matrix. Round values make w*r land exactly on thresholds."""
    d, width = ring_distances(n), rng.uniform(5, 120)
    match rng.integers(5):
        case 0:
            return {"kind": "gaussian", "width": width}, np.exp(-(d**2) / (2 * width**2))
        case 1:
            keys = {"kind": "power_law", "power": 1, "scale": 4, "max_distance": width}
            steps = np.subtract.outer(np.arange(n), np.arange(n)) % n
            side = np.sign(steps) * np.sign(n - 2 * steps)
            return {**keys, "asymmetry": 0.5}, 4 / (d + 2) * (d <= width) * (1 + side / 2)
        case 2:
            w = rng.choice([0, 0.1, 0.5, 1, 3], (n, n))
        case 3:
            w = rng.exponential(1, (n, n)) * (rng.random((n, n)) < 0.1)
        case _:
            w = rng.exponential(1, (n, n)) * (rng.random(n) < 0.9)
    return w, w


def some_threshold(rng, n, mean):
    """As given, and in a shape that broadcasts against the weights."""
    shape = [(), (n,), (n, n)][rng.integers(3)]
    values = (
        rng.choice([0, 0.3, 1, 2, 3], shape)
        if rng.random() < 0.3
        else mean * rng.lognormal(0, rng.choice([0.05, 0.5]), shape)
    )
    if not np.ndim(values):  # as a mapping, so that it may cross the other
        return {"mean": float(values), "cv": 0}, values
    return values, np.reshape(values, (n, -1))


class Case:
    """A random ring, with three stretches of other thresholds and input."""

    def __init__(self, seed, n, depressing=True, weighted=True):
        rng, self.n, self.depressing = np.random.default_rng(seed), n, depressing
        given_as, self.w = some_weights(rng, n)
        if n == 72:  # then every case has as many words, and one program serves all
            self.w = given_as = self.w + 1e-3 * (np.arange(n) == 0)
        inhibition, self.inhibition = some_weights(rng, n) if weighted else (None, None)
        self.tau, self.beta = rng.uniform(20, 80, n), rng.uniform(0, 20 / n, n)
        self.keys = {"n": n, "weights": given_as, "inhibition": inhibition, "w_inh": 1 / n}
        self.keys |= {"tau": self.tau * ms, "beta": self.beta}
        if depressing:
            self.keys |= {"extra": DEPRESSION, "initial": {"x": 1}}
        self.stretches = [
            (some_threshold(rng, n, 5), some_threshold(rng, n, 3), rng.normal(2, 10, n), sigma)
            for sigma in rng.choice([0, 10], 3)
        ]

    def expected(self, z):
        """The voltages and the dendrites at each step, given the noise by step and neuron."""
        ring = DenseRing(self.w, self.beta, 1 / self.n, 1 / self.tau, inhibition=self.inhibition)
        x, v, up = np.ones(self.n), [], []
        for (T_up, T_down, drive, sigma), noise in zip(self.stretches, np.split(z, 3), strict=True):
            for each in noise.astype(float):
                r = np.maximum(ring.v, 0)
                v.append(ring.step(drive + sigma * each, T_up[1], T_down[1], x))
                up.append(ring.up)
                x = x + ((1 - x) / 100 - x * r / 400) * self.depressing
        return np.array(v), np.array(up)

    def check_protocol(self, **how):
        epochs = [
            {
                "duration": "40 ms",
                "noise": sigma,
                "set": {"T_up": T_up[0], "T_down": T_down[0], "I_ext": drive},
            }
            for T_up, T_down, drive, sigma in self.stretches
        ]
        record = {"every": "1 ms", "quantities": ["v", "z", "n_up"]}
        model = {"preset": "ring", **self.keys}
        result = run(model=model, seed=1, trials=2, epochs=epochs, record=record, how=how)
        for trial in range(2):
            found = result.isel(trial=trial, time=slice(1, None))
            v, up = self.expected(found.z.to_numpy())
            np.testing.assert_allclose(found.v, v, atol=1e-10)
            np.testing.assert_array_equal(found.n_up, up.sum(axis=2))

    def check_script(self):
        ring = BistableRing(trials=2, seed=1, T_up={"mean": 9, "cv": 0}, name="ring", **self.keys)
        monitor = StateMonitor(ring, ["v", "z"], record=True, when="end", name="monitor")
        network = Network(ring, monitor)
        if self.inhibition is not None and self.depressing:  # it must find the ring's own sums
            network.add(Projection(ring, ring, self.keys["inhibition"], post="copy", name="again"))
        for T_up, T_down, drive, sigma in self.stretches:
            ring.T_up, ring.T_down, ring.I_ext = T_up[0], T_down[0], np.tile(drive, 2)
            ring.sigma = sigma
            network.run(40 * ms, namespace={})

        def check():
            if len(network.objects) > 2:
                np.testing.assert_allclose(ring.copy[:], ring.r_inh[:], atol=1e-10)
            for trial, (found, z) in enumerate(
                zip(*map(np.split, (monitor.v[:], monitor.z[:]), (2, 2), strict=False), strict=True)
            ):
                v, up = self.expected(z.T)
                np.testing.assert_allclose(found.T, v, atol=1e-10)
                np.testing.assert_array_equal(ring.dendrites(trial).toarray(), up[-1])

        return check


@settings(max_examples=15)
@given(SEEDS, st.integers(1, 70), st.booleans(), st.booleans())
def test_every_combination_on_numpy(seed, n, depressing, weighted):
    before, prefs.codegen.target = prefs.codegen.target, "numpy"
    try:
        Case(seed, n, depressing, weighted).check_script()()
    finally:
        prefs.codegen.target = before


def test_all_at_once_in_a_script(target):
    check = Case(3, 50).check_script()
    target()
    check()


@settings(max_examples=25)
@given(SEEDS)
def test_all_at_once_in_a_protocol(seed):
    Case(seed, 72).check_protocol()


@pytest.mark.parametrize("n", [1, 8, 16, 37, 64, 120, 200, 360, 1000])
def test_each_length_of_transform_in_cpp(n, tmp_path):
    """The header alone, as a program for each n would take too long to build."""
    rng = np.random.default_rng(n)
    w, r = circulant(rng.exponential(1, n)), rng.normal(0, 5, n)
    found = ring_coupling(weights.Matrix.of(w), n)
    assert found.links.tolist() == [BY_DISTANCE]
    np.testing.assert_allclose(weighted_sums(*found[:2], r[None])[0], w @ r, atol=1e-10)

    render = CppCode.templater.env.get_template
    code = [render(name).render(points=transform_points(n)) for name in ("common.h", "coupling.h")]
    entry = f"""extern "C" void couple(int* links, double* c, double* r, double* out, double* w) {{
        dendmem_couple({n}, links, c, r, out, w); }}"""
    (source := tmp_path / "couple.cpp").write_text("\n".join([*code, entry]))
    subprocess.run([*compiler(), "-shared", "-fPIC", source, "-o", tmp_path / "c.so"], check=True)
    arrays = *found[:2], r, (out := np.zeros(n)), (work := np.full(work_size(n) + 1, np.nan))
    ctypes.CDLL(tmp_path / "c.so").couple(*(each.ctypes for each in arrays))
    np.testing.assert_allclose(out, w @ r, atol=1e-10)
    assert np.isnan(work[-1])


def joined_rings(kind="projection", n=40):
    """Two projections onto one ring, and one back, or the same as Synapses."""
    a, b = BistableRing(n=n, name="a", extra="r = clip(v, 0, 20) : 1"), BistableRing(n=n, name="b")
    d, uneven = ring_distances(n), np.random.default_rng(0).exponential(0.02, (n, n))
    near = np.exp(-(d**2) / 800)
    if kind == "projection":
        gaussian = {"kind": "gaussian", "width": 20}
        twins = Synapses(a, b, "I_ext_post = r_pre : 1 (summed)", clock=a.clock, name="twins")
        twins.connect(j="i")
        ab, ba = Projection(a, b, gaussian, 0.3, name="ab"), Projection(b, a, gaussian, name="ba")
        ba.w = -0.05
        return Network(a, b, ab, ba, twins, Projection(a, b, uneven, -1, name="cut"))
    network = Network(a, b)
    for name, ends, w in (
        ("ab", (a, b), 0.3 * near - uneven + np.eye(n)),
        ("ba", (b, a), -0.05 * near),
    ):
        links = Synapses(
            *ends, "w : 1\nI_ext_post = w * r_pre : 1 (summed)", clock=a.clock, name=name
        )
        links.connect()
        links.w = w.T.ravel()
        network.add(links)
    return network


def check_projections(**how):
    stimulus = {"group": "a", "amplitude": 30, "location": 10, "width": 20}
    found, plain = (
        run(
            model={"preset": joined_rings, "kind": kind},
            seed=1,
            epochs=[
                {"duration": "100 ms", "stimulus": stimulus, "noise": 5},
                {"duration": "30 ms", "set": {"ba.w": 0}},
            ],
            record={"epoch_ends": ["a.v", "b.v", "b.n_up"]},
            how=options,
        )
        for kind, options in (("projection", how), ("synapses", {"backend": "numpy"}))
    )
    assert found.b_n_up_end.any()
    for name in found:
        np.testing.assert_allclose(found[name], plain[name], atol=1e-10)


@pytest.mark.parametrize("backend", ["numpy", "cpp"])
def test_projections_equal_dense_synapses(backend):
    check_projections(backend=backend)
