name: spiking-ring-drift
description: How far noise moves our spiking ring's memory in 9 s
model: spiking-ring
seed: 1
trials: 20
epochs:
  - {name: rest, duration: 300 ms, noise: 3 nA/mm**2}
  - name: cue
    duration: 1 s
    noise: 3 nA/mm**2
    stimulus: {amplitude: 10 nA/mm**2, location: 180}
  - {name: settle, duration: 1 s, noise: 3 nA/mm**2}
  - {name: delay, duration: 9 s, noise: 3 nA/mm**2}
record:
  every: 100 ms
  quantities: [location, amplitude]
