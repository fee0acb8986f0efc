name: spiking-ring
description: Our spiking ring holds a cue's place and strength, until inhibition erases it
model: spiking-ring
seed: 1
epochs:
  - {name: rest, duration: 500 ms, noise: 3 nA/mm**2}
  - name: cue
    duration: 1 s
    noise: 3 nA/mm**2
    stimulus: {amplitude: 10 nA/mm**2, location: 180}
  - {name: memory, duration: 2.5 s, noise: 3 nA/mm**2}
  - {name: erase, duration: 250 ms, noise: 3 nA/mm**2, set: {g_erase: 0.5 uS/mm**2}}
  - {name: after, duration: 750 ms, noise: 3 nA/mm**2}
record:
  quantities: [spike_times, amplitude, location]
