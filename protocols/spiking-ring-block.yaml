name: spiking-ring-block
description: Our spiking ring's memory under a graded block of NMDA, throughout or after the cue
model: spiking-ring
seed: 1
trials: 2
sweep:
  block: {from: 0, to: 0.9, step: 0.1}
  in_cue: [1, 0]
  cue: [8, 20]
epochs:
  - name: cue
    duration: 1 s
    noise: 3 nA/mm**2
    stimulus: {amplitude: cue * nA/mm**2, location: 180}
    set: {NMDA_scale: 1 - block * in_cue}
  - {name: memory, duration: 2 s, noise: 3 nA/mm**2, set: {NMDA_scale: 1 - block}}
record:
  epoch_ends: [amplitude]
