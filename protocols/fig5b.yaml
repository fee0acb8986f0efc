name: fig5b
description: Fig. 5B. Nor does it depend on a weaker stimulus stored before
model: ring
dt: 0.01 ms
sweep:
  first: [0, 20]
epochs:
  - {name: first cue, duration: 1 s, stimulus: {amplitude: first, location: 180}}
  - {name: first memory, duration: 1 s}
  - {name: cue, duration: 1 s, stimulus: {amplitude: 80, location: 180}}
  - {name: memory, duration: 1 s}
  - {name: erase, duration: 1 s, stimulus: {amplitude: -10}}
record:
  every: 0.02 ms
  quantities: [rate, feedback]
  neurons: [180]
