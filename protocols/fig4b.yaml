name: fig4b
description: Fig. 4B. The band of the ring's centre neuron
model: ring
dt: 0.01 ms
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: 80, location: 180}}
  - {name: memory, duration: 1 s}
  - {name: erase, duration: 1 s, stimulus: {amplitude: -10}}
record:
  every: 0.02 ms
  quantities: [rate, feedback]
  neurons: [180]
