name: The spiking ring of Compte et al. 2000
description: A cue starts a bump of spikes, which outlasts it.
model:
  preset: compte_ring
  n: 2048
  exc.cue_location: 180
seed: 1
epochs:
  - {name: rest, duration: 500 ms}
  - {name: cue, duration: 250 ms, set: {exc.cue: 200 pA}}
  - {name: delay, duration: 2 s}
record:
  quantities: [exc.spike_times, inh.spike_times]
  epoch_ends: [exc.spike_count]
