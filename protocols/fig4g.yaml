name: fig4g
description: Fig. 4G. The same with the linear design
model: ring-linear
sweep:
  stimulus: {from: 0, to: 35, step: 1}
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: stimulus, location: 180}}
  - {name: memory, duration: 1 s}
record:
  epoch_ends: [rate, n_up]
  neurons: [180]
