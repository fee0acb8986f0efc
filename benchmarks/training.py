"""A GRU training step on one core, beside the same cell in PyTorch and in plain JAX.

Every side draws its noise, computes the loss and its gradient, and takes an Adam step. Ours also
checks the stopping rule every ten steps, which the peers are spared.
"""

import json
import sys
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks._timing import Row, cores, python, timed

STEPS = 10
ROUNDS = 5


def rows() -> Iterator[Row]:
    """JAX and PyTorch size their threads on import, so they run in a process with one core."""
    for batch in (128, 16):
        with cores(1):
            seconds = json.loads(python("-m", "benchmarks.training", batch))
        ours = seconds.pop("ours")
        for peer, theirs in seconds.items():
            yield Row(f"GRU training step, batch {batch}", ours, peer, theirs, 2)


def _torch(weights, x, wanted, share, compiled: bool) -> tuple[Callable[[], object], float]:
    """Ten steps of a loop over time, with the two gates in one product; and the first loss."""
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    tensors = [torch.tensor(array, requires_grad=True) for array in weights]
    W_rec, W_in, b, W_out, b_out, W_head, b_head = tensors
    x, wanted, share = map(torch.tensor, (x, wanted, share))
    optimiser = torch.optim.Adam(tensors, 0.001, fused=True)
    linear = torch.nn.functional.linear

    def cell(h, x, W_gates, W_h, U_gates, U_h, b_gates, b_h):
        u, r = torch.sigmoid(torch.addmm(linear(x, U_gates, b_gates), h, W_gates)).chunk(2, 1)
        return torch.lerp(h, torch.tanh(torch.addmm(linear(x, U_h, b_h), r * h, W_h)), u)

    advance = torch.compile(cell) if compiled else cell

    def loss(x):
        gates = W_rec[:2].flatten(0, 1).T, W_rec[2].T
        inputs = W_in[:2].flatten(0, 1), W_in[2], b[:2].flatten(), b[2]
        states = [torch.zeros(x.shape[1], b.shape[1])]
        for now in x:
            states.append(advance(states[-1], now, *gates, *inputs))
        y = linear(
            torch.stack(states[1:]), torch.cat([W_out, *W_head]), torch.cat([b_out, *b_head])
        )
        return (share * (y - wanted) ** 2).sum()

    def steps() -> None:
        for _ in range(STEPS):
            optimiser.zero_grad()
            loss(x + 0.01 * torch.randn_like(x)).backward()
            optimiser.step()

    return steps, loss(x).item()


def _plain_jax(weights, x, wanted, share) -> tuple[Callable[[], object], float]:
    """Ten steps of a scan with autodiff, compiled as one; and the first loss."""
    import jax
    import jax.numpy as jnp
    import optax

    adam = optax.adam(0.001)

    def loss(w, x):
        def cell(h, x):
            u = jax.nn.sigmoid(h @ w.W_rec[0].T + x @ w.W_in[0].T + w.b[0])
            r = jax.nn.sigmoid(h @ w.W_rec[1].T + x @ w.W_in[1].T + w.b[1])
            h = (1 - u) * h + u * jnp.tanh((r * h) @ w.W_rec[2].T + x @ w.W_in[2].T + w.b[2])
            return h, h

        h = jax.lax.scan(jax.checkpoint(cell), jnp.zeros((x.shape[1], w.b.shape[1])), x)[1]
        y = h @ jnp.concatenate([w.W_out, *w.W_head]).T + jnp.concatenate([w.b_out, *w.b_head])
        return jnp.sum(share * (y - wanted) ** 2)

    def step(state, key):
        w, moments = state
        slope = jax.grad(loss)(w, x + 0.01 * jax.random.normal(key, x.shape))
        change, moments = adam.update(slope, moments)
        return (optax.apply_updates(w, change), moments), None

    run = jax.jit(lambda state, keys: jax.lax.scan(step, state, keys)[0])
    start, keys = (weights, adam.init(weights)), jax.random.split(jax.random.key(0), STEPS)
    return lambda: jax.block_until_ready(run(start, keys)), float(loss(weights, x))


def _measure(batch: int) -> dict[str, float]:
    from brian_dendmem.rnn import Settings, cell, signals
    from brian_dendmem.rnn.training import Trainer
    from brian_dendmem.tasks import CONDITIONS, balanced_trials

    trainer = Trainer(Settings(batch=batch, check_every=STEPS))
    lesson = signals.lesson(balanced_trials(batch // len(CONDITIONS)), "overwrite")
    peers = {
        "PyTorch loop": _torch(trainer.weights, *lesson, compiled=False),
        "PyTorch loop, compiled cell": _torch(trainer.weights, *lesson, compiled=True),
        "JAX scan, checkpointed autodiff": _plain_jax(trainer.weights, *lesson),
    }
    for _, loss in peers.values():
        np.testing.assert_allclose(loss, cell.loss(trainer.weights, *lesson, 0), rtol=1e-4)
    actions = {"ours": trainer.advance, **{name: steps for name, (steps, _) in peers.items()}}
    # Taken in turns, so that a busy moment harms all alike. The first round compiles.
    times = [[timed(action) for action in actions.values()] for _ in range(1 + ROUNDS)]
    return dict(zip(actions, np.min(times[1:], axis=0) / STEPS, strict=True))


if __name__ == "__main__":
    print(json.dumps(_measure(int(sys.argv[1]))))
