name: fig7c
description: Fig. 7C. Drift with 5% asymmetry in the weights, without and with bistability
model: {preset: ring-step, weights: {asymmetry: 0.05}}
seed: 1
trials: 400
sweep:
  gap: [0, 1.6]   # half of T_up - T_down
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: 15, location: 180}}
  - {name: settle, duration: 1 s}
  - {name: delay, duration: 10 s, noise: 10, set: {T_up: 3 + gap, T_down: 3 - gap}}
record:
  every: 100 ms
  quantities: [location]
