name: spiking-task
description: Our spiking ring's own spikes in Remember 1st and 2nd, for dendmem analyze
model: spiking-overwrite
seed: 1
trials: 10
task: {amplitude: 30 nA/mm**2, width: 15, noise: 3 nA/mm**2}
record:
  every: 50 ms
  quantities: [spike_count]
