"""Each feature of an uneven ring, on one core, beside the even ring and beside its peers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks._jobs import RING, noisy
from benchmarks._timing import Row, apart, cores, timed
from benchmarks.peers import uneven as peers

STEPS, TRIALS, PEER_TRIALS = 3000, 200, 40
CUE = {"amplitude": 15, "location": 180}
NEAR = {"kind": "gaussian", "width": 60, "scale": 2}


def spread(per: str, cv: float = 0.1, **means: Any) -> dict[str, Any]:
    """Parameters that are drawn apart from each other."""
    items = enumerate(means.items())
    return {key: {"mean": mean, "cv": cv, "per": per, "seed": k} for k, (key, mean) in items}


FEATURES: dict[str, dict[str, Any]] = {
    "Thresholds by neuron": spread("neuron", T_up=4, T_down=2),
    "Thresholds by dendrite": spread("dendrite", T_up=4, T_down=2),
    "The same, crossing, with a `cv` of 0.3": spread("dendrite", 0.3, T_up=3, T_down=3),
    "`tau` and `beta` by neuron": spread("neuron", tau="50 ms", beta=1),
    "Facilitation": {
        "constants": {"U": 0.2, "tau_u": "1.5 s"},
        "extra": "output = r * u / U : 1\ndu/dt = (U - u) / tau_u + U * (1 - u) * r * Hz / 50 : 1",
        "initial": {"u": "U"},
    },
    "Inhibition by distance": {"inhibition": NEAR},
    "Inhibition by a dense matrix": {"inhibition": {**NEAR, "jitter": 0.1}},
}


def microseconds(model: Any, trials: int = TRIALS, group: str = "") -> tuple[float, float]:
    """One trial's step, once the program is built, and the memories' mean amplitude."""
    from brian_dendmem import Protocol

    cue = noisy(f"{peers.CUE_STEPS} ms", stimulus={**CUE, "group": group or None})
    epochs, name = [cue, noisy(f"{STEPS - peers.CUE_STEPS} ms")], f"{group}.amplitude".lstrip(".")
    keys = {"model": model, "trials": trials, "epochs": epochs, "record": {"epoch_ends": name}}
    (amplitude,) = Protocol(**keys).run(progress=False).values()
    seconds = timed(lambda: Protocol(**keys).run(progress=False), 3)
    return 1e6 * seconds / (trials * STEPS), amplitude[:, -1].mean().item()


def as_peers_take(keys: dict[str, Any]) -> peers.Ring:
    """The values that our ring draws."""
    from brian2 import ms

    from brian_dendmem import BistableRing

    ring = BistableRing(**{"T_up": RING["T_up"], "T_down": RING["T_down"], **keys})
    thresholds = map(peers.in_band, ring.thresholds()) if "T_up" in keys else (4.0, 2.0)
    inhibition = keys.get("inhibition")
    return peers.Ring(
        *thresholds,
        np.asarray(ms / ring.tau[:]),
        np.asarray(ring.beta[:]),
        inhibition and BistableRing(weights=inhibition).weights.toarray(),
        by_distance=inhibition is NEAR,
        facilitates="extra" in keys,
    )


def two_rings(coupling: str = "") -> Any:
    """Ring a reaches ring b by distance, if at all."""
    from brian2 import Network, Synapses

    from brian_dendmem import BistableRing, Projection

    a, b = (BistableRing(T_up=4, name=name) for name in "ab")
    if coupling == "synapses":
        ab = Synapses(a, b, "w : 1\nI_ext_post = w * r_pre : 1 (summed)", clock=a.clock, name="ab")
        ab.connect()
        ab.w = 1e-3 * BistableRing(weights=NEAR).weights.toarray().T.ravel()
        return Network(a, b, ab)
    return Network(a, b, [Projection(a, b, NEAR, 1e-3, name="ab")] if coupling else [])


def rows() -> Iterator[Row]:
    """Our times include making the protocol. Also checks that the peers hold as high a bump."""
    from brian2 import BrianLogger

    BrianLogger.suppress_name("unused_brian_object")  # some rings only lend their values
    with cores(1):
        even, _ = microseconds(RING)
        for job, keys in FEATURES.items():
            ours, amplitude = microseconds({**RING, **keys})
            yield Row(job, ours, "The even ring", even, 0.5, "µs")
            times = {}
            for name, peer in (("JAX", peers.with_jax), ("Numba", peers.with_numba)):
                seconds, rates = apart(peer, as_peers_take(keys), PEER_TRIALS, STEPS)
                np.testing.assert_allclose(np.sort(rates)[:, -10:].mean(), amplitude, rtol=0.1)
                times[name] = 1e6 * seconds / (PEER_TRIALS * STEPS)
            faster = min(times, key=times.__getitem__)
            yield Row(job, ours, faster, times[faster], 2, "µs")

        for n, job in (
            (500, "Inhibition by distance"),
            (3600, "Inhibition by distance"),
            (3600, "Thresholds by dendrite"),
        ):
            ring, trials = {**RING, "n": n, "weights": {"max_distance": 12}}, TRIALS * 360 // n
            ours, even = (microseconds(ring | keys, trials)[0] for keys in (FEATURES[job], {}))
            yield Row(f"{job}, n = {n:,}", ours, "The even ring", even, 0.5, "µs")

        alone, ours, dense = (
            microseconds({"preset": two_rings, "coupling": coupling}, trials, "a")[0]
            for coupling, trials in (("", 100), ("projection", 100), ("synapses", 2))
        )
        yield Row("Two rings and a `Projection`", ours, "The two rings alone", alone, 0.5, "µs")
        yield Row("Two rings and a `Projection`", ours, "Dense `Synapses`", dense, 4, "µs")
