name: fig3f
description: Fig. 3F. The rate autapse's memory against its stimulus
model: rate-autapse
sweep:
  stimulus: {from: 0, to: 30, step: 0.1}
epochs:
  - {name: cue, duration: 3 s, stimulus: {amplitude: stimulus}}
  - {name: memory, duration: 3 s}
record:
  epoch_ends: [rate, n_up]
