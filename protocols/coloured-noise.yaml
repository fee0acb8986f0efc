name: coloured-noise
description: Drift under coloured noise, against white noise of the same power
model:
  preset: ring-step
  constants: {tau_noise: 1 ms, whole: 1}
  extra: |
    dx/dt = (sigma * sqrt(ms/dt) * z - x) / tau_noise : 1
    # x has white noise's power at low frequencies. This factor gives it the same in all.
    I_noise = x * (2 * tau_noise / dt - 1) ** (whole / 2) : 1
seed: 1
trials: 100
sweep:
  tau_noise: [1 ms, 2 ms, 5 ms, 10 ms, 20 ms, 50 ms, 200 ms]   # one step is white
  whole: [0, 1]   # matches the power at low frequencies, or the variance
  gap: [0, 1.6]   # half of T_up - T_down
epochs:
  - {name: cue, duration: 500 ms, stimulus: {amplitude: 15, location: 180}}
  - {name: settle, duration: 500 ms}
  - {name: delay, duration: 5 s, noise: 5, set: {T_up: 3 + gap, T_down: 3 - gap}}
record:
  epoch_ends: [location, amplitude, bumps]
