"""Eqs. 1 to 4 as written, in mV, ms, uS and nF, under an adaptive solver that finds each spike."""

import numpy as np
from scipy.integrate import solve_ivp

G_NMDA = 48 / (np.arange(1, 11) + 4.5) ** 0.54
SOMA, ALL = None, slice(None)


def solved(times, arrivals=(), autapse=True, inject=0, scale=1, channel=None, in_soma=False):
    """The voltages at `times`, the soma's first, and the times of the cell's spikes.

    An arrival is (time, SOMA or which dendrites, whether by GABA). A `channel` maps a voltage and
    its own variable to its current and that variable's slope.
    """

    def slopes(t, y, held):
        v, excite, nmda, gaba, x = y.reshape(5, 11)
        vs, vd = v[0], v[1:]
        current = 0.5 * (v + 80) + 10 * gaba * (v + 80)
        current[0] += 0.007 * (vs - vd).sum() + 5.2 * excite[0] * vs - 17.2 - inject
        current[1:] += (
            8.6 * (vd + 90) / (1 + np.exp(0.1 * (vd + 100)))
            + 2 * 0.007 * (vd - vs)
            + 0.38 * excite[1:] * vd
            + scale * G_NMDA * nmda[1:] * vd / (1 + 0.15 * np.exp(-0.08 * vd))
        )
        own, dx = channel(v, x) if channel else (0 * v, 0 * v)
        current += own * ((np.arange(11) == 0) == in_soma)
        current[0] *= not held
        return np.concatenate([-current / 10, -excite / 2, -nmda / 100, -gaba / 10, dx])

    def crossing(t, y, held):
        return -1 if held else y[0] + 50

    def arrive(where, by_gaba=False):
        for row in [3] if by_gaba else [1, 2]:
            gates = y.reshape(5, 11)[row]
            gates, place = (gates, 0) if where is SOMA else (gates[1:], where)
            gates[place] += 0.5 * (1 - gates[place])

    crossing.terminal = True
    y, now, release = np.append(np.full(11, -70.0), np.zeros(44)), 0.0, None
    pending, pieces, spikes = sorted(arrivals, key=lambda each: each[0]), [], []
    while now < times[-1]:
        while pending and pending[0][0] <= now:
            arrive(*pending.pop(0)[1:])
        until = min(times[-1], release or np.inf, pending[0][0] if pending else np.inf)
        how = {"events": crossing, "dense_output": True, "rtol": 1e-8, "atol": 1e-9}
        piece = solve_ivp(slopes, (now, until), y, "LSODA", args=(bool(release),), **how)
        pieces.append(piece)
        now, y = piece.t[-1], piece.y[:, -1].copy()
        if piece.status == 1:
            spikes.append(now)
            y[0], release = 30, now + 3
            if autapse:
                arrive(ALL)
        elif now == release:
            y[0], release = -80, None
    which = np.searchsorted([piece.t[-1] for piece in pieces], times)
    return np.array([pieces[k].sol(t)[:11] for k, t in zip(which, times, strict=True)]), spikes
