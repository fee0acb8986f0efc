name: fig2c
description: Fig. 2C. Each stronger stimulus leaves one more of the spiking cell's dendrites up
model: spiking-autapse
epochs:
  - {name: rest, duration: 1.2 s}
  - repeat: {f: {from: 20, to: 65, step: 5}}
    epochs:
      - {name: cue, duration: 400 ms, stimulus: {rate: f * Hz}}
      - {name: memory, duration: 800 ms}
record:
  every: 1 ms
  quantities: [v_soma, v_dend, spike_count, spike_times]
  epoch_means: {quantities: [v_dend, firing_rate, n_up], last: 500 ms}
