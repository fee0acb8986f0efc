name: fig4d
description: Fig. 4D. The centre neuron's memory against the stimulus
model: ring
sweep:
  stimulus: {from: 0, to: 60, step: 0.1}
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: stimulus, location: 180}}
  - {name: memory, duration: 1 s}
record:
  epoch_ends: [rate, n_up]
  neurons: [180]
