name: fig5a
description: Fig. 5A. The band barely depends on the stimulus
model: ring
dt: 0.01 ms
sweep:
  stimulus: [20, 40, 80]
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: stimulus, location: 180}}
  - {name: memory, duration: 1 s}
  - {name: erase, duration: 1 s, stimulus: {amplitude: -10}}
record:
  every: 0.02 ms
  quantities: [rate, feedback]
  neurons: [180]
