"""The paper's GRU and its loss, as JAX functions::

    u = sigmoid(W_rec,u h + W_in,u x + b_u)
    r = sigmoid(W_rec,r h + W_in,r x + b_r)
    c = tanh(W_rec,h (r * h) + W_in,h x + b_h)
    h <- (1 - u) * h + u * c
    y = W_out h + b_out

The reset gate acts before the recurrent product, whereas most libraries' GRUs apply it after.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

from brian_dendmem.extras import need
from brian_dendmem.rnn.weights import Weights

if TYPE_CHECKING:
    import jax
    import jax.numpy as jnp
else:
    jax, jnp = need("jax", "rnn"), need("jax.numpy", "rnn")

Array = Any


class Packed(NamedTuple):
    """Weights laid out for one product a gate: `u`, `r` and `c` each multiply the row [h, x, 1].

    `readout` and `offset` give the outputs and all heads at once.
    """

    u: Array
    r: Array
    c: Array
    readout: Array
    offset: Array


class Step(NamedTuple):
    """The state before a time step, and the gates and candidate computed from it."""

    h: Array
    u: Array
    r: Array
    c: Array


def pack(w: Weights) -> Packed:
    """Lay the weights out for `advance`."""
    u, r, c = jnp.concatenate([w.W_rec, w.W_in, w.b[..., None]], axis=-1).mT
    readout = jnp.concatenate([w.W_out, *w.W_head]).T
    return Packed(u, r, c, readout, jnp.concatenate([w.b_out, *w.b_head]))


def with_one(inputs: Array) -> Array:
    """The inputs, and a constant one that carries the biases."""
    return jnp.concatenate([inputs, jnp.ones_like(inputs[..., :1])], axis=-1)


def beside(h: Array, x: Array) -> Array:
    """The rows [h, x]."""
    return jnp.concatenate([h, x], axis=-1)


def sigmoid(a: Array) -> Array:
    """The logistic function, through tanh, which XLA computes faster than exp."""
    return 0.5 + 0.5 * jnp.tanh(0.5 * a)


def advance(w: Packed, h: Array, x: Array) -> tuple[Array, Array, Step]:
    """One time step of (trial, channel) arrays: the new state, its outputs, and the workings."""
    u = sigmoid(beside(h, x) @ w.u)
    r = sigmoid(beside(h, x) @ w.r)
    c = jnp.tanh(beside(r * h, x) @ w.c)
    new = h + u * (c - h)
    return new, new @ w.readout + w.offset, Step(h, u, r, c)


def rest(w: Packed, inputs: Array) -> Array:
    """The state at a trial's start."""
    return jnp.zeros((inputs.shape[1], w.u.shape[1]), w.u.dtype)


@jax.jit
def run(weights: Weights, inputs: Array) -> tuple[Array, Array]:
    """The hidden states and the outputs after each time step, as (time, trial, channel)."""
    w = pack(weights)

    def step(h: Array, x: Array) -> tuple[Array, tuple[Array, Array]]:
        h, y, _ = advance(w, h, x)
        return h, (h, y)

    return jax.lax.scan(step, rest(w, inputs), with_one(inputs))[1]


@jax.jit
def outputs(weights: Weights, inputs: Array) -> Array:
    """The outputs alone, which is faster."""
    return run(weights, inputs)[1]


def overlap(weights: Weights) -> Array:
    """|A B^T|^2 / (|A|^2 |B|^2) of two heads, in Frobenius norms. One head has no overlap."""
    if len(weights.W_head) < 2:
        return jnp.zeros(())
    a, b = weights.W_head
    return jnp.sum((a @ b.T) ** 2) / (jnp.sum(a**2) * jnp.sum(b**2))


def cost(weights: Weights, y: Array, wanted: Array, share: Array, orthogonality: float) -> Array:
    """The loss, given the outputs `y`. For `wanted` and `share`, see `signals.Lesson`."""
    return jnp.sum(share * (y - wanted) ** 2) + orthogonality * overlap(weights)


def loss(weights: Weights, x: Array, wanted: Array, share: Array, orthogonality: float) -> Array:
    """The loss, given the inputs `x`."""
    return cost(weights, outputs(weights, x), wanted, share, orthogonality)
