name: fig6b
description: Fig. 6B. Stronger memories withstand more noise
model: ring-linear
seed: 1
trials: 10
share_noise: true
sweep:
  sigma: [3, 6, 9]
  stimulus: [10, 15, 20]
epochs:
  - {name: cue, duration: 1 s, noise: sigma, stimulus: {amplitude: stimulus, location: 180}}
  - {name: memory, duration: 10 s, noise: sigma}
record:
  every: 20 ms
  quantities: [amplitude]
