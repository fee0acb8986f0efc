name: fig1b
description: Fig. 1B. A classic ring, of threshold units without bistability, forgets amplitude
model:
  preset: ring-step
  beta: 0.15
  w_inh: 1/240
  weights: {kind: table, values: [1, 1], spacing: 40}   # equal within 40 degrees
sweep:
  stimulus: [1, 2, 5, 10, 15]
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: stimulus, location: 180, width: 30}}
  - {name: memory, duration: 2 s}
record:
  epoch_ends: [rate]
