name: cell-levels
description: The spiking cell's memory after one stimulus from rest, by the stimulus's rate
model: spiking-autapse
sweep:
  f: {from: 2, to: 129, step: 1}
epochs:
  - {name: rest, duration: 200 ms}
  - {name: cue, duration: 1 s, stimulus: {rate: f * Hz}}
  - {name: memory, duration: 1.5 s}
record:
  epoch_ends: [n_up]
  epoch_means: {quantities: [firing_rate], last: 1 s}
