name: uneven-weights
description: Drift, bias and lost memories against the spread of the weights, as in Fig. 7
model:
  preset: ring-step
  weights: {jitter: spread, seed: network}
seed: 1
trials: 8
sweep:
  spread: [0, 0.05, 0.1, 0.2, 0.4]   # the coefficient of variation
  network: [1, 2, 3]
  gap: [0, 1.6]                      # half of T_up - T_down
  cue: {from: 20, to: 335, step: 45}
epochs:
  - {name: cue, duration: 500 ms, stimulus: {amplitude: 15, location: cue}}
  - {name: settle, duration: 500 ms}
  - name: delay
    duration: 5 s
    noise: 10
    set: {T_up: 3 + gap, T_down: 3 - gap}
record:
  epoch_ends: [location, amplitude, bumps]
