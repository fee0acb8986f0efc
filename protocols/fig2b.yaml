name: fig2b
description: Fig. 2B. Hysteresis of the spiking cell's dendrites, without the self-connection
model: {preset: spiking-autapse, autapse: false}
epochs:
  - repeat: {f: {from: 1, to: 71, step: 1, and_back: true}}
    epochs:
      - duration: 1.4 s
        stimulus: {rate: f * Hz, target: dendrites}
record:
  epoch_means: {quantities: [v_dend], last: 1 s}
