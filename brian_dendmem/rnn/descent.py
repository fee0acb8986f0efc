"""The loss's gradient by a hand-written pass back through time, and Adam steps along it.

It stores four arrays for each time step and computes no product twice. Autodiff must either store
more, which no longer fits the cache, or run the cell again.
"""

from functools import partial
from typing import Any

from brian_dendmem.extras import need
from brian_dendmem.rnn import cell
from brian_dendmem.rnn.cell import Array, Packed, Step, beside, jax, jnp
from brian_dendmem.rnn.weights import Weights

optax = need("optax", "rnn")

# From this batch on, weight gradients are summed at each time step, while their factors are in
# the cache. Below it those products are too thin, and one product over all times is faster.
_WIDE_BATCH = 64


def gradient(
    weights: Weights, inputs: Array, wanted: Array, share: Array, orthogonality: float
) -> Weights:
    """The gradient of `cell.loss` with respect to the weights."""
    w, unpack = jax.vjp(cell.pack, weights)
    x = cell.with_one(inputs)

    def forward(h: Array, x: Array) -> tuple[Array, Any]:
        h, y, step = cell.advance(w, h, x)
        return h, (y, step)

    last, (y, steps) = jax.lax.scan(forward, cell.rest(w, x), x)
    direct, dy = jax.grad(cell.cost, (0, 1))(weights, y, wanted, share, orthogonality)
    return jax.tree.map(jnp.add, direct, *unpack(_through_time(w, x, steps, last, dy)))


def _through_time(w: Packed, x: Array, steps: Step, last: Array, dy: Array) -> Packed:
    units = last.shape[1]
    back_u, back_r, back_c, back_y = (matrix[:units].T for matrix in w[:4])
    wide = len(last) >= _WIDE_BATCH

    def backward(carry: Any, at: tuple[Array, Step, Array]) -> tuple[Any, Any]:
        (dh, new, sums), (x, step, dy) = carry, at
        h, u, r, c = step
        # du, dr and dc are with respect to what enters the sigmoid or the tanh.
        dh = dh + dy @ back_y
        dc = dh * u * (1 - c * c)
        d_reset = dc @ back_c
        du = dh * (c - h) * u * (1 - u)
        dr = d_reset * h * r * (1 - r)
        dh = dh * (1 - u) + d_reset * r + du @ back_u + dr @ back_r
        if not wide:
            return (dh, h, sums), (du, dr, dc)
        return (dh, h, jax.tree.map(jnp.add, sums, _products(x, step, new, du, dr, dc, dy))), None

    zeros = tuple(map(jnp.zeros_like, (w.u, w.r, w.c, back_y)))
    start = jnp.zeros_like(last), last, zeros
    (_, _, sums), slopes = jax.lax.scan(backward, start, (x, steps, dy), reverse=True)
    if not wide:
        sums = _products(x, steps, jnp.concatenate([steps.h[1:], last[None]]), *slopes, dy)
    u, r, c, readout = sums
    return Packed(u, r, c, readout.T, dy.sum(axis=(0, 1)))


def _products(x: Array, step: Step, new: Array, *slopes: Array) -> tuple[Array, ...]:
    """The weight gradients of the gates and the readout, summed over the leading axes."""
    du, dr, dc, dy = slopes
    plain, reset = beside(step.h, x), beside(step.r * step.h, x)
    pairs = (plain, du), (plain, dr), (reset, dc), (dy, new)
    return tuple(a.reshape(-1, a.shape[-1]).T @ b.reshape(-1, b.shape[-1]) for a, b in pairs)


def adam(learning_rate: float) -> Any:
    """The paper's optimiser."""
    return optax.adam(learning_rate, b1=0.9, b2=0.999)


@partial(jax.jit, static_argnames="learning_rate")
def descend(
    weights: Weights,
    moments: Any,
    batches: Array,
    wanted: Array,
    share: Array,
    orthogonality: float,
    learning_rate: float,
) -> tuple[Weights, Any]:
    """One Adam step for each batch of inputs. In one call, they share their working memory."""

    def step(state: tuple[Weights, Any], inputs: Array) -> tuple[tuple[Weights, Any], None]:
        weights, moments = state
        slope = gradient(weights, inputs, wanted, share, orthogonality)
        change, moments = adam(learning_rate).update(slope, moments)
        return (optax.apply_updates(weights, change), moments), None

    return jax.lax.scan(step, (weights, moments), batches)[0]


@jax.jit
def examine(
    weights: Weights, inputs: Array, wanted: Array, share: Array, orthogonality: float
) -> tuple[Array, Array, Array]:
    """The outputs, the loss and the heads' overlap."""
    y = cell.outputs(weights, inputs)
    return y, cell.cost(weights, y, wanted, share, orthogonality), cell.overlap(weights)
