"""The cell and loss against the equations in plain NumPy, and the gradient against autodiff."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brian_dendmem.rnn import ARCHITECTURES, Settings, cell, descent, signals
from brian_dendmem.rnn.training import Trainer
from brian_dendmem.rnn.weights import Weights, initial_weights, shapes
from brian_dendmem.tasks import CONDITIONS, Trials, balanced_trials

# In steps of 50 ms.
FIRST, SECOND, GO, END = 20, 60, 100, 110


def bump(location):
    apart = np.abs(np.radians(location) - np.arange(8) * np.pi / 4) % (2 * np.pi)
    return 0.8 * np.exp(-0.5 * (8 * np.minimum(apart, 2 * np.pi - apart) / np.pi) ** 2)


def plain_inputs(context, first, second):
    x = np.zeros((END, 11))
    x[:GO, 0] = 1
    x[FIRST : FIRST + 10, 1:9] = bump(first)
    x[SECOND : SECOND + 10, 1:9] = bump(second)
    x[:, 9 if context == "R1" else 10] = 1
    return x


def plain_states(w, inputs):
    h, states = np.zeros(len(w.b[0])), []
    for x in inputs:
        u = 1 / (1 + np.exp(-(w.W_rec[0] @ h + w.W_in[0] @ x + w.b[0])))
        r = 1 / (1 + np.exp(-(w.W_rec[1] @ h + w.W_in[1] @ x + w.b[1])))
        h = (1 - u) * h + u * np.tanh(w.W_rec[2] @ (r * h) + w.W_in[2] @ x + w.b[2])
        states.append(h)
    return np.array(states)


def plain_loss(w, architecture, orthogonality):
    total = 0
    for context, first, second in CONDITIONS:
        one, two = (first, FIRST), (second, SECOND)
        target, distractor = (one, two) if context == "R1" else (two, one)
        heads = {"overwrite": [target], "ordinal": [one, two], "preallocate": [target, distractor]}
        for t, h in enumerate(plain_states(w, plain_inputs(context, first, second))):
            y = w.W_out @ h + w.b_out
            fixation, ring = (0.85, 0.05) if t < GO else (0.05, bump(target[0]) + 0.05)
            mask = 1 if t < GO else 0 if t < GO + 2 else 5
            total += mask * (2 * (y[0] - fixation) ** 2 + np.sum((y[1:] - ring) ** 2)) / 9
            for W, b, (location, onset) in zip(
                w.W_head, w.b_head, heads[architecture], strict=True
            ):
                if onset <= t < GO:
                    total += np.mean((W @ h + b - bump(location) - 0.05) ** 2)
    total /= END * len(CONDITIONS)
    if architecture != "overwrite":
        (A, B), norm = w.W_head, np.linalg.norm
        total += orthogonality * norm(A @ B.T) ** 2 / (norm(A) ** 2 * norm(B) ** 2)
    return total


def random_weights(architecture, seed=0, scale=0.4):
    """Biases too are not zero, so that a misplaced one shows."""
    rng = np.random.default_rng(seed)
    layout = shapes(Settings(architecture=architecture, units=7))
    return Weights(*(rng.normal(0, scale, shape) for shape in layout))


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.floats(0.01, 0.8))
def test_states_and_outputs_follow_the_equations(seed, scale):
    w = random_weights("ordinal", seed, scale)
    x = np.random.default_rng(seed).normal(size=(30, 3, 11))
    with jax.enable_x64():
        hidden, y = map(np.asarray, cell.run(w, x))
    for trial in range(3):
        h = plain_states(w, x[:, trial])
        heads = [h @ W.T + b for W, b in zip(w.W_head, w.b_head, strict=True)]
        np.testing.assert_allclose(hidden[:, trial], h, atol=1e-10)
        np.testing.assert_allclose(
            y[:, trial], np.hstack([h @ w.W_out.T + w.b_out, *heads]), atol=1e-9
        )


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_loss_follows_the_equations(architecture):
    w = random_weights(architecture)
    ours = cell.loss(w, *signals.lesson(balanced_trials(), architecture), 0.7)
    assert float(ours) == pytest.approx(plain_loss(w, architecture, 0.7), rel=1e-5)


@pytest.mark.parametrize(("architecture", "repeats"), [("overwrite", 1), ("preallocate", 8)])
def test_gradient_equals_autodiff(architecture, repeats):
    """A narrow and a wide batch, whose weight gradients are summed in different ways."""
    x, *goal = signals.lesson(balanced_trials(repeats), architecture)
    with jax.enable_x64():
        ours, autodiff = jax.jit(descent.gradient), jax.jit(jax.grad(cell.loss))
        for seed in range(3):
            noise = np.random.default_rng(seed).normal(0, 0.1, x.shape)
            arguments = random_weights(architecture, seed), x + noise, *goal, 0.7
            for found, wanted in zip(ours(*arguments), autodiff(*arguments), strict=True):
                assert np.abs(wanted).min() > 0
                np.testing.assert_allclose(found, wanted, rtol=1e-7, atol=1e-13)


def test_training_is_adam_on_that_gradient(small):
    trainer = Trainer(Settings(**small, noise=0))
    lesson, slope = signals.lesson(balanced_trials(), "overwrite"), jax.jit(jax.grad(cell.loss))
    w, m, v = list(trainer.weights), [0] * 7, [0] * 7
    for t in range(1, 11):
        for i, g in enumerate(map(np.asarray, slope(Weights(*w), *lesson, 0))):
            m[i], v[i] = 0.9 * m[i] + 0.1 * g, 0.999 * v[i] + 0.001 * g**2
            w[i] = w[i] - 0.01 * m[i] / (1 - 0.9**t) / (np.sqrt(v[i] / (1 - 0.999**t)) + 1e-8)
    trainer.advance()
    for found, wanted in zip(trainer.weights, w, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_overlap_tells_orthogonal_from_identical_heads():
    w, axes = random_weights("ordinal"), np.eye(16)
    assert cell.overlap(w._replace(W_head=np.stack([axes[:8], axes[8:]]))) == 0
    assert cell.overlap(w._replace(W_head=np.stack([axes[:8], axes[:8]]))) == pytest.approx(1 / 8)


def test_initial_weights_have_the_papers_spread():
    w = initial_weights(Settings(gain=2.2, architecture="ordinal"))
    for name, gain in {"W_rec": 2.2, "W_in": 1, "W_out": 1, "W_head": 1}.items():
        assert getattr(w, name).std() == pytest.approx(gain / np.sqrt(128), rel=0.06)
    assert not (w.b.any() or w.b_out.any() or w.b_head.any())
    np.testing.assert_allclose(initial_weights(Settings(gain=1)).W_rec * 2.2, w.W_rec, rtol=1e-6)
    assert not np.allclose(initial_weights(Settings(gain=2.2, seed=1)).W_rec, w.W_rec)


def test_noise_has_the_stated_deviation():
    x = signals.inputs(balanced_trials())
    noise = signals.noisy(x, 0.01, signals.random_stream(0, "training")) - x
    np.testing.assert_allclose(noise.std(axis=(0, 1)), 0.01, rtol=0.06)


@given(st.floats(0, 360))
def test_the_wanted_output_reads_as_the_target(location):
    trial = Trials(np.array(["R2"]), np.array([0.0]), np.array([location]))
    wanted = signals.lesson(trial, "overwrite").wanted
    wanted[: GO + 2, :, 1:9] += 100 * bump(location + 90)  # not scored
    # Eight narrow units pull a report toward the nearest one, by up to 3.2 degrees.
    assert abs(trial.error(signals.report(wanted))) < 3.5
