name: fig4f
description: Figs. 4F and 6A. The band of the centre neuron, with the linear design
model: ring-linear
dt: 0.01 ms
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: 80, location: 180}}
  - {name: memory, duration: 1 s}
  - {name: erase, duration: 1 s, stimulus: {amplitude: -10}}
record:
  every: 0.02 ms
  quantities: [rate, feedback]
  neurons: [180]
