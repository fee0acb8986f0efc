name: fig4c
description: Fig. 4C. The bump during the stimulus and in memory, for four amplitudes
model: ring
sweep:
  stimulus: [8, 16, 24, 32]
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: stimulus, location: 180}}
  - {name: memory, duration: 1 s}
record:
  every: 10 ms
  quantities: [rate]
