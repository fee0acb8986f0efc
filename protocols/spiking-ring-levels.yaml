name: spiking-ring-levels
description: Our spiking ring's memory, by the strength of its cue in nA/mm**2
model: spiking-ring
seed: 1
trials: 8
sweep:
  cue: [3, 4, 4.25, 4.5, 4.75, 5, 5.25, 5.5, 6, 6.5, 7, 8, 9, 10, 11, 12, 14, 17, 20, 24, 28, 36]
epochs:
  - {name: rest, duration: 300 ms, noise: 3 nA/mm**2}
  - name: cue
    duration: 1 s
    noise: 3 nA/mm**2
    stimulus: {amplitude: cue * nA/mm**2, location: 180}
  - {name: delay, duration: 2 s, noise: 3 nA/mm**2}
  - {name: memory, duration: 1 s, noise: 3 nA/mm**2}
record:
  epoch_ends: [amplitude, location, n_up, spike_count]
