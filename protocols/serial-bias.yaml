name: serial-bias
description: The bias that one cue leaves on the next, through facilitation or depression
model:
  preset: ring
  T_up: 3 + gap
  T_down: 3 - gap
  constants:
    U: 0.2
    tau_u: 1.5 s
    tau_x: 1.5 s
    k_u: max(plasticity, 0) * Hz / 50    # how fast a rate of 1 facilitates
    k_x: max(-plasticity, 0) * Hz / 50   # and how fast it depletes
  extra: |
    output = r * x * u / U : 1
    du/dt = (U - u) / tau_u + k_u * U * (1 - u) * r : 1
    dx/dt = (1 - x) / tau_x - k_x * x * r : 1
  initial: {u: U, x: 1}
seed: 1
trials: 40
share_noise: true
sweep:
  plasticity: [-1, 0, 1]   # depression, neither, facilitation
  gap: [0, 1.6]            # half of T_up - T_down
  previous: [0, 4, 8, 12, 16, 24, 32, 48]   # degrees from the second cue to the first
epochs:
  - {name: first cue, duration: 500 ms, noise: 5, stimulus: {amplitude: 15, location: 180 + previous}}
  - {name: first delay, duration: 1 s, noise: 5}
  - {name: erase, duration: 300 ms, noise: 5, stimulus: {amplitude: -40}}
  - {name: pause, duration: 700 ms, noise: 5}
  - {name: cue, duration: 500 ms, noise: 5, stimulus: {amplitude: 15, location: 180}}
  - {name: delay, duration: 2 s, noise: 5}
record:
  epoch_ends: [location, amplitude]
