name: uneven-thresholds
description: Drift, bias and lost memories against the spread of the thresholds, as in Fig. 7
model:
  preset: ring-step
  T_up: {mean: 3, cv: spread, per: dendrite, seed: network}
  T_down: {mean: 3, cv: spread, per: dendrite, seed: network}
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
    set:
      T_up: {mean: 3 + gap, cv: spread, per: dendrite, seed: network}
      T_down: {mean: 3 - gap, cv: spread, per: dendrite, seed: network}
record:
  epoch_ends: [location, amplitude, bumps]
