name: local-inhibition
description: The memory of a cue's amplitude, as inhibition becomes local
model:
  preset: ring
  inhibition: {kind: gaussian, scale: peak, width: reach}
sweep:
  peak: [1, 8]               # 1 is the paper's inhibition
  reach: [15, 45, 100000]    # degrees; the last is uniform
  stimulus: {from: 2, to: 80, step: 2}
epochs:
  - {name: cue, duration: 1 s, stimulus: {amplitude: stimulus, location: 180}}
  - {name: memory, duration: 2 s}
record:
  epoch_ends: [amplitude]
