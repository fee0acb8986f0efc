name: fig7ab
description: Fig. 7A,B. Diffusion of the bump's location under noise, by bistable range
model: ring-step
seed: 1
trials: 400
sweep:
  gap: {from: 0, to: 2, step: 0.2}   # half of T_up - T_down
epochs:
  - name: cue
    duration: 1 s
    stimulus: {amplitude: 15, location: 180, width: 10}
  - name: settle
    duration: 1 s
  - name: delay
    duration: 10 s
    noise: 10
    set: {T_up: 3 + gap, T_down: 3 - gap}
record:
  every: 100 ms
  quantities: [location, amplitude]
