"""The spiking cell in JAX and plain Brian2, in float64.

Each takes the cells' NMDA scales and epochs of (steps, rate in Hz), and returns the seconds that
it took, less compilation, and the dendrites' final voltages in mV. Units: mV, ms, uS and nF.
"""

import time

import numpy as np

from benchmarks.peers.devices import select_device, timed_run

DT = 0.01
G_NMDA = 48 / (np.arange(1, 11) + 4.5) ** 0.54
Epochs = list[tuple[int, float]]


def _train(epochs: Epochs) -> np.ndarray:
    """Whether a spike arrives, by step."""
    parts = [np.zeros(steps, bool) for steps, _ in epochs]
    for part, (steps, rate) in zip(parts, epochs, strict=True):
        if rate:
            part[np.ceil(np.arange(0, steps - 1, 1e3 / rate / DT) - 1e-6).astype(int)] = True
    return np.concatenate(parts)


def with_jax(scales: np.ndarray, epochs: Epochs, autapse: bool) -> tuple[float, np.ndarray]:
    """A scan. With `autapse` the train reaches the soma, and otherwise the dendrites."""
    import jax
    import jax.numpy as jnp

    g, to_soma = G_NMDA[:, None] * scales, float(autapse)

    def step(state, arrives):
        vs, vd, stim, ampa, nmda, left, fired = state
        hit = fired if autapse else arrives
        stim = stim + 0.5 * (1 - stim) * arrives * to_soma
        ampa, nmda = ampa + 0.5 * (1 - ampa) * hit, nmda + 0.5 * (1 - nmda) * hit
        soma = 0.5 * (vs + 80) + 0.007 * (10 * vs - vd.sum(0)) + 5.2 * stim * vs - 17.2
        dendrite = (
            0.5 * (vd + 80)
            + 8.6 * (vd + 90) / (1 + jnp.exp(0.1 * (vd + 100)))
            + 0.014 * (vd - vs)
            + 0.38 * ampa * vd
            + g * nmda * vd / (1 + 0.15 * jnp.exp(-0.08 * vd))
        )
        vs = jnp.where(left > 1, 30.0, jnp.where(left == 1, -80.0, vs - DT / 10 * soma))
        fired = (vs > -50) & (left <= 1)
        left = jnp.where(fired, 300.0, jnp.maximum(left - 1, 0))
        fast, slow = np.exp(-DT / 2), np.exp(-DT / 100)
        vs, vd = jnp.where(fired, 30.0, vs), vd - DT / 10 * dendrite
        return (vs, vd, stim * fast, ampa * fast, nmda * slow, left, fired * 1.0), None

    with jax.enable_x64(True):
        zero = jnp.zeros(len(scales))
        state = (zero - 70, jnp.full(g.shape, -70.0), zero, zero, zero, zero, zero)
        train = jnp.asarray(_train(epochs))
        scan = jax.jit(lambda state, train: jax.lax.scan(step, state, train)[0][1])
        compiled = scan.lower(state, train).compile()
        begun = time.perf_counter()
        voltages = np.asarray(compiled(state, train))
    return time.perf_counter() - begun, voltages.T


def with_brian2(
    scales: np.ndarray,
    epochs: Epochs,
    autapse: bool,
    device: str = "cpp_standalone",
    poisson: bool = False,
) -> tuple[float, np.ndarray]:
    """One NeuronGroup with Brian2's default flags. Call it in a process of its own.

    With `poisson`, each cell has a random train of its own, at the first epoch's rate.
    """
    import brian2 as b

    select_device(device)
    b.defaultclock.dt = DT * b.ms
    dendrites = [
        f"dv{i}/dt = -(0.5*(v{i} + 80) + 8.6*(v{i} + 90)/(1 + exp(0.1*(v{i} + 100)))"
        f" + 0.014*(v{i} - vs) + 0.38*ampa*v{i}"
        f" + {g}*scale*nmda*v{i}/(1 + 0.15*exp(-0.08*v{i}))) / (10*ms) : 1"
        for i, g in enumerate(G_NMDA)
    ]
    total = " + ".join(f"v{i}" for i in range(10))
    model = f"""
        dvs/dt = -(0.5*(vs + 80) + 0.007*(10*vs - ({total})) + 5.2*stim*vs - 17.2)/(10*ms)
            : 1 (unless refractory)
        dstim/dt = -stim/(2*ms) : 1
        dampa/dt = -ampa/(2*ms) : 1
        dnmda/dt = -nmda/(100*ms) : 1
        scale : 1 (constant)"""
    excite = "ampa += 0.5*(1 - ampa); nmda += 0.5*(1 - nmda)"
    cells = b.NeuronGroup(
        len(scales),
        "\n".join([model, *dendrites]),
        threshold="vs > -50",
        reset=f"vs = 30; {excite}" if autapse else "vs = 30",
        refractory=3.01 * b.ms,
        events={"end": "vs > 0 and t - lastspike > 2.995*ms"},
        method="euler",
    )
    cells.run_on_event("end", "vs = -80")
    cells.set_states({"scale": scales, "vs": -70, **{f"v{i}": -70 for i in range(10)}})
    train = _train(epochs)
    times = np.flatnonzero(train) * DT * b.ms
    source = (
        b.PoissonGroup(len(scales), epochs[0][1] * b.Hz)
        if poisson
        else b.SpikeGeneratorGroup(1, np.zeros(len(times), int), times)
    )
    synapses = b.Synapses(source, cells, on_pre="stim += 0.5*(1 - stim)" if autapse else excite)
    synapses.connect(j="i" if poisson else None)
    seconds = timed_run(b.Network(cells, source, synapses), len(train) * DT * b.ms)
    return seconds, np.transpose([cells.state(f"v{i}")[:] for i in range(10)])
