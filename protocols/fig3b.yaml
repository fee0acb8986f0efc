name: fig3b
description: Fig. 3B. The rate autapse's band, traced up by a stimulus and down by inhibition
model: rate-autapse
dt: 0.01 ms
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: 14}}
  - {name: memory, duration: 1 s}
  - {name: erase, duration: 1 s, stimulus: {amplitude: -10}}
record:
  every: 0.1 ms
  quantities: [rate, feedback]
