name: A ring with interneurons
description: The memory of a cue, with fast and with slow inhibition.
model:
  preset: ring_with_interneurons
  inh.tau: lag
seed: 1
trials: 5
sweep:
  lag: [5 ms, 50 ms, 500 ms]
epochs:
  - {name: cue, duration: 500 ms, stimulus: {group: ring, amplitude: 20, location: 180}}
  - {name: delay, duration: 2 s, noise: {ring: 3}}
record:
  quantities: [ring.amplitude, ring.location, ring.rate, inh.r]
  inh.neurons: [18]
